"""How work queues and the Review page show any task's items in that task's own view.

A task supplies `pages/<task>_cards.py` with the functions of `Cards`. If its model can doubt
labels it adds `suspects(dataset)`: some hundred pairs of item and question, the worst first.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Protocol, cast

from medrounds.dataset import Dataset
from pages.widgets.labeler import Choice, Row


@dataclass(frozen=True)
class Topic:
    """A question that one key answers. Each choice has one value."""

    question: str
    title: str
    choices: Sequence[Choice]


class Cards(Protocol):
    def topics(self, dataset: Any) -> list[Topic]: ...

    def candidates(self, dataset: Any, question: str) -> list[str]:
        """The items that a new queue should ask about, the most useful first."""

    def cards(self, dataset: Any, question: str, items: Sequence[str], blind: bool) -> list[Row]:
        """A row for each item, in order, that shows nobody's label. The question may be any that
        the task logs. If `blind`, the row shows nothing of the model's either, and loads none.

        This runs for every few decisions, outside Streamlit, so it has to be quick.
        """


def of(dataset: Dataset) -> Cards:
    return cast(Cards, import_module(f"pages.tasks.{dataset.task.name}.cards"))


def topics(dataset: Dataset) -> dict[str, Topic]:
    return {topic.question: topic for topic in of(dataset).topics(dataset)}


def suspects(dataset: Dataset) -> list[tuple[str, str]]:
    find = getattr(of(dataset), "suspects", None)
    return find(dataset) if find and dataset.models.live_number() else []
