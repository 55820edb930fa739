"""Removes what killed processes left: unfinished copies, snapshots and weights."""

import os
import re
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

import sqlalchemy as sa
from filelock import Timeout

from core.common import scratch
from medrounds.jobs import records
from medrounds.jobs.states import ACTIVE
from medrounds.store.schema import model_version, run
from medrounds.task_scope import TaskWorkspace
from training.job import Job

OWN_FOLDERS = ("files", "cache", "runs", "models", "backups", "incoming")
RUN_FOLDER = re.compile(r"[0-9a-f]{12}")
SCRATCH_OF_0_1_0 = re.compile(r"\.[0-9a-f]{32}(\.\w+)?|\.medrounds-backup-\w+")


def remove(workspace: TaskWorkspace) -> None:
    """Whatever a living process is still working on stays."""
    top = workspace.folder
    scratch.remove_abandoned(top.parent)
    with suppress(FileNotFoundError):  # There is no usable temporary folder on a full disk.
        scratch.remove_abandoned(Path(tempfile.gettempdir()))
    _remove_scratch(top, os.listdir(top))  # noqa: PTH208
    for own in OWN_FOLDERS:
        for parent, folders, files in os.walk(top / own):
            _remove_scratch(Path(parent), folders + files)
    for folder in top.glob("runs/*/"):
        if RUN_FOLDER.fullmatch(folder.name) and _is_a_run(Job(folder)):
            with suppress(Timeout), records.lock(Job(folder)).acquire(timeout=0):
                _tidy_run(workspace, Job(folder))


def _remove_scratch(parent: Path, names: list[str]) -> None:
    for path in (parent / name for name in names if name.startswith(".")):
        scratch.remove_if_abandoned(path)
        if SCRATCH_OF_0_1_0.fullmatch(path.name):
            shutil.rmtree(path) if path.is_dir() else path.unlink()


def _is_a_run(job: Job) -> bool:
    """The workspace may be a folder in which its user keeps a runs/ of their own."""
    return (job.folder / "request.json").exists()


def _tidy_run(workspace: TaskWorkspace, job: Job) -> None:
    query = sa.select(run.c.state, run.c.queued, *model_version.c["number", "pruned_at"])
    rows = workspace.database.rows(
        query.outerjoin_from(run, model_version).where(run.c.folder == job.folder.name)
    )
    if not rows:
        # A run that got as far as its trainer had a row, perhaps in another database.
        doomed = [] if job.log_path.exists() or job.outcome() else [job.folder]
    elif (row := rows[0]).queued and row.state in ACTIVE:
        doomed = []  # A worker will resume it.
    else:
        doomed = [job.checkpoints, job.model_folder]
        if row.number is None or row.pruned_at:
            doomed.append(workspace.folder / "models" / job.folder.name)
    for folder in filter(Path.exists, doomed):
        shutil.rmtree(folder)
