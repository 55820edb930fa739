"""The tasks. Each is a `Dataset` subclass, a recipe `training.<task>.recipe` and a page."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from core.common.errors import UserError
from core.common.language import tr

if TYPE_CHECKING:
    from medrounds.dataset import Dataset

TASKS = {
    "entities": "medrounds.tasks.entities.dataset:EntityDataset",
    "qa": "medrounds.tasks.qa.dataset:QADataset",
    "patients": "medrounds.tasks.patients.dataset:PatientDataset",
}


def dataset_class(task: str) -> "type[Dataset]":
    if task not in TASKS:
        raise UserError(
            tr(
                "There is no task “{task}”. Choose from: {tasks}.",
                task=task,
                tasks=", ".join(TASKS),
            )
        )
    return resolve_name(TASKS[task])
