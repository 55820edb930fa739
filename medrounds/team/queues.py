"""Work queues: one question about many items, shared out among people."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import pandas as pd
import sqlalchemy as sa

from core.common.errors import UserError
from core.common.language import tr
from medrounds import labelling
from medrounds.labelling import Decision
from medrounds.roles import Role
from medrounds.store import label_queries, log, tickets
from medrounds.store.schema import label, note, now, ticket, user, work_queue
from medrounds.task_scope import TaskDataset
from medrounds.team.people import clean_name

HAND = 10
"""Items that a person holds at a time: enough to stay ahead of fast hands or a slow network."""
MOST_COPIES = 10
MOST_GUIDELINES = 20_000


@dataclass(frozen=True)
class WorkQueue:
    """The share `overlap` of the items goes to `copies` people, and every other item to one."""

    id: int
    dataset_id: int
    name: str
    question: str
    overlap: float
    copies: int
    hides_model: bool
    lease_seconds: float
    guidelines: str
    is_open: bool
    created_at: datetime


@dataclass(frozen=True)
class QueueProgress:
    """Counts of answers."""

    wanted: int
    done: int
    own: int


@dataclass(frozen=True)
class Hand:
    queue: WorkQueue
    items: list[str]
    progress: QueueProgress


_ALL = sa.select(work_queue).filter_by(dataset_id=sa.bindparam("dataset")).order_by(work_queue.c.id)
_COUNT = sa.select(sa.func.count()).where(ticket.c.work_queue_id == sa.bindparam("queue"))
_DONE = _COUNT.where(ticket.c.is_done == sa.true())
_OWN = _DONE.where(ticket.c.holder_id == sa.bindparam("user"))
_PROGRESS = sa.select(*(count.scalar_subquery() for count in (_COUNT, _DONE, _OWN)))


class Queues:
    """A queue is given by its name, its id or itself."""

    def __init__(self, dataset: TaskDataset) -> None:
        self._dataset = dataset
        self._user_id = dataset.workspace.user.id

    def all(self) -> list[WorkQueue]:
        """The data set's queues, open and closed, oldest first."""
        with self._dataset.reading() as connection:
            return self._all(connection)

    def get(self, queue: WorkQueue | str | int) -> WorkQueue:
        """One queue. Raises a `UserError` that lists the others if there is none."""
        with self._dataset.reading() as connection:
            return self._get(connection, queue)

    def create(
        self,
        name: str,
        question: str,
        items: Sequence[str] | None = None,
        *,
        overlap: float = 0.1,
        copies: int = 2,
        hides_model: bool = True,
        lease_minutes: float = 15,
        guidelines: str = "",
    ) -> WorkQueue:
        """Ask `question` of `items` (by default all) in their order. Answers so far count."""
        dataset, name = self._dataset, clean_name(name)
        labelling.check_text(question)
        _check_guidelines(guidelines)
        if not 0 <= overlap <= 1 or not 2 <= copies <= MOST_COPIES:
            raise UserError(
                tr("The overlap is a share from 0 to 1, for 2 to {most} people.", most=MOST_COPIES)
            )
        if not 0 < lease_minutes <= 7 * 24 * 60:
            raise UserError(tr("A lease lasts more than no time and at most a week."))
        keys = list(dict.fromkeys(dataset.queue_items(question, items)))
        if not keys:
            raise UserError(tr("There are no items to put in this queue."))
        dataset.check_decision(Decision(keys[0], question, None))
        asked = dataset.as_logged([Decision(key, question, None) for key in keys])
        keys, question = list(dict.fromkeys(each.item for each in asked)), asked[0].question
        with dataset.reading(Role.REVIEWER) as connection:
            ids = labelling.item_ids(connection, dataset, keys)
        hides_model = hides_model and not dataset.proposes(question)
        shared = set(random.Random(name).sample(keys, round(overlap * len(keys))))
        wanted = [ids[key] for key in keys for _ in range(copies if key in shared else 1)]
        with dataset.write(Role.REVIEWER, "queue created", queue=name) as connection:
            if any(other.name == name for other in self._all(connection)):
                raise UserError(
                    tr(
                        "“{dataset}” already has a queue called “{name}”.",
                        dataset=dataset.name,
                        name=name,
                    )
                )
            self._refuse_second_queue(connection, question)
            values = {"dataset_id": dataset.id, "name": name, "question": question, "is_open": True}
            values |= {"overlap": overlap, "copies": copies, "hides_model": hides_model}
            values |= {"lease_seconds": 60 * lease_minutes, "guidelines": guidelines}
            connection.execute(work_queue.insert(), values)
            queue = self._get(connection, name)
            tickets.issue(connection, queue.id, wanted)
            asks = tickets.asks(question, label.c.question)
            votes = label_queries.votes(connection, dataset.id, asks)
            answered = {
                (ids[key], log.lane_holder(lane) or 0): True
                for key, lane in zip(votes["item"], votes["lane"], strict=True)
                if key in ids
            }
            tickets.settle_queue(connection, queue, answered, self._user_id)
        return queue

    def set_guidelines(self, queue: WorkQueue | str | int, guidelines: str) -> None:
        """Replace the text that annotators see beside the queue."""
        _check_guidelines(guidelines)
        with self._dataset.write(Role.REVIEWER) as connection:
            self._update(connection, self._get(connection, queue), guidelines=guidelines)

    def set_open(self, queue: WorkQueue | str | int, is_open: bool) -> None:
        """A closed queue hands out nothing, and blinds nobody. Its answers stay."""
        found, action = self.get(queue), "queue opened" if is_open else "queue closed"
        with self._dataset.write(Role.REVIEWER, action, queue=found.name) as connection:
            if is_open and not found.is_open:
                self._refuse_second_queue(connection, found.question)
            self._update(connection, found, is_open=is_open)

    def claim(self, queue: WorkQueue | str | int, count: int = HAND) -> list[str]:
        """The items that are this user's alone to answer, until their lease lapses."""
        return self.hand(queue, count).items

    def hand(self, queue: WorkQueue | str | int, count: int = HAND) -> Hand:
        """`claim`, with all else that the labeler needs after a decision, in one visit."""
        with self._dataset.reading(Role.ANNOTATOR) as connection:
            found = self._get(connection, queue)
            held = tickets.held(connection, found.id, self._user_id)
            progress = self._progress(connection, found)
        if not found.is_open:
            return Hand(found, [], progress)
        # Most calls find enough in hand, for long enough, and write nothing.
        soon = now() + timedelta(seconds=found.lease_seconds / 2)
        if 2 * len(held) <= count or any(each.held_until < soon for each in held):
            with self._dataset.write(Role.ANNOTATOR) as connection:
                tickets.claim(connection, found, self._user_id, count)
                held = tickets.held(connection, found.id, self._user_id)
        return Hand(found, [each.key for each in held], progress)

    def bring_back_skipped(self, queue: WorkQueue | str | int) -> int:
        """Let the queue hand this user what they skipped. Return how many skips that ends."""
        with self._dataset.write(Role.ANNOTATOR) as connection:
            own = note.update().filter_by(dataset_id=self._dataset.id, author_id=self._user_id)
            asks = tickets.asks(self._get(connection, queue).question, note.c.question)
            skips = own.filter_by(kind=tickets.SKIP).where(asks)
            return connection.execute(
                skips.where(~note.c.is_closed).values(is_closed=True)
            ).rowcount

    def progress(self, queue: WorkQueue | str | int) -> QueueProgress:
        """How many answers the queue wants, has, and has from this user."""
        with self._dataset.reading() as connection:
            return self._progress(connection, self._get(connection, queue))

    def shares(self, queue: WorkQueue | str | int) -> pd.DataFrame:
        """`person`, `done` and `holding`, for everyone who has worked on the queue."""
        done = sa.func.count().filter(ticket.c.is_done)
        holding = sa.func.count().filter(~ticket.c.is_done, ticket.c.held_until > now())
        with self._dataset.reading(Role.REVIEWER) as connection:
            query = (
                sa.select(user.c.name, done, holding)
                .join_from(ticket, user)
                .where(ticket.c.work_queue_id == self._get(connection, queue).id)
                .group_by(user.c.name)
                .order_by(done.desc(), user.c.name)
            )
            return pd.DataFrame(connection.execute(query), columns=["person", "done", "holding"])

    def _progress(self, connection: sa.Connection, queue: WorkQueue) -> QueueProgress:
        values = {"queue": queue.id, "user": self._user_id}
        return QueueProgress(*connection.execute(_PROGRESS, values).one())

    def _all(self, connection: sa.Connection) -> list[WorkQueue]:
        return [WorkQueue(*row) for row in connection.execute(_ALL, {"dataset": self._dataset.id})]

    def _get(self, connection: sa.Connection, queue: WorkQueue | str | int) -> WorkQueue:
        wanted, queues = queue.id if isinstance(queue, WorkQueue) else queue, self._all(connection)
        for each in queues:
            if wanted in (each.id, each.name):
                return each
        names = ", ".join(each.name for each in queues) or tr("none yet")
        raise UserError(
            tr(
                "“{name}” has no queue “{wanted}”. Its queues: {names}.",
                name=self._dataset.name,
                wanted=wanted,
                names=names,
            )
        )

    def _update(self, connection: sa.Connection, queue: WorkQueue, **values: Any) -> None:
        connection.execute(work_queue.update().filter_by(id=queue.id).values(values))

    def _refuse_second_queue(self, connection: sa.Connection, question: str) -> None:
        """Two queues would each hand out the same item, to two people unasked."""
        for other in self._all(connection):
            if other.is_open and other.question == question:
                raise UserError(
                    tr("The queue “{name}” asks this already. Close it first.", name=other.name)
                )


def _check_guidelines(guidelines: str) -> None:
    if len(guidelines) > MOST_GUIDELINES:
        raise UserError(
            tr("Guidelines may have at most {most:,} characters.", most=MOST_GUIDELINES)
        )
    labelling.check_text(guidelines)
