"""What the label log has gained since a reader last looked."""

from collections.abc import Collection
from typing import Any, NamedTuple

import sqlalchemy as sa

from medrounds.store.schema import item, label, label_event, label_request

RECENT_REQUESTS = 200
"""A reader that has missed more than these starts anew."""

IS_PRESENT = item.c.dataset_id + 0 == label_request.c.dataset_id
"""Of an event's item and request: the item was not set aside. The sum keeps its index unused."""

_OWN = label_request.c.dataset_id == sa.bindparam("dataset")
_RECENT = (
    sa.select(label_request.c.id, sa.select(sa.func.count()).where(_OWN).correlate(None).label("n"))
    .where(_OWN)
    .order_by(label_request.c.created_at.desc(), label_request.c.id.desc())
    .limit(RECENT_REQUESTS)
)


class Mark(NamedTuple):
    """PostgreSQL commits ids out of order, so only a count can tell that nothing was missed."""

    requests: int
    recent: frozenset[str]


def requests_since(
    connection: sa.Connection, dataset_id: int, mark: Mark | None
) -> tuple[frozenset[str] | None, Mark]:
    """The new requests, or None if they cannot all be named. Read their labels afterwards."""
    found = connection.execute(_RECENT, {"dataset": dataset_id}).all()
    now = Mark(found[0].n if found else 0, frozenset(row.id for row in found))
    if mark and mark.requests + len(new := now.recent - mark.recent) == now.requests:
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
