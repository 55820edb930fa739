"""A question's current labels beside the items, kept up with the log and not read anew."""

import json
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import sqlalchemy as sa

from medrounds.store import change_feed, log
from medrounds.store.item_table import ItemTable
from medrounds.store.schema import label, label_event

SOURCES = [log.IMPORT, log.VOTES, log.RULING]
BATCH_ROWS = 50_000


class Answers:
    """Holds for as long as the items keep their places."""

    _items: ItemTable

    def __init__(self, dataset_id: int, question: str) -> None:
        self._dataset_id, self._question = dataset_id, question
        self._lock = threading.Lock()
        self._mark: change_feed.Mark | None = None
        self._codes: dict[str | None, int] = {}
        self._values: np.ndarray = np.empty(0, np.int32)
        self._sources: np.ndarray = np.empty(0, np.int8)

    def current(self, connection: sa.Connection, items: ItemTable) -> pd.DataFrame:
        with self._lock:
            if len(items) >= len(self._values):
                self._items = items
            self._catch_up(connection)
            codes, sources = self._values[: len(items)], self._sources[: len(items)]
            values = [json.loads(encoded) for encoded in self._codes if encoded]
            return pd.DataFrame(
                {
                    "value": _decoded(codes, values),
                    "source": pd.Categorical.from_codes(sources, SOURCES, validate=False),
                }
            )

    def _catch_up(self, connection: sa.Connection) -> None:
        new, mark = change_feed.requests_since(connection, self._dataset_id, self._mark)
        if new is None:
            self._codes, self._values, self._sources = {}, self._values[:0], self._sources[:0]
        if len(self._values) < len(self._items):
            self._mark = None  # Until the rows are whole.
            self._read_rest(connection)
        if new:
            touched = change_feed.touched(new).where(label_event.c.question == self._question)
            columns = label_event.c.item_id, label.c.value, label.c.source
            if rows := connection.execute(touched.with_only_columns(*columns)).all():
                self._put(rows)
        self._mark = mark

    def _read_rest(self, connection: sa.Connection) -> None:
        query = sa.select(*label.c["item_id", "value", "source"]).filter_by(
            dataset_id=self._dataset_id, question=self._question
        )
        if held := len(self._values):
            query = query.where(label.c.item_id.in_(self._items.ids[held:].tolist()))
        self._values, self._sources = (
            np.pad(codes, (0, len(self._items) - held), constant_values=-1)
            for codes in (self._values, self._sources)
        )
        for rows in connection.execute(query).partitions(BATCH_ROWS):
            self._put(rows)

    def _put(self, rows: Sequence[Sequence[Any]]) -> None:
        item_ids, values, sources = zip(*rows, strict=True)
        for value in set(values) - self._codes.keys() - {None}:
            self._codes[value] = len(self._codes)
        places = self._items.rows(item_ids)
        known = places >= 0
        codes = np.array([self._codes.get(value, -1) for value in values])
        self._values[places[known]] = codes[known]
        self._sources[places[known]] = pd.Index(SOURCES).get_indexer(sources)[known]


def _decoded(codes: np.ndarray, values: list[Any]) -> Any:
    if all(isinstance(value, str) for value in values):
        return pd.Categorical.from_codes(codes.copy(), pd.Index(values, dtype="str"))
    return pd.Series([*values, None], dtype=object).to_numpy()[codes]
