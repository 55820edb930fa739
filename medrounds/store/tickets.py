"""The tickets of a work queue: one for each answer that it wants.

Whatever changes a queue's tickets first locks the queue's row, so no two people get one ticket.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any

import sqlalchemy as sa

from core.questions import OPEN_END, Question
from medrounds.store import bulk, log
from medrounds.store.schema import item, label_event, note, now, ticket, work_queue

SKIP = "skip"
LONG_AGO = datetime(2000, 1, 1)
RELEASED = {"holder_id": None, "held_until": LONG_AGO, "is_done": False}

_QUEUE: sa.BindParameter[Any] = sa.bindparam("queue")
_USER: sa.BindParameter[Any] = sa.bindparam("user")
_NOW: sa.BindParameter[Any] = sa.bindparam("now")
_OPEN = ticket.c.work_queue_id == _QUEUE, ticket.c.is_done == sa.false()
_HELD = (
    sa.select(ticket.c.id, item.c.key, ticket.c.held_until)
    .join_from(ticket, item)
    .where(ticket.c.holder_id == _USER, *_OPEN, ticket.c.held_until > _NOW)
)
_other = ticket.alias().c
_HAS_ANOTHER_COPY = sa.exists().where(
    _other.item_id == ticket.c.item_id,
    _other.work_queue_id == _QUEUE,
    _other.holder_id == _USER,
    _other.id != ticket.c.id,
)
_LOCK = (
    sa.select(work_queue)
    .filter_by(dataset_id=sa.bindparam("dataset"))
    .where(work_queue.c.question.in_(sa.bindparam("questions", expanding=True)))
    .order_by(work_queue.c.id)
    .with_for_update(key_share=True)
)
_OF_ITEMS = sa.select(ticket).where(
    ticket.c.work_queue_id == _QUEUE, ticket.c.item_id.in_(sa.bindparam("items", expanding=True))
)
_CHANGE = ticket.update().where(ticket.c.id == sa.bindparam("ticket"))


def asks(question: str, column: sa.ColumnElement[str]) -> sa.ColumnElement[bool]:
    """Whether the column holds a queue's question or, if that is open-ended, one of its family."""
    is_family = question.endswith(OPEN_END)
    return (sa.func.substr(column, 1, len(question)) if is_family else column) == question


@lru_cache(maxsize=256)
def _free(question: str) -> sa.Select[*tuple[Any, ...]]:
    has_skipped = sa.exists().where(
        note.c.item_id == ticket.c.item_id,
        asks(question, note.c.question),
        note.c.author_id == _USER,
        note.c.kind == SKIP,
        ~note.c.is_closed,
    )
    own_answer = (
        sa.select(label_event.c.value)
        .filter_by(item_id=ticket.c.item_id, lane=sa.bindparam("lane"))
        .where(asks(question, label_event.c.question))
        .order_by(label_event.c.seq.desc())
        .limit(1)
        .scalar_subquery()
    )
    return (
        sa.select(ticket.c.id, ticket.c.item_id)
        .where(*_OPEN, ticket.c.held_until <= _NOW)
        .where(~_HAS_ANOTHER_COPY, ~has_skipped, own_answer.is_(None))
        .order_by(ticket.c.id)
        .limit(sa.bindparam("most"))
    )


def lock(connection: sa.Connection, dataset_id: int, questions: Sequence[str]) -> list[Any]:
    """The queues that ask these questions, locked until the transaction ends."""
    return list(connection.execute(_LOCK, {"dataset": dataset_id, "questions": questions}))


def issue(connection: sa.Connection, queue_id: int, item_ids: Sequence[int]) -> None:
    free = f"{LONG_AGO:%Y-%m-%d %H:%M:%S.%f}"
    columns: bulk.Columns = {"work_queue_id": queue_id, "item_id": [*item_ids], "held_until": free}
    bulk.insert(connection, ticket, columns)


def held(connection: sa.Connection, queue_id: int, user_id: int) -> list[sa.Row[*tuple[Any, ...]]]:
    """`id`, `key` and `held_until` of the user's unanswered tickets, in the queue's order."""
    # Sorted here, since ORDER BY tempts SQLite into walking the whole queue.
    return sorted(connection.execute(_HELD, {"queue": queue_id, "user": user_id, "now": now()}))


def claim(connection: sa.Connection, queue: Any, user_id: int, count: int) -> None:
    """Renew the user's leases, and add free tickets until they hold `count`."""
    lock(connection, queue.dataset_id, [queue.question])
    own = [each.id for each in held(connection, queue.id, user_id)]
    wanted = max(0, count - len(own))
    asked = {"queue": queue.id, "most": wanted * queue.copies}
    asker = {"user": user_id, "lane": log.personal_lane(user_id), "now": now()}
    if connection.dialect.name == "postgresql":
        # Its statistics lag behind a queue, and it would test every ticket and sort, where the
        # index gives the first few at once. What it must sort anyway is not worth compiling.
        connection.exec_driver_sql(
            "SELECT set_config('enable_sort', 'off', true), set_config('jit', 'off', true)"
        )
    free: dict[int, int] = {}
    for ticket_id, item_id in connection.execute(_free(queue.question), asked | asker):
        free.setdefault(item_id, ticket_id)
    if taken := own + list(free.values())[:wanted]:
        lease = _lease(queue, user_id)
        connection.execute(_CHANGE, [lease | {"ticket": each} for each in taken])


def release(connection: sa.Connection, *where: sa.ColumnElement[bool]) -> None:
    connection.execute(ticket.update().where(~ticket.c.is_done, *where).values(RELEASED))


def settle(connection: sa.Connection, request: log.Request, written: Sequence[log.Entry]) -> None:
    """Bring the tickets in step with people's answers, wherever those were given or undone."""
    answered: dict[str, dict[tuple[int, int], bool]] = defaultdict(dict)
    for entry in written:
        if (user_id := log.lane_holder(entry.lane)) is not None:
            for question in {entry.question, Question(entry.question).family}:
                answered[question][entry.item_id, user_id] = entry.value is not None
    for questions in log.chunks(answered):
        for queue in lock(connection, request.dataset_id, questions):
            settle_queue(connection, queue, answered[queue.question], request.author_id)


def settle_queue(
    connection: sa.Connection, queue: Any, answered: Mapping[tuple[int, int], bool], author_id: int
) -> None:
    """`answered` says, by item and user, whether an answer now stands."""
    copies = defaultdict(list)
    for items in log.chunks({item_id for item_id, _ in answered}):
        for row in connection.execute(_OF_ITEMS, {"queue": queue.id, "items": items}):
            copies[row.item_id].append(row)
    changes: dict[int, dict[str, Any]] = {}
    for (item_id, user_id), stands in answered.items():
        unchanged = [each for each in copies[item_id] if each.id not in changes]
        own = [each for each in unchanged if each.holder_id == user_id]
        free = [each for each in unchanged if not each.is_done and each.held_until <= now()]
        if stands and (own or free):
            changes[(own or free)[0].id] = _lease(queue, user_id) | {"is_done": True}
        elif own and own[0].is_done:
            # Someone who undoes their own answer is about to give another.
            changes[own[0].id] = _lease(queue, user_id) if user_id == author_id else RELEASED
    if changes:
        connection.execute(_CHANGE, [values | {"ticket": at} for at, values in changes.items()])


def _lease(queue: Any, user_id: int) -> dict[str, Any]:
    until = now() + timedelta(seconds=queue.lease_seconds)
    return {"holder_id": user_id, "held_until": until, "is_done": False}
