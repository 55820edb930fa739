"""A whole workspace as one zip file, made while the app runs, and a new workspace from it."""

import json
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TypeVar

import sqlalchemy as sa

from core.common.errors import FileError, UserError
from core.common.files import file_digest
from core.common.language import tr, tr_noop
from core.common.progress import Progress
from core.common.scratch import scratch_folder
from core.formats import archives
from medrounds.admin import damage
from medrounds.data.exporting.places import (
    files_by_name,
    free_name,
    new_file,
    new_folder,
    refuse_existing,
    write_zip,
    writing,
)
from medrounds.jobs.runs import Runs
from medrounds.jobs.states import ACTIVE, State
from medrounds.scope import DATABASE_FILE
from medrounds.settings import Settings
from medrounds.store import schema
from medrounds.store.database import Database, Unavailable
from medrounds.store.files import store_lock
from medrounds.store.upgrade import REVISIONS, migrate
from medrounds.task_scope import TaskWorkspace
from medrounds.terminal import progress_bar

MANIFEST = "medrounds-backup.json"
# Sessions and links would let the holder of a copy into the original, and workers belong to one machine.
LEFT_OUT = (schema.login, schema.attempt, schema.worker, schema.story_link)
BATCH = 5000

W = TypeVar("W", bound=TaskWorkspace)


def back_up(
    workspace: TaskWorkspace, path: Path, progress: Progress | None = None, overwrite: bool = False
) -> Path:
    """The database as of one moment, with the images, models and snapshots. Caches are left out.

    The workspace may be full or read-only. If files are damaged, all
    is saved under another name, so that no good backup is replaced, and a `UserError` says so.
    """
    workspace.require_admin()
    if (path := path.expanduser()).suffix.lower() != ".zip":
        raise UserError(
            tr("A backup is a zip file. End the name in .zip, not “{name}”.", name=path.name)
        )
    refuse_existing(path, overwrite)
    with progress_bar(progress) as report, ExitStack() as held, writing(path):
        with suppress(OSError):  # Where no lock can be written, nothing can import or erase.
            held.enter_context(store_lock(workspace.folder, report))
        scratch = held.enter_context(scratch_folder(path.parent))
        report(tr_noop("Copying the database"), 0, 1)
        try:
            copy = _copy_database(workspace.database, scratch / DATABASE_FILE)
            held.callback(copy.engine.dispose)
            damaged = damage.find(workspace, report, copy)
            folders = _settle(copy)
        except Unavailable as error:
            cause = tr("The database could not be copied: {cause}", cause=error.orig)
            raise UserError(cause) from error
        # Files are written before the rows that name them, so these are all that the copy needs.
        files = {
            f"{folder}/{relative}": source
            for folder in ["files", *folders]
            for relative, source in files_by_name(workspace.folder / folder).items()
            if not ("/." in f"/{relative}" or source.suffix == ".lock")
        }
        for each in damaged:  # What is left of a file is kept, unless the disk cannot read it.
            try:
                file_digest(workspace.folder / each.file)
            except OSError:
                files.pop(each.file, None)
        manifest = {"made_at": str(schema.now()), "schema": REVISIONS[-1], "files": len(files) + 2}
        (scratch / MANIFEST).write_text(json.dumps(manifest))
        if damaged:
            path = free_name(path.with_stem(f"{path.stem}-incomplete"))
        with new_file(path, overwrite) as archive:
            own = {name: scratch / name for name in (MANIFEST, DATABASE_FILE)}
            write_zip(archive, own | files, report)
    workspace.audit("backup", files=len(files))
    if damaged:
        saved = tr("The workspace is damaged. It was saved as it is, in {path}.", path=path)
        raise UserError(f"{saved}\n{damage.describe(damaged)}")
    return path


def restore(archive: Path, folder: Path, open_workspace: Callable[[Path], W]) -> W:
    """A new workspace on SQLite, whatever database the backup was made from.

    If the backup holds damaged files, the rest is restored and a `UserError` names them.
    """
    archive, folder = archive.expanduser(), folder.expanduser()
    if Settings().database_url:
        raise UserError(
            tr(
                "MEDROUNDS_DATABASE_URL is set, so the new folder would open that database "
                "and not the backup's. Unset it to restore."
            )
        )
    _check_manifest(archive)
    with new_folder(folder) as scratch:
        # A database with much free space packs very well, and the disk's room is checked anyway.
        archives.extract(archive, scratch, max_ratio=float("inf"))
        (scratch / MANIFEST).unlink()
    workspace = open_workspace(folder)
    for dataset in workspace.datasets():
        Runs(dataset).start("prepare")
    with progress_bar() as report:
        damaged = damage.find(workspace, report)
    if damaged:
        done = tr("The backup was restored to {folder}, but it is incomplete.", folder=folder)
        raise UserError(f"{done}\n{damage.describe(damaged)}")
    return workspace


def _check_manifest(archive: Path) -> None:
    with archives.opened(archive) as opened:
        try:
            manifest = json.loads(opened.read(MANIFEST))
            revision, count = manifest["schema"], manifest["files"]
        except (KeyError, ValueError, TypeError) as error:
            raise FileError(archive, None, tr("is not a MedRounds backup.")) from error
        if revision not in REVISIONS:
            raise FileError(
                archive, None, tr("was made by a newer MedRounds. Upgrade to restore it.")
            )
        if (found := len(archives.members(opened))) != count:
            raise FileError(
                archive,
                None,
                tr("should hold {count:,} files, and holds {found:,}.", count=count, found=found),
            )


def _copy_database(source: Database, path: Path) -> Database:
    copy = Database(sa.URL.create("sqlite", database=str(path)))
    if source.is_sqlite:
        with source.read() as connection:
            connection.exec_driver_sql("VACUUM INTO ?", (str(path),))
        return copy
    migrate(copy, REVISIONS[-1])
    with source.read() as reader, copy.write() as writer:
        reader.execution_options(isolation_level="REPEATABLE READ", yield_per=BATCH)
        writer.exec_driver_sql("PRAGMA defer_foreign_keys=ON")
        for table in schema.metadata.sorted_tables:
            order = table.c.created_at if table is schema.label_request else None
            for rows in reader.execute(table.select().order_by(order)).mappings().partitions():
                writer.execute(table.insert(), list(map(dict, rows)))
    return copy


def _settle(copy: Database) -> list[str]:
    """End the copy's unfinished runs and sessions; return the folders of its runs and models."""
    run, version = schema.run.c, schema.model_version.c
    with copy.write() as connection:
        connection.exec_driver_sql("PRAGMA secure_delete=ON")
        for table in LEFT_OUT:
            connection.execute(table.delete())
        # A job such as an import has its files in incoming/, which no backup holds.
        connection.execute(schema.run.delete().filter_by(dataset_id=None))
        finished = connection.scalars(sa.select(run.folder).where(run.state.not_in(ACTIVE))).all()
        kept = sa.select(run.folder).join(schema.model_version).where(version.pruned_at.is_(None))
        models = connection.scalars(kept).all()
        ended = schema.run.update().values(state=State.CANCELLED, finished_at=schema.now())
        connection.execute(ended.where(run.state.in_(ACTIVE)))
    copy.engine.dispose()  # Closing the last connection folds the log into the file.
    return [*(f"runs/{name}" for name in finished), *(f"models/{name}" for name in models)]
