"""The workspace's file store, as imports, erasures and backups share it."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import pandas as pd
from filelock import FileLock, Timeout

from core.common.files import FileStore
from core.common.language import tr_noop
from core.common.progress import Progress


@contextmanager
def store_lock(workspace: Path, progress: Progress) -> Iterator[None]:
    """One import, erasure or backup at a time, so that none finds another's work half done."""
    lock = FileLock(workspace / "files.lock")
    while True:
        with suppress(Timeout):
            lock.acquire(timeout=0.5)
            break
        progress(tr_noop("Waiting for another import, erasure or backup"), 0, 1)
    try:
        yield
    finally:
        lock.release()


def store_table(files: FileStore, table: pd.DataFrame) -> str:
    """Store the table as a Parquet file, and return its name."""
    return files.add_bytes(table.to_parquet(index=False), ".parquet")


def remove_folder(folder: Path) -> int:
    """Remove as much of a folder as can be removed, and return the bytes that it held."""
    size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    shutil.rmtree(folder, ignore_errors=True)
    return size
