"""Who takes jobs from the queues: a worker, and for its pages' jobs the web server itself."""

import logging
import shutil
import socket
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from datetime import datetime
from functools import partial
from typing import NoReturn

import sqlalchemy as sa
from filelock import FileLock

from core.common.errors import UserError
from core.common.files import text_digest
from core.common.language import pack, tr
from medrounds import logs
from medrounds.background.kinds import SampleStory, Scoring
from medrounds.background.spec import JobSpec
from medrounds.jobs import heartbeats, processes, records, slots, supervisor
from medrounds.jobs.states import ACTIVE, CPU, GPU, IDLE, ON_SERVER, QUEUES, SERVER
from medrounds.models import successors
from medrounds.store.database import Database
from medrounds.store.schema import now, run
from medrounds.stories import sample
from medrounds.workspace import Workspace

_serving_pages = threading.Event()
_starting = threading.Lock()


@contextmanager
def beside_server(workspace: Workspace, with_worker: bool) -> Iterator[None]:
    """Wrap a web server's life in this. It resumes the pages' jobs, and may start a worker."""
    if any(
        each.policy.queue == SERVER for each in records.find(workspace, run.c.state.in_(ACTIVE))
    ):
        serve_pages(workspace)
    # It loads its libraries just as the first page does, which someone is waiting for.
    start_worker = partial(processes.start, "worker", workspace.folder, niceness=ON_SERVER.niceness)
    with start_worker() if with_worker else nullcontext():
        try:
            yield
        finally:
            supervisor.exiting.set()


def serve_pages(workspace: Workspace) -> None:
    """Have this process, the web server, supervise what waits on its queue, now and from now on."""
    from medrounds.jobs import queue

    with _starting:
        if not _serving_pages.is_set():
            queue.connect(workspace.database)
            queue.consume(workspace.database, SERVER, [SERVER], [], partial(_run, workspace, None))
            _serving_pages.set()
    queue.wake(SERVER)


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
    served = list(queues) or [CPU, *([GPU] if _has_gpu() else [])]
    if unknown := set(served) - set(QUEUES):
        raise UserError(
            tr(
                "There is no queue “{unknown}”. Choose from: {queues}.",
                unknown=unknown.pop(),
                queues=", ".join(QUEUES),
            )
        )
    if living := heartbeats.alive(workspace.database).keys() & set(adopt):
        raise UserError(
            tr(
                "The worker “{living}” was alive moments ago, so its runs cannot be taken over.",
                living=living.pop(),
            )
        )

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
        queue.consume(
            workspace.database, name, [*served, IDLE], adopt, partial(_run, workspace, name)
        )
        if adopt:
            _take_unserved_runs(workspace.database, served[0])
        started = now()
        try:
            while True:
                try:
                    heartbeats.beat(workspace.database, name, served)
                    queue.clear_abandoned(give_up)
                    start_due_jobs(workspace, started)
                except (sa.exc.OperationalError, OSError) as error:
                    cause = getattr(error, "orig", error)
                    logging.warning("The worker cannot write for now: %s", cause)
                except UserError:  # Such as for a data set that was erased a moment ago.
                    logging.exception("The worker could not look after a data set")
                time.sleep(heartbeats.HEARTBEAT_SECONDS)
        finally:
            supervisor.exiting.set()


def start_due_jobs(workspace: Workspace, since: datetime) -> None:
    """Start the jobs that nobody asks for. One that has ended `since` then is not repeated."""
    successors.check_versions(workspace)
    for dataset in (datasets := workspace.datasets()):
        dataset.runs.retrain_if_due()
    if sample.is_due(workspace):
        _start_once(workspace, SampleStory(), since)
    is_busy = any(dataset.runs.active() for dataset in datasets)
    if scoring := records.find(workspace, run.c.kind == Scoring.kind, run.c.state.in_(ACTIVE)):
        # It gives way to any model's run, and saves as it goes, so stopping it loses little.
        if is_busy or scoring[0].worker_id not in (None, *heartbeats.alive(workspace.database)):
            slots.discard(workspace, scoring[0].slot)
    elif not is_busy:
        for dataset in datasets:
            if dataset.task.has_backlog and (version := dataset.models.live_number()):
                revision = text_digest(dataset.revision, repr(dataset.facts()))
                spec = Scoring(key=str(dataset.id), revision=revision, version=version)
                if _start_once(workspace, spec, since):
                    break


def _start_once(workspace: Workspace, spec: JobSpec, since: datetime) -> bool:
    if latest := spec.latest(workspace, spec.key):
        earlier, its_run = latest
        if its_run.active or (earlier == spec and its_run.created_at >= since):
            return False
    spec.start(workspace)
    return True


def _run(workspace: Workspace, worker_id: str | None, run_id: int) -> None:
    try:
        supervisor.supervise(workspace, run_id, worker_id=worker_id)
    except sa.exc.OperationalError:
        raise  # The queue tries again once the database is back.
    except Exception as error:
        logging.exception("Run %s could not be supervised", run_id)
        cause = tr("The worker could not go on with this run: {error}", error=error)
        supervisor.fail(workspace, run_id, pack(cause))


def _take_unserved_runs(database: Database, own_queue: str) -> None:
    """A dead worker's runs go back to their queues, which no living worker may be serving."""
    from medrounds.jobs import queue

    for unserved in (each for each in QUEUES if not heartbeats.is_served(database, each)):
        moved = run.c.id.in_(queue.move_waiting(unserved, own_queue))
        with database.write() as connection:
            for row in connection.execute(sa.select(run).where(moved)).all():
                settings = row.settings | {"queue": own_queue}
                connection.execute(run.update().filter_by(id=row.id).values(settings=settings))


def _has_gpu() -> bool:
    """Whether torch can compute on a card. Importing it here would cost this process a gigabyte."""
    if not shutil.which("nvidia-smi"):
        return False
    with processes.start("gpu") as asked:
        return asked.wait() == 0
