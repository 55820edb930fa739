"""Takes one run from waiting to its end: starts its process, watches it, registers its model."""

import shutil
import subprocess
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from core.common import scratch
from core.common.files import file_digest
from core.common.language import pack, tr, tr_noop
from core.common.progress import Progress, silent
from medrounds.contents import Contents
from medrounds.jobs import processes, records
from medrounds.jobs.snapshots import take_snapshot
from medrounds.jobs.states import Policy, State
from medrounds.scope import WorkspaceScope
from medrounds.store import promotions
from medrounds.store.schema import dataset, model_version, now, promotion, run
from training.job import Job, Outcome
from training.recipe import DISK_FULL

STARTS = 3
NEARLY_FULL_BYTES = 1_000_000
exiting = threading.Event()
"""Set this before the program exits, which would otherwise wait for its runs. They resume later."""


def supervise(
    workspace: WorkspaceScope,
    run_id: int,
    progress: Progress = silent,
    worker_id: str | None = None,
) -> None:
    """Carry out a run, and return when it has ended or was cancelled.

    It is safe to call again after a crash: a trainer resumes, and a model registers once.
    """
    [row] = workspace.database.rows(sa.select(run).filter_by(id=run_id))
    with records.lock(job := records.job_of(workspace, row)):
        running = {"state": State.RUNNING, "started_at": sa.func.coalesce(run.c.started_at, now())}
        with workspace.database.write() as connection:
            active = records.update(connection, run.c.id == run_id, **running, worker_id=worker_id)
            # A slot may have been given another job while this waited for the lock.
            row = connection.execute(sa.select(run).filter_by(id=run_id)).one()
        if active and row.dataset_id and not job.snapshot.folder.exists():
            take_snapshot(_contents(workspace, row.dataset_id), job)
        if active and (outcome := job.outcome() or _run_process(workspace, row, job, progress)):
            _finish(workspace, row, job, outcome)
        if row.dataset_id:
            _tidy(workspace, row, job)


def fail(workspace: WorkspaceScope, run_id: int, error: str) -> None:
    """End a run with an error, as `language.pack` gives it, unless the run has ended already."""
    with workspace.database.write() as connection:
        records.end(connection, State.FAILED, run.c.id == run_id, error=error)


def _contents(workspace: WorkspaceScope, dataset_id: int) -> Contents:
    query = sa.select(*dataset.c["id", "name", "is_sample"]).filter_by(id=dataset_id)
    return Contents(workspace, *workspace.database.rows(query)[0])


def _run_process(
    workspace: WorkspaceScope, row: sa.Row[Any], job: Job, progress: Progress
) -> Outcome | None:
    """The job's outcome, or None if the run was cancelled. A killed process is started again."""
    for _ in range(STARTS):
        status = _watch(workspace, row, job, progress)
        if status is None or job.outcome():
            return job.outcome()
        if shutil.disk_usage(job.folder).free < NEARLY_FULL_BYTES:
            return Outcome(error=DISK_FULL)
    if not row.dataset_id:
        return Outcome(error=tr_noop("The work was stopped before it ended."))
    stopped = tr(
        "The trainer was stopped {times} times (exit status {status}), most often because memory "
        "ran out. Close other programs, or use the compact profile.",
        times=STARTS,
        status=status,
    )
    return Outcome(error=pack(stopped))


def _watch(workspace: WorkspaceScope, row: sa.Row[Any], job: Job, progress: Progress) -> int | None:
    """The process's exit status, or None if it did not exit by itself."""
    policy, state = Policy.model_validate(row.settings), sa.select(run.c.state).filter_by(id=row.id)
    process = processes.for_job(job.folder, policy, None if row.dataset_id else workspace.folder)
    is_kept = False
    try:
        with suppress(BrokenPipeError):  # It has just ended, and the caller starts another.
            assert process.stdin is not None
            process.stdin.write(b"\n")
        while workspace.database.scalar(state) == State.RUNNING:
            if exiting.is_set():
                raise SystemExit
            if is_kept := policy.keeps_process and job.outcome() is not None:
                break
            progress(*job.last_progress())
            with suppress(subprocess.TimeoutExpired):
                return process.wait(0.03 if policy.keeps_process else 0.25)
    finally:
        if not is_kept:
            processes.stop(job.folder)
            with suppress(OSError):  # A killed backup leaves a copy beside its target.
                scratch.remove_abandoned()
            shutil.rmtree(job.folder / "scratch", ignore_errors=True)
    return None


def _tidy(workspace: WorkspaceScope, row: sa.Row[Any], job: Job) -> None:
    doomed = [job.checkpoints, job.model_folder, *job.folder.glob(".*")]
    if row.kind != "train":
        doomed.append(job.folder / "snapshot")
    if row.settings.get("replaces"):
        pruned = (
            sa.select(run.c.folder).join(model_version).where(run.c.dataset_id == row.dataset_id)
        )
        names = workspace.database.rows(pruned.where(model_version.c.pruned_at.is_not(None)))
        doomed += [workspace.folder / "models" / name for [name] in names]
    for folder in doomed:
        shutil.rmtree(folder, ignore_errors=True)


def _finish(workspace: WorkspaceScope, row: sa.Row[Any], job: Job, outcome: Outcome) -> None:
    if outcome.error:
        fail(workspace, row.id, outcome.error)
        return
    if row.kind != "train":
        with workspace.database.write() as connection:
            records.end(connection, State.DONE, run.c.id == row.id)
        return
    register_model(workspace, row, job, outcome)


def register_model(workspace: WorkspaceScope, row: sa.Row[Any], job: Job, outcome: Outcome) -> None:
    """Make the job's model folder the next version, and end its run, unless that was cancelled."""
    folder = workspace.folder / "models" / row.folder
    if job.model_folder.exists():
        scratch.private_folder(folder.parent)
        job.model_folder.rename(folder)
    hashes = {
        path.relative_to(folder).as_posix(): file_digest(path)
        for path in filter(Path.is_file, sorted(folder.rglob("*")))
    }
    with workspace.database.write() as connection:
        if records.end(connection, State.DONE, run.c.id == row.id):
            _register(connection, row, hashes, outcome)
        else:
            shutil.rmtree(folder, ignore_errors=True)


def _is_overtaken(connection: sa.Connection, row: sa.Row[Any]) -> bool:
    """Whether the run trains a successor, and somebody has promoted another version meanwhile."""
    since = sa.exists().where(
        promotion.c.dataset_id == row.dataset_id,
        promotion.c.created_at > row.created_at,
        ~promotion.c.is_rollback,
    )
    return "succeeds" in row.settings and bool(connection.scalar(sa.select(since)))


def _register(
    connection: sa.Connection, row: sa.Row[Any], hashes: dict[str, str], outcome: Outcome
) -> None:
    # The lock gives two runs that end together different numbers.
    promotions.lock(connection, row.dataset_id)
    latest = sa.select(sa.func.max(model_version.c.number)).filter_by(dataset_id=row.dataset_id)
    number = (connection.scalar(latest) or 0) + 1
    measures = [measure.model_dump() for measure in outcome.measures]
    connection.execute(
        model_version.insert().values(
            dataset_id=row.dataset_id,
            number=number,
            run_id=row.id,
            file_hashes=hashes,
            measures=measures,
            has_vocabulary=True,
        )
    )
    if row.settings["promote"] and not _is_overtaken(connection, row):
        promotions.record(
            connection, row.dataset_id, number, row.author_id, "Asked for with the run"
        )
    if replaced := row.settings.get("replaces"):
        promotions.record_pruning(connection, row.dataset_id, replaced)
        # A run that began meanwhile would read, or build on, the weights that are about to go.
        reading = run.c.dataset_id == row.dataset_id, run.c.live_version.in_(replaced)
        records.end(connection, State.CANCELLED, *reading)
