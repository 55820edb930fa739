"""Several kinds of vector for a text: TF-IDF of characters, bigrams and words, and embeddings."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from core.kkbert.backbone import EncodedText
from core.kkbert.hashing import BUCKETS, idf, letter_counts, tf_idf, unit, without_rare, word_counts
from core.kkbert.preprocessing import AnalysedText

OPENING_CHARACTERS = 24
MOST_SAMPLED_TEXTS = 300

Matrices = dict[str, Any]
"""By kind of vector, a sparse or dense matrix with a row of unit length for each text."""


def _counts(texts: Sequence[AnalysedText]) -> dict[str, sparse.csr_array]:
    words = [[word.text for word in text.words if word.text.isalnum()] for text in texts]
    return letter_counts([text.original for text in texts]) | {"words": word_counts(words)}


def to_arrays(sides: Sequence[Matrices]) -> dict[str, np.ndarray]:
    """The questions' and the answers' matrices as plain arrays, for safetensors."""
    found = {}
    for side, matrices in enumerate(sides):
        for kind, rows in matrices.items():
            for part in ("data", "indices", "indptr") if sparse.issparse(rows) else ("",):
                found[f"{side}/{kind}/{part}"] = np.ascontiguousarray(
                    getattr(rows, part) if part else rows
                )
    return found


def from_arrays(arrays: dict[str, np.ndarray]) -> list[Matrices]:
    """The reverse of `to_arrays`."""
    sides: list[Matrices] = [{}, {}]
    for name, values in arrays.items():
        side, kind, part = name.split("/")
        if part == "data":
            indices, starts = (arrays[f"{side}/{kind}/{each}"] for each in ("indices", "indptr"))
            values = sparse.csr_array((values, indices, starts), (len(starts) - 1, BUCKETS))
        if part in ("", "data"):
            sides[int(side)][kind] = values
    return sides


def _whitening(rows: np.ndarray, power: float) -> np.ndarray:
    """The mean, then a matrix that evens out the directions in which all texts vary most."""
    centred = rows - rows.mean(0)
    spread, directions = np.linalg.eigh(centred.T @ centred / len(rows))
    scaled = directions / (spread + 0.03 * spread.mean() + 1e-9) ** power
    return np.vstack([rows.mean(0), scaled]).astype(np.float32)


class TextVectorizer:
    """Turns texts into vectors. `tables` holds IDF and whitening, which use no labels."""

    def __init__(self, tables: dict[str, np.ndarray]) -> None:
        self.tables = tables

    @classmethod
    def fit(
        cls, texts: Sequence[AnalysedText], encoded: Sequence[EncodedText] | None
    ) -> "TextVectorizer":
        """Fit the tables on training texts. Without `encoded` texts there will be no embeddings."""
        tables = {kind: idf(rows.indices, len(texts)) for kind, rows in _counts(texts).items()}
        vectorizer = cls(tables)
        if encoded:
            pieces = np.concatenate([np.unique(each.ids) for each in encoded])
            tables["pieces"] = idf(pieces, len(encoded))
            sample = encoded[:: 1 + len(encoded) // MOST_SAMPLED_TEXTS]
            states = np.concatenate([each.states for each in sample], dtype=np.float32)
            tables["states"] = _whitening(states, 0.5)
            tables |= {
                kind: _whitening(rows, 0.25) for kind, rows in vectorizer._pooled(encoded).items()
            }
        return vectorizer

    def without_rare(self, fewest: int) -> "TextVectorizer":
        """A copy that keeps no trace of the terms that fewer than `fewest` texts had."""
        rarities = {name: table for name, table in self.tables.items() if table.ndim == 1}
        return TextVectorizer(
            self.tables | {n: without_rare(table, fewest) for n, table in rarities.items()}
        )

    def of(self, texts: Sequence[AnalysedText], encoded: Sequence[EncodedText] | None) -> Matrices:
        """Every kind of vector for these texts. `encoded` has the same texts' states, or is None."""
        found = self._weighted(_counts(texts))
        openings = self.letters([text.original[:OPENING_CHARACTERS] for text in texts])
        found["opening"] = openings["bigrams"]
        pooled = self._pooled(encoded) if encoded else {}
        return found | {kind: self._whitened(kind, rows) for kind, rows in pooled.items()}

    def letters(self, texts: Sequence[str]) -> Matrices:
        """The character and bigram vectors alone, which need no segmenter and no backbone."""
        return self._weighted(letter_counts(texts))

    def pieces(self, encoded: EncodedText) -> tuple[np.ndarray, np.ndarray]:
        """A text's pieces as unit vectors, and the IDF of each."""
        weights = self.tables["pieces"][encoded.ids[1:-1] % BUCKETS].astype(np.float32)
        return self._whitened("states", encoded.states[1:-1].astype(np.float32)), weights

    def _weighted(self, counts: dict[str, sparse.csr_array]) -> Matrices:
        return {kind: tf_idf(rows, self.tables[kind]) for kind, rows in counts.items()}

    def _pooled(self, encoded: Sequence[EncodedText]) -> dict[str, np.ndarray]:
        def by_idf(text: EncodedText) -> np.ndarray:
            weights = self.tables["pieces"][text.ids % BUCKETS].astype(np.float32) + 1e-3
            return weights @ text.states.astype(np.float32) / weights.sum()

        return {
            "meaning": np.array([each.vector for each in encoded], np.float32),
            "rare meaning": np.array(list(map(by_idf, encoded))),
        }

    def _whitened(self, kind: str, rows: np.ndarray) -> np.ndarray:
        return unit((rows - self.tables[kind][0]) @ self.tables[kind][1:])
