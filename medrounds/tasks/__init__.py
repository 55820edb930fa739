"""The registry of tasks. To add one, import its declaration here. Pages list them in this order."""

# ruff: noqa: F401, I001
from medrounds.task import Task
from medrounds.tasks.entities.task import EntityTask
from medrounds.tasks.qa.task import QATask
from medrounds.tasks.patients.task import PatientTask

TASKS: dict[str, Task] = {declared.name: declared() for declared in Task.__subclasses__()}
