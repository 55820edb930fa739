"""The worker process: `python -m medrounds.jobs.worker WORKSPACE`, or `medrounds worker`."""

import logging
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Sequence
from typing import NoReturn

import sqlalchemy as sa
from filelock import FileLock

from core.common.errors import UserError
from core.common.files import text_digest
from core.common.language import pack, tr
from core.common.processes import exit_with_parent, start_child
from medrounds import logs
from medrounds.jobs import heartbeats, supervisor
from medrounds.jobs.backlog import Backlog
from medrounds.models import successors
from medrounds.store.database import Database
from medrounds.store.schema import run
from medrounds.stories import sample as sample_story
from medrounds.workspace import Workspace


def start(workspace: Workspace) -> subprocess.Popen[bytes]:
    """A worker that lives as long as this process does."""
    return start_child(__name__, str(workspace.folder))


def work(
    workspace: Workspace,
    worker_id: str | None = None,
    queues: Sequence[str] = (),
    adopt: Sequence[str] = (),
) -> NoReturn:
    """Carry out queued runs, those first that this worker or the dead ones in `adopt` left undone."""
    from medrounds.jobs import queue

    logs.keep_private()
    name = worker_id or socket.gethostname()
    served = list(queues) or [heartbeats.CPU, *([heartbeats.GPU] if _has_gpu() else [])]
    if unknown := set(served) - set(heartbeats.QUEUES):
        raise UserError(
            tr(
                "There is no queue “{unknown}”. Choose from: {queues}.",
                unknown=unknown.pop(),
                queues=", ".join(heartbeats.QUEUES),
            )
        )
    if living := heartbeats.alive(workspace.database).keys() & set(adopt):
        raise UserError(
            tr(
                "The worker “{living}” was alive moments ago, so its runs cannot be taken over.",
                living=living.pop(),
            )
        )

    def perform(run_id: int) -> None:
        try:
            supervisor.supervise(workspace, run_id, worker_id=name)
        except sa.exc.OperationalError:
            raise  # The queue tries again once the database is back.
        except Exception as error:
            logging.exception("Run %s could not be supervised", run_id)
            cause = tr("The worker could not go on with this run: {error}", error=error)
            supervisor.fail(workspace, run_id, pack(cause))

    def give_up(run_id: int) -> None:
        cause = tr(
            "The worker gave up on this run: the database could not be used for a long time, or "
            "the worker itself was stopped again and again. Start the run again."
        )
        supervisor.fail(workspace, run_id, pack(cause))

    # A stable id lets a restarted worker resume its runs. Two workers with one id would both
    # resume them, so a second waits here until the first is gone.
    with FileLock(workspace.folder / f"worker-{text_digest(name)[:8]}.lock"):
        heartbeats.beat(workspace.database, name, served)
        queue.consume(workspace.database, name, served, adopt, perform)
        if adopt:
            _take_unserved_runs(workspace.database, served[0])
        backlog = Backlog(workspace)
        while True:
            try:
                heartbeats.beat(workspace.database, name, served)
                queue.clear_abandoned(give_up)
                successors.check_versions(workspace)
                for dataset in workspace.datasets():
                    dataset.runs.retrain_if_due()
                sample_story.make_when_due(workspace)
                backlog.tend()
            except (sa.exc.OperationalError, OSError) as error:
                logging.warning(
                    "The worker cannot write for now: %s", getattr(error, "orig", error)
                )
            except UserError:  # Such as for a data set that was erased a moment ago.
                logging.exception("The worker could not look after a data set")
            time.sleep(heartbeats.HEARTBEAT_SECONDS)


def _take_unserved_runs(database: Database, own_queue: str) -> None:
    """A dead worker's runs go back to their queues, which no living worker may be serving."""
    from medrounds.jobs import queue

    for unserved in (
        each for each in heartbeats.QUEUES if not heartbeats.is_served(database, each)
    ):
        moved = run.c.id.in_(queue.move_waiting(unserved, own_queue))
        with database.write() as connection:
            for row in connection.execute(sa.select(run).where(moved)).all():
                settings = row.settings | {"queue": own_queue}
                connection.execute(run.update().filter_by(id=row.id).values(settings=settings))


def _has_gpu() -> bool:
    """Whether torch can compute on a card. Importing it here would cost this process a gigabyte."""
    ask = [sys.executable, "-P", "-m", "core.common.hardware"]
    return bool(shutil.which("nvidia-smi")) and subprocess.run(ask).returncode == 0


if __name__ == "__main__":
    exit_with_parent()
    work(Workspace(sys.argv[1]))
