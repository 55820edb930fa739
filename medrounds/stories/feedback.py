"""What a story's audience says. It waits in Review, and becomes a label only by a reviewer's ruling."""

from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa
from pydantic import BaseModel, Field

from core.common.errors import UserError
from core.common.files import text_digest
from core.common.language import tr
from medrounds.contract.cases import UNSURE, Case, Immutable, Poll, stored_as
from medrounds.labelling import Decision, check_text
from medrounds.roles import ForbiddenError, Role
from medrounds.store.schema import feedback, story_case, user
from medrounds.stories.document import LONGEST_NAME
from medrounds.stories.scope import PinnedCase, StoryScope, find_case
from medrounds.stories.sharing import open_link
from medrounds.task_scope import TaskDataset, TaskWorkspace
from medrounds.team.notes import MOST_CHARACTERS
from medrounds.team.review import Review

MOST_OPEN_FROM_LINKS = 2000


class Reply(BaseModel):
    """What the browser sends. `answers` maps a poll's position in the case to the chosen option.

    It is sent at every change, with the same `id` and a higher `revision`. Once it `is_revealed`,
    its answers stay. It `is_blind` unless the browser had shown the model's answer before it began.
    """

    id: str = Field(pattern=r"^\w{8,64}$")
    case: str
    answers: dict[int, str] = {}
    comment: str = Field("", max_length=MOST_CHARACTERS)
    name: str = Field("", max_length=LONGEST_NAME)
    revision: int = 0
    is_revealed: bool = True
    is_blind: bool = True


class Answer(Immutable, frozen=True):
    """The option that someone gave for a poll. `is_ruled` once a reviewer has adopted it."""

    poll: Poll = stored_as("ask")
    given: str
    is_ruled: bool = False

    @property
    def text(self) -> str:
        """Which poll and which option, to tell answers apart."""
        return f"{self.poll.item} {self.poll.question} {self.given}"

    @property
    def can_be_ruled(self) -> bool:
        """Whether a reviewer could still make this answer a label."""
        return bool(self.poll.question) and self.given != UNSURE and not self.is_ruled


class FeedbackContent(Immutable, frozen=True):
    """What is stored of a reply. `name` is what a link's visitor typed, which nobody has checked."""

    name: str
    comment: str
    answers: list[Answer]
    about: str
    item: str
    question: str
    version: int
    is_held_out: bool
    stamp: str = ""
    revision: int = 0
    is_revealed: bool = True
    is_blind: bool = True

    @property
    def said(self) -> tuple[str, ...]:
        """The comment and each answer: what a reviewer has to read again if it changes."""
        return self.comment, *(each.text for each in self.answers)


@dataclass(frozen=True)
class Feedback:
    """A stored reply. `person` is None for someone who came by a link."""

    id: str
    person: str | None
    time: datetime
    content: FeedbackContent


def give(story: StoryScope, reply: Reply) -> None:
    """Store a signed-in user's reply to one of the story's cases."""
    pinned = story.find(reply.case)
    with story.write(Role.VIEWER) as connection:
        _store(connection, pinned, reply, story.workspace.user.id)


def give_by_link(workspace: TaskWorkspace, token: str, reply: Reply) -> None:
    """Store the reply of a link's visitor, if the link takes answers."""
    shared = open_link(workspace, token)
    if not shared.takes_answers:
        raise ForbiddenError(tr("This link takes no answers."))
    pinned = find_case(shared.pinned, reply.case)
    with workspace.database.write() as connection:
        _store(connection, pinned, reply, None)


def waiting(dataset: TaskDataset) -> list[Feedback]:
    """The feedback that no reviewer has closed, oldest first. Only a reviewer may read it."""
    query = (
        sa.select(feedback.c.id, user.c.name, *feedback.c["created_at", "content"])
        .select_from(feedback.outerjoin(user))
        .where(feedback.c.dataset_id == dataset.id, ~feedback.c.is_closed)
        .order_by(feedback.c.created_at)
    )
    with dataset.reading(Role.REVIEWER) as connection:
        rows = connection.execute(query).all()
    return [
        Feedback(key, who, time, FeedbackContent.model_validate_json(content))
        for key, who, time, content in rows
    ]


def adopt(dataset: TaskDataset, feedback_id: str, place: int) -> None:
    """Make one of the answers this reviewer's own ruling, which Review can undo like any other."""
    content = next((each.content for each in waiting(dataset) if each.id == feedback_id), None)
    if (
        content is None
        or place not in range(len(content.answers))
        or not content.answers[place].can_be_ruled
    ):
        raise UserError(tr("This answer can no longer be made a ruling."))
    answer = content.answers[place]
    Review(dataset).rule([Decision(answer.poll.item, answer.poll.question, answer.given)])
    answers = [each.replace(is_ruled=True) if each is answer else each for each in content.answers]
    _update(dataset, feedback_id, content=content.replace(answers=answers).model_dump_json())


def close(dataset: TaskDataset, feedback_id: str) -> None:
    """Take a reply off the list of those waiting. Rulings that were made from it stay."""
    _update(dataset, feedback_id, is_closed=True)


def _update(dataset: TaskDataset, feedback_id: str, **values: str | bool) -> None:
    own = feedback.update().filter_by(id=feedback_id, dataset_id=dataset.id)
    with dataset.write(Role.REVIEWER) as connection:
        connection.execute(own.values(values))


def _store(
    connection: sa.Connection, pinned: PinnedCase, reply: Reply, author_id: int | None
) -> None:
    content = _content(pinned.case, reply)
    key = text_digest(pinned.case.stamp, reply.id, str(author_id))
    # Two revisions can arrive at once, and on PostgreSQL both would be taken for the first.
    connection.execute(sa.select(story_case.c.id).filter_by(id=pinned.id).with_for_update())
    if (earlier := connection.scalar(sa.select(feedback.c.content).filter_by(id=key))) is not None:
        _revise(connection, key, FeedbackContent.model_validate_json(earlier), content)
        return
    if not (content.answers or content.comment):
        raise UserError(tr("Choose an answer or write a comment first."))
    if author_id is None:
        _refuse_if_too_many(connection, pinned.dataset_id)
    elif _has_seen(connection, pinned, author_id):
        content = content.replace(is_blind=False)
    place = {"id": key, "dataset_id": pinned.dataset_id, "item_id": pinned.item_id}
    values = {"author_id": author_id, "content": content.model_dump_json()}
    connection.execute(feedback.insert(), place | values)


def _revise(
    connection: sa.Connection, key: str, earlier: FeedbackContent, sent: FeedbackContent
) -> None:
    if sent.revision < earlier.revision:  # It was overtaken on its way.
        return
    ruled = {each.text for each in earlier.answers if each.is_ruled}
    answers = [each.replace(is_ruled=each.text in ruled) for each in sent.answers]
    revised = earlier.replace(
        answers=earlier.answers if earlier.is_revealed else answers,
        comment=sent.comment,
        name=sent.name,
        revision=sent.revision,
        is_revealed=earlier.is_revealed or sent.is_revealed,
        is_blind=earlier.is_blind and (earlier.is_revealed or sent.is_blind),
    )
    values: dict[str, str | bool] = {"content": revised.model_dump_json()}
    if revised.said != earlier.said:
        values["is_closed"] = not (revised.answers or revised.comment)
    connection.execute(feedback.update().filter_by(id=key).values(values))


def _refuse_if_too_many(connection: sa.Connection, dataset_id: int) -> None:
    from_links = sa.select(sa.func.count()).where(
        feedback.c.dataset_id == dataset_id, feedback.c.author_id.is_(None), ~feedback.c.is_closed
    )
    if connection.execute(from_links).scalar_one() >= MOST_OPEN_FROM_LINKS:
        raise UserError(tr("Too many answers are waiting for a reviewer. Try again later."))


def _has_seen(connection: sa.Connection, pinned: PinnedCase, author_id: int) -> bool:
    """Whether this user has answered the case and revealed it before, in any browser."""
    own = sa.select(feedback.c.content).filter_by(
        dataset_id=pinned.dataset_id, item_id=pinned.item_id, author_id=author_id
    )
    replies = map(FeedbackContent.model_validate_json, connection.scalars(own).all())
    return any(each.stamp == pinned.case.stamp and each.is_revealed for each in replies)


def _content(case: Case, reply: Reply) -> FeedbackContent:
    check_text(reply.comment, reply.name)
    polls = dict(enumerate(case.polls))
    if any(
        at not in polls or v not in (*polls[at].options, UNSURE) for at, v in reply.answers.items()
    ):
        raise UserError(tr("That is not one of this case's answers."))
    return FeedbackContent(
        name=reply.name.strip(),
        comment=reply.comment.strip(),
        answers=[
            Answer(poll=polls[at], given=given) for at, given in sorted(reply.answers.items())
        ],
        about=case.feedback_topic(),
        item=case.polls[0].item,
        question=case.polls[0].question,
        version=case.version,
        is_held_out=case.is_held_out,
        stamp=case.stamp,
        revision=reply.revision,
        is_revealed=reply.is_revealed,
        is_blind=reply.is_blind,
    )
