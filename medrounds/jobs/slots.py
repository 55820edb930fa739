"""Where jobs other than a model's are kept: in a slot, a folder in `incoming/` with a row in `run`.

A slot holds one job, which the next one replaces. The callers check permissions.
"""

import shutil
import time
from contextlib import suppress

from filelock import Timeout

from medrounds.jobs import processes, records
from medrounds.jobs.states import Policy, State
from medrounds.scope import WorkspaceScope
from medrounds.store.database import disk_errors_explained
from medrounds.store.schema import run
from training.job import Job

ABANDONED_SECONDS = 86_400


def job_in(workspace: WorkspaceScope, slot: str) -> Job:
    """The slot's folder, which need not exist."""
    return Job(workspace.folder / "incoming" / slot)


@disk_errors_explained()
def submit(
    workspace: WorkspaceScope, slot: str, kind: str, policy: Policy, files: dict[str, str]
) -> None:
    """Queue a job in place of the slot's last one, whose files stay. `files` say what to do."""
    from medrounds.jobs import queue

    job, client = job_in(workspace, slot), queue.connect(workspace.database)
    cancel(workspace, slot)
    _remove_abandoned(workspace, spared=job)
    with records.lock(job):
        job.reset()
        for name, text in files.items():
            job.write(name, text)
        values = {
            "kind": kind,
            "state": State.WAITING,
            "settings": policy.model_dump(),
            "folder": slot,
            "queued": True,
            "author_id": workspace.user.id,
        }
        with workspace.database.write() as connection:
            # The row keeps its id, since the queue or a page may still ask for it.
            if last := connection.scalar(run.delete().filter_by(folder=slot).returning(run.c.id)):
                values["id"] = last
            run_id = connection.execute(run.insert().returning(run.c.id), values).scalar_one()
            queue.enqueue(client, connection, policy.queue, run_id)


def cancel(workspace: WorkspaceScope, slot: str) -> None:
    """Stop the slot's job, and forget why it failed, since that may quote the data."""
    with workspace.database.write() as connection:
        records.end(connection, State.CANCELLED, run.c.folder == slot)
        connection.execute(run.update().filter_by(folder=slot).values(error=None))


@disk_errors_explained()
def discard(workspace: WorkspaceScope, slot: str) -> None:
    """Cancel the slot's job, and remove its files once its process has ended."""
    cancel(workspace, slot)
    with records.lock(job := job_in(workspace, slot)):
        _empty(job)


def discard_data(workspace: WorkspaceScope) -> None:
    """Discard every job that may hold a copy of a data set's contents. For an erasure."""
    jobs = records.find(workspace, run.c.dataset_id.is_(None))
    harmless = {each.slot for each in jobs if not each.policy.holds_data}
    # By folder, since uploads are saved before their job has a row.
    for folder in workspace.folder.glob("incoming/*/*/"):
        if (slot := "/".join(folder.parts[-2:])) not in harmless and folder.parent.name != "public":
            discard(workspace, slot)


def _remove_abandoned(workspace: WorkspaceScope, spared: Job) -> None:
    for job in map(Job, workspace.folder.glob("incoming/[0-9]*/*/")):
        if job != spared and job.folder.stat().st_mtime < time.time() - ABANDONED_SECONDS:
            with suppress(Timeout), records.lock(job).acquire(timeout=0):
                _empty(job)


def _empty(job: Job) -> None:
    processes.stop(job.folder)
    for path in [path for path in job.folder.iterdir() if path.suffix != ".lock"]:
        shutil.rmtree(path) if path.is_dir() else path.unlink()
