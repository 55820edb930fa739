"""One stored story, with the checked ways to read and change it."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import sqlalchemy as sa

from core.common.errors import UserError
from core.common.language import tr
from medrounds.contract.cases import Case
from medrounds.roles import Role
from medrounds.store import audit as audit_log
from medrounds.store.schema import story, story_case
from medrounds.task_scope import TaskWorkspace


class PinnedCase(NamedTuple):
    """A case, with the database's ids of its row in the story, its data set and its item."""

    id: int
    dataset_id: int
    item_id: int
    case: Case


def load_case(workspace: TaskWorkspace, content: str) -> Case:
    """Read a case's stored JSON as its task's subclass of `Case`."""
    fields = json.loads(content)
    case_class = workspace.task(fields["task"]).story_case()
    assert case_class is not None, "A task that has stored cases must keep its case class."
    return case_class.model_validate(fields)


def find_case(pinned: list[PinnedCase], stamp: str) -> PinnedCase:
    """The case with this stamp. Raises a `UserError` if it is not among `pinned`."""
    for each in pinned:
        if each.case.stamp == stamp:
            return each
    raise UserError(tr("This case is no longer in the story."))


class StoryScope:
    """A story as one user may use it. A role in a story is that role in all of its data sets."""

    def __init__(
        self, workspace: TaskWorkspace, id: int, title: str, author_id: int, is_sample: bool
    ) -> None:
        self.workspace = workspace
        self.id = id
        self.author_id = author_id
        self.is_sample = is_sample
        self.title = tr(title) if is_sample else title

    def cases(self) -> list[Case]:
        """Its cases in order. They are not masked: `Story.edition` gives masked ones."""
        return [each.case for each in self.pinned()]

    def stamps(self) -> list[str]:
        """Its cases' ids, in order."""
        return [case.stamp for case in self.cases()]

    def pinned(self) -> list[PinnedCase]:
        """Like `cases`, with where each one is stored."""
        query = story_case.select().filter_by(story_id=self.id)
        with self.workspace.database.read() as connection:
            self.require(connection, Role.VIEWER)
            rows = connection.execute(query.order_by(*story_case.c["position", "id"])).all()
        pinned = []
        for row in rows:
            case = load_case(self.workspace, row.content).replace(
                note=tr(row.note) if self.is_sample else row.note, asks_first=row.asks_first
            )
            pinned.append(PinnedCase(row.id, row.dataset_id, row.item_id, case))
        return pinned

    def find(self, stamp: str) -> PinnedCase:
        """The case with this stamp. Raises a `UserError` if the story no longer has it."""
        return find_case(self.pinned(), stamp)

    @contextmanager
    def write(
        self, role: Role, audit: str | None = None, **detail: object
    ) -> Iterator[sa.Connection]:
        """A transaction that needs `role` in all its data sets. `audit` goes on record in each."""
        with self.workspace.database.write() as connection:
            for dataset_id in self.require(connection, role):
                if audit:
                    name = {"dataset": self.workspace.dataset_by_id(dataset_id).name}
                    entry = name | {"story": self.id} | detail
                    audit_log.record(connection, self.workspace.user.id, audit, dataset_id, entry)
            yield connection

    def require(self, connection: sa.Connection, role: Role) -> list[int]:
        """Raise unless this user has `role` in all its data sets. Returns their ids."""
        if not connection.scalar(sa.select(story.c.id).filter_by(id=self.id)):
            raise UserError(tr("This story has been deleted."))
        query = sa.select(story_case.c.dataset_id).filter_by(story_id=self.id).distinct()
        datasets, access = list(connection.scalars(query)), self.workspace.access
        for dataset_id in datasets:
            access.require(connection, dataset_id, role)
        if not (datasets or access.is_admin(connection) or self._is_own):
            access.require_admin(connection)
        return datasets

    @property
    def _is_own(self) -> bool:
        return self.author_id == self.workspace.user.id
