"""The folder of a version that has no weights: predictions that were made outside MedRounds."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from core.common.files import written_whole
from core.common.saved import Saved

TABLE = "imported.parquet"


class Manifest(Saved, frozen=True):
    """`name` is the user's own. The predictions say “yes” from `threshold` on."""

    file = "imported.json"

    name: str
    threshold: float


def is_imported(folder: Path | None) -> bool:
    """Whether a version's folder holds imported predictions, and not a model."""
    return folder is not None and (folder / Manifest.file).exists()


def fingerprints(items: pd.DataFrame, identity: Sequence[str]) -> np.ndarray:
    """A hash of what each item is, since a later import can give its id to other content."""
    return pd.util.hash_pandas_object(items[list(identity)], index=False).to_numpy()


def save(folder: Path, manifest: Manifest, table: pd.DataFrame) -> None:
    """Fill an empty folder. The table has `item`, `fingerprint` and the task's own columns."""
    manifest.save(folder)
    table.to_parquet(folder / TABLE, index=False)


def forget_items(folder: Path, items: Collection[str]) -> bool:
    """Remove these items' predictions from the folder. Return whether it had any."""
    table = pd.read_parquet(folder / TABLE)
    if has_any := bool((theirs := table["item"].isin(list(items))).any()):
        with written_whole(folder / TABLE) as scratch:
            table[~theirs].to_parquet(scratch, index=False)
    return has_any


@dataclass(frozen=True)
class ImportedPredictions:
    """The predictions for those of `size` items that are still what they were.

    `table` is indexed by the item's row. It has `question` and `probability`, or a `vector`.
    """

    name: str
    threshold: float
    table: pd.DataFrame
    size: int
    derived: dict[object, np.ndarray] = field(default_factory=dict)
    """Arrays that were worked out from the table, for as long as this object lives."""

    @classmethod
    def load(
        cls, folder: Path, items: pd.DataFrame, identity: Sequence[str]
    ) -> "ImportedPredictions":
        """Read a version's folder, and line its rows up with `items`."""
        manifest, table = Manifest.load(folder), pd.read_parquet(folder / TABLE)
        rows = pd.Index(items["id"]).get_indexer(table["item"])
        holds = (rows >= 0) & (fingerprints(items, identity)[rows] == table.pop("fingerprint"))
        return cls(
            manifest.name, manifest.threshold, table.set_axis(rows)[holds.to_numpy()], len(items)
        )

    def questions(self) -> list[str]:
        """The questions that it gives a probability for."""
        return sorted(self.table["question"].unique())

    def probabilities(self, question: str) -> np.ndarray:
        """Each item's probability of “yes”, or NaN where none was imported."""
        if question not in self.derived:
            found = self.table.loc[self.table["question"] == question, "probability"]
            self.derived[question] = found.reindex(range(self.size)).to_numpy(float)
        return self.derived[question]

    def record(self, row: int, question: str) -> dict[str, object]:
        """All that was imported on one question about one item. It is empty if nothing was."""
        own = self.table[self.table.index == row]
        return next(iter(own[own["question"] == question].to_dict("records")), {})
