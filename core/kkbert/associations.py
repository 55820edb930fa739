"""Which words of a question go with which other words of an answer, as a symptom with its test.

Each side has a short vector for each of its common characters and bigrams. A text is the sum of
its terms' vectors, and a pair's evidence is the cosine of its two texts.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from safetensors.numpy import load_file, save_file
from scipy import sparse

from core.kkbert.hashing import BUCKETS, letter_presence, terms_in_words, unit
from core.kkbert.injection import ANSWER, QUESTION

FILE = "associations.safetensors"


class Associations:
    """`tables` has, for each side: its `terms`, their `vectors`, and its `partners`.

    Terms are columns of `term_rows`, in order. `partners` is the covariance of the other side's
    texts, as unit vectors.
    """

    def __init__(self, tables: dict[str, np.ndarray]) -> None:
        self.tables = tables

    @classmethod
    def load(cls, folder: Path) -> "Associations":
        """Read them from a model's folder."""
        return cls(load_file(folder / FILE))

    def save(self, folder: Path) -> None:
        """Write them into a model's folder."""
        save_file(self.tables, folder / FILE)

    def likeness(self, questions: Sequence[str], answers: Sequence[str]) -> np.ndarray:
        """Each pair's cosine, or 0 if a side has no known term."""
        found = []
        for side, texts in enumerate((questions, answers)):
            rows, distinct = pd.factorize(np.array(texts, object))
            found.append(self.vectors(side, distinct.tolist())[rows])
        return (found[QUESTION] * found[ANSWER]).sum(1)

    def by_chance(self, side: int, texts: Sequence[str]) -> np.ndarray:
        """For each question or answer, the spread of its cosines with any other texts."""
        vectors = self.vectors(side, texts)
        return np.sqrt(np.abs((vectors @ self.tables[f"{side}/partners"] * vectors).sum(1)))

    def by_word(
        self, texts: Sequence[str], words: Sequence[np.ndarray], sizes: Sequence[int]
    ) -> np.ndarray:
        """One pair's `likeness` as [question's words, answer's words].

        For each side, `words` has the number of each character's word, and `sizes` counts the words.
        """
        parts = []
        for side, kinds in enumerate(map(terms_in_words, texts, words, sizes)):
            own = sum(
                self._sums(side, spread.T, at * BUCKETS + terms)
                for at, (terms, spread) in enumerate(kinds)
            )
            parts.append(own / (np.linalg.norm(np.sum(own, 0)) + 1e-9))
        return parts[QUESTION] @ parts[ANSWER].T

    def vectors(self, side: int, texts: Sequence[str]) -> np.ndarray:
        """A unit vector for each question or answer, or zeros if it has no known term."""
        rows = term_rows(texts)
        terms, columns = np.unique(rows.indices, return_inverse=True)
        rows = sparse.csr_array((rows.data, columns, rows.indptr), (len(texts), len(terms)))
        return unit(self._sums(side, rows, terms))

    def _sums(self, side: int, rows: sparse.sparray, terms: np.ndarray) -> np.ndarray:
        """`rows`, which has a column for each of these terms, times the terms' vectors."""
        _, columns, known = np.intersect1d(terms, self.tables[f"{side}/terms"], True, True)
        return rows.tocsc()[:, columns] @ self.tables[f"{side}/vectors"][known].astype(np.float32)


def term_rows(texts: Sequence[str]) -> sparse.csr_array:
    """Which characters, and then which bigrams, each text has."""
    return sparse.hstack(list(letter_presence(texts).values()), "csr")
