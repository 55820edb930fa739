"""Tables in Arrow files, whose text is used where it lies on the disk."""

import json
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from core.common.files import written_whole

AS_JSON = {b"encoding": b"json"}
FEW_ROWS_IN = 200


def write_frame(frame: pd.DataFrame, path: Path) -> None:
    """Write a table that `read_frame` gives back unchanged."""
    write_table(as_table(frame), path)


def as_table(frame: pd.DataFrame) -> pa.Table:
    """The frame as an Arrow table. Lists and mixed values become JSON, or Arrow would alter them."""
    fields, columns = [], []
    for name, column in frame.items():
        is_loose = column.dtype == object
        values = pd.Series(map(json.dumps, column), dtype="str") if is_loose else column
        columns.append(pa.array(values))
        fields.append(pa.field(name, columns[-1].type, metadata=AS_JSON if is_loose else None))
    # In one piece, since taking a few rows from a column of several copies all of it.
    return pa.table(columns, schema=pa.schema(fields)).combine_chunks()


def write_table(table: pa.Table, path: Path) -> None:
    """Write an Arrow table as an uncompressed file, whole or not at all."""
    with written_whole(path) as scratch, pa.ipc.new_file(scratch, table.schema) as writer:
        writer.write(table)


def open_table(path: Path) -> pa.Table:
    """Map a file of `write_table` into memory, without copying it."""
    with pa.memory_map(str(path)) as mapped:
        return pa.ipc.open_file(mapped).read_all()


def column_of(table: pa.Table, name: str) -> pd.Series:
    """One column as a Series. Values that `as_table` stored as JSON are decoded."""
    if table.field(name).metadata == AS_JSON:
        return pd.Series(json.loads(f"[{','.join(table[name].to_pylist())}]"), dtype=object)
    return table[name].to_pandas()


def read_frame(path: Path) -> pd.DataFrame:
    """The frame that `write_frame` wrote. Its text columns stay memory-mapped."""
    return as_frame(open_table(path))


def as_frame(table: pa.Table) -> pd.DataFrame:
    """The frame that `as_table` was given. Its text is not copied."""
    return pd.DataFrame({name: column_of(table, name) for name in table.column_names}, copy=False)


def take(frame: pd.DataFrame, rows: np.ndarray) -> pd.DataFrame:
    """`frame.iloc[rows]`, also quick for a few rows of a large table that `appended` made.

    Arrow's own way copies a column of several pieces whole.
    """
    if not 0 < len(rows) <= len(frame) // FEW_ROWS_IN:
        return frame.iloc[rows]
    columns = {}
    for name, column in frame.items():
        text = pa.array(column) if column.dtype == "str" else None
        if isinstance(text, pa.ChunkedArray):
            columns[name] = pd.array([text[row].as_py() for row in rows.tolist()], "str")
        else:
            columns[name] = column.array.take(rows)
    return pd.DataFrame(columns, frame.index[rows])


def appended(table: pa.Table, rows: pd.DataFrame) -> pa.Table:
    """A table of `as_table` with more rows and perhaps more columns. Its own rows are not copied."""
    loose = [field.name for field in table.schema if field.metadata == AS_JSON]
    rows = rows.assign(**{name: rows.get(name, np.nan) for name in loose})
    more = as_table(rows.astype(dict.fromkeys(loose, object)))
    if all(field.name in loose for field in more.schema if field.metadata == AS_JSON):
        with suppress(pa.ArrowException):
            return pa.concat_tables([table, more], promote_options="permissive")
    # A column's type has to change.
    return as_table(pd.concat([as_frame(table), rows], ignore_index=True))
