"""Scores imported predictions, alone or beside another version, on the same held-out items."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from core.common.errors import UserError
from core.common.language import tr, tr_noop
from core.metrics import MODEL, Measure, auroc_rows, compare, compare_parts, mean_auroc
from core.questions import Question
from medrounds.task import Task
from training.imported import ImportedPredictions, is_imported
from training.job import Job, changes_between

AUROC, ACCURACY = "AUROC", tr_noop("Accuracy")
CHANCE, COMMONEST = tr_noop("Chance"), tr_noop("Commonest answer")
MOST_ITEMS = 20_000


class ImportedEvaluation:
    """Stands in for the task's recipe in a run that scores imported predictions."""

    def __init__(self, task: Task) -> None:
        self._task, self._format = task, task.prediction_format()

    def evaluate(self, job: Job, model: Path | None) -> list[Measure]:
        """AUROC and accuracy, over the labels for which every system has a probability."""
        if own := self._format.evaluator():
            return own(job, model)
        items = job.snapshot.items
        systems = {name: self._load(job, folder) for name, folder in job.scored(model).items()}
        imported = [each for each in systems.values() if isinstance(each, ImportedPredictions)]
        questions = imported[0].questions()
        truth = self._truth(job, questions)
        training = truth[(items["split"] == "train").to_numpy()]
        for each in imported:
            truth[np.isnan(_columns(each, questions))] = np.nan
        rows = self._held_out(items, truth, has_model=len(imported) < len(systems))
        if not len(rows):
            return []
        held_out, truth = items.iloc[rows], truth[rows]
        scores, says_yes = {}, {}
        for name, system in systems.items():
            scores[name], threshold = self._scores(job, system, rows, questions)
            says_yes[name] = scores[name] >= threshold
            truth[np.isnan(scores[name])] = np.nan
        if not len(told := np.argwhere(~np.isnan(truth))):
            return []
        says_yes[COMMONEST] = np.broadcast_to(
            (training == 1).sum(0) > (training == 0).sum(0), truth.shape
        )
        right = {name: (own == truth)[*told.T] for name, own in says_yes.items()}
        ids = held_out["id"].tolist()

        def describe(at: int) -> tuple[str, str, str]:
            row, column = told[at]
            question, meanings = questions[column], self._format.meanings(questions[column])
            label = next(value for value in meanings if meanings[value] == truth[row, column])
            return ids[row], question, f"{Question(question).subject or ids[row]}: {label}"

        job.report_changes(changes_between(right, describe))
        groups = held_out["group"].to_numpy()
        unit = tr_noop("patients") if self._task.has_patients else tr_noop("groups of items")
        measures = [
            *_ranking(scores, truth, questions, groups, unit),
            compare(ACCURACY, right, unit=unit, groups=groups[told[:, 0]]),
            *self._format.further_measures(job.snapshot, held_out, systems),
        ]
        return sorted(measures, key=lambda measure: measure.part is not None)

    def _load(self, job: Job, folder: Path) -> Any:
        if is_imported(folder):
            return ImportedPredictions.load(folder, job.snapshot.items, self._task.identity)
        if (load := self._task.predictor()) is None or self._task.inference() is None:
            raise UserError(tr("Models of this kind cannot be applied to new input."))
        return load(folder, job.request.cache)

    def _truth(self, job: Job, questions: list[str]) -> np.ndarray:
        """[items, questions]: 1, 0, or NaN where no label says either."""
        labels, ids = self._format.labels(job.snapshot), pd.Index(job.snapshot.items["id"])
        truth = np.full((len(ids), len(questions)), np.nan)
        for at, question in enumerate(questions):
            own = labels[(labels["question"] == question) & labels["item"].isin(ids)]
            said = own["value"].map(self._format.meanings(question)).astype(float)
            truth[ids.get_indexer(own["item"]), at] = said
        return truth

    def _held_out(self, items: pd.DataFrame, truth: np.ndarray, has_model: bool) -> np.ndarray:
        """The labelled test rows. Of very many, a seeded sample of whole groups."""
        rows = np.flatnonzero((items["split"] == "test").to_numpy() & ~np.isnan(truth).all(1))
        inference = self._task.inference()
        most = inference.most_compared if has_model and inference else MOST_ITEMS
        if len(rows) <= most:
            return rows
        draws = pd.util.hash_array(items["group"].iloc[rows].to_numpy(object))
        return rows[draws <= np.sort(draws)[most - 1]]

    def _scores(
        self, job: Job, system: Any, rows: np.ndarray, questions: list[str]
    ) -> tuple[np.ndarray, float]:
        if isinstance(system, ImportedPredictions):
            return _columns(system, questions)[rows], system.threshold
        inference, snapshot = self._task.inference(), job.snapshot
        assert inference is not None
        items = snapshot.items.iloc[rows]
        found = inference.probabilities(system, items, snapshot.files, job.progress)
        return found.reindex(columns=questions).to_numpy(float), inference.threshold(system)


def _columns(imported: ImportedPredictions, questions: list[str]) -> np.ndarray:
    return np.array(list(map(imported.probabilities, questions))).reshape(-1, imported.size).T


def _ranking(
    scores: dict[str, np.ndarray],
    truth: np.ndarray,
    questions: list[str],
    groups: np.ndarray,
    unit: str,
) -> list[Measure]:
    """The mean AUROC, and that of each question that has a subject, such as a finding."""
    scores = scores | {CHANCE: np.zeros(truth.shape)}
    used = ~np.isnan(truth).all(1)
    rows = {name: auroc_rows(np.nan_to_num(own[used]), truth[used]) for name, own in scores.items()}
    if np.isnan(mean_auroc(rows[MODEL])):
        return []
    groups, subjects = groups[used], [Question(question).subject for question in questions]
    whole = compare(AUROC, rows, unit=unit, groups=groups, statistic=mean_auroc)
    if len(questions) == 1 and not subjects[0]:
        return [whole]
    parts = compare_parts(
        AUROC,
        {name: own.reshape(-1, 1, 2) for name, own in rows.items()},
        np.tile(
            [subject or question for subject, question in zip(subjects, questions, strict=True)],
            len(groups),
        ),
        groups=groups.repeat(len(questions)),
        statistic=mean_auroc,
        unit=unit,
    )
    return [whole, *parts]
