"""Scores of pairs that were made outside MedRounds."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from core.common.language import tr_noop
from core.kkbert.questions import HARD_NEGATIVE, LABEL, MATCH, NO_MATCH
from medrounds.contract.cases import Offer, Passage, Performance, Poll
from medrounds.contract.predictions import PredictionFormat, not_imported
from medrounds.contract.questions import MultipleChoice
from medrounds.masking import identifiers_in
from medrounds.tasks.qa.dataset import QADataset
from medrounds.tasks.qa.story import PairCase
from medrounds.versions import Version
from training.imported import ImportedPredictions
from training.snapshot import Snapshot


class PairScores(PredictionFormat[QADataset]):
    """`PredictionFormat` explains each member."""

    help = tr_noop("A table with each pair's `id`, and the `probability` of a match from 0 to 1.")

    def __init__(self) -> None:
        super().__init__(
            [MultipleChoice(LABEL, "", {MATCH: "yes", NO_MATCH: "no", HARD_NEGATIVE: "no"})]
        )

    def labels(self, snapshot: Snapshot) -> pd.DataFrame:
        if (reference := snapshot.table("reference")) is None:
            return snapshot.labels
        both = pd.concat([reference.assign(question=LABEL), snapshot.labels])
        return both.drop_duplicates(["item", "question"], keep="last")

    def offer(self, item: Mapping[str, Any], question: str) -> Offer:
        return Offer(item["id"], {}, item["question"], 0)

    def case(
        self,
        dataset: QADataset,
        imported: ImportedPredictions,
        version: Version,
        subject: str | Sequence[str],
        **options: Any,
    ) -> PairCase:
        item = str(subject) if isinstance(subject, str | int) else dataset.item_of(*subject) or ""
        [row] = dataset.rows_of([item])
        if row < 0 or np.isnan(score := imported.probabilities(LABEL)[row]):
            raise not_imported(imported)
        label = self.meanings(LABEL).get(dataset.answers_about(item).get(LABEL))
        asked = Poll(
            topic="pair",
            item=item,
            question=LABEL,
            options=(MATCH, NO_MATCH),
            model=MATCH if score >= imported.threshold else NO_MATCH,
            label=None if label is None else MATCH if label else NO_MATCH,
            score=score,
            threshold=imported.threshold,
        )
        return PairCase(
            task=dataset.task.name,
            item=item,
            subject=item,
            version=version.number,
            is_sample=dataset.is_sample,
            is_held_out=False,
            polls=[asked],
            performance=Performance.of(version.measure("Accuracy")),
            passages=[Passage(text=text) for text in dataset.texts(item)],
            identifiers=identifiers_in(dataset.items().iloc[[row]].to_dict("records")),
        )
