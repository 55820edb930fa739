"""Making stories, and putting their cases in order."""

from collections.abc import Sequence

import sqlalchemy as sa

from core.common.errors import UserError
from core.common.language import tr
from medrounds import labelling
from medrounds.contract.cases import Case, Offer, Standing
from medrounds.roles import ForbiddenError, Role
from medrounds.store.schema import story, story_case
from medrounds.stories import sharing
from medrounds.stories.offers import capture
from medrounds.stories.scope import StoryScope
from medrounds.task_scope import TaskDataset, TaskWorkspace

MOST_CASES, LONGEST_TITLE, LONGEST_NOTE = 50, 120, 1000


class Stories:
    """A story is open to those who can open every data set in it."""

    def __init__(self, workspace: TaskWorkspace) -> None:
        self._workspace = workspace

    def all(self) -> list["Story"]:
        """The stories that this user may open, newest first."""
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
        """The story with this id or title. Raises a `ForbiddenError` if this user may not open it."""
        for each in self.all():
            if which in (each.id, each.title):
                return each
        raise ForbiddenError(tr("This story does not exist, or it is not open to you."))

    def may_create(self) -> bool:
        """Whether this user is an administrator, or may annotate some data set."""
        workspace = self._workspace
        return workspace.is_admin or any(each.may(Role.ANNOTATOR) for each in workspace.datasets())

    def create(self, title: str) -> "Story":
        """A new story with no cases, whose author is this user."""
        if not self.may_create():
            raise ForbiddenError(tr("Making a story needs the annotator role in some data set."))
        values = {"title": _title(title), "author_id": self._workspace.user.id}
        with self._workspace.database.write() as connection:
            story_id = connection.execute(story.insert().returning(story.c.id), values).scalar_one()
        return self.get(story_id)


class Story(StoryScope):
    """Its author may change it, and so may a reviewer of all its data sets. A case's id is its `stamp`."""

    def may_edit(self) -> bool:
        """Whether this user may pin, change and remove its cases."""
        return self._may(self._editing_role)

    def may_share(self) -> bool:
        """Whether this user may export it or make a link to it."""
        return self._may(Role.REVIEWER)

    def pin(
        self,
        dataset: TaskDataset,
        subject: str | int | Sequence[str] | Offer,
        *,
        note: str = "",
        standing: Standing | None = None,
        **options: str | bool | None,
    ) -> Case:
        """Add what the live model says of `subject` as the last case, and return the case.

        `subject` is an `Offer`, or what the task shows: a patient, a pair, a class or some seeds.
        `options` are those of `capture` in the task's `story.py`, such as `finding`.
        """
        if isinstance(subject, Offer):
            options, standing = subject.options, subject.standing
            subject = subject.subject
        dataset.require(Role.ANNOTATOR)
        note = _note(note)
        case = capture(dataset, subject, **options).replace(standing=standing)
        with self.write(self._editing_role) as connection:
            add_case(connection, self.id, dataset, case, note)
        return case.replace(note=note)

    def update(
        self, stamp: str, *, note: str | None = None, asks_first: bool | None = None
    ) -> None:
        """Change a case's note, or whether the audience answers before it sees the model."""
        given = {"note": None if note is None else _note(note), "asks_first": asks_first}
        self._change(stamp, {name: value for name, value in given.items() if value is not None})

    def refresh(self, stamp: str) -> None:
        """Pin the case again, with today's labels and live version. Links keep the earlier one."""
        pinned = self.find(stamp)
        case, dataset = pinned.case, self.workspace.dataset_by_id(pinned.dataset_id)
        fresh = capture(dataset, case.subject, **case.options)
        before, after = ((c.version, [poll.label for poll in c.polls]) for c in (case, fresh))
        if before == after:  # Otherwise it may no longer be typical, failing or among the best.
            fresh = fresh.replace(standing=case.standing)
        self._change(stamp, {"content": fresh.model_dump_json()})

    def move(self, stamp: str, position: int) -> None:
        """Put a case at this position, counted from 0."""
        moved = self.find(stamp).id
        order = [each.id for each in self.pinned() if each.id != moved]
        order.insert(max(0, position), moved)
        with self.write(self._editing_role) as connection:
            for at, case_id in enumerate(order):
                connection.execute(story_case.update().filter_by(id=case_id).values(position=at))

    def remove(self, stamp: str) -> None:
        """Take a case out of the story, and out of the links that were made to it."""
        removed = self.find(stamp).id
        with self.write(self._editing_role) as connection:
            connection.execute(story_case.delete().filter_by(id=removed))

    def rename(self, title: str) -> None:
        """Change the title. Links that exist keep the old one."""
        with self.write(self._editing_role) as connection:
            connection.execute(story.update().filter_by(id=self.id).values(title=_title(title)))
        self.title = _title(title)

    def delete(self) -> None:
        """Delete the story, and end its links. Its audience's feedback stays in Review."""
        with self.write(self._editing_role, "story deleted") as connection:
            connection.execute(story.delete().filter_by(id=self.id))

    def edition(
        self,
        *,
        masked: bool = True,
        hide: Sequence[str] = (),
        reports: bool = True,
        edges: bool = True,
    ) -> sharing.ShareableStory:
        """A copy of the story as its audience will see it, to preview and then link or export.

        `masked` hides identifiers, dates and header fields, and `hide` lists more words to hide.
        `reports=False` leaves reports out. `edges=False` blacks out the top and bottom of images.
        Rules miss some names, so read the copy's `preview` before it leaves.
        """
        cases = [case.redacted(reports=reports, edges=edges) for case in self.cases()]
        return sharing.shareable(self, cases, masked, [hide] if isinstance(hide, str) else hide)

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

    def _change(self, stamp: str, values: dict[str, str | bool]) -> None:
        changed = story_case.update().filter_by(id=self.find(stamp).id)
        with self.write(self._editing_role) as connection:
            if values:
                connection.execute(changed.values(values))


def add_case(
    connection: sa.Connection, story_id: int, dataset: TaskDataset, case: Case, note: str
) -> None:
    """Store `case` at the end of a story. The caller must check the user's role."""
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
