"""Making stories, and putting their cases in order."""

from collections.abc import Iterator
from contextlib import contextmanager
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from core.common.errors import UserError
from core.common.language import tr
from medrounds import labelling
from medrounds.dataset import Dataset
from medrounds.roles import ForbiddenError, Role
from medrounds.store import audit as audit_log
from medrounds.store.schema import story, story_case
from medrounds.stories.case import Case, Offer, Standing
from medrounds.stories.offers import maker

if TYPE_CHECKING:
    from medrounds.workspace import Workspace

MOST_CASES, LONGEST_TITLE, LONGEST_NOTE = 50, 120, 1000


class Stories:
    """A story is open to those who can open every data set in it."""

    def __init__(self, workspace: "Workspace") -> None:
        self._workspace = workspace

    def all(self) -> list["Story"]:
        """Newest first."""
        workspace = self._workspace
        in_sight, is_admin = {each.id for each in workspace.datasets()}, workspace.is_admin
        needed: dict[int, set[int]] = {}
        for story_id, dataset_id in workspace.database.rows(
            sa.select(*story_case.c["story_id", "dataset_id"]).distinct()
        ):
            needed.setdefault(story_id, set()).add(dataset_id)
        return [
            Story(workspace, row.id, row.title, row.author_id, row.is_sample)
            for row in workspace.database.rows(story.select().order_by(story.c.id.desc()))
            if (
                needed[row.id] <= in_sight
                if row.id in needed
                else is_admin or row.author_id == workspace.user.id
            )
        ]

    def get(self, which: int | str) -> "Story":
        """By id, or by title."""
        for each in self.all():
            if which in (each.id, each.title):
                return each
        raise ForbiddenError(tr("This story does not exist, or it is not open to you."))

    def may_create(self) -> bool:
        workspace = self._workspace
        return workspace.is_admin or any(each.may(Role.ANNOTATOR) for each in workspace.datasets())

    def create(self, title: str) -> "Story":
        if not self.may_create():
            raise ForbiddenError(tr("Making a story needs the annotator role in some data set."))
        values = {"title": _title(title), "author_id": self._workspace.user.id}
        with self._workspace.database.write() as connection:
            story_id = connection.execute(story.insert().returning(story.c.id), values).scalar_one()
        return self.get(story_id)


class Story:
    """Its author may change it, and so may a reviewer of all its data sets. Cases go by `stamp`."""

    def __init__(
        self, workspace: "Workspace", id: int, title: str, author_id: int, is_sample: bool
    ) -> None:
        self.workspace = workspace
        self.id = id
        self.author_id = author_id
        self.is_sample = is_sample
        self.title = tr(title) if is_sample else title

    def cases(self) -> list[Case]:
        """In order, and unmasked."""
        return [case for _, case in self.rows()]

    def rows(self) -> list[tuple[sa.Row[*tuple[Any, ...]], Case]]:
        query = story_case.select().filter_by(story_id=self.id)
        with self.workspace.database.read() as connection:
            self.require(connection, Role.VIEWER)
            rows = connection.execute(query.order_by(*story_case.c["position", "id"])).all()
        return [
            (
                row,
                Case.model_validate_json(row.content).replace(
                    note=tr(row.note) if self.is_sample else row.note, asks_first=row.asks_first
                ),
            )
            for row in rows
        ]

    def may_edit(self) -> bool:
        return self._may(self._editing_role)

    def may_share(self) -> bool:
        return self._may(Role.REVIEWER)

    def pin(
        self,
        dataset: Dataset,
        subject: Any,
        *,
        note: str = "",
        standing: Standing | None = None,
        **options: Any,
    ) -> Case:
        """Freeze the live model's view of a patient, a pair, a class or some seeds, or an `Offer`."""
        if isinstance(subject, Offer):
            subject, options, standing = subject.subject, subject.options, subject.standing
        dataset.require(Role.ANNOTATOR)
        note = _note(note)
        case = maker(dataset).freeze(dataset, subject, **options).replace(standing=standing)
        with self.write(self._editing_role) as connection:
            add_case(connection, self.id, dataset, case, note)
        return case.replace(note=note)

    def update(
        self, stamp: str, *, note: str | None = None, asks_first: bool | None = None
    ) -> None:
        given = {"note": None if note is None else _note(note), "asks_first": asks_first}
        self._change(stamp, {name: value for name, value in given.items() if value is not None})

    def refresh(self, stamp: str) -> None:
        """Pin the case again, with the version that is live now. Links keep the earlier one."""
        row, case = self.find(stamp)
        dataset = self.workspace.dataset_by_id(row.dataset_id)
        fresh = maker(dataset).freeze(dataset, case.subject, **case.options)
        self._change(stamp, {"content": fresh.model_dump_json()})

    def move(self, stamp: str, position: int) -> None:
        """Positions count from 0."""
        moved = self.find(stamp)[0].id
        order = [row.id for row, _ in self.rows() if row.id != moved]
        order.insert(max(0, position), moved)
        with self.write(self._editing_role) as connection:
            for at, case_id in enumerate(order):
                connection.execute(story_case.update().filter_by(id=case_id).values(position=at))

    def remove(self, stamp: str) -> None:
        """It leaves the story's links too."""
        removed = self.find(stamp)[0].id
        with self.write(self._editing_role) as connection:
            connection.execute(story_case.delete().filter_by(id=removed))

    def rename(self, title: str) -> None:
        with self.write(self._editing_role) as connection:
            connection.execute(story.update().filter_by(id=self.id).values(title=_title(title)))
        self.title = _title(title)

    def delete(self) -> None:
        """Its links stop working. Feedback stays in Review."""
        with self.write(self._editing_role, "story deleted") as connection:
            connection.execute(story.delete().filter_by(id=self.id))

    def edition(self, **options: Any) -> Any:
        """What would leave, to preview and then to link or export. See `sharing.edition`."""
        return resolve_name("medrounds.stories.sharing:edition")(self, **options)

    def find(self, stamp: str) -> tuple[sa.Row[*tuple[Any, ...]], Case]:
        for row, case in self.rows():
            if case.stamp == stamp:
                return row, case
        raise UserError(tr("This case is no longer in the story."))

    @contextmanager
    def write(self, role: Role, audit: str | None = None, **detail: Any) -> Iterator[sa.Connection]:
        """A transaction that needs `role` in all its data sets. `audit` goes on record in each."""
        with self.workspace.database.write() as connection:
            for dataset_id in self.require(connection, role):
                if audit:
                    name = {"dataset": self.workspace.dataset_by_id(dataset_id).name}
                    entry = name | {"story": self.id} | detail
                    audit_log.record(connection, self.workspace.user.id, audit, dataset_id, entry)
            yield connection

    def require(self, connection: sa.Connection, role: Role) -> list[int]:
        """Returns the ids of its data sets."""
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

    @property
    def _editing_role(self) -> Role:
        return Role.ANNOTATOR if self._is_own else Role.REVIEWER

    def _may(self, role: Role) -> bool:
        with self.workspace.database.read() as connection:
            try:
                self.require(connection, role)
            except ForbiddenError:
                return False
        return True

    def _change(self, stamp: str, values: dict[str, Any]) -> None:
        changed = story_case.update().filter_by(id=self.find(stamp)[0].id)
        with self.write(self._editing_role) as connection:
            if values:
                connection.execute(changed.values(values))


def add_case(
    connection: sa.Connection, story_id: int, dataset: Dataset, case: Case, note: str
) -> None:
    places = connection.scalars(sa.select(story_case.c.position).filter_by(story_id=story_id)).all()
    if len(places) >= MOST_CASES:
        raise UserError(tr("A story holds at most {most} cases. Start another.", most=MOST_CASES))
    values = {
        "story_id": story_id,
        "dataset_id": dataset.id,
        "item_id": labelling.item_ids(connection, dataset, [case.item])[case.item],
        "position": max(places, default=-1) + 1,
        "note": note,
        "asks_first": True,
        "content": case.model_dump_json(),
    }
    connection.execute(story_case.insert(), values)


def _title(title: str) -> str:
    labelling.check_text(title := " ".join(title.split()))
    if not 0 < len(title) <= LONGEST_TITLE:
        raise UserError(tr("A story's title needs 1 to {most} characters.", most=LONGEST_TITLE))
    return title


def _note(note: str) -> str:
    labelling.check_text(note := note.strip())
    if len(note) > LONGEST_NOTE:
        raise UserError(tr("A note has at most {most:,} characters.", most=LONGEST_NOTE))
    return note
