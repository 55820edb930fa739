"""Fits `Rivals` to the scores that training texts get with each other's partners."""

import math

import numpy as np
import pandas as pd
import torch
from sklearn.cluster import KMeans
from sklearn.linear_model import Ridge

from core.common.hardware import on_device
from core.common.language import tr_noop
from core.common.progress import Progress
from core.kkbert.encoder import Encoder
from core.kkbert.inference import joined
from core.kkbert.injection import ANSWER, QUESTION, SIDES
from core.kkbert.interaction import compare
from core.kkbert.preprocessing import Pair, Preprocessor
from core.kkbert.rivals import SHARPNESS, Rivals
from core.kkbert.splicing import encoded_texts
from training.export import FEWEST_TEXTS
from training.qa.data import distinct_matches

MOST_MATCHES, FEWEST_MATCHES = 1500, 30
BLOCK, QUESTIONS_AT_ONCE = 200, 8
TEXTS_PER_GROUP = 7
PENALTY = 0.5


def rival_matches(train: pd.DataFrame) -> pd.DataFrame:
    """A fixed sample of `distinct_matches`."""
    return distinct_matches(train)[:MOST_MATCHES]


def fit_rivals(
    encoder: Encoder, preprocessor: Preprocessor, matches: pd.DataFrame, progress: Progress
) -> Rivals:
    """Fit on `rival_matches`. With too few, the result gives every text the same strength."""
    rivals = Rivals({})
    if len(matches) < FEWEST_MATCHES:
        return rivals
    targets, vectors = [], []
    blocks = np.array_split(np.arange(len(matches)), math.ceil(len(matches) / BLOCK))
    for rows in blocks:
        progress(tr_noop("Comparing the known matches"), int(rows[0]), len(matches))
        texts = [matches[side].iloc[rows].tolist() for side in SIDES]
        scores = SHARPNESS * _with_others(encoder, preprocessor, *texts)
        targets.append([(scores.logsumexp(over) / SHARPNESS).cpu().numpy() for over in (1, 0)])
        vectors.append(list(map(encoder.vectors, texts)))
    strengths, found = np.concatenate(targets, 1), np.concatenate(vectors, 1)
    for side in (QUESTION, ANSWER):
        centres, sizes = _groups(found[1 - side])
        rivals.tables |= {f"{side}/centres": centres, f"{side}/sizes": sizes}
        # A text's own partner is in one of the groups, where it counts for a fifth at most.
        line = Ridge(PENALTY).fit(rivals.inputs(side, found[side]), strengths[side])
        rivals.tables[f"{side}/line"] = np.append(line.coef_, line.intercept_)
    return rivals


@torch.inference_mode()
def _with_others(
    encoder: Encoder, preprocessor: Preprocessor, questions: list[str], answers: list[str]
) -> torch.Tensor:
    """[questions, answers]: the late interaction of texts read alone, but not with their partners."""
    limit, readings = encoder.settings.side_length, []
    for side, pairs in enumerate(
        [[Pair(q, "") for q in questions], [Pair("", a) for a in answers]]
    ):
        alone = list(map(preprocessor.prepare, pairs))
        splicer, states = joined(encoder.encode(encoded_texts(alone, limit)), limit)
        sides, places = splicer.distinct(alone, side)
        readings.append(encoder.network.read(states, on_device(sides)).at(places))
    asked, answered = readings
    rows = torch.arange(len(questions)).split(QUESTIONS_AT_ONCE)
    tables = [compare(asked.at(some).unsqueeze(1), answered.unsqueeze(0)) for some in rows]
    return torch.cat(tables)[..., 1:].sum(-1).fill_diagonal_(-math.inf)


def _groups(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The means and sizes of clusters. None has fewer than five texts, so none gives a text away."""
    clusters = KMeans(len(vectors) // TEXTS_PER_GROUP, n_init=1, random_state=0).fit(vectors)
    large = clusters.cluster_centers_[
        np.bincount(clusters.labels_, minlength=clusters.n_clusters) >= FEWEST_TEXTS
    ]
    owners = ((vectors @ large.T) - (large**2).sum(1) / 2).argmax(1)
    groups = pd.DataFrame(vectors).groupby(owners)
    kept = groups.size() >= FEWEST_TEXTS
    return np.ascontiguousarray(groups.mean()[kept], np.float32), groups.size()[kept].to_numpy(
        np.float32
    )
