"""A copy of a data set and its labels, as a folder that a trainer reads with no database."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd
import pyarrow as pa

from core.common.files import FileStore, written_whole
from core.common.frames import appended, as_frame, open_table, read_frame, write_frame

ITEMS, LABELS, TABLES = "items.arrow", "labels.arrow", "tables.json"
ADDED = "added.arrow"
"""The rows that follow those of `ITEMS`, where that file is shared with an earlier snapshot."""


@dataclass(frozen=True)
class Snapshot:
    """`items` has `id`, `group`, `split` and the task's columns.

    `labels` has `item`, `question`, `value` and `source` (import, votes or ruling), oldest first,
    and holds nothing disputed. It covers every split: a recipe must not learn from `test` items.
    """

    folder: Path
    files: FileStore

    def write(self, items: pd.DataFrame, labels: pd.DataFrame, tables: dict[str, str]) -> None:
        """Write a whole snapshot. `tables` has each side table's name in the file store."""
        self.write_labels(labels.assign(value=list(map(json.dumps, labels["value"]))))
        write_frame(items, self.folder / ITEMS)
        (self.folder / ADDED).unlink(missing_ok=True)
        self.write_table_names(tables)

    def write_labels(self, encoded: pd.DataFrame) -> None:
        """Write the labels. Each `value` is JSON text, or missing for a dispute, as in the database."""
        write_frame(encoded.astype("str"), self.folder / LABELS)

    def write_table_names(self, tables: dict[str, str]) -> None:
        """Write the side tables' names. Call it last, since it marks the snapshot as whole."""
        with written_whole(self.folder / TABLES) as scratch:
            scratch.write_text(json.dumps(tables))

    @property
    def is_whole(self) -> bool:
        """Whether writing the snapshot was finished."""
        return (self.folder / TABLES).exists()

    @cached_property
    def items(self) -> pd.DataFrame:
        """The items, with a row each."""
        return as_frame(self.item_table)

    @cached_property
    def item_table(self) -> pa.Table:
        """The items as they lie on the disk. `core.common.frames.column_of` decodes one column."""
        table, path = open_table(self.folder / ITEMS), self.folder / ADDED
        return appended(table, read_frame(path)) if path.exists() else table

    @cached_property
    def labels(self) -> pd.DataFrame:
        """The labels of every split, oldest first and without disputes."""
        labels = read_frame(self.folder / LABELS).dropna(subset="value", ignore_index=True)
        values = json.loads(f"[{','.join(labels['value'].tolist())}]")
        return labels.assign(value=pd.Series(values, dtype=object))

    @cached_property
    def disputes(self) -> pd.DataFrame:
        """`item` and `question` where people disagree. A recipe must not guess these answers."""
        labels = read_frame(self.folder / LABELS)
        return labels.loc[labels["value"].isna(), ["item", "question"]]

    def table_names(self) -> dict[str, str]:
        """Each side table's name in the file store."""
        return json.loads((self.folder / TABLES).read_text())

    def table(self, name: str) -> pd.DataFrame | None:
        """Read a side table, such as `reference`. Returns None if the data set has none of that name."""
        stored = self.table_names().get(name)
        return None if stored is None else pd.read_parquet(self.files.checked(stored))
