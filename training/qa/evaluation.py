"""F1, accuracy, top-1 and MAP on held-out pairs, beside "always no" and TF-IDF."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import precision_recall_curve

from core.common.language import tr_noop
from core.kkbert import predictions
from core.kkbert.calibration import Calibration
from core.kkbert.keys import pair_keys
from core.kkbert.predictor import Matcher, fill_caches
from core.kkbert.questions import LABEL
from core.kkbert.settings import Settings
from core.metrics import F1, MODEL, Measure, average_precision, compare, compare_parts, f1_rows
from training.job import Job, changes_between
from training.qa.data import QAData, data_of, sample_by_question, texts_of

TESTED_PAIRS, QUICK_TESTED_PAIRS = 10_000, 1200
MOST_BASELINE_PAIRS = 8000
MOST_DEPARTMENTS = 20


class SystemScores(NamedTuple):
    """One system's score for each test pair, and the threshold at which it says “match”."""

    scores: np.ndarray
    threshold: float

    @property
    def matches(self) -> np.ndarray:
        """Whether the system calls each pair a match."""
        return self.scores >= self.threshold


def most_tested(job: Job) -> int:
    """The most test pairs that this job scores. A quick retrain scores fewer."""
    return QUICK_TESTED_PAIRS if job.request.quick else TESTED_PAIRS


def evaluate(job: Job, model: Path | None) -> list[Measure]:
    """Score `model`, the live model and the baselines on test pairs that neither model learned."""
    folders = job.scored(model)
    data = data_of(job.snapshot, Settings.load(folders[MODEL]).training_pairs)
    test, stored = unlearned_test(data, most_tested(job), folders)
    if test.empty:
        return []
    systems = {
        system: _system_scores(job, folder, test, stored[system].loc[test.index])
        for system, folder in folders.items()
    }
    truth, ids = test["label"].to_numpy() == 1, test["id"].tolist()

    def describe(at: int) -> tuple[str, str, str]:
        return (
            ids[at],
            LABEL,
            f"{ids[at]}: {tr_noop('a match') if truth[at] else tr_noop('no match')}",
        )

    right = {system: each.matches == truth for system, each in systems.items()}
    job.report_changes(changes_between(right, describe))
    return measures(test, systems | baselines(data.train_and_dev[0], test))


def unlearned_test(
    data: QAData, most: int, folders: Mapping[str, Path]
) -> tuple[pd.DataFrame, dict[str, pd.DataFrame]]:
    """Test pairs that none of these models learned, and each model's stored predictions."""
    test = data.with_texts(sample_by_question(data.test, most)).reset_index(drop=True)
    stored = {
        system: predictions.aligned(pd.read_parquet(folder / predictions.FILE), pair_keys(test))
        for system, folder in folders.items()
    }
    # A later import can move a question that a version learned into the test split.
    learned = np.any([found["out_of_fold"] for found in stored.values()], axis=0)
    return test[~test["draw"].isin(test["draw"][learned])], stored


def score_pairs(job: Job, matcher: Matcher, rows: pd.DataFrame) -> np.ndarray:
    """The probability of each row. Corrections are not applied, as a new pair would have none."""
    fill_caches(
        matcher.preprocessor, matcher.frozen, texts_of(rows), job.request.cache, job.progress
    )
    return matcher.score(zip(rows["question"], rows["answer"], strict=True), job.progress)


def _system_scores(
    job: Job, folder: Path, test: pd.DataFrame, stored: pd.DataFrame
) -> SystemScores:
    scores = stored["probability"].mask(stored["inherited"]).to_numpy(copy=True)
    if (is_new := np.isnan(scores)).any():
        scores[is_new] = score_pairs(job, Matcher.load(folder), test[is_new])
    return SystemScores(scores, Calibration.load(folder).threshold)


def baselines(train: pd.DataFrame, test: pd.DataFrame) -> dict[str, SystemScores]:
    """The scores of “always no” and of TF-IDF cosine, whose threshold is tuned on `train`."""
    train = sample_by_question(train, MOST_BASELINE_PAIRS)
    vectorizer = TfidfVectorizer(analyzer="char", ngram_range=(1, 2), sublinear_tf=True)
    known, new = texts_of(train), texts_of(test)

    def cosines(pairs: pd.DataFrame, texts: list[str], vectors: np.ndarray) -> np.ndarray:
        asked, answered = (
            vectors[pd.Index(texts).get_indexer(pairs[s])] for s in ("question", "answer")
        )
        return np.asarray(asked.multiply(answered).sum(1)).ravel()

    learned = cosines(train, known, vectorizer.fit_transform(known))
    precision, recall, thresholds = precision_recall_curve(train["label"], learned)
    best = thresholds[np.argmax((precision * recall / (precision + recall + 1e-12))[:-1])]
    return {
        "TF-IDF": SystemScores(cosines(test, new, vectorizer.transform(new)), best),
        tr_noop("Always no"): SystemScores(np.zeros(len(test)), 1),
    }


def measures(test: pd.DataFrame, systems: Mapping[str, SystemScores]) -> list[Measure]:
    """F1, accuracy, top-1 and MAP for each system, and F1 by department."""
    truth, groups = test["label"].to_numpy() == 1, pd.factorize(test["draw"])[0]
    decided = {system: f1_rows(truth, each.matches) for system, each in systems.items()}
    right = {system: truth == each.matches for system, each in systems.items()}
    found = [compare(tr_noop("Accuracy"), right, unit=tr_noop("questions"), groups=groups)]
    if not truth.any():
        return found
    found.insert(0, compare("F1", decided, unit=tr_noop("questions"), groups=groups, statistic=F1))
    rankings = {system: _ranking(test, each.scores) for system, each in systems.items()}
    if len(rankings[MODEL]):
        for at, metric in enumerate([tr_noop("Top-1"), "MAP"]):
            found.append(
                compare(
                    metric,
                    {s: own[:, at] for s, own in rankings.items()},
                    unit=tr_noop("questions"),
                )
            )
    if "department" in test and test["department"].nunique() > 1:
        names = test["department"].fillna("").replace("", tr_noop("(none)"))
        parts = names.where(
            names.isin(names.value_counts().index[:MOST_DEPARTMENTS]), tr_noop("(others)")
        )
        found += compare_parts(
            "F1", decided, parts.tolist(), unit=tr_noop("questions"), groups=groups, statistic=F1
        )
    return found


def _ranking(test: pd.DataFrame, scores: np.ndarray) -> np.ndarray:
    """Top-1 and average precision for each question that has both right and wrong answers."""
    # Files list the right answer first, so ties must not fall in file order.
    shuffled = test.assign(score=scores).sample(frac=1, random_state=0)
    ranked = shuffled.sort_values("score", ascending=False, kind="stable")
    rows = []
    for _, labels in ranked.groupby("question")["label"]:
        if 0 < labels.sum() < len(labels):
            places = range(len(labels))
            rows.append(
                (
                    labels.iloc[0],
                    average_precision(places, set(np.flatnonzero(labels)), len(labels)),
                )
            )
    return np.array(rows).reshape(-1, 2)
