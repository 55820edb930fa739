"""Inside a job's process: reads the order, does the job, and writes its result or its error."""

import logging
import threading
import time
from pathlib import Path

from pydantic import TypeAdapter

from core.common.errors import UserError
from core.common.language import load_catalogue, pack, read_catalogues_from, tr
from medrounds import logs
from medrounds.background.kinds import KINDS
from medrounds.background.spec import ORDER, RESULT, WORDS, Order
from medrounds.jobs import queue
from medrounds.store.database import disk_errors_explained
from medrounds.tasks import TASKS
from medrounds.workspace import Workspace
from training.job import Job, Outcome

IDLE_SECONDS = 300
PROGRESS_SECONDS = 0.2


def perform_orders(orders: threading.Semaphore, folder: Path, workspace_folder: Path) -> None:
    """Do the folder's job each time that the parent asks, until one does not keep its process."""
    logs.keep_private()
    workspace, job, goes_on = Workspace(workspace_folder), Job(folder), True
    if not job.read(ORDER):  # It was started ahead of an import, and has time to get ready.
        queue.connect(workspace.database)
        for task in TASKS.values():
            task.dataset_class(), task.reader()
    while goes_on and orders.acquire(timeout=IDLE_SECONDS):
        goes_on = _perform(workspace, job)


def _perform(workspace: Workspace, job: Job) -> bool:
    order, error, reported = Order.model_validate_json(job.read(ORDER)), None, 0.0
    spec = KINDS[order.kind].model_validate(order.arguments)
    words = load_catalogue(bytes.fromhex(job.read(WORDS)))
    read_catalogues_from(lambda: words)

    def progress(stage: str, done: int, total: int) -> None:
        nonlocal reported
        if done == 0 or time.monotonic() - reported > PROGRESS_SECONDS:
            reported = time.monotonic()
            job.progress(stage, done, total)

    try:
        with disk_errors_explained():
            result = spec.perform(workspace.acting_as(order.user), job.folder, progress)
            job.write(RESULT, TypeAdapter(object).dump_json(result).decode())
    except UserError as refusal:
        error = pack(refusal.args[0])
    except Exception:
        logging.exception("The job failed")
        error = pack(tr("Something went wrong. The details are in {log}.", log=job.log_path))
    job.finish(Outcome(error=error))
    return spec.policy().keeps_process
