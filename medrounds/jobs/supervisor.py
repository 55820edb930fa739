"""Takes one run from waiting to its end: starts the trainer, watches it, registers its model."""

import shutil
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa
from filelock import FileLock, Timeout

from core.common.files import file_digest
from core.common.language import pack, tr
from core.common.processes import start_child
from core.common.progress import Progress, silent
from core.common.scratch import private_folder
from medrounds.jobs.snapshots import freeze
from medrounds.jobs.states import ACTIVE, State
from medrounds.store.schema import dataset, model_version, now, promotion, run
from medrounds.versions import record_promotion, record_pruning
from training.job import Job, Outcome
from training.recipe import DISK_FULL

if TYPE_CHECKING:
    from medrounds.workspace import Workspace

POLL_SECONDS = 0.25
TRAINER_STARTS = 3
NICENESS = 10
"""People who are labelling come first."""
NEARLY_FULL_BYTES = 1_000_000


def supervise(
    workspace: "Workspace", run_id: int, progress: Progress = silent, worker_id: str | None = None
) -> None:
    """Safe to call again after a crash: the trainer resumes, and a model registers once."""
    [row] = workspace.database.rows(sa.select(run).filter_by(id=run_id))
    job = Job(workspace.folder / "runs" / row.folder)
    with lock(job):
        started = sa.func.coalesce(run.c.started_at, now())
        with workspace.database.write() as connection:
            active = _update(
                connection, run_id, state=State.RUNNING, started_at=started, worker_id=worker_id
            )
        if active and not job.snapshot.folder.exists():
            freeze(workspace.dataset_by_id(row.dataset_id), job)
        if active and (outcome := job.outcome() or _run_trainer(workspace, run_id, job, progress)):
            _finish(workspace, row, job, outcome)
        if row.settings.get("replaces"):
            workspace.dataset_by_id(row.dataset_id).models.remove_pruned()
        for leftover in [job.checkpoints, job.model_folder, *job.folder.glob(".*")]:
            shutil.rmtree(leftover, ignore_errors=True)
        if row.kind != "train":
            shutil.rmtree(job.folder / "snapshot", ignore_errors=True)


def fail(workspace: "Workspace", run_id: int, error: str) -> None:
    with workspace.database.write() as connection:
        _update(connection, run_id, state=State.FAILED, error=error, finished_at=now())


def is_supervised(job: Job) -> bool:
    with suppress(Timeout), lock(job).acquire(timeout=0):
        return False
    return True


def lock(job: Job) -> FileLock:
    """Held by whoever works in the run's folder."""
    return FileLock(private_folder(job.folder) / "supervisor.lock")


def _update(connection: sa.Connection, run_id: int, **values: Any) -> bool:
    """Change the run unless it has ended, as a cancelled one has."""
    update = run.update().where(run.c.id == run_id, run.c.state.in_(ACTIVE))
    return connection.execute(update.values(**values)).rowcount == 1


def _run_trainer(
    workspace: "Workspace", run_id: int, job: Job, progress: Progress
) -> Outcome | None:
    """The trainer's outcome, or None if the run was cancelled. A killed trainer is resumed."""
    for _ in range(TRAINER_STARTS):
        status = _watch_trainer(workspace, run_id, job, progress)
        if status is None or job.outcome():
            return job.outcome()
        if shutil.disk_usage(job.folder).free < NEARLY_FULL_BYTES:
            return Outcome(error=DISK_FULL)
    stopped = tr(
        "The trainer was stopped {times} times (exit status {status}), most often because memory "
        "ran out. Close other programs, or use the compact profile.",
        times=TRAINER_STARTS,
        status=status,
    )
    return Outcome(error=pack(stopped))


def _watch_trainer(workspace: "Workspace", run_id: int, job: Job, progress: Progress) -> int | None:
    """Its exit status, or None if the run was cancelled."""
    state = sa.select(run.c.state).filter_by(id=run_id)
    with (
        job.log_path.open("ab") as log,
        start_child(
            "medrounds.trainer", str(job.folder), niceness=NICENESS, stdout=log, stderr=log
        ) as trainer,
    ):
        try:
            while workspace.database.scalar(state) != State.CANCELLED:
                progress(*job.last_progress())
                with suppress(subprocess.TimeoutExpired):
                    return trainer.wait(POLL_SECONDS)
        finally:
            trainer.kill()
    return None


def _finish(workspace: "Workspace", row: sa.Row[Any], job: Job, outcome: Outcome) -> None:
    if outcome.error:
        fail(workspace, row.id, outcome.error)
        return
    folder = workspace.folder / "models" / row.folder
    if job.model_folder.exists():
        private_folder(folder.parent)
        job.model_folder.rename(folder)
    hashes = {
        path.relative_to(folder).as_posix(): file_digest(path)
        for path in filter(Path.is_file, sorted(folder.rglob("*")))
    }
    with workspace.database.write() as connection:
        if not _update(connection, row.id, state=State.DONE, finished_at=now()):
            shutil.rmtree(folder, ignore_errors=True)
        elif row.kind == "train":
            _register(connection, row, hashes, outcome)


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
    connection.execute(
        sa.select(dataset.c.id).filter_by(id=row.dataset_id).with_for_update(key_share=True)
    )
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
        record_promotion(
            connection, row.dataset_id, number, row.author_id, "Asked for with the run"
        )
    if replaced := row.settings.get("replaces"):
        record_pruning(connection, row.dataset_id, replaced)
        # A run that began meanwhile would read, or build on, the weights that are about to go.
        reading = run.c.dataset_id == row.dataset_id, run.c.live_version.in_(replaced)
        cancel = run.update().where(*reading, run.c.state.in_(ACTIVE))
        connection.execute(cancel.values(state=State.CANCELLED, finished_at=now()))
