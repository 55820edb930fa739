"""The scopes that know their task. Shared services take these, and ask `dataset.task`."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from typing import Any, Generic

import sqlalchemy as sa
from typing_extensions import TypeVar

from core.common.errors import UserError
from core.common.language import tr
from core.formats.account import Account
from core.formats.imported import WHOLE_DATASET
from core.questions import Question
from medrounds import labelling
from medrounds.contents import Contents
from medrounds.labelling import Decision
from medrounds.roles import ForbiddenError, Role
from medrounds.scope import WorkspaceScope
from medrounds.store import schema
from medrounds.task import Task
from medrounds.versions import Registry

_DATASET, _QUEUE = schema.dataset.c, schema.work_queue.c
_IS_BLINDED = (
    sa.exists()
    .where(
        schema.membership.c.role == str(Role.ANNOTATOR),
        _QUEUE.dataset_id == _DATASET.id,
        _QUEUE.is_open,
        _QUEUE.hides_model | (_QUEUE.overlap > 0),
    )
    .correlate(schema.dataset, schema.membership)
)
_ANY = (
    sa.select(*_DATASET["task", "id", "name", "is_sample"])
    .where(~_DATASET.is_hidden)
    .order_by(_DATASET.id)
)
_BY_ID = _ANY.filter_by(id=sa.bindparam("id"))


class TaskDataset(Contents):
    """A data set with its task. A task's own subclass may override the rules of labelling here."""

    workspace: "TaskWorkspace"

    def __init__(
        self, workspace: "TaskWorkspace", task: Task, id: int, name: str, is_sample: bool
    ) -> None:
        super().__init__(workspace, id, name, is_sample)
        self.task = task
        self.import_notes: list[str] = []
        """What the import that returned this object has to tell the user."""
        self.import_account = Account()
        """What that import made of each file, column and row, and what it assumed."""

    @property
    def models(self) -> Registry:
        """The model versions, and which of them is live."""
        self.require(Role.VIEWER)
        return Registry(self)

    def record(
        self,
        decisions: Sequence[Decision],
        *,
        request_id: str | None = None,
        version_shown: int | None = None,
    ) -> str:
        """Log all the decisions or none, as one undoable request, and return its id."""
        return labelling.record(self, self.checked(decisions), request_id, version_shown)

    def undo(self, request: str | None = None, *, request_id: str | None = None) -> str:
        """Undo one of your requests, by default the latest that still stands."""
        return labelling.undo(self, request, request_id)

    def checked(self, decisions: Sequence[Decision]) -> list[Decision]:
        """The decisions in the form that is logged. Raises a `UserError` if one is not allowed."""
        for decision in decisions:
            labelling.check_text(decision.item, decision.question)
            self.check_decision(decision)
        return self.as_logged(decisions)

    def check_decision(self, decision: Decision) -> None:
        """Raise a `UserError` unless the task asks this question and allows this value."""
        asked = {each.question: each.answers for each in self.task.questions}
        if decision.item == WHOLE_DATASET or decision.question not in asked:
            raise UserError(
                tr(
                    "“{question}” is not asked here. Choose from: {choices}.",
                    question=decision.question,
                    choices=", ".join(asked),
                )
            )
        if decision.value not in (*(answers := asked[Question(decision.question)]), None):
            raise UserError(
                tr(
                    "“{value}” is not a judgement. Choose from: {choices}.",
                    value=decision.value,
                    choices=", ".join(answers),
                )
            )

    def as_logged(self, decisions: Sequence[Decision]) -> list[Decision]:
        """The same decisions, each under the one item and question that stand for what it judges."""
        return list(decisions)

    def queue_items(self, question: str, items: Sequence[str] | None) -> Sequence[str]:
        """Those of `items`, by default all, that a work queue can ask this question of."""
        return self.items()["id"].tolist() if items is None else items

    def proposes(self, question: str) -> bool:
        """Whether a queue's cards offer the model's answer to accept, so that they cannot hide it."""
        return False

    def live_answer(self, item: str, question: str) -> Any:
        """What the live model would answer, or None."""
        return None

    def trains_on(self, item: str) -> bool:
        """Whether training learns from this item's labels, which it never does if it is held out."""
        split = sa.select(schema.item.c.split).filter_by(dataset_id=self.id, key=item)
        return self._scalar(split) not in self.held_out_splits()

    def only_tests(self, items: Collection[str]) -> bool:
        """Whether these are a few items that are all held out, so that their labels teach nothing."""
        return (
            0 < len(items) < 10
            and WHOLE_DATASET not in items
            and not any(map(self.trains_on, items))
        )


D = TypeVar("D", bound=TaskDataset, covariant=True, default=TaskDataset)


class TaskWorkspace(WorkspaceScope, ABC, Generic[D]):
    """A workspace that knows the registered `tasks`, and so can open its data sets."""

    tasks: Mapping[str, Task]

    def task(self, name: str) -> Task:
        """The task of that name. Raises a `UserError` that lists the others if there is none."""
        if name not in self.tasks:
            raise UserError(
                tr(
                    "There is no task “{task}”. Choose from: {tasks}.",
                    task=name,
                    tasks=", ".join(self.tasks),
                )
            )
        return self.tasks[name]

    def datasets(self, task: str | None = None, *, blinded: bool = False) -> list[D]:
        """The data sets in which this user has a role, of one task or of all.

        While a blind queue is open, a data set's annotators reach it through queues alone, since
        its other pages show the model and colleagues' answers. `blinded` lists it all the same.
        """
        return self._datasets(_DATASET.task == task if task else sa.true(), blinded)

    def find_dataset(self, name: str) -> D | None:
        """The data set of that name, or None if there is none in which this user has a role."""
        return next(iter(self._datasets(_DATASET.name == name.strip(), blinded=True)), None)

    def dataset(self, name: str) -> D:
        """The data set of that name. Raises a `UserError` that lists the others if there is none."""
        if found := self.find_dataset(name):
            return found
        names = ", ".join(dataset.name for dataset in self.datasets()) or tr("none yet")
        raise UserError(
            tr(
                "There is no data set “{name}” in {folder}. Its data sets: {names}.",
                name=name,
                folder=self.folder,
                names=names,
            )
        )

    def dataset_by_id(self, dataset_id: int) -> D:
        """The data set with that id. Raises a `ForbiddenError` if this user has no role in it."""
        with self.database.read() as connection:
            if 0 < dataset_id < 2**31 and self.access.role(connection, dataset_id):
                for found in self._opened(connection.execute(_BY_ID, {"id": dataset_id}).all()):
                    return found
        raise ForbiddenError(tr("This data set does not exist, or you have no role in it."))

    @abstractmethod
    def _open(self, task: Task, id: int, name: str, is_sample: bool) -> D:
        """The object through which this user works on that data set."""

    def _opened(self, rows: Sequence[Sequence[Any]]) -> list[D]:
        # A row of no known task is an import that has not finished.
        return [self._open(self.tasks[task], *rest) for task, *rest in rows if task in self.tasks]

    def _datasets(self, condition: sa.ColumnElement[bool], blinded: bool) -> list[D]:
        query = _ANY.where(condition)
        with self.database.read() as connection:
            if not self.access.is_admin(connection):
                query = query.join(schema.membership).filter_by(user_id=self.user.id)
                query = query if blinded else query.where(~_IS_BLINDED)
            return self._opened(connection.execute(query).all())
