"""The `run` table, which has a row for every background job: reading it, and changing a state."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from filelock import FileLock, Timeout

from core.common.language import tr, unpack
from core.common.scratch import private_folder
from medrounds.jobs.states import ACTIVE, Policy, State
from medrounds.scope import WorkspaceScope
from medrounds.store.schema import now, run
from training.job import Job


@dataclass(frozen=True)
class Run:
    """A background job as it stood when it was read. `job` has its progress, log and files.

    A run that trains, scores or prepares a data set has a `dataset_id`, and may be compared
    `against` a version. Other runs, such as imports and backups, have neither.
    """

    id: int
    dataset_id: int | None
    kind: str
    state: State
    settings: dict[str, Any]
    error: str | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    job: Job
    against: int | None
    worker_id: str | None

    @property
    def active(self) -> bool:
        """Whether it is waiting or running."""
        return self.state in ACTIVE

    @property
    def slot(self) -> str:
        """Its name for `slots`, if it belongs to no data set."""
        return "/".join(self.job.folder.parts[-2:])

    @property
    def policy(self) -> Policy:
        """Its queue, and how its process is treated."""
        return Policy.model_validate(self.settings)

    @property
    def versions_read(self) -> set[int]:
        """The numbers of the versions whose weights it needs."""
        return set(filter(None, [self.against, self.settings.get("subject")]))

    @property
    def labels_state(self) -> str:
        """The same for runs that were given the same items and labels."""
        return self.settings.get("labels_state", "")

    @property
    def seconds(self) -> float:
        """How long it ran, or has been running."""
        started = self.started_at
        return ((self.finished_at or now()) - started).total_seconds() if started else 0.0


def find(workspace: WorkspaceScope, *where: sa.ColumnElement[bool]) -> list[Run]:
    """The runs that meet the conditions, newest first. This checks no permission."""
    found = []
    for row in workspace.database.rows(sa.select(run).where(*where).order_by(run.c.id.desc())):
        job, state, error = job_of(workspace, row), State(row.state), row.error
        # A queued run resumes when its worker does. A command's run dies with the command.
        if state == State.RUNNING and not row.queued and not _is_locked(job):
            state, error = State.FAILED, tr("The command that started this run was stopped.")
        what = row.id, row.dataset_id, row.kind, state, row.settings, error and unpack(error)
        times = row.created_at, row.started_at, row.finished_at
        found.append(Run(*what, *times, job, row.live_version, row.worker_id))
    return found


def reread(workspace: WorkspaceScope, earlier: Run) -> Run:
    """The same run as it stands now."""
    return find(workspace, run.c.id == earlier.id)[0]


def job_of(workspace: WorkspaceScope, row: sa.Row[Any]) -> Job:
    """The folder of a row of `run`."""
    return Job(workspace.folder / ("runs" if row.dataset_id else "incoming") / row.folder)


def update(connection: sa.Connection, *where: sa.ColumnElement[bool], **values: Any) -> bool:
    """Change those of these runs that have not ended. Returns whether there was any."""
    active = run.update().where(*where, run.c.state.in_(ACTIVE))
    return connection.execute(active.values(**values)).rowcount > 0


def end(
    connection: sa.Connection, state: State, *where: sa.ColumnElement[bool], **values: Any
) -> bool:
    """Like `update`, to a final state. Supervisors see it in a moment, and stop their processes."""
    return update(connection, *where, state=state, finished_at=now(), **values)


def lock(job: Job) -> FileLock:
    """Held by whoever works in the run's folder."""
    return FileLock(private_folder(job.folder) / "supervisor.lock")


def _is_locked(job: Job) -> bool:
    with suppress(Timeout), lock(job).acquire(timeout=0):
        return False
    return True
