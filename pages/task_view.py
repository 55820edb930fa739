"""The contract between a task and the shared pages, which never name a task.

A task with pages of its own subclasses `TaskView` in `pages/tasks/<name>/view.py`, and lists it in
`pages/tasks/__init__.py`. Any other task is shown by `GenericView`. The server loads every view
when it starts, so each method imports what it needs when it is called.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic

from fastapi import APIRouter
from pydantic import TypeAdapter
from starlette.routing import Route
from typing_extensions import TypeVar

from core.questions import Question
from medrounds.dataset import Dataset
from medrounds.task import Task
from medrounds.team.actions import Change
from pages.widgets.labeler import Choice, Row

TITLE_CHARACTERS = 40
D = TypeVar("D", bound=Dataset, default=Dataset)


@dataclass(frozen=True)
class Topic:
    """A question that one key press answers, so a queue can ask it. Each choice has one value."""

    question: str
    title: str
    choices: Sequence[Choice]


@dataclass(frozen=True)
class ImportWording:
    """What the import form says of one task. Mark each text with `tr_noop`.

    The form's fields are the keyword arguments of the task's reader. A field or column that has no
    label here, nor among the common ones, is shown under its own name.
    """

    formats: Sequence[str] = ()
    """A line of Markdown for each kind of files that the reader takes."""
    options: Mapping[str, str] = field(default_factory=dict)
    columns: Mapping[str, str] = field(default_factory=dict)
    tables: Mapping[str, str] = field(default_factory=dict)
    """For a side table's name, a sentence with the place `{count:,}` for its number of rows."""


class TaskView(ABC, Generic[D]):
    """How one task looks in the browser. `D` is the task's own data set class."""

    title: str | None = None
    """The name of its page, marked with `tr_noop`, if that is not the task's own title."""
    icon = ":material/label:"
    import_wording = ImportWording()

    def __init__(self, task: Task[D], view_of: "ViewOf") -> None:
        """`view_of` is for a page that links to other tasks' items, since it cannot import them."""
        self.task, self.view_of = task, view_of

    @abstractmethod
    def render(self) -> None:
        """Draw the task's page."""

    @abstractmethod
    def address(self, dataset: D, item: str, question: str) -> dict[str, str]:
        """The query parameters that open the task's page on this item. `question` may be empty.

        For an edit to the data set's structure, `item` is `WHOLE_DATASET`.
        """

    @abstractmethod
    def topics(self, dataset: D) -> list[Topic]:
        """The questions that a work queue can ask, in the reader's language."""

    @abstractmethod
    def candidates(self, dataset: D, question: str) -> list[str]:
        """The ids of the items that a new queue should ask about, the most useful first."""

    @abstractmethod
    def cards(self, dataset: D, question: str, items: Sequence[str], blind: bool) -> list[Row]:
        """A row for each item, in order, for work queues and the Review page.

        The question may be any that the task logs. A row must show nobody's label. If `blind`, it
        shows nothing of the model's either, and no model is loaded. This runs after every few
        decisions, outside Streamlit, so it has to be quick.
        """

    def suspects(self, dataset: D) -> list[tuple[str, str]]:
        """The item and question of up to a few hundred labels that the live model doubts.

        The most doubtful come first. This is only called while a model is live.
        """
        return []

    def routes(self) -> Sequence[Route]:
        """What the task's widgets ask of the server directly, without a rerun of the page."""
        return ()

    def api(self) -> APIRouter | None:
        """The task's own routes in the HTTP interface, built with `pages.web.api`."""
        return None

    def question(self, kind: str, subject: object) -> Question:
        """The question that a widget sent in parts, since JavaScript never builds a question's text.

        Override this for a kind whose subject is a list. A bad subject must raise pydantic's
        `ValidationError`, which refuses that decision alone.
        """
        return Question.of(kind, TypeAdapter(str | None).validate_python(subject))

    def item_titles(self, dataset: D, items: Sequence[str]) -> list[str]:
        """A short name for each item, or its id if it is not there. It must give no label away."""
        rows = dataset.rows_of(items)
        names = dataset.items(self.task.identity[0]).iloc[:, 0].take(rows).tolist()
        return [
            item if row < 0 else shortened(str(name))
            for item, row, name in zip(items, rows, names, strict=True)
        ]

    def question_title(self, dataset: D, question: str, item: str) -> str | None:
        """Words for a logged question that is none of the `topics`. `item` may be empty."""
        return None

    def answer_title(self, dataset: D, question: str, value: Any) -> str | None:
        """Words for a logged value that is none of a topic's choices, such as a list of boxes."""
        return None

    def answer_picture(self, dataset: D, item: str, question: str, value: Any) -> str | None:
        """The address of a picture of an answer that a reviewer must see, such as a list of boxes."""
        return None

    def describe(self, dataset: D, changes: Sequence[Change]) -> str | None:
        """One action in a line of the person's history, such as “Merged A into B”.

        None gives “item · question → answer”, which suits any plain answer.
        """
        return None

    def term_title(self, term: str) -> str:
        """The name of a class, finding or group of items, in the reader's language."""
        return term


def shortened(text: str) -> str:
    """The start of a text, to stand for it in a title."""
    return text if len(text) <= TITLE_CHARACTERS else f"{text[:TITLE_CHARACTERS]}…"


ViewOf = Callable[[Task], TaskView]
