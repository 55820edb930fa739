"""Columns of a million rows, memory-mapped, with no Python object for a row until it is read."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar, overload

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from core.common.cache_files import made_once
from core.common.frames import open_table, write_table

Cell = TypeVar("Cell")
TEXT = pa.large_string()
SPACES = "spaces"
"""The cache's folder for all that is worked out from a whole corpus."""


class Column(Sequence[Cell]):
    """A read-only list over an Arrow column of texts. With `as_json`, each text is parsed."""

    def __init__(self, arrow: pa.ChunkedArray, as_json: bool = False) -> None:
        self.arrow, self._as_json = arrow, as_json

    def __len__(self) -> int:
        return len(self.arrow)

    @overload
    def __getitem__(self, at: int | np.integer) -> Cell: ...
    @overload
    def __getitem__(self, at: slice) -> list[Cell]: ...
    def __getitem__(self, at: Any) -> Any:
        if isinstance(at, slice):
            return self._decoded(self.arrow[at].to_pylist())
        return self._decoded([self.arrow[at].as_py()])[0]

    def __iter__(self) -> Iterator[Cell]:
        for start in range(0, len(self), 10_000):
            yield from self[start : start + 10_000]

    def take(self, rows: Iterable[int]) -> list[Cell]:
        """The values in these rows, in the order given."""
        # Arrow's own `take` would first join an extended column into one.
        return self._decoded([self.arrow[row].as_py() for row in np.fromiter(rows, int).tolist()])

    def extended(self, texts: Sequence[str]) -> "Column[Cell]":
        """A longer column, with these texts after the last row. Nothing is copied."""
        chunks = [*self.arrow.chunks, pa.array(texts, TEXT)]
        return Column(pa.chunked_array(chunks), self._as_json)

    def _decoded(self, texts: list[Any]) -> list[Cell]:
        return json.loads(f"[{','.join(texts)}]") if self._as_json else texts


class Rows(Mapping[str, int]):
    """Maps an entity's id to its row, by binary search in a table that `Rows.table` made.

    The `added` ids take the rows after the table's.
    """

    def __init__(self, table: pa.Table, added: Sequence[str] = ()) -> None:
        self._table = table
        self._sorted_ids, self._sorted_rows = table["sorted_id"], table["sorted_row"].to_numpy()
        self._added = {key: row for row, key in enumerate(added, len(table))}
        self.ids: Column[str] = Column(table["id"]).extended(added)

    @staticmethod
    def table(ids: pa.ChunkedArray) -> pa.Table:
        """The table that `Rows` searches: the ids in their own order, and sorted with their rows."""
        order = pc.sort_indices(ids).cast(pa.int64())
        return pa.table({"id": ids, "sorted_id": ids.take(order), "sorted_row": order})

    def __len__(self) -> int:
        return len(self.ids)

    def __iter__(self) -> Iterator[str]:
        return iter(self.ids)

    def __getitem__(self, key: str) -> int:
        return int(self.of([key])[0])

    def of(self, ids: Iterable[str]) -> np.ndarray:
        """The row of each id. Raises a `KeyError` if an id has none."""
        if ((rows := self.find(ids := list(ids))) < 0).any():
            raise KeyError(ids[rows.argmin()])
        return rows

    def find(self, ids: Iterable[str]) -> np.ndarray:
        """The row of each id, or -1 if it has none."""
        wanted = ids.arrow if isinstance(ids, Column) else pa.array(list(ids), TEXT)
        at = pc.search_sorted(self._sorted_ids, wanted).to_numpy().clip(max=len(self._table) - 1)
        is_there = np.asarray(pc.equal(self._sorted_ids.take(at), wanted))
        rows = np.where(is_there, self._sorted_rows[at], -1)
        for missing in np.flatnonzero(~is_there).tolist() if self._added else ():
            rows[missing] = self._added.get(wanted[missing].as_py(), -1)
        return rows

    def among(self, ids: Iterable[str]) -> dict[str, int]:
        """A dictionary from id to row, without the ids that have no row."""
        ids = list(ids)
        return {key: row for key, row in zip(ids, self.find(ids).tolist(), strict=True) if row >= 0}

    def extended(self, ids: Sequence[str]) -> "Rows":
        """A copy in which these new ids take the next rows."""
        return Rows(self._table, [*self._added, *ids])

    def begins_with(self, other: "Rows") -> bool:
        """Whether every id of `other` has the same row here."""
        return self.ids.arrow[: len(other)].equals(other.ids.arrow)

    def save(self, path: Path) -> None:
        """Write the table, added ids included, as an Arrow file."""
        table = self.table(self.ids.arrow) if self._added else self._table
        write_table(table.combine_chunks(), path)


def cached_table(path: Path, make: Callable[[], pa.Table]) -> pa.Table:
    """The table, mapped from the cache. On a full or read-only disk it is kept in memory."""
    try:
        made_once(path, lambda scratch: write_table(make().combine_chunks(), scratch))
    except OSError:
        return make().combine_chunks()
    return open_table(path)


def table_digest(table: pa.Table) -> str:
    """A hash of a table of text columns. It does not depend on how the columns are chunked."""
    digest = hashlib.sha256()
    for column in table.columns:
        texts = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
        _, offsets, content = texts.buffers()
        edges = np.frombuffer(offsets, np.int64)[texts.offset :][: len(texts) + 1]
        digest.update(np.diff(edges).data)
        digest.update(content[edges[0] : edges[-1]])
    return digest.hexdigest()
