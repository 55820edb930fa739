"""Proposes codes for an entity, by the spelling and the meaning of its names."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from core.multiexpan.vectors import unit

PROPOSALS = 5
MEANING = 0.5
"""The weight of the encoder's cosine. The rest is that of character TF-IDF."""
ALIAS_WEIGHT = 0.95
"""An alias that fits as well as the name counts a little less: it may be an abbreviation."""


class Proposal(NamedTuple):
    """A code with its preferred name, and the one of its names that fitted best."""

    code: str
    name: str
    matched: str
    score: float


class Linker:
    """`table` has `code` and `name`. `encode` gives a vector for each of some names."""

    def __init__(
        self, table: pd.DataFrame, encode: Callable[[Sequence[str]], np.ndarray], chinese: bool
    ) -> None:
        # It takes a second to load, which the Entities page would otherwise wait for.
        from sklearn.feature_extraction.text import TfidfVectorizer

        self._codes, self._names = table["code"].tolist(), table["name"].tolist()
        self._preferred = table.groupby("code")["name"].first().to_dict()
        self._most_names = int(table["code"].value_counts().max())
        self._letters = TfidfVectorizer(
            analyzer="char_wb", ngram_range=(1, 2) if chinese else (2, 4), dtype=np.float32
        )
        self._spellings = self._letters.fit_transform(self._names).T.tocsr()
        self._encode, vectors = encode, unit(encode(self._names))
        # All names of one table are alike, and without their mean only the differences count.
        self._centre = vectors.mean(0) * (len(vectors) > PROPOSALS)
        self._meanings = unit(vectors - self._centre)

    def propose(
        self, entities: Sequence[Sequence[str]], meaning: float = MEANING
    ) -> list[list[Proposal]]:
        """The best codes for each entity, which is given as its name and then its aliases."""
        if not (names := [name for own in entities for name in own]):
            return []
        vectors = unit(unit(self._encode(names)) - self._centre)
        letters, found, end = self._letters.transform(names), [], 0
        for own in entities:
            start, end = end, end + len(own)
            scores = meaning * vectors[start:end] @ self._meanings.T
            scores += (1 - meaning) * (letters[start:end] @ self._spellings).toarray()
            scores[1:] *= ALIAS_WEIGHT
            found.append(self._best(scores.max(0)))
        return found

    def _best(self, scores: np.ndarray) -> list[Proposal]:
        enough = min(PROPOSALS * self._most_names, len(scores))
        rows = np.argpartition(-scores, enough - 1)[:enough]
        best: dict[str, Proposal] = {}
        for row in rows[np.lexsort([rows, -scores[rows]])]:
            code, score = self._codes[row], float(scores[row])
            best.setdefault(code, Proposal(code, self._preferred[code], self._names[row], score))
        return list(best.values())[:PROPOSALS]
