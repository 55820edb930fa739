"""Each task's own pages, and how shared pages reach them."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from core.common.language import tr
from medrounds.dataset import Dataset
from medrounds.models.imported import live_import
from medrounds.task import Task
from pages.task_view import TaskView, Topic
from pages.tasks.entities.view import EntityView
from pages.tasks.generic import GenericView
from pages.tasks.patients.view import PatientView
from pages.tasks.qa.view import QAView
from pages.ui import navigation
from pages.ui.text import literal
from pages.widgets.labeler import Row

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


def candidates_of(dataset: Dataset, question: str) -> list[str]:
    """The ids for a new queue, the most useful first. Live imported predictions decide, if any."""
    imported = live_import(dataset)
    ranked = imported.candidates(question) if imported else []
    return ranked or view_of(dataset.task).candidates(dataset, question)


def suspects_of(dataset: Dataset) -> list[tuple[str, str]]:
    """The item and question of the labels that the live version doubts, the worst first."""
    if imported := live_import(dataset):
        return imported.suspects()
    return view_of(dataset.task).suspects(dataset) if dataset.models.live_number() else []


def cards_of(dataset: Dataset, question: str, items: Sequence[str], blind: bool) -> list[Row]:
    """The task's `cards`. Unless `blind`, they also show what live imported predictions say."""
    cards = view_of(dataset.task).cards(dataset, question, items, blind)
    if blind or (imported := live_import(dataset)) is None:
        return cards
    scores, name = imported.scores(question), imported.predictions.name
    text = dataset.task.prediction_format().score_text
    for at, row in enumerate(dataset.rows_of([card.item for card in cards])):
        if 0 <= row < len(scores) and not math.isnan(scores[row]):
            card, said = (
                cards[at],
                tr("“{name}” (imported): {score}", name=name, score=text(scores[row])),
            )
            drawn = [(picture, said)] if (picture := imported.picture(card.item, question)) else []
            cards[at] = replace(
                card, lines=[*card.lines, [(said, "muted")]], figures=[*card.figures, *drawn]
            )
    return cards


def item_link(dataset: Dataset, item: str, question: str, label: str) -> None:
    """Draw a link to an item on its task's page. `label` is shown as plain text."""
    address = view_of(dataset.task).address(dataset, item, question)
    navigation.link(dataset.task.name, literal(label), dataset, **address)
