"""The one entry of every child process: `python -m medrounds --child ROLE ARGUMENTS`.

Each role imports only what it needs, so a trainer never loads the database's libraries.
"""

import gc
import os
import sys
from pathlib import Path
from typing import Any, NoReturn

from core.common.processes import exit_with_parent


def main(role: str, *arguments: str) -> NoReturn:
    """Do the role's work and exit, at the latest when the parent does."""
    orders, paths = exit_with_parent(), list(map(Path, arguments))
    gc.set_threshold(50_000)  # By default, collections take a twelfth of a run.
    match role:
        case "trainer":
            _train(*paths)
        case "job":
            from medrounds.background.performing import perform_orders

            perform_orders(orders, *paths)
        case "worker":
            from medrounds.background.worker import work
            from medrounds.workspace import Workspace

            work(Workspace(*paths))
        case "gpu":
            from core.common.hardware import gpu_fault

            sys.exit(gpu_fault())
    os._exit(0)  # Unloading torch takes a second that the user would wait for.


def _train(folder: Path) -> None:
    from medrounds.tasks import TASKS
    from training.imported import is_imported
    from training.job import Job
    from training.recipe import run

    job = Job(folder)
    task, request = TASKS[job.request.task], job.request

    def recipe() -> Any:
        if not (is_imported(request.subject) or is_imported(request.live)):
            return task.recipe()
        from medrounds.models.imported_evaluation import ImportedEvaluation

        return ImportedEvaluation(task)

    job.finish(run(job, recipe))
