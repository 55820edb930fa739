"""Blacks an erased patient's id out of other patients' reports."""

import json
import re
from collections.abc import Collection

import pandas as pd
import sqlalchemy as sa

from core.common.files import FileStore
from medrounds.masking import Masker
from medrounds.store import schema

FEWEST_DIGITS = 5


def is_unmistakable(identifier: str) -> bool:
    """False if it could also be a word, a size or a year."""
    if identifier.isdecimal():
        return len(identifier.lstrip("0")) >= FEWEST_DIGITS
    return len(identifier) > 3 and any(map(str.isdecimal, identifier))


class ReportMasker:
    """Reports are training data, so only an id that `is_unmistakable` is taken out of them."""

    def __init__(self, files: FileStore, patient: str, column: str | None = None) -> None:
        """`column` is the task's `free_text`. Without it, only `in_texts` masks anything."""
        self._column = column
        self._files, self._masker = files, Masker([patient], [], by_rule=False)
        digits = max(re.findall(r"[1-9]\d*", patient), key=len, default="")
        self._digits = digits if is_unmistakable(patient) else ""
        """What every mention holds, by which a million reports are narrowed down."""

    def in_texts(self, texts: pd.Series) -> pd.Series:
        """The same texts, each of the same length, without the id."""
        if not self._digits:
            return texts
        suspects = texts[texts.astype("str").str.contains(self._digits, regex=False, na=False)]
        return texts.mask(texts.index.isin(suspects.index), suspects.map(self._masker.text))

    def in_items(self, items: pd.DataFrame) -> pd.DataFrame:
        """A snapshot's items."""
        if self._column is None or self._column not in items:
            return items
        return items.assign(**{self._column: self.in_texts(items[self._column])})

    def in_labels(self, labels: pd.DataFrame) -> pd.DataFrame:
        """A snapshot's labels, with each corrected report's name replaced by its masked copy's."""
        names = labels["value"][labels["question"] == self._column]
        is_report = labels.index.isin(names.index)
        return labels.assign(value=labels["value"].mask(is_report, names.map(self._stored)))

    def in_database(self, connection: sa.Connection, datasets: Collection[int]) -> None:
        """The items of these data sets, their earlier contents, and their corrected reports."""
        if not (self._digits and self._column):
            return
        items = sa.select(schema.item.c.id).where(schema.item.c.dataset_id.in_(datasets))
        for item_id in (schema.item.c.id, schema.item_change.c.item_id):
            table = item_id.table
            suspect = item_id.in_(items), table.c.payload.contains(self._digits)
            for row in connection.execute(table.select().where(*suspect)).all():
                content = json.loads(row.payload)
                if (report := content.get(self._column)) and (
                    new := self._masker.text(report)
                ) != report:
                    key = {column.name: row._mapping[column] for column in table.primary_key}
                    payload = json.dumps(content | {self._column: new}, ensure_ascii=False)
                    connection.execute(table.update().filter_by(**key).values(payload=payload))
        for table in (schema.label_event, schema.label):
            own = table.c.item_id.in_(items), table.c.question == self._column
            stored = sa.select(table.c.value).where(*own, table.c.value.is_not(None)).distinct()
            for value in connection.scalars(stored).all():
                if (new := json.dumps(self._stored(json.loads(value)))) != value:
                    connection.execute(
                        table.update().where(*own, table.c.value == value).values(value=new)
                    )

    def _stored(self, name: str) -> str:
        if not (self._digits and self._files.holds(name)):
            return name
        text = self._files.path(name).read_bytes().decode()
        return self._files.add_bytes(self._masker.text(text).encode(), ".txt")
