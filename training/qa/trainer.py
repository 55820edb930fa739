"""The steps from training pairs to a calibrated model."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from core.common.language import tr_noop
from core.kkbert.associations import Associations
from core.kkbert.calibration import FEWEST_OF_EACH, Blend, Calibration
from core.kkbert.encoder import tokens_of
from core.kkbert.interaction import CompactKKBert
from core.kkbert.keyphrases import WordStatistics
from core.kkbert.predictor import Matcher, load_network, new_network
from core.kkbert.preprocessing import Preprocessor
from core.kkbert.rivals import Rivals
from core.kkbert.settings import Settings
from core.kkbert.text import fold
from core.kkbert.wording import Wording
from training.export import FEWEST_TEXTS
from training.job import Job
from training.loop import Phase, fit
from training.qa.associations_fit import fit_associations
from training.qa.contrast import Batches, ContrastObjective
from training.qa.data import QAData, distinct_matches, sample_by_question, texts_of
from training.qa.objective import Objective, PairBatches
from training.qa.rivals_fit import fit_rivals, rival_matches
from training.qa.strictness import fit_strictness

MOST_COUNTED_PAIRS = 8000
QUICK_DEV_PAIRS = 1000
MOST_BLENDED_JUDGEMENTS = 1000
MATCHES_PER_IMPORTED_NEGATIVE = 8
GATE_RATE, FACTOR_RATE = 10, 30
"""The few weights that start from nothing learn this many times faster than the layers."""
NETWORK_PRIOR = [1.0, 0.5, 0.7, 0.25, 0.55]
CHANCE_PRIOR = [0.15, 0.3, 0.15, 0.2]
WORDING_PRIOR = [0.45, 0.1, 0.5, 0.1, 0.45, 0.35, 0.1, 0.2]
PRIOR = [*NETWORK_PRIOR, *CHANCE_PRIOR, *WORDING_PRIOR, 0.45]
"""The blend's usual weights for features of unit spread, from held-out public training pairs."""


class Trainer:
    """Fits the network, and then the blend and the calibration on held-out pairs.

    With a `parent` model's folder, it keeps that model's word statistics, encoder, rivals and
    associations, and starts from its other weights.
    """

    def __init__(self, job: Job, data: QAData, settings: Settings, parent: Path | None) -> None:
        self.job, self.data, self.settings, self.parent = job, data, settings, parent
        self.train, dev = data.train_and_dev
        self.dev = sample_by_question(dev, QUICK_DEV_PAIRS) if job.request.quick else dev
        torch.manual_seed(job.request.seed)
        self.preprocessor = Preprocessor(settings, data.knowledge, WordStatistics())
        self.preprocessor.statistics = self._statistics()

    def run(self) -> tuple[Matcher, np.ndarray]:
        """The trained model, and its probability for each pair of `dev`."""
        settings, parent = self.settings, self.parent
        network = load_network(parent, settings) if parent else new_network(settings)
        # Every epoch reads the same texts.
        with self.preprocessor.text_cache.enlarged(2 * MOST_COUNTED_PAIRS):
            if isinstance(network, CompactKKBert):
                matcher = self._fit_compact(network)
            else:
                self._fit_paper(matcher := Matcher(self.preprocessor, network))
            return matcher, self._calibrate(matcher)

    def _statistics(self) -> WordStatistics:
        """What the paper's extractors need. Medical terms are found without any."""
        job, settings = self.job, self.settings
        if self.parent:
            return WordStatistics.load(self.parent)
        if settings.keywords in ("terms", "none"):
            return WordStatistics()
        counted = texts_of(sample_by_question(self.train, MOST_COUNTED_PAIRS))
        self.preprocessor.segmenter.fill_cache(
            list(map(fold, counted)), job.request.cache, job.progress
        )
        job.progress(tr_noop("Counting words and topics"), 0, 1)
        words = [text.words for text in self.preprocessor.texts(counted)]
        topics = settings.topics if settings.keywords == "ckpe" else 0
        return WordStatistics.fit(words, topics, job.request.seed)

    def _fit_compact(self, network: CompactKKBert) -> Matcher:
        settings, cache, train = self.settings, self.job.request.cache, self.train
        matches = train[train["label"] == 1]
        wording = Wording.fit(
            matches["question"].tolist(), matches["answer"].tolist(), FEWEST_TEXTS
        )
        encoder = Matcher(self.preprocessor, network, cache).encoder if self.parent else None
        if encoder:
            network.layers.requires_grad_(False)
        else:
            network.rarity.copy_(_rarity(texts_of(matches), settings, len(network.rarity)))
        self.preprocessor.segmenter.fill_cache([], cache)
        layers = [
            p for name, p in network.named_parameters() if p.requires_grad and "layer" in name
        ]
        groups: list[dict[str, Any]] = [
            {"params": layers},
            {"params": [network.gate], "rate_scale": GATE_RATE},
            {"params": [network.keyword_boost, network.origin_logits], "rate_scale": FACTOR_RATE},
        ]
        batches = Batches(
            self.data, train, _worth_reading(train, wording), self.preprocessor, encoder
        )
        self._fit(ContrastObjective(network), batches, parameter_groups=groups)
        # As they are stored, so that the model answers alike before and after it is saved.
        for weights in network.stored_parts().values():
            network.load_state_dict(weights, strict=False)
        matcher = Matcher(self.preprocessor, network, cache)
        matcher.wording = wording if settings.evidence else None
        if self.parent:
            matcher.rivals = Rivals.load(self.parent)
            matcher.associations = Associations.load(self.parent)
        elif matcher.encoder:
            matcher.associations = fit_associations(distinct_matches(train))
            rows = rival_matches(train)
            matcher.fill_caches(texts_of(rows), cache, self.job.progress)
            matcher.rivals = fit_rivals(matcher.encoder, self.preprocessor, rows, self.job.progress)
        return matcher

    def _fit_paper(self, matcher: Matcher) -> None:
        signs = np.where(self.dev["label"] == 1, -1, 1)

        def likelihood() -> float:
            return math.exp(
                -np.logaddexp(0, signs * self._features(matcher, self.dev)[:, 0]).mean()
            )

        batches = PairBatches(self.data, self.train, self.preprocessor)
        validate = likelihood if len(self.dev) and not self.parent else None
        self._fit(Objective(matcher.network), batches, validate=validate)

    def _fit(
        self,
        objective: torch.nn.Module,
        batches: Batches | PairBatches,
        *,
        validate: Callable[[], float] | None = None,
        parameter_groups: list[dict[str, Any]] | None = None,
    ) -> None:
        settings, is_quick = self.settings, self.job.request.quick
        steps = batches.steps(settings.quick_steps if is_quick else settings.most_steps)
        epochs = 1 if is_quick else min(settings.epochs, max(1, settings.most_steps // steps))
        name = tr_noop("Learning the corrections") if is_quick else tr_noop("Learning to match")
        fit(
            self.job,
            Phase(name, epochs, steps, settings.learning_rate),
            objective,
            lambda random: batches.epoch(random, steps),
            validate=validate,
            parameter_groups=parameter_groups,
        )

    def _calibrate(self, matcher: Matcher) -> np.ndarray:
        """Fit the blend and the calibration. Return the probability of each pair of `dev`."""
        dev, train = self.dev, self.train
        is_match = dev["label"].to_numpy() == 1
        is_enough = min(is_match.sum(), (~is_match).sum()) >= FEWEST_OF_EACH
        held_out = self._features(matcher, dev) if len(dev) else None
        if matcher.encoder:
            # Not confusions: picked for a high score, they would make every feature look misleading.
            judged = train.query("judged and not mined and not hard")[-MOST_BLENDED_JUDGEMENTS:]
            rows = judged if is_enough else sample_by_question(train, QUICK_DEV_PAIRS)
            parts = [held_out, self._features(matcher, rows) if len(rows) else None]
            features = np.concatenate([each for each in parts if each is not None])
            labels = np.append(is_match, rows["label"] == 1)
            prior = np.array(PRIOR)[: features.shape[1]]
            matcher.blend = Blend.fit(features, labels, np.ones(len(labels)), prior)
            if not is_enough:
                rough = Calibration.fit(features @ matcher.blend.weights, labels, fewest=1)
                matcher.calibration = rough.model_copy(update={"pairs": 0})
        if is_enough and held_out is not None:
            matcher.calibration = Calibration.fit(held_out @ matcher.blend.weights, is_match)
        matcher.calibration = matcher.calibration.model_copy(
            update={
                "presumed": self.data.presumed,
                "strictness": fit_strictness(self.job, matcher, train, dev),
            }
        )
        return np.zeros(0) if held_out is None else matcher.probability(held_out)

    def _features(self, matcher: Matcher, rows: pd.DataFrame) -> np.ndarray:
        job, stage = self.job, tr_noop("Scoring held-out pairs")
        matcher.fill_caches(texts_of(rows), job.request.cache, job.progress)
        return matcher.map_pairs(self.data.corrected(rows), matcher.features, stage, job.progress)


def _rarity(texts: list[str], settings: Settings, size: int) -> torch.Tensor:
    """Each piece's IDF. Those of fewer than five texts count as unseen, and so leave no trace."""
    tokens = tokens_of(texts[:: 1 + len(texts) // MOST_COUNTED_PAIRS], settings)
    holders = np.bincount(np.concatenate([np.unique(each.ids) for each in tokens]), minlength=size)
    unseen = FEWEST_TEXTS - 1
    return torch.from_numpy(np.log((len(tokens) + FEWEST_TEXTS) / np.maximum(holders, unseen)))


def _worth_reading(train: pd.DataFrame, wording: Wording) -> pd.DataFrame:
    """People's negatives, and the imported ones that are worded most like a match.

    A batch holds hundreds of random negatives anyway.
    """
    negatives = train[train["label"] == 0]
    is_own = negatives["corrected"] | negatives["hard"]
    imported = sample_by_question(negatives[~is_own & negatives["id"].notna()], MOST_COUNTED_PAIRS)
    if len(imported):
        features = wording.features(imported["question"].tolist(), imported["answer"].tolist())
        count = int((train["label"] == 1).sum()) // MATCHES_PER_IMPORTED_NEGATIVE
        imported = imported.iloc[np.argsort(-features @ WORDING_PRIOR, kind="stable")[:count]]
    return pd.concat([negatives[is_own], imported])
