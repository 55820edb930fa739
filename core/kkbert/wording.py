"""The evidence of shared wording: which characters and bigrams of one side the other repeats.

It is naive Bayes. A repeated term speaks for a match by how much likelier a repeat is in a match
than by chance, and a missing one against it likewise. With few matches it beats the network.
"""

from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from safetensors.numpy import load_file, save_file

from core.kkbert.hashing import BUCKETS, LENGTHS, letter_presence, terms_in_words, with_values
from core.kkbert.injection import ANSWER, QUESTION

FILE = "wording.safetensors"
FEATURES = list(product(LENGTHS, (QUESTION, ANSWER), ("repeated", "missing")))
"""Each is larger for a match, so `missing` is negative."""
PRIOR_MATCHES, PRIOR_REPEATS = 3, 0.15


class Shares(NamedTuple):
    """Log-odds by word. `met` is [question's words, answer's words]; `unmet` has a row a side."""

    met: np.ndarray
    unmet: list[np.ndarray]


class Wording:
    """Counts over the training matches, with no record of a single text.

    By kind of term, `tables` has four rows: the term's bucket, the matches that have it in the
    question, in the answer, and in both. Its last column stands for any other term.
    """

    def __init__(self, tables: dict[str, np.ndarray], matches: int) -> None:
        self.tables, self._matches = tables, matches

    @classmethod
    def fit(cls, questions: Sequence[str], answers: Sequence[str], fewest: int) -> "Wording":
        """Count the matches' terms, without those that fewer than `fewest` different texts have."""
        asked, answered, distinct = map(
            letter_presence, (questions, answers, list({*questions, *answers}))
        )
        tables = {}
        for kind in LENGTHS:
            common = np.flatnonzero(distinct[kind].sum(0) >= fewest)
            sides = asked[kind], answered[kind], asked[kind] * answered[kind]
            table = np.stack([common, *(rows.sum(0)[common] for rows in sides)])
            tables[kind] = np.column_stack([table, [BUCKETS, 0, 0, 0]]).astype(np.int32, order="C")
        return cls(tables, len(questions))

    @classmethod
    def load(cls, folder: Path) -> "Wording":
        """Read the counts from a model's folder."""
        tables = load_file(folder / FILE)
        matches = int(tables.pop("matches")[0])
        return cls(tables, matches)

    def save(self, folder: Path) -> None:
        """Write the counts into a model's folder."""
        save_file(self.tables | {"matches": np.array([self._matches])}, folder / FILE)

    def features(self, questions: Sequence[str], answers: Sequence[str]) -> np.ndarray:
        """[pairs, `FEATURES`]."""
        sides = [pd.factorize(np.array(texts, object)) for texts in (questions, answers)]
        terms = [letter_presence(distinct.tolist()) for _, distinct in sides]
        columns = []
        for kind, side in product(LENGTHS, (QUESTION, ANSWER)):
            own, rows = terms[side][kind], sides[side][0]
            other = terms[1 - side][kind][sides[1 - side][0]]
            hits, misses = (with_values(own, v)[rows] for v in self._odds(kind, side, own.indices))
            missing = np.maximum(misses.sum(1) - (misses * other).sum(1), 0)
            columns += [np.log1p((hits * other).sum(1)), -np.log1p(missing)]
        return np.column_stack(columns)

    def by_chance(self, side: int, texts: Sequence[str]) -> np.ndarray:
        """For each question or answer, the evidence that its bigrams would get from any other text."""
        own = letter_presence(texts)["bigrams"]
        share = self._counts("bigrams", own.indices)[1 - side] / (self._matches + 2)
        hits, _ = self._odds("bigrams", 1 - side, own.indices)
        return np.log1p(with_values(own, share * hits).sum(1))

    def by_word(
        self,
        texts: Sequence[str],
        words: Sequence[np.ndarray],
        sizes: Sequence[int],
        weights: np.ndarray,
    ) -> Shares:
        """Split one pair's `features @ weights` among its words, in proportion to their odds.

        For each side, `words` has the number of each character's word, and `sizes` counts the words.
        """
        found = Shares(np.zeros(sizes), [np.zeros(size) for size in sizes])
        by_feature = iter(weights)
        for kind, sides in zip(
            LENGTHS, zip(*map(terms_in_words, texts, words, sizes), strict=True), strict=True
        ):
            for side, (terms, spread) in enumerate(sides):
                others, other_spread = sides[1 - side]
                hits, misses = self._odds(kind, side, terms)
                is_met = np.isin(terms, others)
                amounts = next(by_feature) * _shared_out(hits[is_met])
                partners = other_spread[others.searchsorted(terms[is_met])]
                met = ((spread[is_met].T * amounts) @ partners).toarray()
                found.met[:] += met.T if side == ANSWER else met
                found.unmet[side] -= (
                    next(by_feature) * _shared_out(misses[~is_met]) @ spread[~is_met]
                )
        return found

    def _odds(self, kind: str, side: int, terms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each of one side's terms, the log-odds for a match if repeated, and against if not."""
        own, other, both = self._counts(kind, terms)[[side, 1 - side, 2]]
        chance = np.minimum((other + 0.3) / (self._matches + 2), 0.97)
        prior = PRIOR_MATCHES * (chance + (1 - chance) * PRIOR_REPEATS)
        rate = np.clip((both + prior) / (own + PRIOR_MATCHES), chance, 0.97)
        return np.log(rate / chance), np.log((1 - chance) / (1 - rate))

    def _counts(self, kind: str, terms: np.ndarray) -> np.ndarray:
        """[3, terms]: the matches that have each in the question, in the answer, and in both."""
        buckets, counts = self.tables[kind][0], self.tables[kind][1:]
        places = buckets.searchsorted(terms)
        return counts[:, np.where(buckets[places] == terms, places, -1)]


def _shared_out(odds: np.ndarray) -> np.ndarray:
    """Parts of `log1p(odds.sum())`, in proportion to the odds."""
    return odds * np.log1p(total := odds.sum()) / max(total, 1e-12)
