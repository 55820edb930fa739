"""Pairs that people corrected, stored so that they and their near copies are scored correctly.

A linear model and a few steps of one layer generalise from corrections but do not memorise them.
This is a kernel regression on the error that remains. It is nearly zero for any other pair.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from core.kkbert.text import readable
from core.kkbert.vectorizer import Matrices, TextVectorizer, from_arrays, to_arrays

FILE = "overrules.safetensors"
RIDGE = 0.05


class CorrectionMemory:
    """Adds log-odds to the pairs whose wording is close to that of a corrected pair."""

    def __init__(
        self, vectorizer: TextVectorizer, sides: list[Matrices], weights: np.ndarray
    ) -> None:
        self._vectorizer, self._sides, self._weights = vectorizer, sides, weights
        self._columns = _transposed(sides)

    @classmethod
    def fit(
        cls, vectorizer: TextVectorizer, pairs: Sequence[Sequence[str]], shortfalls: np.ndarray
    ) -> "CorrectionMemory":
        """Fit to (question, answer) pairs and the log-odds that each lacks, 0 if it is right."""
        sides = _sides(vectorizer, pairs)
        likeness = _likeness(sides, _transposed(sides)) + RIDGE * np.eye(len(pairs))
        return cls(vectorizer, sides, np.linalg.solve(likeness, shortfalls))

    @classmethod
    def load(cls, folder: Path, vectorizer: TextVectorizer) -> "CorrectionMemory | None":
        """Read it from a model's folder. Returns None if the model has no such corrections."""
        if not (folder / FILE).exists():
            return None
        arrays = load_file(folder / FILE)
        weights = arrays.pop("weights")
        return cls(vectorizer, from_arrays(arrays), weights)

    def save(self, folder: Path) -> None:
        """Write it into a model's folder. The file holds hashed terms of single pairs."""
        save_file(to_arrays(self._sides) | {"weights": self._weights}, folder / FILE)

    def log_odds(self, pairs: Sequence[Sequence[str]]) -> np.ndarray:
        """The log-odds to add to the score of each (question, answer)."""
        return _likeness(_sides(self._vectorizer, pairs), self._columns) @ self._weights


def _sides(vectorizer: TextVectorizer, pairs: Sequence[Sequence[str]]) -> list[Matrices]:
    return [vectorizer.letters(list(map(readable, side))) for side in zip(*pairs, strict=True)]


def _transposed(sides: list[Matrices]) -> list[Matrices]:
    return [{kind: rows.T.tocsr() for kind, rows in side.items()} for side in sides]


def _likeness(these: list[Matrices], those: list[Matrices]) -> np.ndarray:
    """Near 1 only if both the questions and the answers are nearly the same."""
    asked, answered = (
        np.mean([(own[kind] @ other[kind]).toarray() for kind in own], axis=0)
        for own, other in zip(these, those, strict=True)
    )
    return (asked * answered) ** 2
