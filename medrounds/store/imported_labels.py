"""The import lane of the label log, read and written in bulk."""

from dataclasses import asdict

import pandas as pd
import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from medrounds.store import bulk, log
from medrounds.store.schema import item, label, label_event, label_request

_EVENT = label_event.c


def heads(connection: sa.Connection, items: sa.ColumnElement[bool]) -> pd.DataFrame:
    """Of these items: `item_id`, `question`, and the last event's `seq` and encoded `value`."""
    query = (
        sa.select(*_EVENT["item_id", "question", "seq", "value"])
        .join(item)
        .where(items, _EVENT.lane == log.IMPORT)
    )
    events = bulk.read_frame(connection, query).sort_values("seq", kind="stable")
    return events.drop_duplicates(["item_id", "question"], keep="last")


def append(
    connection: sa.Connection, request: log.Request, events: bulk.Columns, *, in_use: bool
) -> None:
    """`events` has the columns of `heads`. Without `in_use`, the items are new and hidden.

    It comes to the same as `log.append`. A large import calls it many times with one request.
    """
    if not events["item_id"]:
        return
    if not log.is_recorded(connection, request.id):
        connection.execute(label_request.insert(), asdict(request))
    last = connection.scalar(sa.select(sa.func.max(_EVENT.id))) or 0
    bulk.insert(connection, label_event, {**events, "request_id": request.id, "lane": log.IMPORT})
    written = sa.select(_EVENT.item_id).where(_EVENT.request_id == request.id, _EVENT.id > last)
    if in_use and connection.dialect.name != "sqlite":  # SQLite's one writer needs no row locks.
        items = sa.select(item.c.id).where(item.c.id.in_(written)).order_by(item.c.id)
        connection.execute(items.with_for_update(key_share=True))
    dialect = sqlite if connection.dialect.name == "sqlite" else postgresql
    labels = dialect.insert(label).from_select(
        ["item_id", "question", "value", "source", "event_id", "dataset_id"],
        written.add_columns(
            *_EVENT["question", "value", "lane", "id"], sa.literal(request.dataset_id)
        ),
    )
    # Votes and rulings outrank an import.
    value = sa.case((label.c.source == log.IMPORT, labels.excluded.value), else_=label.c.value)
    changes = {"value": value, "event_id": labels.excluded.event_id}
    connection.execute(labels.on_conflict_do_update(index_elements=label.primary_key, set_=changes))
    if in_use:
        withdrawn = label.c.source == log.IMPORT, label.c.value.is_(None)
        connection.execute(label.delete().where(label.c.item_id.in_(written), *withdrawn))
