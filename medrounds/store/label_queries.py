"""Labels and history as tables."""

import json
import sys
from collections.abc import Collection, Sequence
from typing import Any

import pandas as pd
import sqlalchemy as sa

from core.formats.imported import WHOLE_DATASET
from medrounds.store import bulk, change_feed, log
from medrounds.store.schema import BY_PEOPLE, item, label, label_event, label_request, user

Keys = Collection[str] | None
"""The ids of a few items, or None for all."""


def labels(
    connection: sa.Connection, dataset_id: int, *where: sa.ColumnElement[bool], among: Keys = None
) -> pd.DataFrame:
    """Resolved labels, oldest first. A disputed one has None as its value."""
    query = (
        sa.select(item.c.key.label("item"), *label.c["question", "value", "source", "event_id"])
        .join_from(label, item)
        .where(_scope(label, dataset_id, among), *where)
        .order_by(label.c.event_id)
    )
    return _frame(connection, query)


def touched(connection: sa.Connection, requests: Collection[str]) -> pd.DataFrame:
    rows = _frame(connection, change_feed.touched(requests))
    return rows.drop_duplicates(["item", "question"], keep="last")


def facts(connection: sa.Connection, dataset_id: int) -> dict[str, Any]:
    query = (
        sa.select(*label.c["question", "value"])
        .join(item)
        .where(item.c.dataset_id == dataset_id, item.c.key == WHOLE_DATASET)
        .order_by(label.c.event_id)
    )
    return {name: json.loads(value or "null") for name, value in connection.execute(query)}


def starts_with(column: sa.ColumnElement[str], prefix: str, is_sqlite: bool) -> Any:
    if is_sqlite:  # Its LIKE ignores case, and so uses no index.
        return (column >= prefix) & (column < prefix + chr(sys.maxunicode))
    return column.startswith(prefix, autoescape=True)


def is_import() -> sa.ColumnElement[bool]:
    """Of a `label_request`, told from one of its events, which may be millions."""
    event = label_event.alias().c
    lane = sa.select(event.lane).where(event.request_id == label_request.c.id).limit(1)
    return lane.correlate(label_request).scalar_subquery() == log.IMPORT


def standing_vote() -> sa.ColumnElement[bool]:
    """Ties a `label` to each `label_event` that is someone's current answer to its question."""
    event, later = label_event.c, label_event.alias().c
    same_lane = (later[name] == event[name] for name in ("item_id", "question", "lane"))
    return sa.and_(
        event.item_id == label.c.item_id,
        event.question == label.c.question,
        event.lane.startswith(log.PERSONAL),
        event.value.is_not(None),
        ~sa.exists().where(*same_lane, later.seq > event.seq),
    )


def votes(
    connection: sa.Connection, dataset_id: int, *where: sa.ColumnElement[bool], among: Keys = None
) -> pd.DataFrame:
    """People's current answers. `answer` is the value as canonical JSON text."""
    query = (
        sa.select(
            item.c.key.label("item"),
            *label_event.c["question", "lane", "value"],
            label_event.c.value.label("answer"),
        )
        .select_from(label.join(item).join(label_event, standing_vote()))
        .where(_scope(label, dataset_id, among), BY_PEOPLE, *where)
        .order_by(label_event.c.id)
    )
    frame = _frame(connection, query)
    people = connection.execute(sa.select(user.c.id, user.c.name))
    names = {log.personal_lane(user_id): name for user_id, name in people}
    return frame.assign(person=frame["lane"].map(names))


def history(
    connection: sa.Connection,
    dataset_id: int,
    *where: sa.ColumnElement[bool],
    among: Keys = None,
    last: int | None = None,
) -> pd.DataFrame:
    query = (
        sa.select(
            item.c.key.label("item"),
            *label_event.c["question", "value", "lane", "seq"],
            user.c.name.label("author"),
            label_request.c.created_at.label("time"),
            label_event.c.request_id,
            *label_request.c["undoes", "version_shown"],
            label_event.c.id,
        )
        .select_from(label_event.join(item).join(label_request).join(user))
        .where(_scope(label_request, dataset_id, among), change_feed.IS_PRESENT, *where)
        # The indexes give this order, so the latest are found without sorting a whole import.
        .order_by(label_request.c.created_at.desc(), label_request.c.id.desc())
        .order_by(label_event.c.id.desc())
        .limit(last)
    )
    return _frame(connection, query).sort_values("id", ignore_index=True).drop(columns="id")


def _scope(table: sa.Table, dataset_id: int, among: Keys) -> sa.ColumnElement[bool]:
    """Told of the data set as well as the items, SQLite would go through all its labels."""
    if among is None:
        return table.c.dataset_id == dataset_id
    return (item.c.dataset_id == dataset_id) & item.c.key.in_(among)


def _frame(connection: sa.Connection, query: sa.Select[Any]) -> pd.DataFrame:
    result = connection.execute(query)
    # By columns: pandas is slow at taking rows apart.
    columns: dict[str, Any] = {name: [] for name in result.keys()}  # noqa: SIM118 (it is no dict)
    for rows in result.partitions(bulk.READ_ROWS):
        for column, cells in zip(columns.values(), zip(*rows, strict=True), strict=True):
            column.extend(cells)
    values = pd.Series(_decode(columns["value"]), dtype=object)
    frame = pd.DataFrame(columns | {"value": values}, dtype=None if len(values) else object)
    return frame.astype({"item": "str", "question": "str"})


def _decode(values: Sequence[str | None]) -> list[Any]:
    return json.loads(f"[{','.join(value or 'null' for value in values)}]")
