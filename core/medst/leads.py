"""Each visit's lead image, on which people's answers about the whole visit are logged.

The lead follows from the imported columns alone, so correcting a view never changes it.
"""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from core.medst import questions
from core.medst.questions import FRONTAL, LATERAL, OF_VISIT, PROGRESSION, UNDATED

COLUMNS = ["id", "group", "visit", "view", "date", "report"]


class Leads:
    """The lead is a study's first imported frontal or, without one, its first other image.

    Several frontals count as one visit unless their time is unknown, or their times or reports
    differ. In those cases each image is its own lead, and an answer about one says nothing of
    the others. `rows` holds the row of each item's lead.
    """

    def __init__(self, items: pd.DataFrame) -> None:
        table = items.reindex(columns=COLUMNS).astype("str").fillna("").reset_index(drop=True)
        study = table.groupby(["group", "visit"], sort=False).ngroup().to_numpy()
        is_lateral = (table["view"] == LATERAL).to_numpy()
        order = np.lexsort([table["view"] != FRONTAL, is_lateral, study])
        first = order[np.unique(study[order], return_index=True)[1]]
        frontals = table.assign(study=study)[~is_lateral]
        several = frontals[frontals["study"].duplicated(keep=False)]
        differing = several.replace("", None).groupby("study")[["date", "report"]].nunique() > 1
        apart = [
            *differing.index[differing.any(axis=1)],
            *several["study"][several["visit"] == UNDATED],
        ]
        self.ids: np.ndarray = table["id"].to_numpy(object)
        self.rows: np.ndarray = np.where(np.isin(study, apart), np.arange(len(table)), first[study])
        led = self.rows != np.arange(len(table))
        self._leads = dict(zip(self.ids[led], self.ids[self.rows[led]], strict=True))

    def of(self, item: str) -> str:
        """The id of this image's lead."""
        return self._leads.get(item, item)

    def among(self, items: Iterable[str]) -> list[str]:
        """The leads of these images, each once."""
        return list(dict.fromkeys(map(self.of, items)))

    def question(self, question: str) -> str:
        """The same question, but a progression names the lead of its prior."""
        if question not in PROGRESSION:
            return question
        finding, prior = PROGRESSION.subject(question)
        lead = self._by_tag.get(prior)
        return questions.progression(finding, lead) if lead else question

    def place(self, item: str, question: str) -> tuple[str, str]:
        """The item and question under which a person's answer about this image is logged."""
        if question in OF_VISIT:
            return self.of(item), self.question(question)
        return item, question

    def gather(self, labels: pd.DataFrame) -> dict[str, dict[str, Any]]:
        """A table's `value`s by the `place` of each `item` and `question`. Later rows win."""
        answers: dict[str, dict[str, Any]] = defaultdict(dict)
        for *asked, value in labels[["item", "question", "value"]].to_numpy():
            item, question = self.place(*asked)
            answers[item][question] = value
        return answers

    @cached_property
    def _by_tag(self) -> dict[str, str]:
        return {questions.tag(item): lead for item, lead in self._leads.items()}
