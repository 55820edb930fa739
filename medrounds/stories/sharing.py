"""What leaves the workspace. A link or a file is made from a `ShareableStory`, and holds only that."""

import json
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

import sqlalchemy as sa

from core.common.errors import UserError
from core.common.language import tr
from medrounds.contract.cases import Case
from medrounds.data.exporting.places import new_file
from medrounds.masking import Masker
from medrounds.roles import Access, Role
from medrounds.store.audit import logged_if_unwritable
from medrounds.store.schema import now, shared_case, story_case, story_link, user
from medrounds.stories import document
from medrounds.stories.scope import PinnedCase, StoryScope, load_case
from medrounds.task_scope import TaskWorkspace
from medrounds.team.accounts import digest

MOST_DAYS = 90
PATH = "/shared/"


class LinkGoneError(UserError):
    """The same for a link that expired, was revoked or never existed."""

    def __init__(self) -> None:
        super().__init__(
            tr("This link has expired or was withdrawn. Ask its sender for a new one.")
        )


@dataclass(frozen=True)
class Link:
    """A link that is in force. Its address is not stored, so it cannot be shown again."""

    id: int
    author: str
    expires_at: datetime
    is_masked: bool
    takes_answers: bool


@dataclass(frozen=True)
class ShareableStory:
    """A story as its audience will see it. Later changes to the story do not reach it.

    `preview` is the file itself without its script, which lays every case open.
    """

    story: StoryScope
    title: str
    cases: list[Case]
    is_masked: bool
    preview: str

    def html(self) -> str:
        """The offline file's content. Asking for it is an export, and goes on record."""
        story, action = self.story, "story export"
        with story.workspace.database.read() as connection:
            story.require(connection, Role.REVIEWER)
            self._still_pinned(connection)
        with (
            logged_if_unwritable(story.workspace.user.id, action),
            story.write(Role.REVIEWER, action, **self._detail()) as connection,
        ):
            self._still_pinned(connection)  # An erasure may have been about to commit.
        return document.with_script(self.preview)

    def export(self, path: str | Path, *, overwrite: bool = False) -> Path:
        """Write the offline file. An existing file is replaced only with `overwrite`."""
        if (path := Path(path).expanduser()).suffix.lower() not in (".html", ".htm"):
            raise UserError(tr("A story is exported as one web page. End the name in .html."))
        with new_file(path, overwrite) as scratch:
            scratch.write_text(self.html(), encoding="utf-8")
        return path

    def link(self, days: float = 7, *, takes_answers: bool = True) -> str:
        """Make a link, and return its path below the server's address. Only its hash is stored."""
        if not 0 < days <= MOST_DAYS:
            raise UserError(tr("A link lasts up to {most} days.", most=MOST_DAYS))
        story, token = self.story, secrets.token_urlsafe(32)
        values = {
            "token_hash": digest(token),
            "story_id": story.id,
            "author_id": story.workspace.user.id,
            "title": self.title,
            "is_masked": self.is_masked,
            "takes_answers": takes_answers,
            "expires_at": now() + timedelta(days=days),
        }
        with story.write(Role.REVIEWER, "story link", days=days, **self._detail()) as connection:
            case_ids = self._still_pinned(connection)
            connection.execute(story_link.delete().where(story_link.c.expires_at <= now()))
            link_id = connection.scalar(story_link.insert().returning(story_link.c.id), values)
            for at, (case_id, case) in enumerate(zip(case_ids, self.cases, strict=True)):
                copy = {"story_link_id": link_id, "story_case_id": case_id, "position": at}
                connection.execute(shared_case.insert(), copy | {"content": case.model_dump_json()})
        return PATH + token

    def _detail(self) -> dict[str, int | bool]:
        return {"cases": len(self.cases), "masked": self.is_masked}

    def _still_pinned(self, connection: sa.Connection) -> list[int]:
        """A patient who was erased after the preview must not leave with it."""
        if not self.cases:
            raise UserError(tr("This story has no cases yet. Pin some first."))
        rows = connection.execute(
            sa.select(*story_case.c["content", "id"]).filter_by(story_id=self.story.id)
        )
        ids = {json.loads(content)["stamp"]: case_id for content, case_id in rows}
        if any(case.stamp not in ids for case in self.cases):
            raise UserError(tr("The story has changed since this preview. Look at it again."))
        return [ids[case.stamp] for case in self.cases]


def shareable(
    story: StoryScope, cases: Sequence[Case], masked: bool, hide: Sequence[str]
) -> ShareableStory:
    """Mask the story's title and `cases`, and render them. `Story.edition` explains the options."""
    masker = _masker(cases, list(filter(None, map(str.strip, hide))), masked)
    title, shown = masker.text(story.title), [case.masked(masker) for case in cases]
    preview = document.render(title, shown, is_masked=masked)
    return ShareableStory(story, title, shown, masked, preview)


def _masker(cases: Sequence[Case], words: Sequence[str], masked: bool) -> Masker:
    """One for the whole story, since a note on one patient may well name another."""
    identifiers = [each for case in cases for each in case.identifiers if masked]
    return Masker(identifiers, words, masked)


def links(story: StoryScope) -> list[Link]:
    """The story's links that have not expired, newest first."""
    return _links(story, sa.true())


def link_at(story: StoryScope, path: str) -> Link:
    """The link whose path `ShareableStory.link` has just returned."""
    return _links(story, story_link.c.token_hash == digest(path.removeprefix(PATH)))[0]


def _links(story: StoryScope, condition: sa.ColumnElement[bool]) -> list[Link]:
    own = story_link.c
    query = (
        sa.select(own.id, user.c.name, own.expires_at, own.is_masked, own.takes_answers)
        .join_from(story_link, user)
        .where(own.story_id == story.id, own.expires_at > now(), condition)
    )
    with story.workspace.database.read() as connection:
        story.require(connection, Role.REVIEWER)
        return [Link(*row) for row in connection.execute(query.order_by(own.id.desc()))]


def revoke(story: StoryScope, link_id: int) -> None:
    """End one of the story's links at once."""
    with story.write(Role.REVIEWER, "story link withdrawn") as connection:
        if not connection.execute(
            story_link.delete().filter_by(id=link_id, story_id=story.id)
        ).rowcount:
            raise UserError(tr("This story has no such link."))


@dataclass(frozen=True)
class LinkedStory:
    """What a link opens: the copy of the story that was made with it."""

    title: str
    pinned: list[PinnedCase]
    is_masked: bool
    takes_answers: bool


def open_link(workspace: TaskWorkspace, token: str) -> LinkedStory:
    """The story behind a link, for anyone who has its token.

    Raises `LinkGoneError` once it has ended, or its maker is no longer a reviewer of its data sets.
    """
    valid = story_link.select().filter_by(token_hash=digest(token))
    copies = sa.select(
        shared_case.c.content, *story_case.c["id", "dataset_id", "item_id"]
    ).join_from(shared_case, story_case)
    with workspace.database.read() as connection:
        if not (link := connection.execute(valid.where(story_link.c.expires_at > now())).first()):
            raise LinkGoneError
        own = copies.where(shared_case.c.story_link_id == link.id).order_by(shared_case.c.position)
        if not (rows := connection.execute(own).all()):
            raise LinkGoneError
        try:
            for dataset_id in {row.dataset_id for row in rows}:
                Access(link.author_id).require(connection, dataset_id, Role.REVIEWER)
        except UserError:
            raise LinkGoneError from None
    cases = [load_case(workspace, row.content) for row in rows]
    # Masked again, since an earlier release with fewer rules may have made the link.
    masker = _masker(cases, [], link.is_masked)
    shown = [
        PinnedCase(row.id, row.dataset_id, row.item_id, case.masked(masker))
        for row, case in zip(rows, cases, strict=True)
    ]
    return LinkedStory(masker.text(link.title), shown, link.is_masked, link.takes_answers)
