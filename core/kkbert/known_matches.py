"""Features of a new pair that come from comparing it with the known matching pairs.

A text is never compared with a match that it is itself part of. So the features of a training pair
do not leak its label, and are distributed like those of a new pair.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from scipy import linalg, sparse

from core.kkbert.hashing import unit, with_values
from core.kkbert.injection import ANSWER, QUESTION, SIDES
from core.kkbert.vectorizer import Matrices, from_arrays, to_arrays

COMPARED = ("characters", "bigrams", "words", "meaning", "rare meaning")
COUNTED = ("characters", "bigrams", "words")
# The weight of each kind of vector in a kernel, and the ridge penalty.
KERNELS: dict[str, tuple[dict[str, float], float]] = {
    "like cases": ({"characters": 1, "bigrams": 1, "meaning": 0.5, "rare meaning": 0.5}, 10),
    "like wording": ({"characters": 1, "bigrams": 1}, 3),
}
RIVALS = 15
PRIOR_MATCHES = 3

Features = dict[str, np.ndarray]


@dataclass(frozen=True)
class SideFeatures:
    """What is computed once for some questions, or for some answers. Each text has a row.

    vectors: by kind of vector; and by kernel, the text as a mix of that side's known texts.
    background: by kind, the mean, spread and top of its similarity to the other side's known texts.
    repeat_rates: by kind, how often a known match has each of its terms on the other side too.
    """

    vectors: Matrices
    background: dict[str, np.ndarray]
    repeat_rates: Matrices


class KnownMatches(ABC):
    """Computes a new pair's features from `count` known matches.

    totals: by kind of term, the counts of questions, of answers, and of matches with it on both
    sides.
    keys: the hashes of the matches' questions and answers, to leave a text's own matches out.
    both: by kind, the terms that each match has on both sides, for the same purpose.
    """

    count: int
    totals: dict[str, list[np.ndarray]]
    keys: Sequence[np.ndarray]
    both: Matrices

    @abstractmethod
    def side_features(self, side: int, keys: np.ndarray, matrices: Matrices) -> SideFeatures:
        """Compare texts of one side, given by their hashes and vectors, with the known matches."""

    @abstractmethod
    def arrays(self) -> dict[str, np.ndarray]:
        """Everything that has to be saved, as named arrays."""

    def compare(self, sides: Sequence[SideFeatures], rows: Sequence[np.ndarray]) -> Features:
        """Named features of pairs. `rows` gives each pair's row in the questions and in the answers."""
        asked, answered = (
            {kind: vectors[at] for kind, vectors in own.vectors.items()}
            for own, at in zip(sides, rows, strict=True)
        )
        features = {
            "question's opening": (asked["opening"] * answered["bigrams"]).sum(1),
            "answer's opening": (asked["bigrams"] * answered["opening"]).sum(1),
            "openings": (asked["opening"] * answered["opening"]).sum(1),
        }
        for kind in sides[QUESTION].background:
            features[kind] = likeness = (asked[kind] * answered[kind]).sum(1)
            for name, own, at in zip(SIDES, sides, rows, strict=True):
                mean, spread, best = own.background[kind][at].T
                features[f"{kind}, for this {name}"] = np.arcsinh((likeness - mean) / spread)
                features[f"{kind}, the {name}'s rivals"] = best
        for kind in COUNTED:
            for side, other in [(QUESTION, answered), (ANSWER, asked)]:
                repeat_rates = sides[side].repeat_rates[kind][rows[side]]
                odds = self._term_odds(side, kind, repeat_rates, _presence(other[kind]))
                features |= {f"{kind} of the {SIDES[side]}, {name}": odds[name] for name in odds}
        return features

    def _chance(self, side: int, kind: str, terms: np.ndarray) -> np.ndarray:
        """The share of the other side's texts that have each term."""
        return (self.totals[kind][1 - side][terms] + 0.3) / (self.count + 2)

    def _repeat_rates(self, side: int, kind: str, rows: Any, own: np.ndarray) -> sparse.csr_array:
        has, terms = _presence(rows), rows.indices
        own_count, own_repeats = np.repeat(own.sum(1), np.diff(has.indptr)), 0
        if own.any():
            repeated = sparse.csr_array(own, dtype=np.float32) @ self.both[kind]
            own_repeats = (has + has * repeated).sorted_indices().data - 1
        seen, repeats = self.totals[kind][side][terms], self.totals[kind][2][terms]
        chance = self._chance(side, kind, terms)
        prior = PRIOR_MATCHES * (chance + (1 - chance) * 0.15)
        rate = (repeats - own_repeats + prior) / (np.maximum(seen - own_count, 0) + PRIOR_MATCHES)
        return with_values(has, np.clip(np.maximum(rate, chance), 1e-4, 0.97))

    def _term_odds(self, side: int, kind: str, repeat_rates: Any, other: Any) -> Features:
        """Naive Bayes over one side's terms: those that the other side repeats, and the rest."""
        rate = repeat_rates.data
        chance = np.minimum(self._chance(side, kind, repeat_rates.indices), rate)
        for_it, against = np.log(rate / chance), np.log((1 - chance) / (1 - rate))
        hits, misses, expected = (
            with_values(repeat_rates, v) for v in (for_it, against, for_it * rate)
        )
        return {
            "repeated": np.log1p((hits * other).sum(1)),
            "missing": np.log1p(np.maximum(misses.sum(1) - (misses * other).sum(1), 0)),
            "share repeated": (expected * other).sum(1) / (1 + expected.sum(1)),
        }


class StoredMatches(KnownMatches):
    """The known matches one by one. A version in a workspace has these, and an export does not.

    `keys` and `matrices` hold the questions and then the answers, row for row. `solved` is the
    result of `_solve` for each side, which takes too long to repeat at every load.
    """

    def __init__(
        self,
        keys: Sequence[np.ndarray],
        matrices: Sequence[Matrices],
        solved: Sequence[dict[str, np.ndarray]] = (),
    ) -> None:
        self.keys, self.matrices, self.count = keys, matrices, len(keys[QUESTION])
        self._columns = [
            {kind: _transposed(rows) for kind, rows in side.items()} for side in matrices
        ]
        has = [{kind: _presence(side[kind]) for kind in COUNTED} for side in matrices]
        self.both = {kind: has[QUESTION][kind] * has[ANSWER][kind] for kind in COUNTED}
        self.totals = {
            kind: [rows.sum(0) for rows in (*(side[kind] for side in has), self.both[kind])]
            for kind in COUNTED
        }
        self._solved = solved or [self._solve(side) for side in (QUESTION, ANSWER)]
        for side, name in product((QUESTION, ANSWER), KERNELS):
            itself = np.eye(len(keys[side]), dtype=np.float32)
            self._columns[side][name] = self._without_own(side, name, itself, keys[side]).T

    def side_features(self, side: int, keys: np.ndarray, matrices: Matrices) -> SideFeatures:
        """Compare each text with every known match but its own."""
        vectors = matrices | {
            name: self._blend(side, name, likeness, keys)
            for name, likeness in self._kernels(side, matrices).items()
        }
        own = keys[:, None] == self.keys[side]
        background = {
            kind: _summary(_dense(vectors[kind] @ self._columns[1 - side][kind]), own)
            for kind in (*COMPARED, *KERNELS)
            if kind in vectors
        }
        repeat_rates = {
            kind: self._repeat_rates(side, kind, matrices[kind], own) for kind in COUNTED
        }
        return SideFeatures(vectors, background, repeat_rates)

    def _kernels(self, side: int, matrices: Matrices) -> dict[str, np.ndarray]:
        used = matrices.keys() & {kind for weights, _ in KERNELS.values() for kind in weights}
        likeness = {kind: _dense(matrices[kind] @ self._columns[side][kind]) for kind in used}
        return {
            name: np.sum([weights[v] * likeness[v] for v in weights if v in used], 0)
            for name, (weights, _) in KERNELS.items()
        }

    def _solve(self, side: int) -> dict[str, np.ndarray]:
        """By kernel: the mean likeness to each known text, then the inverse of the ridge's matrix."""
        solved = {}
        for name, gram in self._kernels(side, self.matrices[side]).items():
            ridge = _centred(gram, centre := gram.mean(0))
            ridge[np.diag_indices_from(ridge)] += KERNELS[name][1] * ridge.diagonal().mean() + 1e-3
            solved[name] = np.vstack([centre, linalg.inv(ridge)])
        return solved

    def _blend(self, side: int, name: str, likeness: np.ndarray, keys: np.ndarray) -> np.ndarray:
        """Each text as a ridge regression on the known ones. The product of a question's blend and
        an answer's is regularised kernel CCA (Hardoon, Szedmak and Shawe-Taylor, 2004).
        """
        solved = self._solved[side][name]
        return self._without_own(side, name, _centred(likeness, solved[0]) @ solved[1:], keys)

    def _without_own(self, side: int, name: str, blend: np.ndarray, keys: np.ndarray) -> np.ndarray:
        """The solution without each text's own matches (a block inverse), centred anew."""
        inverse = self._solved[side][name][1:]
        is_own = keys[:, None] == self.keys[side]
        for row in np.flatnonzero(is_own.any(1)):
            own = np.flatnonzero(is_own[row])
            blend[row] -= (
                np.linalg.solve(inverse[own[:, None], own], blend[row, own]) @ inverse[own]
            )
            blend[row] -= blend[row].sum() / max(len(inverse) - len(own), 1)
            blend[row, own] = 0
        return unit(blend)

    def arrays(self) -> dict[str, np.ndarray]:
        """The matches' vectors and hashes and the solved regressions, as named arrays."""
        sides = zip(self.matrices, self._solved, self.keys, strict=True)
        return to_arrays([matrices | solved | {"keys": keys} for matrices, solved, keys in sides])

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> "StoredMatches":
        """The reverse of `arrays`."""
        matrices = from_arrays(arrays)
        solved = [{name: side.pop(name) for name in KERNELS} for side in matrices]
        return cls([side.pop("keys") for side in matrices], matrices, solved)


def _dense(rows: Any) -> np.ndarray:
    return rows.toarray() if sparse.issparse(rows) else rows


def _transposed(rows: Any) -> Any:
    return rows.T.tocsr() if sparse.issparse(rows) else rows.T


def _presence(rows: sparse.csr_array) -> sparse.csr_array:
    return with_values(rows, np.ones(rows.nnz))


def _centred(likeness: np.ndarray, centre: np.ndarray) -> np.ndarray:
    shifted = likeness - centre
    return shifted - shifted.mean(1, keepdims=True)


def _summary(likeness: np.ndarray, own: np.ndarray) -> np.ndarray:
    """Each row's mean, spread and top similarity. Some texts resemble everything, and this shows it."""
    others = np.maximum((~own).sum(1), 1)
    likeness[own] = 0
    mean = likeness.sum(1) / others
    spread = np.sqrt(np.maximum((likeness**2).sum(1) / others - mean**2, 0)) + 3e-3
    rivals = min(RIVALS, likeness.shape[1])
    best = np.partition(likeness, -rivals, axis=1)[:, -rivals:].mean(1)
    return np.stack([mean, spread, best], 1)
