"""Retrieval, F1 and the hard test on held-out pairs, beside "always no" and TF-IDF."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from core.common.files import text_digest
from core.common.language import tr_noop
from core.kkbert import predictions
from core.kkbert.calibration import Calibration
from core.kkbert.injection import SIDES
from core.kkbert.keys import pair_keys
from core.kkbert.predictor import Matcher
from core.kkbert.questions import LABEL
from core.kkbert.retrieval import AnswerPool
from core.kkbert.settings import Settings
from core.metrics import F1, MODEL, Measure, average_precision, compare, compare_parts, f1_rows
from training.job import Job, changes_between
from training.qa.baselines import SystemScores, TfIdf
from training.qa.data import QAData, data_of, sample_by_question, texts_of

TESTED_PAIRS, QUICK_TESTED_PAIRS = 10_000, 1200
MOST_DEPARTMENTS = 20
ASKED, QUICK_ASKED, MOST_ANSWERS = 300, 100, 1000
"""Retrieval is scored on so many test questions, among so many test answers."""
ASK_F1 = tr_noop("F1 of the first ten")
FIRST = {tr_noop("Right answer first"): 1, tr_noop("Right answer in ten"): 10}


def most_tested(job: Job) -> int:
    """The most test pairs that this job scores. A quick retrain scores fewer."""
    return QUICK_TESTED_PAIRS if job.request.quick else TESTED_PAIRS


def evaluate(job: Job, model: Path | None) -> list[Measure]:
    """Score `model`, the live model and the baselines on test pairs that neither model learned."""
    folders = job.scored(model)
    data = data_of(job.snapshot, Settings.load(folders[MODEL]).training_pairs)
    test, stored = unlearned(data, data.test, most_tested(job), folders)
    if test.empty:
        return []
    baseline = TfIdf(data.train_and_dev[0])

    @cache
    def matcher(system: str) -> Matcher:
        return Matcher.load(folders[system], job.request.cache)

    def scored(rows: pd.DataFrame, system: str, known: pd.DataFrame) -> SystemScores:
        own = known.loc[rows.index]
        scores = own["probability"].mask(own["inherited"]).to_numpy(float, copy=True)
        if (is_new := np.isnan(scores)).any():
            scores[is_new] = score_pairs(job, matcher(system), rows[is_new])
        return SystemScores(scores, Calibration.load(folders[system]).threshold)

    systems = {system: scored(test, system, stored[system]) for system in folders}
    truth, ids = test["label"].to_numpy() == 1, test["id"].tolist()

    def describe(at: int) -> tuple[str, str, str]:
        return (
            ids[at],
            LABEL,
            f"{ids[at]}: {tr_noop('a match') if truth[at] else tr_noop('no match')}",
        )

    right = {system: each.matches == truth for system, each in systems.items()}
    job.report_changes(changes_between(right, describe))
    found = measures(test, systems | baseline.systems(test))
    if baseline.finds_random(test):
        note = tr_noop("The wrong answers are random ones, which are easy to tell.")
        found = [measure.model_copy(update={"note": note}) for measure in found]

    hard, stored = unlearned(data, data.hard_test, most_tested(job), folders)
    if (hard["label"] == 1).any():
        # A confusion competes with its question's other answers, as it does in Ask.
        for system, folder in folders.items():
            own, line = scored(hard, system, stored[system]), Calibration.load(folder)
            systems[system] = own._replace(scores=line.in_competition(own.scores, hard["question"]))
        found.append(
            _f1(tr_noop("F1 on judged confusions"), hard, systems | baseline.systems(hard))
        )

    matches = unlearned(data, data.test.query("label == 1"), MOST_ANSWERS, folders)[0]
    if matches["answer"].nunique() > 1:
        matchers = {system: matcher(system) for system in folders}
        *first, verdicts = _retrieval(job, matches, matchers, baseline)
        found = [*first, *found, verdicts]
    return found


def unlearned(
    data: QAData, rows: pd.DataFrame, most: int, folders: Mapping[str, Path]
) -> tuple[pd.DataFrame, dict[str, pd.DataFrame]]:
    """Up to `most` of these rows that none of the models learned, and each one's predictions."""
    test = data.with_texts(sample_by_question(rows, most)).reset_index(drop=True)
    stored = {
        system: predictions.aligned(predictions.load(folder / predictions.FILE), pair_keys(test))
        for system, folder in folders.items()
    }
    # A later import can move a question that a version learned into the test split.
    learned = np.any([found["learned"] for found in stored.values()], axis=0)
    return test[~test["draw"].isin(test["draw"][learned])], stored


def score_pairs(job: Job, matcher: Matcher, rows: pd.DataFrame) -> np.ndarray:
    """The probability of each row. Corrections are not applied, as a new pair would have none."""
    matcher.fill_caches(texts_of(rows), job.request.cache, job.progress)
    return matcher.score(zip(rows["question"], rows["answer"], strict=True), job.progress)


def _retrieval(
    job: Job, matches: pd.DataFrame, matchers: Mapping[str, Matcher], baseline: TfIdf
) -> list[Measure]:
    """How often Ask puts a right one of these answers first, or in ten; and the F1 of its verdicts."""
    # In the order of their hashes, so that a tie does not fall as the file has it.
    answers = sorted(set(matches["answer"]), key=text_digest)
    right = matches.sort_values("asked").groupby("question", sort=False)["answer"].agg(set)
    right = right[: QUICK_ASKED if job.request.quick else ASKED]
    questions = right.index.tolist()
    rankings = {}
    for system, matcher in matchers.items():
        matcher.fill_caches([*questions, *answers], job.request.cache, job.progress)
        rankings[system] = AnswerPool(matcher, answers).ranked(questions, progress=job.progress)
    rankings["TF-IDF"] = baseline.ranked(questions, answers)

    def counts(ranked: pd.DataFrame, top: int) -> pd.DataFrame:
        """For each question: how many of its `top` are right, called a match, and both."""
        best = ranked.groupby("question").head(top)
        is_right = np.array([a in right[q] for q, a in best[list(SIDES)].to_numpy()])
        rows = pd.DataFrame(f1_rows(is_right, best["match"].to_numpy()), best["question"])
        return rows.set_axis(["both", "right", "called"], axis=1).groupby(level=0).sum()

    unit, found = tr_noop("questions"), []
    note = tr_noop("Among the right answers of all test questions, up to 1,000.")
    for metric, top in FIRST.items():
        hits = {
            system: counts(own, top)["right"].to_numpy() > 0 for system, own in rankings.items()
        }
        found.append(compare(metric, hits, unit=unit).model_copy(update={"note": note}))
    # A right answer that is not in the ten counts as missed.
    decided = {
        system: counts(own, 10).assign(right=right.map(len)).to_numpy()
        for system, own in rankings.items()
    }
    verdicts = compare(ASK_F1, decided, unit=unit, statistic=F1)
    note = tr_noop(
        "Only the question's own answers count as right, although others may be fair replies."
    )
    return [*found, verdicts.model_copy(update={"note": note})]


def _f1(metric: str, test: pd.DataFrame, systems: Mapping[str, SystemScores]) -> Measure:
    truth, groups = test["label"].to_numpy() == 1, pd.factorize(test["draw"])[0]
    decided = {system: f1_rows(truth, each.matches) for system, each in systems.items()}
    return compare(metric, decided, unit=tr_noop("questions"), groups=groups, statistic=F1)


def measures(test: pd.DataFrame, systems: Mapping[str, SystemScores]) -> list[Measure]:
    """F1, accuracy, top-1 and MAP for each system, and F1 by department."""
    truth, groups = test["label"].to_numpy() == 1, pd.factorize(test["draw"])[0]
    decided = {system: f1_rows(truth, each.matches) for system, each in systems.items()}
    right = {system: truth == each.matches for system, each in systems.items()}
    found = [compare(tr_noop("Accuracy"), right, unit=tr_noop("questions"), groups=groups)]
    if not truth.any():
        return found
    found.insert(0, _f1("F1", test, systems))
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
