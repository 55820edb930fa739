"""The append-only label log.

Each person writes in a lane of their own, and imports and rulings have one each. Nothing is
updated or deleted: a change, an undo included, is the next event in its lane.
"""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from core.common.errors import UserError
from core.common.language import tr
from medrounds.store.schema import item, label, label_event, label_request
from medrounds.store.vote_matching import majority

IMPORT = "import"
RULING = "ruling"
VOTES = "votes"
PERSONAL = "user:"
UNCHECKED = "<unchecked>"
"""As an entry's `expected`: write whatever the lane holds. It is not JSON, so it is no value."""

_ENCODER = json.JSONEncoder(sort_keys=True, ensure_ascii=False, allow_nan=False)
_noted: ContextVar[list[str] | None] = ContextVar("noted", default=None)

# Built once: making a statement takes longer than running it.
_ITEMS: sa.BindParameter[Any] = sa.bindparam("items", expanding=True)
_RECORDED = sa.select(label_request.c.id).filter_by(id=sa.bindparam("request"))
_LOCK = (
    sa.select(item.c.id)
    .where(item.c.id.in_(_ITEMS))
    .order_by(item.c.id)
    .with_for_update(key_share=True)
)
_EVENTS = (
    sa.select(*label_event.c["item_id", "question", "lane", "seq", "value"])
    .where(label_event.c.item_id.in_(_ITEMS))
    .order_by(label_event.c.seq)
)
_TOUCHED = sa.select(*label_event.c["item_id", "question"]).filter_by(
    request_id=sa.bindparam("request")
)
_FORGET = label.delete().where(sa.tuple_(label.c.item_id, label.c.question).in_(_TOUCHED))
_LATEST = (
    _TOUCHED.add_columns(item.c.dataset_id, sa.func.max(label_event.c.id))
    .join_from(label_event, item)
    .group_by(*label_event.c["item_id", "question"], item.c.dataset_id)
)


def encode(value: Any) -> str | None:
    return None if value is None else _ENCODER.encode(value)


def _are_equal(one: str | None, other: str | None) -> bool:
    """Whether two answers differ only in how their numbers are spelt: a browser sends 1.0 as 1."""
    return bool(json.loads(one or "null") == json.loads(other or "null"))


def personal_lane(user_id: int) -> str:
    return f"{PERSONAL}{user_id}"


def lane_holder(lane: str) -> int | None:
    return int(lane.removeprefix(PERSONAL)) if lane.startswith(PERSONAL) else None


class Entry(NamedTuple):
    """An event to write. `value` and `expected` are encoded."""

    item_id: int
    question: str
    lane: str
    value: str | None
    expected: str | None = UNCHECKED


class Head(NamedTuple):
    seq: int
    value: str | None


@dataclass(frozen=True)
class Request:
    id: str
    dataset_id: int
    author_id: int
    version_shown: int | None = None
    undoes: str | None = None
    is_final: bool = False


Lanes = dict[str, Head]


def resolve(lanes: Lanes) -> tuple[str | None, str] | None:
    """The value that holds and its source: a ruling, else a majority of votes, else the import.

    The value is None for a dispute, and the result is None when no lane has an answer.
    """
    answers = {lane: head.value for lane, head in lanes.items() if head.value is not None}
    if RULING in answers:
        return answers[RULING], RULING
    if votes := [value for lane, value in answers.items() if lane != IMPORT]:
        return majority(votes), VOTES
    return (answers[IMPORT], IMPORT) if answers else None


@contextmanager
def requests_noted() -> Iterator[list[str]]:
    """Collects the ids of the requests that change anything within the block, whichever service."""
    requests: list[str] = []
    token = _noted.set(requests)
    try:
        yield requests
    finally:
        _noted.reset(token)


def is_recorded(connection: sa.Connection, request_id: str) -> bool:
    return connection.scalar(_RECORDED, {"request": request_id}) is not None


def append(
    connection: sa.Connection, request: Request, entries: Sequence[Entry], keep_later: bool = False
) -> list[Entry]:
    """Write, and return, the entries that change their lane. A resent request writes nothing.

    An entry whose lane no longer holds what it expects refuses the whole request or, with
    `keep_later`, is left out. A final request writes every entry, and no undo reaches past it.
    """
    lanes = _lock_lanes(connection, {entry.item_id for entry in entries})
    if is_recorded(connection, request.id):
        return []
    connection.execute(label_request.insert(), asdict(request))
    written, events = [], []
    for entry in entries:
        item_id, question, lane, value, expected = entry
        seq, held = lanes[item_id, question].get(lane, Head(0, None))
        is_stale = expected not in (UNCHECKED, held) and not _are_equal(expected, held)
        if (held == value and not request.is_final) or (is_stale and keep_later):
            continue
        if is_stale:
            raise UserError(
                tr("This was changed in another tab, or by someone else, since it was shown here.")
            )
        lanes[item_id, question][lane] = Head(seq + 1, value)
        row = {"item_id": item_id, "question": question, "lane": lane, "seq": seq + 1}
        events.append(row | {"value": value, "request_id": request.id})
        written.append(entry)
    if events:
        connection.execute(label_event.insert(), events)
        _refresh_labels(connection, request, lanes)
        if (noted := _noted.get()) is not None:
            noted.append(request.id)
    return written


def undo(connection: sa.Connection, request: Request, keep_later: bool = False) -> list[Entry]:
    """Put back what each lane held before the request named by `request.undoes`."""
    undone_by = connection.scalar(sa.select(label_request.c.id).filter_by(undoes=request.undoes))
    if undone_by not in (None, request.id):
        raise UserError(tr("That change has already been undone."))
    event, later = label_event.c, label_event.alias().c
    is_past_undoing = sa.exists().where(
        *(later[name] == event[name] for name in ("item_id", "question", "lane")),
        later.seq >= event.seq,
        later.request_id == label_request.c.id,
        label_request.c.is_final,
    )
    query = reversals(request.undoes).add_columns(event.value).where(~is_past_undoing)
    entries = [Entry(*row) for row in connection.execute(query.order_by(event.id.desc()))]
    return append(connection, request, entries, keep_later)


def reversals(request_id: str | None) -> sa.Select[Any]:
    """For each event of a request: `item_id`, `question`, `lane`, and the `value` before it."""
    event, earlier = label_event.c, label_event.alias().c
    before = sa.select(earlier.value).where(
        *(earlier[name] == event[name] for name in ("item_id", "question", "lane")),
        earlier.seq == event.seq - 1,
    )
    columns = *event["item_id", "question", "lane"], before.scalar_subquery().label("value")
    return sa.select(*columns).where(event.request_id == request_id)


def undo_person(
    connection: sa.Connection, request: Request, user_id: int, since: datetime
) -> list[Entry]:
    """Give each lane what it would hold had this person done nothing from `since` on."""
    event, made = label_event.c, label_request.c
    by_them = (made.author_id == user_id) | (event.lane == personal_lane(user_id))
    is_theirs = sa.and_(by_them, made.created_at >= since, event.lane != IMPORT)
    here = sa.select(event.item_id).join(label_request).filter_by(dataset_id=request.dataset_id)
    item_ids = set(connection.scalars(here.where(is_theirs)))
    _lock_lanes(connection, item_ids)
    events = here.add_columns(event.question, event.lane, event.value, is_theirs, made.is_final)
    restored: dict[tuple[int, str, str], str | None] = {}
    for chunk in chunks(item_ids):
        query = events.where(event.item_id.in_(chunk)).order_by(event.seq)
        for item_id, question, lane, value, dropped, is_final in connection.execute(query):
            place = item_id, question, lane
            if is_final:
                restored[place] = None if dropped and lane == personal_lane(user_id) else value
            else:
                restored[place] = restored.get(place) if dropped else value
    return append(connection, request, [Entry(*place, value) for place, value in restored.items()])


def chunks(values: Collection[Any]) -> Iterator[list[Any]]:
    """Pieces small enough for an IN clause, in an order that is the same for every caller."""
    ordered = sorted(values)
    return (ordered[start : start + 10_000] for start in range(0, len(ordered), 10_000))


def _lock_lanes(connection: sa.Connection, item_ids: set[int]) -> dict[tuple[int, str], Lanes]:
    lanes: dict[tuple[int, str], Lanes] = defaultdict(dict)
    for chunk in chunks(item_ids):
        if connection.dialect.name != "sqlite":  # SQLite's one writer needs no row locks.
            connection.execute(_LOCK, {"items": chunk})
        for item_id, question, lane, seq, value in connection.execute(_EVENTS, {"items": chunk}):
            lanes[item_id, question][lane] = Head(seq, value)
    return lanes


def _refresh_labels(
    connection: sa.Connection, request: Request, lanes: dict[tuple[int, str], Lanes]
) -> None:
    connection.execute(_FORGET, {"request": request.id})
    # An undo may reach an item that was set aside, whose labels stay with it.
    latest = connection.execute(_LATEST, {"request": request.id})
    rows = [
        {"item_id": item_id, "question": question, "dataset_id": dataset_id}
        | {"value": resolved[0], "source": resolved[1], "event_id": event_id}
        for item_id, question, dataset_id, event_id in latest
        if (resolved := resolve(lanes[item_id, question]))
    ]
    if rows:
        connection.execute(label.insert(), rows)
