"""What the data leaves outside the database's rows, and how each trace is removed."""

import json
import re
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pandas as pd
import sqlalchemy as sa

from core.common.cache import discard_shard
from core.common.cache_files import checksum_file, is_intact
from core.common.errors import UserError
from core.common.language import tr
from medrounds.admin.damage import images_named_in
from medrounds.admin.erasure.reports import ReportMasker
from medrounds.admin.pruning import own_caches
from medrounds.scope import DATABASE_FILE
from medrounds.store import item_table, schema
from medrounds.store.files import store_table
from medrounds.task_scope import TaskDataset, TaskWorkspace
from training.job import Job
from training.snapshot import Snapshot

DIGEST = re.compile(r"[0-9a-f]{64}")
STORED_FILE = re.compile(r"([0-9a-f]{64})\.")
UNFINISHED = "erasure.unfinished"
UNSENT_SECONDS = 600
"""A corrected text is stored just before the decision that names it, and must outlast that gap."""


def remove(path: Path) -> None:
    """Unlike a best effort, this raises if something stays."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


class Scrubber:
    """Takes one patient out of snapshots and side tables."""

    def __init__(self, dataset: TaskDataset, patient: str, keys: set[str]) -> None:
        self._files, self._patient, self._keys = dataset.workspace.files, patient, keys
        self.reports = ReportMasker(self._files, patient, dataset.task.free_text)

    def scrub_table(self, stored: str) -> str:
        """The stored name of the table without the patient's rows."""
        rows = pd.read_parquet(self._files.checked(stored))
        theirs = self._theirs(rows)
        return store_table(self._files, rows[~theirs]) if theirs.any() else stored

    def is_in(self, run: Path) -> bool:
        snapshot = Snapshot(run / "snapshot", self._files)
        return snapshot.is_whole and bool(self._theirs(snapshot.items).any())

    def scrub_run(self, folder: Path) -> None:
        job, snapshot, keys = Job(folder), Snapshot(folder / "snapshot", self._files), self._keys
        if snapshot.is_whole:
            theirs = self._theirs(snapshot.items)
            keys = keys | {*snapshot.items["id"][theirs]}
            tables = {name: self.scrub_table(each) for name, each in snapshot.table_names().items()}
            labels = snapshot.labels[~snapshot.labels["item"].isin(keys)]
            items = self.reports.in_items(snapshot.items[~theirs])
            snapshot.write(items, self.reports.in_labels(labels), tables)
        else:
            remove(snapshot.folder)
        if changes := job.changes():
            job.report_changes(change for change in changes if change.item not in keys)
        job.forget_errors()

    def _theirs(self, rows: pd.DataFrame) -> pd.Series:
        patient = {self._patient}
        wanted = {"item": self._keys, "id": self._keys, "patient": patient, "group": patient}
        found = {name: rows[name].isin(values) for name, values in wanted.items() if name in rows}
        return pd.DataFrame(found, rows.index).any(axis=1)


def named_in_database(connection: sa.Connection) -> set[str]:
    """The hash of every stored file that any row names."""
    found: set[str] = set()
    for table in schema.metadata.sorted_tables:
        for column in table.columns:
            if isinstance(column.type, sa.Text | sa.JSON):
                text = sa.cast(column, sa.Text)
                for value in connection.scalars(sa.select(text).where(sa.func.length(text) > 64)):
                    found.update(STORED_FILE.findall(value))
    return found


def sweep(dataset: TaskDataset, connection: sa.Connection, named_before: set[str]) -> int:
    """Remove the stored files that nothing names any more, and what was computed from them."""
    workspace = dataset.workspace
    (workspace.folder / UNFINISHED).touch()
    needed = named_in_database(connection)
    for listing in workspace.folder.glob("runs/*/snapshot/tables.json"):
        needed.update(STORED_FILE.findall(listing.read_text()))
    stored = [path for path in workspace.files.root.glob("??/*") if DIGEST.match(path.name)]
    for path in stored:
        if path.suffix == ".parquet" and path.stem in needed and workspace.files.holds(path.name):
            needed.update(Path(name).stem for name in images_named_in(path))
    young = time.time() - UNSENT_SECONDS
    doomed = [
        path
        for path in stored
        if path.stem not in needed
        if path.suffix != ".txt" or path.stem in named_before or path.stat().st_mtime < young
    ]
    _clear_caches(workspace.cache, needed, with_text=dataset.task.caches_text)
    item_table.forget(workspace.cache)
    for path in doomed:
        path.unlink()
    return len(doomed)


def _clear_caches(cache: Path, needed: set[str], with_text: bool) -> None:
    """An image's outputs are keyed by its stored name, so those of the other images can stay.

    A text's key does not say whose it is. So `with_text`, every text's outputs go, and are
    computed again when they are needed.
    """

    def stays(key: str) -> bool:
        images = DIGEST.findall(key)
        return needed.issuperset(images) if images else not with_text

    kept = set()
    for shard in cache.glob("*/shard-*.*"):
        listing = shard.with_name(shard.name.partition(".")[0] + ".json")
        if listing in kept:
            continue
        # Without an intact listing, nothing says whose outputs a shard holds.
        if is_intact(listing, thorough=True) and all(map(stays, json.loads(listing.read_text()))):
            files = [listing, listing.with_suffix(".npy")]
            kept |= {*files, *map(checksum_file, files)}
        else:
            discard_shard(listing)
    if with_text:
        for path in [path for folder in own_caches(cache) for path in folder.iterdir()]:
            if path not in kept and path.name != "lock":
                remove(path)


def old_database(workspace: TaskWorkspace) -> list[Path]:
    """The files that `move-database` left sealed. Raises if they may be another live database."""
    path, url = workspace.folder / DATABASE_FILE, workspace.database.url
    if not path.exists() or (workspace.database.is_sqlite and path.samefile(url.database or "")):
        return []
    with closing(sqlite3.connect(path)) as old:
        is_sealed = old.execute("SELECT 1 FROM sqlite_master WHERE name LIKE 'moved_%'").fetchone()
    if not is_sealed:
        raise UserError(
            tr(
                "{path} is not the database in use, and may need the same stored files. Move "
                "it out of the workspace, or unset MEDROUNDS_DATABASE_URL. Nothing was "
                "erased.",
                path=path,
            )
        )
    return list(workspace.folder.glob(f"{DATABASE_FILE}*"))


def remove_spare_copies(workspace: Path, others: list[Path]) -> None:
    """Databases kept from before an upgrade, and downloads that wait to be imported."""
    patterns = ["backups/annotations-*.db*", "incoming/public"]
    for path in [*others, *(path for pattern in patterns for path in workspace.glob(pattern))]:
        remove(path)
