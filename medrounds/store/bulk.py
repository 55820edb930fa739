"""Millions of rows of text and integers, read and written by columns."""

from collections.abc import Mapping
from itertools import repeat
from typing import Any

import pandas as pd
import pyarrow as pa
import sqlalchemy as sa

READ_ROWS = 500
"""So few are freed before the garbage collector has gone through them, which halves the time."""
STATEMENT_ROWS = 200
"""SQLite takes many rows in one statement more than twice as fast as one at a time."""

Columns = Mapping[str, list[Any] | str | int]
"""Lists of one length, and values that hold for every row."""


def read_frame(connection: sa.Connection, query: sa.Select[Any]) -> pd.DataFrame:
    schema = pa.schema(
        (name, pa.int64() if isinstance(column.type, sa.Integer) else pa.large_string())
        for name, column in query.selected_columns.items()
    )
    batches = [
        pa.record_batch(list(zip(*rows, strict=True)), schema)
        for rows in connection.execute(query).partitions(READ_ROWS)
    ]
    return pa.Table.from_batches(batches, schema).combine_chunks().to_pandas()


def insert(connection: sa.Connection, table: sa.Table, columns: Columns) -> None:
    """In order, at the driver's own speed. No Python default applies."""
    quote = connection.dialect.identifier_preparer.quote
    target = f"{quote(table.name)} ({', '.join(map(quote, columns))})"
    count = max(len(each) for each in columns.values() if isinstance(each, list))
    values = [each if isinstance(each, list) else repeat(each, count) for each in columns.values()]
    if connection.dialect.name != "sqlite":
        cursor: Any = connection.connection.cursor()
        with cursor, cursor.copy(f"COPY {target} FROM STDIN") as copy:
            for row in zip(*values, strict=True):
                copy.write_row(row)
        return
    width, cells = len(values), [None] * (count * len(values))
    for at, column in enumerate(values):
        cells[at::width] = column  # type: ignore[assignment]
    marks = f"({', '.join('?' * width)})"
    for start in range(0, len(cells), STATEMENT_ROWS * width):
        part = tuple(cells[start : start + STATEMENT_ROWS * width])
        rows = ", ".join([marks] * (len(part) // width))
        connection.exec_driver_sql(f"INSERT INTO {target} VALUES {rows}", part)


def update(connection: sa.Connection, table: sa.Table, columns: Columns) -> None:
    """Give the rows with these values of `id` the other columns' values."""
    copies = (sa.Column(name, table.c[name].type) for name in columns)
    given = sa.Table("updates", sa.MetaData(), *copies, prefixes=["TEMPORARY"])
    given.create(connection)
    insert(connection, given, columns)
    values = {name: given.c[name] for name in columns if name != "id"}
    connection.execute(table.update().where(table.c.id == given.c.id).values(values))
    given.drop(connection)
