"""What leaves the workspace. A link or a file is made from an `Edition`, and holds that alone."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from core.common.errors import UserError
from core.common.language import tr
from medrounds.data.exporting.places import new_file
from medrounds.roles import Access, Role
from medrounds.store.audit import logged_if_unwritable
from medrounds.store.database import Database
from medrounds.store.schema import now, shared_case, story_case, story_link, user
from medrounds.stories import document
from medrounds.stories.case import Case
from medrounds.stories.masking import Masker, cover_edges
from medrounds.stories.story import Story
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
    id: int
    author: str
    expires_at: datetime
    is_masked: bool
    takes_answers: bool


@dataclass(frozen=True)
class Edition:
    """A story as its audience will see it. Later changes to the story do not reach it.

    `preview` is the file itself without its script, which lays every case open.
    """

    story: Story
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
        return document.deck(self.preview)

    def export(self, path: str | Path, *, overwrite: bool = False) -> Path:
        """Write the offline file. An existing file is replaced only with `overwrite`."""
        if (path := Path(path).expanduser()).suffix.lower() not in (".html", ".htm"):
            raise UserError(tr("A story is exported as one web page. End the name in .html."))
        with new_file(path, overwrite) as scratch:
            scratch.write_text(self.html(), encoding="utf-8")
        return path

    def link(self, days: float = 7, *, takes_answers: bool = True) -> str:
        """The path, below the server's address, of a new link. Only its hash is kept."""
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

    def _detail(self) -> dict[str, Any]:
        return {"cases": len(self.cases), "masked": self.is_masked}

    def _still_pinned(self, connection: sa.Connection) -> list[int]:
        """A patient who was erased after the preview must not leave with it."""
        if not self.cases:
            raise UserError(tr("This story has no cases yet. Pin some first."))
        rows = connection.execute(
            sa.select(*story_case.c["content", "id"]).filter_by(story_id=self.story.id)
        )
        ids = {Case.model_validate_json(content).stamp: case_id for content, case_id in rows}
        if any(case.stamp not in ids for case in self.cases):
            raise UserError(tr("The story has changed since this preview. Look at it again."))
        return [ids[case.stamp] for case in self.cases]


def edition(
    story: Story,
    *,
    masked: bool = True,
    hide: Sequence[str] = (),
    reports: bool = True,
    edges: bool = True,
) -> Edition:
    """`hide` lists more words to mask. Without `reports` or `edges`, patients' cases lose those."""
    cases = story.cases()
    words = list(filter(None, map(str.strip, [hide] if isinstance(hide, str) else hide)))
    masker = _masker(cases, words, masked)

    def shown(case: Case) -> Case:
        if not reports and case.task == "patients":
            case = case.replace(passages=[])
        if not edges:
            case = case.replace(pictures=list(map(cover_edges, case.pictures)))
        return masker.case(case)

    title, cases = masker.text(story.title), list(map(shown, cases))
    return Edition(story, title, cases, masked, document.sheet(title, cases, is_masked=masked))


def _masker(cases: Sequence[Case], words: Sequence[str], masked: bool) -> Masker:
    """One for the whole story, since a note on one patient may well name another."""
    identifiers = [each for case in cases for each in case.identifiers if masked]
    return Masker(identifiers, words, masked)


def links(story: Story) -> list[Link]:
    """Those that have not expired, newest first."""
    own = story_link.c
    query = (
        sa.select(own.id, user.c.name, own.expires_at, own.is_masked, own.takes_answers)
        .join_from(story_link, user)
        .where(own.story_id == story.id, own.expires_at > now())
    )
    with story.workspace.database.read() as connection:
        story.require(connection, Role.REVIEWER)
        return [Link(*row) for row in connection.execute(query.order_by(own.id.desc()))]


def revoke(story: Story, link_id: int) -> None:
    with story.write(Role.REVIEWER, "story link withdrawn") as connection:
        if not connection.execute(
            story_link.delete().filter_by(id=link_id, story_id=story.id)
        ).rowcount:
            raise UserError(tr("This story has no such link."))


@dataclass(frozen=True)
class Shared:
    """What a link opens. Each case comes with the row that says whose it is."""

    title: str
    rows: list[tuple[sa.Row[*tuple[Any, ...]], Case]]
    is_masked: bool
    takes_answers: bool


def open_link(database: Database, token: str) -> Shared:
    """A link lasts only while its maker could still make it."""
    valid = story_link.select().filter_by(token_hash=digest(token))
    copies = sa.select(shared_case.c.content, *story_case.c["dataset_id", "item_id"]).join_from(
        shared_case, story_case
    )
    with database.read() as connection:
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
    cases = [Case.model_validate_json(row.content) for row in rows]
    # Masked again, since an earlier release with fewer rules may have made the link.
    masker = _masker(cases, [], link.is_masked)
    shown = list(zip(rows, map(masker.case, cases), strict=True))
    return Shared(masker.text(link.title), shown, link.is_masked, link.takes_answers)
