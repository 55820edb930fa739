"""A data set's items as a table in the cache, since parsing a million rows takes seconds."""

import json
import shutil
import uuid
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import sqlalchemy as sa

from core.common.cache_files import discard, is_intact, written_with_checksum
from core.common.files import text_digest
from core.common.frames import appended, as_table, column_of, open_table, write_table
from core.formats.imported import WHOLE_DATASET
from medrounds.store.schema import dataset, item

FOLDER = "items"
ROW_ID = "\0id"
"""The column of the items' ids in the database. No imported column has such a name."""
BATCH_ROWS = 50_000


def grown(revision: str, item_id: int) -> str:
    """The revision after an item is added: `import_revision`, the first added id, and a token."""
    return "+".join([*f"{revision}+{item_id}".split("+")[:2], uuid.uuid4().hex])


def import_revision(revision: str) -> str:
    """The same for as long as every row keeps its place and its content."""
    return revision.partition("+")[0]


def forget(cache: Path) -> None:
    if (cache / FOLDER).exists():
        shutil.rmtree(cache / FOLDER)


class ItemTable:
    """One revision's items, in the order of import. A column is decoded when first asked for."""

    def __init__(self, table: pa.Table, revision: str) -> None:
        self.table = table
        self._columns: dict[str, pd.Series] = {}
        self.ids = self.table[ROW_ID].to_numpy()
        self.import_revision = import_revision(revision)
        self._names = [name for name in self.table.column_names if name != ROW_ID]

    def __len__(self) -> int:
        return len(self.ids)

    def frame(self, names: Collection[str] = ()) -> pd.DataFrame:
        """By default all columns. Those that the data set lacks are left out."""
        chosen = [name for name in names or self._names if name in self._names]
        for name in set(chosen) - self._columns.keys():
            self._columns[name] = column_of(self.table, name)
        return pd.DataFrame({name: self._columns[name] for name in chosen}, copy=False)

    def save(self, path: Path, first: int = 0) -> None:
        """As `frame` would give the rows from `first` on, without decoding anything."""
        write_table(self.table.select(self._names)[first:].combine_chunks(), path)

    def rows(self, item_ids: Collection[int]) -> np.ndarray:
        """Where each of the database's ids is, or -1."""
        wanted = np.asarray(item_ids, np.int64)
        rows = np.searchsorted(self.ids, wanted).clip(max=len(self) - 1)
        return np.where(self.ids[rows] == wanted, rows, -1)


def load(connection: sa.Connection, cache: Path, workspace: Path, dataset_id: int) -> ItemTable:
    """The imported rows from their file, and the few that were added since from the database."""
    current = sa.select(dataset.c.revision).filter_by(id=dataset_id)
    folder = cache / FOLDER / text_digest(str(workspace), str(dataset_id))
    while True:
        revision = connection.scalar(current)
        imported, *first_added = revision.split("+")[:2]
        is_added = item.c.id >= int(first_added[0]) if first_added else sa.false()
        path = folder / f"{imported}.arrow"
        try:
            if is_intact(path):
                table = open_table(path)
            else:
                table = as_table(_read(connection, item.c.dataset_id == dataset_id, ~is_added))
                is_saved = connection.scalar(current) == revision and _saved(table, path)
                # Rows that were read across a change, perhaps an erasure, must not stay on the disk.
                if connection.scalar(current) != revision:
                    discard(path)
                    continue
                if is_saved:
                    for outdated in set(folder.glob("[!.]*.arrow")) - {path}:
                        discard(outdated)
                    continue
        except FileNotFoundError:
            continue  # Another process has replaced the file, or is erasing.
        if not first_added:
            return ItemTable(table, revision)
        # The sum makes the database go through the later ids, and not all the data set's keys.
        later = connection.scalars(sa.select(sa.func.max(item.c.id))).one() - int(first_added[0])
        owner = item.c.dataset_id + 0 if later < len(table) else item.c.dataset_id
        added = _read(connection, owner == dataset_id, is_added)
        if import_revision(connection.scalar(current)) == imported:
            whole = appended(table, added)
            return ItemTable(whole.select(_in_order(whole.column_names)), revision)


def _saved(table: pa.Table, path: Path) -> bool:
    """False on a full or read-only disk, where the items must still be readable for an export."""
    try:
        with written_with_checksum(path) as scratch:
            write_table(table, scratch)
    except OSError:
        return False
    return True


def _in_order(names: Sequence[str]) -> list[str]:
    fixed = ["group", "split", ROW_ID]
    return ["id", *(name for name in names if name not in ("id", *fixed)), *fixed]


def _read(connection: sa.Connection, *which: sa.ColumnElement[bool]) -> pd.DataFrame:
    new = sa.select(item.c.id).where(item.c.key != WHOLE_DATASET, *which)
    parts = []
    # The ids come from an index and are sorted alone, which spares sorting the payloads.
    query = sa.select(*item.c["id", "key", "group", "split", "payload"]).where(item.c.id.in_(new))
    for rows in connection.execute(query.order_by(item.c.id)).partitions(BATCH_ROWS):
        ids, keys, groups, splits, payloads = zip(*rows, strict=True)
        part = pd.DataFrame(json.loads(f"[{','.join(payloads)}]"))
        parts.append(part.assign(id=keys, group=groups, split=splits, **{ROW_ID: ids}))
    none = [pd.DataFrame(columns=_in_order([]))]
    whole = pd.concat(parts or none, ignore_index=True).infer_objects()
    return whole[_in_order(list(whole.columns))]
