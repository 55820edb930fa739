"""What imported predictions decide while they are live: queues, doubted labels and story cases."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from medrounds.cache import ITEMS, cached_until
from medrounds.contract.cases import Case, Offer
from medrounds.labelling import Decision
from medrounds.task_scope import TaskDataset
from medrounds.versions import Version
from training.imported import ImportedPredictions

MOST_SUSPECTS, MOST_OFFERS = 200, 2_000


@cached_until(ITEMS)
def predictions_of(dataset: TaskDataset, number: int) -> ImportedPredictions:
    """An imported version's predictions, lined up with the items as they stand."""
    identity, folder = dataset.task.identity, dataset.models.usable(number).folder
    return ImportedPredictions.load(folder, dataset.items("id", *identity), identity)


@dataclass(frozen=True)
class ImportedVersion:
    """An imported version, read against a data set's labels as they stand."""

    dataset: TaskDataset
    version: Version

    @property
    def predictions(self) -> ImportedPredictions:
        """What was imported."""
        return predictions_of(self.dataset, self.version.number)

    def questions(self) -> list[str]:
        """The questions that it has scores for."""
        return self.dataset.task.prediction_format().questions(self.dataset, self.predictions)

    def scores(self, question: str) -> np.ndarray:
        """A score for each row of the items, or NaN."""
        return self.dataset.task.prediction_format().scores(
            self.dataset, self.predictions, question
        )

    def table(self, question: str) -> pd.DataFrame:
        """The items that it scores, indexed by row: `id`, `split`, `score`, `label` and `margin`.

        `margin` is below zero where the score contradicts the label, and NaN without a label.
        """
        scores, meanings = self.scores(question), self.dataset.task.prediction_format().meanings
        labels = self.dataset.answers(question)["value"].astype(object)[: len(scores)]
        sign = 2 * labels.map(meanings(question)).astype(float) - 1
        # A score at the threshold says yes.
        beyond = scores - np.nextafter(self.predictions.threshold, 0)
        items = self.dataset.items("id", "split")[: len(scores)]
        return items.assign(score=scores, label=labels, margin=sign * beyond)[~np.isnan(scores)]

    def candidates(self, question: str) -> list[str]:
        """The ids for a work queue: the unlabelled items first, and of those the most useful."""
        table, format_ = self.table(question), self.dataset.task.prediction_format()
        priority = format_.priority(table["score"].to_numpy(), self.predictions.threshold)
        # Labelling test items by this model's doubts would bias the score that it gets on them.
        order = np.lexsort([priority, table["split"] == "test", table["label"].notna()])
        return table["id"].iloc[order].tolist()

    def suspects(self) -> list[tuple[str, str]]:
        """The item and question of the labels that it contradicts most. Test labels are left out."""
        found = []
        for question in self.questions():
            table = self.table(question)
            wrong = table[(table["margin"] < 0) & (table["split"] != "test")]
            worst = wrong.nsmallest(MOST_SUSPECTS, "margin")
            found += [(row.margin, row.id, question) for row in worst.itertuples()]
        asked = [
            Decision(item, question, None) for _, item, question in sorted(found)[:MOST_SUSPECTS]
        ]
        return list(dict.fromkeys(each[:2] for each in self.dataset.as_logged(asked)))

    def picture(self, item: str, question: str) -> str:
        """A data URL of the item's image with the imported map and boxes, or ""."""
        format_ = self.dataset.task.prediction_format()
        return format_.picture(self.dataset, self.predictions, item, question)

    def offers(self) -> list[Offer]:
        """Labelled test items, or a seeded sample of them, for a story to choose from."""
        format_, questions = self.dataset.task.prediction_format(), self.questions()
        if (own := format_.offers(self.dataset, self.predictions)) is not None:
            return own
        found, items = [], self.dataset.items()
        for question in questions:
            table = self.table(question).query("split == 'test'").dropna(subset="margin")
            some = table.sample(min(len(table), MOST_OFFERS // len(questions)), random_state=0)
            for row, item in zip(
                some.itertuples(), items.loc[some.index].to_dict("records"), strict=True
            ):
                if offer := format_.offer(item, question):
                    is_positive = format_.meanings(question)[row.label]
                    found.append(replace(offer, margin=row.margin, is_positive=is_positive))
        return found

    def case(self, subject: Any, **options: Any) -> Case:
        """What it says of `subject`, as a story's case."""
        format_ = self.dataset.task.prediction_format()
        case = format_.case(self.dataset, self.predictions, self.version, subject, **options)
        return case.replace(imported_as=self.predictions.name)


def live_import(dataset: TaskDataset) -> ImportedVersion | None:
    """The imported version that is live, or None if a trained one is, or none at all."""
    version = dataset.models.live_import()
    return ImportedVersion(dataset, version) if version else None
