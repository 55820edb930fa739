"""Each task's own pages, and how shared pages reach them."""

from typing import Any

from medrounds.dataset import Dataset
from medrounds.task import Task
from pages.task_view import TaskView, Topic
from pages.tasks.entities.view import EntityView
from pages.tasks.generic import GenericView
from pages.tasks.patients.view import PatientView
from pages.tasks.qa.view import QAView
from pages.ui import navigation
from pages.ui.text import literal

VIEWS: dict[str, type[TaskView[Any]]] = {
    "entities": EntityView,
    "qa": QAView,
    "patients": PatientView,
}
"""By a task's name. A task that is not listed gets the generic view."""


def view_of(task: Task) -> TaskView:
    """The task's own view, or else the generic one."""
    return VIEWS.get(task.name, GenericView)(task, view_of)


def topics_of(dataset: Dataset) -> dict[str, Topic]:
    """The data set's topics, by question."""
    return {topic.question: topic for topic in view_of(dataset.task).topics(dataset)}


def item_link(dataset: Dataset, item: str, question: str, label: str) -> None:
    """Draw a link to an item on its task's page. `label` is shown as plain text."""
    address = view_of(dataset.task).address(dataset, item, question)
    navigation.link(dataset.task.name, literal(label), dataset, **address)
