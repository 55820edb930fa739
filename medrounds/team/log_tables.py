"""People's votes and requests as tables in memory, which read only what the log has gained."""

import threading
from collections.abc import Callable, Collection

import pandas as pd
import sqlalchemy as sa

from core.formats.imported import WHOLE_DATASET
from medrounds.cache import IMPORTS, cached_until
from medrounds.contents import Contents
from medrounds.roles import Role
from medrounds.store import change_feed, label_queries, log, vote_matching
from medrounds.store.schema import BY_PEOPLE, item, label, label_event, label_request, user

MOST_ITEMS_REREAD = 5000
Reader = Callable[[sa.Connection, int, pd.DataFrame | None, Collection[str]], pd.DataFrame]
"""Gives a data set's table: from nothing, or from the last one and the ids of the new requests."""


def votes(dataset: Contents) -> pd.DataFrame:
    """`Review.votes`, with whether each vote `is_ruled` on and `is_upheld`. Do not change it."""
    return _table(dataset, _read_votes).current(dataset)


def requests(dataset: Contents) -> pd.DataFrame:
    """People's requests, oldest first, with the one that each `undoes`. Do not change it."""
    return _table(dataset, _read_requests).current(dataset)


class _Table:
    def __init__(self, read: Reader) -> None:
        self._read, self._lock = read, threading.Lock()
        self._frame: pd.DataFrame | None = None
        self._mark: change_feed.Mark | None = None

    def current(self, dataset: Contents) -> pd.DataFrame:
        with self._lock, dataset.reading(Role.REVIEWER) as connection:
            new, mark = change_feed.requests_since(connection, dataset.id, self._mark)
            if self._frame is None or new is None:
                self._frame = self._read(connection, dataset.id, None, ())
            elif new:
                self._frame = self._read(connection, dataset.id, self._frame, new)
            self._mark = mark
            return self._frame


@cached_until(IMPORTS, maxsize=8)
def _table(dataset: Contents, read: Reader) -> _Table:
    return _Table(read)


def _read_votes(
    connection: sa.Connection, dataset_id: int, last: pd.DataFrame | None, new: Collection[str]
) -> pd.DataFrame:
    touched = sa.select(item.c.key).join(label_event).where(label_event.c.request_id.in_(new))
    keys = connection.scalars(touched.distinct().limit(MOST_ITEMS_REREAD)).all()
    among = None if last is None or len(keys) == MOST_ITEMS_REREAD else keys
    found = label_queries.votes(connection, dataset_id, among=among).drop(columns="lane")
    is_ruling = label.c.source == log.RULING
    rulings = label_queries.labels(connection, dataset_id, BY_PEOPLE, is_ruling, among=among)
    ruled = found[["item", "question"]].merge(rulings, how="left", on=["item", "question"])
    found["is_ruled"] = ruled["source"].notna()
    found["is_upheld"] = found["is_ruled"] & (ruled["value"] == found["value"])
    _unite_drawings(found)
    found = found.astype({"answer": "str", "person": "str"})
    if last is None or among is None:
        return found
    return pd.concat([last[~last["item"].isin(among)], found], ignore_index=True)


def _unite_drawings(found: pd.DataFrame) -> None:
    """Give drawings of the same place on one item the same `answer`."""
    drawn = found.loc[[isinstance(value, list | dict) for value in found["value"]]]
    seen: dict[tuple[str, str], list[str]] = {}
    for at, key, question, answer in drawn[["item", "question", "answer"]].itertuples():
        earlier = seen.setdefault((key, question), [])
        same = (each for each in earlier if vote_matching.mark_the_same(answer, each))
        if first := next(same, None):
            found.loc[at, "answer"] = first
        else:
            earlier.append(answer)


def _read_requests(
    connection: sa.Connection, dataset_id: int, last: pd.DataFrame | None, new: Collection[str]
) -> pd.DataFrame:
    request, event = label_request.c, label_event.c
    root = connection.scalar(
        sa.select(item.c.id).filter_by(dataset_id=dataset_id, key=WHOLE_DATASET)
    )
    first_item, answers = sa.func.min(event.item_id), sa.func.count()
    # Several answers about one item are one decision, however many questions it takes.
    is_bulk = (first_item != sa.func.max(event.item_id)) | ((first_item == root) & (answers > 1))
    columns = {
        "request": request.id,
        "time": request.created_at,
        "person": user.c.name,
        "answers": answers,
        "question": sa.func.min(event.question),
        "questions": sa.func.count(event.question.distinct()),
        "is_bulk": is_bulk,
        "undoes": request.undoes,
    }
    query = (
        sa.select(*columns.values())
        .select_from(label_request.join(user).join(label_event))
        .where(request.dataset_id == dataset_id if last is None else request.id.in_(new))
        .where(~label_queries.is_import())
        .group_by(request.created_at, request.id, user.c.name)
    )
    # As plain tuples, since pandas takes longer over SQLAlchemy's rows than the database does.
    found = pd.DataFrame(map(tuple, connection.execute(query)), columns=list(columns)).astype(
        dict.fromkeys(["request", "person", "question", "undoes"], "str")
        | {"time": "datetime64[us]", "answers": "int64", "questions": "int64", "is_bulk": "bool"}
    )
    if last is not None:
        # The last reading may have caught a request that came just after its mark.
        found = pd.concat([last[~last["request"].isin(new)], found])
    return found.sort_values("time", kind="stable", ignore_index=True)
