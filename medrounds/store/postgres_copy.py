"""Moves a workspace's database from SQLite to PostgreSQL, whole or not at all."""

import hashlib
from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa

from core.common.errors import UserError
from core.common.language import tr
from core.common.progress import Progress
from medrounds.store.database import Database
from medrounds.store.schema import label_request, metadata, user
from medrounds.store.upgrade import REVISIONS, migrate

BATCH = 5000


def prepare(target: Database) -> None:
    """Create the tables. A database that holds anyone's workspace is left alone."""
    with target.read() as connection:
        if connection.exec_driver_sql("SHOW server_encoding").scalar() != "UTF8":
            raise UserError(tr("The PostgreSQL database must be created with the encoding UTF8."))
        present = set(sa.inspect(connection).get_table_names())
        # An attempt that failed leaves our tables, and nothing in them.
        is_ours = present == {*metadata.tables, "alembic_version"}
        if present and (not is_ours or connection.scalar(sa.select(user.c.id).limit(1))):
            raise UserError(
                tr("The PostgreSQL database is not empty. Create a new one to move into.")
            )
    migrate(target, REVISIONS[-1])


def copy(source: sa.Connection, target: sa.Connection, progress: Progress) -> dict[str, int]:
    """Copy every table, read it back to compare, and return the numbers of rows."""
    counts = {}
    for table in metadata.sorted_tables:
        total = source.execute(sa.select(sa.func.count()).select_from(table)).scalar_one()
        query, done = table.select(), 0
        if table is label_request:  # An undo refers to an earlier row of the same table.
            query = query.order_by(sa.literal_column("rowid"))
        for rows in source.execute(query).mappings().partitions(BATCH):
            progress(f"Copying {table.name}", done, total)
            target.execute(table.insert(), list(map(dict, rows)))
            done += len(rows)
        if _fingerprint(source, table) != _fingerprint(target, table):
            raise UserError(
                tr("The copy of the table “{name}” differs. Nothing was moved.", name=table.name)
            )
        if (serial := table.autoincrement_column) is not None:
            sequence = sa.func.pg_get_serial_sequence(f'"{table.name}"', serial.name)
            target.execute(sa.select(sa.func.setval(sequence, sa.func.max(serial))))
        counts[table.name] = total
    return counts


def seal(source: sa.Connection) -> None:
    """Make the old file refuse writes, so a server that still has it open acknowledges nothing."""
    for table in metadata.tables:
        for verb in ("INSERT", "UPDATE", "DELETE"):
            source.exec_driver_sql(
                f'CREATE TRIGGER IF NOT EXISTS moved_{table}_{verb} BEFORE {verb} ON "{table}" '
                "BEGIN SELECT RAISE(ABORT, 'this workspace has moved to PostgreSQL'); END"
            )


def _fingerprint(connection: sa.Connection, table: sa.Table) -> int:
    """The same in any order of rows, since the two databases sort text differently."""
    rows: Iterator[Any] = iter(
        connection.execute(table.select().execution_options(yield_per=BATCH))
    )
    return sum(int.from_bytes(hashlib.sha256(repr(tuple(row)).encode()).digest()) for row in rows)
