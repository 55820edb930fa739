"""Items that left a data set, because an import replaced them or was taken back.

An item's row never gets other content. It moves to a hidden data set, with its labels, history
and notes, so that none of them is lost and none passes to the item that takes over its id.
"""

import uuid
from collections.abc import Collection
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from medrounds.store import label_queries, log, tickets
from medrounds.store.schema import dataset, feedback, item, label, label_event, note, ticket

TASK = "set aside"
"""The task of the hidden data sets that hold such items."""

ItemIds = sa.Select[Any]


def holders(dataset_id: int) -> sa.Select[Any]:
    """The ids of the hidden data sets that hold what this data set has set aside."""
    return sa.select(dataset.c.id).filter_by(set_aside_from=dataset_id)


def set_aside(connection: sa.Connection, dataset_id: int, items: ItemIds) -> int:
    """Move these items into a new hidden data set, and return its id."""
    token = uuid.uuid4().hex
    hidden = {"name": token, "revision": token, "task": TASK, "tables": {}, "is_hidden": True}
    create = dataset.insert().values(**hidden, is_sample=False, set_aside_from=dataset_id)
    holder = connection.execute(create.returning(dataset.c.id)).scalar_one()
    _move_items(connection, items, holder)
    _move_attached(connection, sa.select(item.c.id).filter_by(dataset_id=holder), holder)
    return holder


def bring_back(connection: sa.Connection, dataset_id: int, items: ItemIds) -> None:
    """Return items that were set aside to their data set, where their ids must be free."""
    _move_items(connection, items, dataset_id)
    _move_attached(connection, items, dataset_id)


def hand_over_tickets(connection: sa.Connection, request: log.Request, holder: int) -> None:
    """Let queues ask about the items that took over the ids of those in `holder`, if any did."""
    old, new = item.alias().c, item.alias().c
    successor = sa.select(new.id).where(
        old.id == ticket.c.item_id, new.dataset_id == request.dataset_id, new.key == old.key
    )
    theirs = ticket.c.item_id.in_(sa.select(item.c.id).filter_by(dataset_id=holder))
    connection.execute(ticket.delete().where(theirs, ~successor.exists()))
    handed = ticket.update().values(item_id=successor.scalar_subquery(), **tickets.RELEASED)
    successors = set(connection.scalars(handed.where(theirs).returning(ticket.c.item_id)))
    # An item that comes back may have its answers already.
    votes = sa.select(*label_event.c["item_id", "question", "lane", "value"]).join_from(
        label, label_event, label_queries.standing_vote()
    )
    for chunk in log.chunks(successors):
        given = connection.execute(votes.where(label.c.item_id.in_(chunk))).all()
        tickets.settle(connection, request, [log.Entry(*row) for row in given])


def replaced_since(
    connection: sa.Connection, dataset_id: int, keys: Collection[str], time: datetime
) -> bool:
    """Whether an item with one of these ids was set aside after that time."""
    recent = holders(dataset_id).where(dataset.c.created_at > time)
    gone = sa.select(item.c.id).where(item.c.dataset_id.in_(recent)).limit(1)
    return any(connection.scalar(gone.where(item.c.key.in_(part))) for part in log.chunks(keys))


def _move_items(connection: sa.Connection, items: ItemIds, dataset_id: int) -> None:
    """Comes before their labels: on PostgreSQL it waits for whoever is labelling one of them."""
    rows = item.update().where(item.c.id.in_(items.correlate(None)))
    connection.execute(rows.values(dataset_id=dataset_id))


def _move_attached(connection: sa.Connection, items: ItemIds, dataset_id: int) -> None:
    for table in (label, note, feedback):
        rows = table.update().where(table.c.item_id.in_(items))
        connection.execute(rows.values(dataset_id=dataset_id))
