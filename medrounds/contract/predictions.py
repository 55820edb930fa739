"""How a task reads and uses predictions that were made outside MedRounds."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Generic

import numpy as np
import pandas as pd
from typing_extensions import TypeVar

from core.common.errors import UserError
from core.common.language import tr, tr_noop
from core.formats.reading import Reading
from core.formats.tables.reader import ID, Column, Table, read_table
from core.metrics import Measure
from medrounds.contents import Contents
from medrounds.contract.cases import Case, Offer
from medrounds.contract.questions import MultipleChoice
from medrounds.versions import Version
from training.imported import ImportedPredictions
from training.job import Job
from training.snapshot import Snapshot

D = TypeVar("D", bound=Contents, default=Any)

ITEM = Column(ID.name, (*ID.headers, "item"), required=True)
PROBABILITY = Column("probability", ("score", "prob", "confidence", "概率", "分数"), required=True)

Systems = Mapping[str, Any]
"""What is being compared, under `MODEL` and `LIVE`: `ImportedPredictions`, or a loaded model."""
Evaluator = Callable[[Job, Path | None], list[Measure]]


class PredictionFormat(Generic[D]):
    """By default, a table with a probability of “yes” for each of the task's declared questions."""

    help = tr_noop("A table with each item's `id`, and the `probability` of “yes” from 0 to 1.")

    def __init__(self, questions: Sequence[MultipleChoice]) -> None:
        self.declared = questions

    def read(self, dataset: D, path: Path, reading: Reading) -> pd.DataFrame:
        """The rows to store: `item`, `question` and `probability`. List bad rows in `reading`."""
        if not self.declared:
            raise UserError(tr("Predictions cannot be imported for this kind of data."))
        columns = {
            asked.question: PROBABILITY
            if len(self.declared) == 1
            else Column(f"{PROBABILITY.name}_{asked.question}", required=True)
            for asked in self.declared
        }
        table = read_table(path, [ITEM, *columns.values()], reading)
        table.rows = table.rows[[ITEM.name, *(column.name for column in columns.values())]]
        reject_unknown(table, dataset.items("id")["id"])
        table.unique(ITEM.name)
        for column in columns.values():
            as_probabilities(table, column.name)
        rows = table.rows
        return pd.concat(
            pd.DataFrame({"item": rows["id"], "question": str(asked), "probability": rows[c.name]})
            for asked, c in columns.items()
        )

    def meanings(self, question: str) -> dict[Any, bool]:
        """Which labels say “yes” to this question, and which “no”. Others say neither."""
        tones = next((each.answers for each in self.declared if each.question == question), {})
        return {answer: tone == "yes" for answer, tone in tones.items() if tone != "warn"}

    def questions(self, dataset: D, imported: ImportedPredictions) -> list[str]:
        """The questions for which there are `scores`."""
        return imported.questions()

    def scores(self, dataset: D, imported: ImportedPredictions, question: str) -> np.ndarray:
        """A score for each row of the items, or NaN. From the threshold on, it means “yes”."""
        return imported.probabilities(question)

    def priority(self, scores: np.ndarray, threshold: float) -> np.ndarray:
        """The order of a work queue, the lowest first. By default, the least certain leads."""
        return np.abs(scores - threshold)

    def labels(self, snapshot: Snapshot) -> pd.DataFrame:
        """`item`, `question` and `value` of the labels to score against, of every split."""
        return snapshot.labels

    def further_measures(
        self, snapshot: Snapshot, held_out: pd.DataFrame, systems: Systems
    ) -> list[Measure]:
        """What else to compare on these items, beside the probabilities."""
        return []

    def evaluator(self) -> Evaluator | None:
        """What replaces the shared comparison, for predictions that are no probabilities."""
        return None

    def picture(self, dataset: D, imported: ImportedPredictions, item: str, question: str) -> str:
        """A data URL of the item's image with what was imported drawn on it, or ""."""
        return ""

    def score_text(self, score: float) -> str:
        """One of the `scores`, as people should read it."""
        return f"{score:.0%}"

    def offers(self, dataset: D, imported: ImportedPredictions) -> list[Offer] | None:
        """A story's candidates, for a task whose cases are not single items. Otherwise None."""
        return None

    def offer(self, item: Mapping[str, Any], question: str) -> Offer | None:
        """The subject, options and summary under which a story offers this held-out item."""
        return None

    def case(
        self,
        dataset: D,
        imported: ImportedPredictions,
        version: Version,
        subject: Any,
        **options: Any,
    ) -> Case:
        """Like the task's `Case.capture`, from imported predictions."""
        raise UserError(tr("The cases of “{name}” cannot be shown in a story.", name=dataset.name))


def reject_unknown(table: Table, ids: pd.Series) -> None:
    """List and drop the rows whose `id` is no item's."""
    cause = tr("the data set has no item with the id “{}”.")
    table.reject(~table.rows[ITEM.name].isin(ids), cause, ITEM.name)


def as_probabilities(table: Table, column: str) -> None:
    """Make the column numbers from 0 to 1, or NaN where it is empty. Other rows are listed."""
    table.numbers(column)
    cause = tr("“{}” is not a probability from 0 to 1. Turn logits and percentages into one.")
    table.reject((table.rows[column] < 0) | (table.rows[column] > 1), cause, column)


def not_imported(imported: ImportedPredictions) -> UserError:
    """The error for a case that the imported predictions say nothing of."""
    return UserError(tr("“{name}” has no prediction for this.", name=imported.name))
