"""What the label log has gained since a reader last looked."""

from collections.abc import Collection
from typing import Any, NamedTuple

import sqlalchemy as sa

from medrounds.store.schema import item, label, label_event, label_request

RECENT_REQUESTS = 200
"""A mark names so many of the latest requests."""
MOST_MISSED = 10_000
"""A reader that has missed more than these starts anew."""

IS_PRESENT = item.c.dataset_id + 0 == label_request.c.dataset_id
"""Of an event's item and request: the item was not set aside. The sum keeps its index unused."""

_OWN = label_request.c.dataset_id == sa.bindparam("dataset")
_RECENT = (
    sa.select(label_request.c.id, sa.select(sa.func.count()).where(_OWN).correlate(None).label("n"))
    .where(_OWN)
    .order_by(label_request.c.created_at.desc(), label_request.c.id.desc())
    .limit(sa.bindparam("limit"))
)


class Mark(NamedTuple):
    """PostgreSQL commits ids out of order, so only a count can tell that nothing was missed."""

    requests: int
    recent: frozenset[str]


def requests_since(
    connection: sa.Connection, dataset_id: int, mark: Mark | None
) -> tuple[frozenset[str] | None, Mark]:
    """The new requests, or None if they cannot all be named. Read their labels afterwards."""

    def latest(limit: int) -> tuple[list[str], int]:
        found = connection.execute(_RECENT, {"dataset": dataset_id, "limit": limit}).all()
        return [row.id for row in found], found[0].n if found else 0

    ids, count = latest(RECENT_REQUESTS)
    if mark and RECENT_REQUESTS < count - mark.requests <= MOST_MISSED:
        # Reaching back only halfway into the mark, no older request can pass for a new one.
        ids, count = latest(count - mark.requests + RECENT_REQUESTS // 2)
    now = Mark(count, frozenset(ids[:RECENT_REQUESTS]))
    if mark and mark.requests + len(new := frozenset(ids) - mark.recent) == count:
        return new, now
    return None, now


def touched(requests: Collection[str]) -> sa.Select[Any]:
    """`item`, `question`, and the `value` and `source` that hold now, for each of their events."""
    event = label_event.c
    same = (label.c.item_id == event.item_id) & (label.c.question == event.question)
    return (
        sa.select(item.c.key.label("item"), event.question, *label.c["value", "source"])
        .select_from(label_event.join(item).join(label_request).outerjoin(label, same))
        .where(event.request_id.in_(requests), IS_PRESENT)
        .order_by(event.id)
    )
