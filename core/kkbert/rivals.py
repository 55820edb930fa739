"""How well a text does with other texts than its partner. One that suits many says less.

Scoring each text against hundreds of others would be slow, and would put those texts in the model.
So that score is estimated from the text's vector, and its likeness to groups of training texts.
"""

from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

FILE = "rivals.safetensors"
SHARPNESS = 20


class Rivals:
    """`tables` has, for each side: the other side's groups' `centres` and `sizes`, and a `line`."""

    def __init__(self, tables: dict[str, np.ndarray]) -> None:
        self.tables = tables

    @classmethod
    def load(cls, folder: Path) -> "Rivals":
        """Read them from a model's folder."""
        return cls(load_file(folder / FILE))

    def save(self, folder: Path) -> None:
        """Write them into a model's folder."""
        save_file(self.tables, folder / FILE)

    def strength(self, side: int, vectors: np.ndarray) -> np.ndarray:
        """For each question or answer, the estimated score of its best rivals. 0 if not fitted."""
        if (line := self.tables.get(f"{side}/line")) is None:
            return np.zeros(len(vectors))
        return self.inputs(side, vectors) @ line[:-1] + line[-1]

    def inputs(self, side: int, vectors: np.ndarray) -> np.ndarray:
        """What the `line` weighs: each vector, and a soft maximum of its likeness to the groups."""
        centres, sizes = self.tables[f"{side}/centres"], self.tables[f"{side}/sizes"]
        nearest = np.log(np.exp(SHARPNESS * vectors @ centres.T, dtype=float) @ sizes)
        return np.column_stack([vectors, nearest / 2])
