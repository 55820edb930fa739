"""Known matches as sums over many texts. An exported model has these in place of the matches."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from core.kkbert.injection import ANSWER, QUESTION
from core.kkbert.known_matches import COMPARED, COUNTED, KnownMatches, SideFeatures, StoredMatches
from core.kkbert.vectorizer import Matrices, from_arrays, to_arrays

MEAN, SQUARE, TEXT_COUNT, BOTH_COUNT = range(4)
"""The rows of a table. Only the tables of characters, bigrams and words have the last two."""


class MatchStatistics(KnownMatches):
    """Totals over the known matches, with no record of any single text.

    Each side and kind of vector has a table, with a column for each term or dimension. Its rows are
    the mean, the mean square, the texts that have the term, and the matches that have it on both
    sides.
    """

    COUNT = "count"

    def __init__(self, count: int, sides: Sequence[Matrices]) -> None:
        self.count, self._sides = count, sides
        self.keys, self.both = [np.zeros(0, np.uint64)] * 2, {}
        self._tables = [
            {kind: t.toarray() if sparse.issparse(t) else t for kind, t in side.items()}
            for side in sides
        ]
        asked, answered = self._tables
        self.totals = {
            kind: [
                asked[kind][TEXT_COUNT],
                answered[kind][TEXT_COUNT],
                np.minimum(asked[kind][BOTH_COUNT], answered[kind][BOTH_COUNT]),
            ]
            for kind in COUNTED
        }

    @classmethod
    def of(cls, known_matches: StoredMatches, fewest: int) -> "MatchStatistics":
        """Sum up the matches, leaving out the terms that fewer than `fewest` different texts have.

        Until it is saved, the result still leaves a text's own matches out, so that the evidence
        model can be fitted to the training pairs.
        """
        common = [_common_columns(known_matches, side, fewest) for side in (QUESTION, ANSWER)]
        on_both = {kind: common[QUESTION][kind] & common[ANSWER][kind] for kind in COUNTED}

        def table(side: int, kind: str) -> Any:
            rows = known_matches.matrices[side][kind]
            sums = [rows.mean(0), (rows * rows).mean(0)]
            if kind not in COUNTED:
                return (np.stack(sums) * common[side][kind]).astype(np.float32)
            totals = known_matches.totals[kind]
            sums += [totals[side], totals[2] * on_both[kind]]
            return sparse.csr_array(np.stack(sums) * common[side][kind], dtype=np.float32)

        sides = [{kind: table(side, kind) for kind in common[side]} for side in (QUESTION, ANSWER)]
        statistics = cls(known_matches.count, sides)
        statistics.keys = known_matches.keys
        statistics.both = {
            kind: (known_matches.both[kind] * on_both[kind]).tocsr() for kind in COUNTED
        }
        return statistics

    def side_features(self, side: int, keys: np.ndarray, matrices: Matrices) -> SideFeatures:
        """Estimate each text's similarity to the known matches from the totals."""
        background = {}
        for kind in filter(self._tables[1 - side].__contains__, COMPARED):
            rows, other = matrices[kind], self._tables[1 - side][kind]
            mean = rows @ other[MEAN]
            variance = (rows * rows) @ np.maximum(other[SQUARE] - other[MEAN] ** 2, 0)
            # With no single texts there are no nearest rivals, and the mean stands in for them.
            background[kind] = np.stack([mean, np.sqrt(variance) + 3e-3, mean], 1)
        own = keys[:, None] == self.keys[side]
        repeat_rates = {
            kind: self._repeat_rates(side, kind, matrices[kind], own) for kind in COUNTED
        }
        return SideFeatures(matrices, background, repeat_rates)

    def arrays(self) -> dict[str, np.ndarray]:
        """The tables and the number of matches, as named arrays."""
        return to_arrays(self._sides) | {self.COUNT: np.array([self.count])}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> "MatchStatistics":
        """The reverse of `arrays`."""
        tables = {name: values for name, values in arrays.items() if name != cls.COUNT}
        return cls(int(arrays[cls.COUNT][0]), from_arrays(tables))


def _common_columns(known_matches: StoredMatches, side: int, fewest: int) -> dict[str, np.ndarray]:
    """By kind, whether enough different texts have each column. A text may be in many matches."""
    _, distinct = np.unique(known_matches.keys[side], return_index=True)
    matrices = known_matches.matrices[side]
    return {
        kind: (matrices[kind][distinct] != 0).sum(0) >= fewest
        for kind in COMPARED
        if kind in matrices
    }
