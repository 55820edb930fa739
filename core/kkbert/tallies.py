"""Known matches as sums over many texts. An exported model has these in place of the matches."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from core.kkbert.injection import ANSWER, QUESTION
from core.kkbert.precedents import COMPARED, COUNTED, KnownMatches, Precedents, Profile
from core.kkbert.views import Matrices, from_arrays, to_arrays

MEAN, SQUARE, HOLDERS, ECHOES = range(4)
"""The rows of a view's table. The last two are there for the views of terms alone."""


class Tallies(KnownMatches):
    """For each side and view, a table with a column for each term or dimension, and no text's row.

    It has the mean value, the mean square, the texts that have the term, and the matches that
    have it on both sides.
    """

    COUNT = "count"

    def __init__(self, count: int, sides: Sequence[Matrices]) -> None:
        self.count, self._sides = count, sides
        self.keys, self.both = [np.zeros(0, np.uint64)] * 2, {}
        self._tables = [
            {view: t.toarray() if sparse.issparse(t) else t for view, t in side.items()}
            for side in sides
        ]
        asked, answered = self._tables
        self.totals = {
            view: [
                asked[view][HOLDERS],
                answered[view][HOLDERS],
                np.minimum(asked[view][ECHOES], answered[view][ECHOES]),
            ]
            for view in COUNTED
        }

    @classmethod
    def of(cls, precedents: Precedents, fewest: int) -> "Tallies":
        """Sum the matches up, leaving out whatever fewer than `fewest` different texts share.

        Until it is saved it still leaves a text's own matches out, so that it can be weighed.
        """
        common = [_common_columns(precedents, side, fewest) for side in (QUESTION, ANSWER)]
        on_both = {view: common[QUESTION][view] & common[ANSWER][view] for view in COUNTED}

        def table(side: int, view: str) -> Any:
            rows = precedents.views[side][view]
            sums = [rows.mean(0), (rows * rows).mean(0)]
            if view not in COUNTED:
                return (np.stack(sums) * common[side][view]).astype(np.float32)
            totals = precedents.totals[view]
            sums += [totals[side], totals[2] * on_both[view]]
            return sparse.csr_array(np.stack(sums) * common[side][view], dtype=np.float32)

        sides = [{view: table(side, view) for view in common[side]} for side in (QUESTION, ANSWER)]
        tallies = cls(precedents.count, sides)
        tallies.keys = precedents.keys
        tallies.both = {view: (precedents.both[view] * on_both[view]).tocsr() for view in COUNTED}
        return tallies

    def profile(self, side: int, keys: np.ndarray, views: Matrices) -> Profile:
        usual = {}
        for view in filter(self._tables[1 - side].__contains__, COMPARED):
            rows, other = views[view], self._tables[1 - side][view]
            mean = rows @ other[MEAN]
            variance = (rows * rows) @ np.maximum(other[SQUARE] - other[MEAN] ** 2, 0)
            # With no single texts there are no nearest rivals, and the mean stands in for them.
            usual[view] = np.stack([mean, np.sqrt(variance) + 3e-3, mean], 1)
        own = keys[:, None] == self.keys[side]
        echoes = {view: self._echoes(side, view, views[view], own) for view in COUNTED}
        return Profile(views, usual, echoes)

    def arrays(self) -> dict[str, np.ndarray]:
        return to_arrays(self._sides) | {self.COUNT: np.array([self.count])}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> "Tallies":
        """The reverse of `arrays`."""
        tables = {name: values for name, values in arrays.items() if name != cls.COUNT}
        return cls(int(arrays[cls.COUNT][0]), from_arrays(tables))


def _common_columns(precedents: Precedents, side: int, fewest: int) -> dict[str, np.ndarray]:
    """By view, whether enough different texts have each column. A text may be in many matches."""
    _, distinct = np.unique(precedents.keys[side], return_index=True)
    views = precedents.views[side]
    return {
        view: (views[view][distinct] != 0).sum(0) >= fewest for view in COMPARED if view in views
    }
