"""A pair's score split exactly among its words: which met which, and for how much."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from core.kkbert.graph import Triple
from core.kkbert.injection import ANSWER, QUESTION, SIDES
from core.kkbert.preprocessing import PreparedPair


class SideWords(NamedTuple):
    """One side's distinct words. An injected tail is a word of its own, and has its `triple`.

    `original` and `injected` have the number of each character's word, before and after injection.
    """

    texts: list[str]
    triples: list[Triple | None]
    original: np.ndarray
    injected: np.ndarray

    @classmethod
    def of(cls, prepared: PreparedPair, side: int) -> "SideWords":
        """The words of the pair's question or answer."""
        text, insertions = prepared.texts[side], prepared.sides[side].insertions
        named: list[tuple[str, Triple | None]] = [
            (text.original[word.start : word.end], None) for word in text.words
        ]
        named += [(each.source.triple.tail, each.source.triple) for each in insertions]
        numbers = {word: at for at, word in enumerate(dict.fromkeys(named))}
        letters = np.repeat([numbers[word] for word in named], [len(w) for w, _ in named]).astype(
            int
        )
        original, tails = np.split(letters, [len(text.original)])
        places = [each.source.mention.end for each in insertions for _ in each.source.triple.tail]
        injected = np.insert(original, np.array(places, int), tails)
        return cls([w for w, _ in numbers], [triple for _, triple in numbers], original, injected)

    def of_pieces(self, spans: np.ndarray) -> np.ndarray:
        """[pieces, words]: the share of each span's characters that lies in each word."""
        shares = np.zeros((len(spans), len(self.texts)), np.float32)
        for row, (start, end) in zip(shares, spans, strict=True):
            np.add.at(row, self.injected[start:end], 1 / (end - start))
        return shares


@dataclass(frozen=True, eq=False)
class Meetings:
    """Amounts are calibrated log-odds, and above zero they speak for a match.

    `met` is [question's words, answer's words]. `unmet` has for each side what its words cost by
    not being repeated. With an explanation's `base`, all of them add up to the score.
    """

    sides: Sequence[SideWords]
    met: np.ndarray
    unmet: Sequence[np.ndarray]

    def totals(self, side: int) -> np.ndarray:
        """What each word of this side takes part in. A meeting counts for both of its words."""
        return self.met.sum(1 - side) + self.unmet[side]

    def strongest(self, count: int) -> list[tuple[int, int]]:
        """The numbers of the question's and the answer's word, for the meetings that add most."""
        amounts = self.met.ravel()
        best = (
            np.argpartition(-amounts, count)[:count]
            if count < amounts.size
            else range(amounts.size)
        )
        order = sorted((at for at in best if amounts[at] > 0), key=lambda at: -amounts[at])
        return [divmod(int(at), self.met.shape[1]) for at in order]

    def table(self, count: int = 10) -> pd.DataFrame:
        """`question`, `answer` and `amount` of the `count` meetings that add most."""
        asked, answered = self.sides[QUESTION].texts, self.sides[ANSWER].texts
        rows = [(asked[q], answered[a], self.met[q, a]) for q, a in self.strongest(count)]
        return pd.DataFrame(rows, columns=[*SIDES, "amount"])

    def words(self) -> pd.DataFrame:
        """`side`, `word`, `injected` and `amount` of every word, those that add most first."""
        rows = [
            (SIDES[side], word, triple is not None, amount)
            for side, own in enumerate(self.sides)
            for word, triple, amount in zip(own.texts, own.triples, self.totals(side), strict=True)
        ]
        table = pd.DataFrame(rows, columns=["side", "word", "injected", "amount"])
        return table.sort_values("amount", ascending=False, kind="stable", ignore_index=True)
