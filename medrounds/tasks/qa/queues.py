"""Finding the pairs that are worth a look: queues, search and filters, all as row numbers."""

from dataclasses import dataclass
from itertools import islice

import numpy as np
import pandas as pd

from core.common.errors import UserError
from core.common.language import tr
from core.kkbert.injection import SIDES
from core.kkbert.questions import HARD_NEGATIVE, LABEL, MATCH, NO_MATCH
from medrounds.cache import ITEMS, cached_until
from medrounds.dataset import Dataset
from medrounds.store import log
from medrounds.tasks.qa import live
from medrounds.tasks.qa.lookup import Predictions, lookup, predicted

QUEUES = ("all", "unlabelled", "uncertain", "suspect")
NEED_A_MODEL = ("uncertain", "suspect")
PAIRS_AT_ONCE = 250


@dataclass(frozen=True)
class Filters:
    """`text` holds words that must all be in the question or the answer, or else it is an id."""

    text: str = ""
    errors: bool = False
    disputed: bool = False
    department: str | None = None


class Listing:
    """The pairs with their labels and stored predictions, as they stand at one moment."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset, self.pairs = dataset, lookup(dataset)
        # These are read later, and may have a row that was added meanwhile.
        self._labels = dataset.answers(LABEL)[: len(self.pairs.items)]
        self.scores: Predictions = predicted(dataset)
        if len(self.scores.table) > len(self._labels):
            self.scores = Predictions(self.scores.table[: len(self._labels)], self.scores.threshold)
        self.has_label = self._labels["value"].notna().to_numpy()
        self.is_match = (self._labels["value"] == MATCH).to_numpy()
        source = self._labels["source"]
        self.by_people = (source.notna() & (source != log.IMPORT)).to_numpy()

    def table(self, rows: np.ndarray) -> pd.DataFrame:
        """The items' columns, with `label`, `source`, `disputed`, `predicted` and the predictions'.

        `label` is match or no_match, as `predicted` is. `hard_negative` marks the hard ones.
        """
        labels, scores = self._labels.iloc[rows].astype("str"), self.scores
        verdicts = pd.Series(np.where(scores.is_match[rows], MATCH, NO_MATCH), labels.index)
        return self.pairs.items.iloc[rows].assign(
            **scores.table.iloc[rows],
            predicted=verdicts.where(scores.is_known[rows]),
            label=labels["value"].replace(HARD_NEGATIVE, NO_MATCH),
            hard_negative=labels["value"] == HARD_NEGATIVE,
            source=labels["source"],
            disputed=self.by_people[rows] & ~self.has_label[rows],
        )

    def find(self, queue: str, filters: Filters) -> np.ndarray:
        """The rows that pass the filters, in the order of `queue`, which is one of `QUEUES`.

        Raises a `UserError` if the queue is unknown, or needs predictions and there is no live
        model.
        """
        if queue not in QUEUES:
            raise UserError(
                tr(
                    "There is no queue “{name}”. Choose from: {choices}.",
                    name=queue,
                    choices=", ".join(QUEUES),
                )
            )
        scores = self.scores
        if np.isnan(scores.threshold) and (queue in NEED_A_MODEL or filters.errors):
            raise UserError(tr("That needs a model's predictions. Train a model first."))
        wanted = self._passing(filters)
        if queue == "all":
            return np.flatnonzero(wanted)
        wanted &= ~self.by_people
        if queue == "unlabelled":
            return _among(self.pairs.shuffled, wanted & ~self.has_label)
        # Correcting held-out labels only where the model doubts them would flatter its score.
        wanted &= (self.pairs.splits == "train") & scores.is_known
        if queue == "uncertain":
            return self.unlabelled_first(_among(scores.by_doubt, wanted))
        # The least probable labels first: self-confidence (Northcutt, Jiang and Chuang, 2021).
        rows = np.flatnonzero(wanted & self._is_error())
        return rows[np.abs(scores.probability[rows] - ~self.is_match[rows]).argsort()]

    def unlabelled_first(self, rows: np.ndarray) -> np.ndarray:
        """The same rows, with those that have no label moved to the front."""
        has_label = self.has_label[rows]
        return np.concatenate([rows[~has_label], rows[has_label]])

    def with_knowledge(self, rows: np.ndarray, limit: int | None) -> np.ndarray:
        """The first `limit` of these rows into which the graph, as it stands, injects something."""
        preprocessor, texts = live.live(self._dataset).preprocessor, self.pairs.items[list(SIDES)]
        found = (
            row
            for start in range(0, len(rows) if len(preprocessor.knowledge) else 0, PAIRS_AT_ONCE)
            for row, *pair in texts.iloc[rows[start : start + PAIRS_AT_ONCE]].itertuples()
            if preprocessor.injects(*pair)
        )
        return np.fromiter(islice(found, limit), int)

    def _is_error(self) -> np.ndarray:
        return self.has_label & self.scores.is_known & (self.is_match != self.scores.is_match)

    def _passing(self, filters: Filters) -> np.ndarray:
        wanted = np.ones(len(self._labels), bool)
        if filters.errors:
            wanted &= self._is_error()
        if filters.disputed:
            wanted &= self.by_people & ~self.has_label
        if filters.department is not None:
            wanted &= self.pairs.departments == filters.department
        if text := filters.text.strip():
            wanted &= _holding(self._dataset, text)[: len(wanted)]
        return wanted


def _among(order: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    return order[wanted[order]]


@cached_until(ITEMS, maxsize=16)
def _holding(dataset: Dataset, text: str) -> np.ndarray:
    found, named = dataset.text_search(*SIDES).holding_all(text.split()), dataset.rows_of([text])
    found[named[(named >= 0) & (named < len(found))]] = True
    return found
