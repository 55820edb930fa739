"""Connections and transactions, on SQLite or PostgreSQL."""

import errno
import sqlite3
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from core.common.errors import UserError
from core.common.language import tr

BUSY_TIMEOUT_SECONDS = 60
POOL_SIZE = 16
PAGE_CACHE_KB = 32_000
"""With SQLite's usual 2,000, a join over 100,000 labels spends most of its time rereading pages."""

Unavailable = sa.exc.DBAPIError
"""What a full disk, a restarting server or a lost connection raises. Nothing was committed, or
the commit's fate is unknown; either way it is safe to send the same request again."""


NO_WRITES = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EACCES)
SQLITE_NO_WRITES = ("SQLITE_FULL", "SQLITE_READONLY", "SQLITE_IOERR", "SQLITE_CANTOPEN")
POSTGRES_NO_WRITES = ("53100", "25006")


def is_unwritable(error: BaseException | None) -> bool:
    """Whether this error, of the database or of a file, comes from a full or read-only disk."""
    cause = getattr(error, "orig", error)
    return (
        getattr(cause, "sqlite_errorname", "").startswith(SQLITE_NO_WRITES)
        or getattr(cause, "sqlstate", None) in POSTGRES_NO_WRITES
        or getattr(cause, "errno", None) in NO_WRITES
        # NumPy and Arrow report some failed writes in words, with no error number.
        or any(words in str(cause) for words in ("No space left", "requested and"))
    )


@contextmanager
def disk_errors_explained() -> Iterator[None]:
    """Turn what a full or read-only disk raises into a `UserError`."""
    try:
        yield
    except (OSError, Unavailable) as error:
        if not is_unwritable(error):
            raise
        raise UserError(
            tr(
                "The disk is full, or cannot be written ({cause}). Free some space or allow "
                "writing, then try again.",
                cause=getattr(error, "orig", error),
            )
        ) from error


class Database:
    def __init__(self, url: str | sa.URL, *, read_only: bool = False) -> None:
        self.url = sa.make_url(url)
        backend = self.url.get_backend_name()
        if backend not in ("sqlite", "postgresql"):
            raise UserError(
                tr("The database must be SQLite or PostgreSQL, not “{backend}”.", backend=backend)
            )
        self.is_sqlite = backend == "sqlite"
        self._turn = threading.RLock()
        # Parameters are people's text, which must stay out of errors and so out of logs.
        shared = {"hide_parameters": True, "pool_size": POOL_SIZE, "max_overflow": -1}
        if self.is_sqlite:
            options = {"timeout": BUSY_TIMEOUT_SECONDS, "isolation_level": None}
            # The connection used last is used next, so that few of them fill a page cache.
            self.engine = sa.create_engine(
                self.url, connect_args=options, pool_use_lifo=True, **shared
            )
            connect = _connect_read_only if read_only else _connect_to_sqlite
            sa.event.listen(
                self.engine,
                "do_connect",
                lambda _dialect, _record, paths, given: connect(Path(paths[0]), given),
            )
            sa.event.listen(self.engine, "checkin", _close_if_read_only)
            self._reader = self.engine
        else:
            self.engine = sa.create_engine(self.url, pool_pre_ping=True, **shared)
            # Each statement has its own snapshot either way, and this spares two round trips.
            self._reader = self.engine.execution_options(isolation_level="AUTOCOMMIT")

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        with self._reader.connect() as connection:
            yield connection

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        """A transaction that is on the disk when the block ends."""
        if self.is_sqlite:
            # SQLite's waiting writers sleep and poll, and a newcomer beats them. Threads queue here.
            with self._turn, self.engine.begin() as connection:
                # A deferred transaction fails, without waiting, if another writer got in first.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
                yield connection
        else:
            with self.engine.begin() as connection:
                yield connection

    def rows(self, query: sa.Executable) -> list[sa.Row[*tuple[Any, ...]]]:
        with self.read() as connection:
            return list(connection.execute(query).all())

    def scalar(self, query: sa.Executable) -> Any:
        with self.read() as connection:
            return connection.scalar(query)


class _ReadOnlyConnection(sqlite3.Connection):
    """Reads a database beside which SQLite cannot create the shared index of its log."""


def _connect_to_sqlite(path: Path, options: dict[str, Any]) -> sqlite3.Connection:
    connection = sqlite3.connect(path, **options)
    try:
        for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON"):
            connection.execute(f"PRAGMA {pragma}")
        connection.execute(f"PRAGMA cache_size=-{PAGE_CACHE_KB}")
        connection.execute("PRAGMA schema_version")
    except sqlite3.Error as error:
        connection.close()
        if not is_unwritable(error):
            raise
        return _connect_read_only(path, options)
    return connection


def _connect_read_only(path: Path, options: dict[str, Any]) -> sqlite3.Connection:
    # `immutable` ignores the log, which may hold the last labels. In exclusive mode SQLite reads
    # the log and keeps its index in memory; a read-only file allows that only without locks.
    no_locks = "win32-none" if sys.platform == "win32" else "unix-none"
    how = f"vfs={no_locks}" if Path(f"{path}-wal").exists() else "immutable=1"
    options = options | {"uri": True, "factory": _ReadOnlyConnection}
    connection = sqlite3.connect(f"{path.as_uri()}?mode=ro&{how}", **options)
    connection.execute("PRAGMA locking_mode=EXCLUSIVE")
    return connection


def _close_if_read_only(connection: Any, record: Any) -> None:
    """It would not see later writes, and the disk may have room again by the next use."""
    if isinstance(connection, _ReadOnlyConnection):
        record.invalidate()
