"""Finding the pairs that are worth a look: queues, search and filters, all as row numbers."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice, starmap

import numpy as np
import pandas as pd

from core.common.errors import UserError
from core.common.language import tr
from core.kkbert.calibration import after_judgement
from core.kkbert.injection import SIDES
from core.kkbert.preprocessing import Pair
from core.kkbert.questions import HARD_NEGATIVE, LABEL, MATCH, NO_MATCH
from medrounds.cache import ITEMS, LABELS, cached_until
from medrounds.dataset import Dataset
from medrounds.store import log
from medrounds.tasks.qa import corrections, live
from medrounds.tasks.qa.lookup import imported_scores, lookup, predicted, rescored

QUEUES = ("all", "unlabelled", "confusions", "uncertain", "suspect")
NEED_A_MODEL = ("confusions", "uncertain", "suspect")
PAIRS_AT_ONCE = 250
MOST_RESCORED, MOST_ROUNDS = 60, 3


@dataclass(frozen=True)
class Filters:
    """`text` holds words that must all be in the question or the answer, or else it is an id."""

    text: str = ""
    errors: bool = False
    disputed: bool = False
    department: str | None = None


class Listing:
    """The pairs with their labels and scores, as they stand at one moment.

    A training pair that a person has judged is `overruled`: its score is on that person's side.
    """

    def __init__(self, dataset: Dataset, *, imported: bool = False) -> None:
        """With `imported`, the scores are those of imported predictions, if any are live."""
        self._imported = dataset.models.live_numbers().imported if imported else None
        while True:  # A pair may be added between these reads.
            self._dataset, self.pairs = dataset, lookup(dataset)
            self._labels = dataset.answers(LABEL)
            self.scores = (
                imported_scores(dataset, self._imported) if self._imported else predicted(dataset)
            )
            if len(self.pairs.items) == len(self._labels) == len(self.scores.keys):
                break
        self.has_label = self._labels["value"].notna().to_numpy()
        self.is_match = (self._labels["value"] == MATCH).to_numpy()
        source = self._labels["source"]
        self.by_people = (source.notna() & (source != log.IMPORT)).to_numpy()
        self.overruled = self.by_people & self.has_label & (self.pairs.splits == "train")
        self.overruled &= self._imported is None

    def table(self, rows: np.ndarray) -> pd.DataFrame:
        """The items' columns, with `label`, `source`, `disputed`, `predicted` and the predictions'.

        `label` is match or no_match, as `predicted` is. `hard_negative` marks the hard ones.
        """
        labels, scores = self._labels.iloc[rows].astype("str"), self.scores.table.iloc[rows]
        own, threshold = scores["probability"], self.scores.threshold
        with np.errstate(invalid="ignore"):
            judged = after_judgement(own.to_numpy(), threshold, self.is_match[rows])
        probability = own.mask(self.overruled[rows], judged)
        verdicts = pd.Series(np.where(probability >= threshold, MATCH, NO_MATCH), labels.index)
        return self.pairs.at(rows).assign(
            **scores.assign(probability=probability),
            predicted=verdicts.where(probability.notna()),
            label=labels["value"].replace(HARD_NEGATIVE, NO_MATCH),
            hard_negative=labels["value"] == HARD_NEGATIVE,
            source=labels["source"],
            disputed=self.by_people[rows] & ~self.has_label[rows],
        )

    def rescore(self, rows: np.ndarray) -> bool:
        """Bring these rows' scores up to date. If it returns True some changed, so `find` again."""
        rows = rows[~self.scores.is_current[rows]]
        if not len(rows) or self._imported or np.isnan(self.scores.threshold):
            return False
        kept, probability = rescored(self._dataset), self.live_scores(rows)
        kept.update(zip(self.scores.keys[rows].tolist(), probability.tolist(), strict=True))
        self.scores.update(rows, probability)
        return True

    def live_scores(self, rows: np.ndarray) -> np.ndarray:
        """The live model's own scores of these rows, read with their corrections."""
        corrected = corrections.corrected_pairs(self._dataset)
        pairs = starmap(Pair, self.pairs.at(rows, *SIDES).to_numpy())
        return live.matcher(self._dataset).score(corrected.get(pair, pair) for pair in pairs)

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
        if queue == "confusions":
            # Those that the model calls a match come first, and each question's stay together.
            rows = np.flatnonzero(wanted & self.pairs.is_confusion & ~self.has_label)
            return rows[np.argsort(scores.probability[rows] < scores.threshold, kind="stable")]
        # Correcting held-out labels only where the model doubts them would flatter its score.
        wanted &= (self.pairs.splits == "train") & scores.is_known
        if queue == "uncertain":
            return self.unlabelled_first(_among(scores.by_doubt, wanted))
        # The least probable labels first: self-confidence (Northcutt, Jiang and Chuang, 2021).
        rows = np.flatnonzero(wanted & self.is_error())
        return rows[np.abs(scores.probability[rows] - ~self.is_match[rows]).argsort()]

    def current(
        self, queue: str, filters: Filters, window: Callable[[np.ndarray], np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray]:
        """What `find` gives, and the part that `window` takes of it, with its scores up to date.

        A new score can move a row out of the window, and bring in another that has an old one.
        """
        for _ in range(MOST_ROUNDS):
            shown = window(found := self.find(queue, filters))
            if not self.rescore(shown[~self.scores.is_current[shown]][:MOST_RESCORED]):
                return found, shown
        return (found := self.find(queue, filters)), window(found)

    def unlabelled_first(self, rows: np.ndarray) -> np.ndarray:
        """The same rows, with those that have no label moved to the front."""
        has_label = self.has_label[rows]
        return np.concatenate([rows[~has_label], rows[has_label]])

    def with_knowledge(self, rows: np.ndarray, limit: int | None) -> np.ndarray:
        """The first `limit` of these rows into which the graph, as it stands, injects something."""
        preprocessor = live.live(self._dataset).preprocessor
        found = (
            row
            for start in range(0, len(rows) if len(preprocessor.knowledge) else 0, PAIRS_AT_ONCE)
            for row, *pair in self.pairs.at(
                rows[start : start + PAIRS_AT_ONCE], *SIDES
            ).itertuples()
            if preprocessor.injects(*pair)
        )
        return np.fromiter(islice(found, limit), int)

    def is_error(self) -> np.ndarray:
        """A mask of the labelled pairs whose score is on the wrong side of the threshold."""
        differs = self.is_match != (self.scores.probability >= self.scores.threshold)
        return self.has_label & self.scores.is_known & differs & ~self.overruled

    def _passing(self, filters: Filters) -> np.ndarray:
        wanted = np.ones(len(self._labels), bool)
        if filters.errors:
            wanted &= self.is_error()
        if filters.disputed:
            wanted &= self.by_people & ~self.has_label
        if filters.department is not None:
            wanted &= self.pairs.departments == filters.department
        if text := filters.text.strip():
            wanted &= _holding(self._dataset, text)[: len(wanted)]
        return wanted


@cached_until(ITEMS, LABELS)
def judgements(dataset: Dataset) -> dict[int, bool]:
    """By pair key, whether people call it a match. Held-out pairs are left out: they never teach."""
    if not dataset.is_corrected():
        return {}
    listing = Listing(dataset)
    keys, is_match = listing.pairs.keys[listing.overruled], listing.is_match[listing.overruled]
    return dict(zip(keys.tolist(), is_match.tolist(), strict=True))


def _among(order: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    return order[wanted[order]]


@cached_until(ITEMS, maxsize=16)
def _holding(dataset: Dataset, text: str) -> np.ndarray:
    found, named = dataset.text_search(*SIDES).holding_all(text.split()), dataset.rows_of([text])
    found[named[(named >= 0) & (named < len(found))]] = True
    return found
