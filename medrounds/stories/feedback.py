"""What a story's audience says. It waits in Review, and becomes a label only by a reviewer's ruling."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from pydantic import BaseModel, Field

from core.common.errors import UserError
from core.common.files import text_digest
from core.common.language import tr
from medrounds.dataset import Dataset
from medrounds.labelling import Decision, check_text
from medrounds.roles import ForbiddenError, Role
from medrounds.store.database import Database
from medrounds.store.schema import feedback, user
from medrounds.stories.case import Ask, Case, Frozen
from medrounds.stories.document import LONGEST_NAME, UNSURE
from medrounds.stories.sharing import open_link
from medrounds.stories.story import Story
from medrounds.team.notes import MOST_CHARACTERS

MOST_OPEN_FROM_LINKS = 2000


class Reply(BaseModel):
    """`answers` go by the place of the ask. A second reply with one `id` can change the comment only."""

    id: str = Field(pattern=r"^\w{8,64}$")
    case: str
    answers: dict[int, str] = {}
    comment: str = Field("", max_length=MOST_CHARACTERS)
    name: str = Field("", max_length=LONGEST_NAME)


class Answer(Frozen, frozen=True):
    ask: Ask
    given: str
    is_ruled: bool = False

    @property
    def can_be_ruled(self) -> bool:
        return bool(self.ask.question) and self.given != UNSURE and not self.is_ruled


class Said(Frozen, frozen=True):
    """`name` is what a link's visitor typed, which nobody has checked."""

    name: str
    comment: str
    answers: list[Answer]
    about: str
    item: str
    question: str
    version: int
    is_held_out: bool


@dataclass(frozen=True)
class Feedback:
    """`person` is None for someone who came by a link."""

    id: str
    person: str | None
    time: datetime
    said: Said


def give(story: Story, reply: Reply) -> None:
    row, case = story.find(reply.case)
    with story.write(Role.VIEWER) as connection:
        _store(connection, row, case, reply, story.workspace.user.id)


def give_by_link(database: Database, token: str, reply: Reply) -> None:
    shared = open_link(database, token)
    if not shared.takes_answers:
        raise ForbiddenError(tr("This link takes no answers."))
    if not (found := [each for each in shared.rows if each[1].stamp == reply.case]):
        raise UserError(tr("This case is no longer in the story."))
    [(row, case)] = found
    waiting = sa.select(sa.func.count()).where(
        feedback.c.dataset_id == row.dataset_id,
        feedback.c.author_id.is_(None),
        ~feedback.c.is_closed,
    )
    with database.write() as connection:
        if connection.execute(waiting).scalar_one() >= MOST_OPEN_FROM_LINKS:
            raise UserError(tr("Too many answers are waiting for a reviewer. Try again later."))
        _store(connection, row, case, reply, None)


def waiting(dataset: Dataset) -> list[Feedback]:
    """Oldest first."""
    query = (
        sa.select(feedback.c.id, user.c.name, *feedback.c["created_at", "content"])
        .select_from(feedback.outerjoin(user))
        .where(feedback.c.dataset_id == dataset.id, ~feedback.c.is_closed)
        .order_by(feedback.c.created_at)
    )
    with dataset.reading(Role.REVIEWER) as connection:
        rows = connection.execute(query).all()
    return [
        Feedback(key, who, time, Said.model_validate_json(said)) for key, who, time, said in rows
    ]


def adopt(dataset: Dataset, feedback_id: str, place: int) -> None:
    """Make one of the answers this reviewer's own ruling, which Review can undo like any other."""
    said = next((each.said for each in waiting(dataset) if each.id == feedback_id), None)
    if (
        said is None
        or place not in range(len(said.answers))
        or not said.answers[place].can_be_ruled
    ):
        raise UserError(tr("This answer can no longer be made a ruling."))
    answer = said.answers[place]
    dataset.review.rule([Decision(answer.ask.item, answer.ask.question, answer.given)])
    answers = [each.replace(is_ruled=True) if each is answer else each for each in said.answers]
    _update(dataset, feedback_id, content=said.replace(answers=answers).model_dump_json())


def close(dataset: Dataset, feedback_id: str) -> None:
    _update(dataset, feedback_id, is_closed=True)


def _update(dataset: Dataset, feedback_id: str, **values: Any) -> None:
    own = feedback.update().filter_by(id=feedback_id, dataset_id=dataset.id)
    with dataset.write(Role.REVIEWER) as connection:
        connection.execute(own.values(values))


def _store(
    connection: sa.Connection, row: Any, case: Case, reply: Reply, author_id: int | None
) -> None:
    said, key = _said(case, reply), text_digest(case.stamp, reply.id, str(author_id))
    earlier = connection.scalar(sa.select(feedback.c.content).filter_by(id=key))
    if earlier is None:
        place = {"id": key, "dataset_id": row.dataset_id, "item_id": row.item_id}
        content = {"author_id": author_id, "content": said.model_dump_json()}
        connection.execute(feedback.insert(), place | content)
    elif said.comment not in ("", (first := Said.model_validate_json(earlier)).comment):
        # The answers were given before the model's was shown, so they stay as they are.
        changed = {
            "content": first.replace(comment=said.comment).model_dump_json(),
            "is_closed": False,
        }
        connection.execute(feedback.update().filter_by(id=key).values(changed))


def _said(case: Case, reply: Reply) -> Said:
    check_text(reply.comment, reply.name)
    asks = dict(enumerate(case.asks))
    if any(
        at not in asks or v not in (*asks[at].options, UNSURE) for at, v in reply.answers.items()
    ):
        raise UserError(tr("That is not one of this case's answers."))
    if not (reply.answers or reply.comment.strip()):
        raise UserError(tr("Choose an answer or write a comment first."))
    return Said(
        name=reply.name.strip(),
        comment=reply.comment.strip(),
        answers=[Answer(ask=asks[at], given=given) for at, given in sorted(reply.answers.items())],
        about=case.about or " / ".join(passage.text[:200] for passage in case.passages),
        item=case.asks[0].item,
        question=case.asks[0].question,
        version=case.version,
        is_held_out=case.is_held_out,
    )
