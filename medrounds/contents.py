"""A data set's items, side tables and labels, as they stand."""

import json
import re
from collections.abc import Callable, Collection, Mapping
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import sqlalchemy as sa

from core.common.text_search import TextSearch
from core.formats.imported import WHOLE_DATASET
from core.formats.splits import split_of
from core.questions import Question
from medrounds import labelling
from medrounds.cache import ITEMS, cached_until
from medrounds.roles import Role
from medrounds.scope import DatasetScope
from medrounds.store import change_feed, item_table, label_queries, log, schema, users
from medrounds.store.answers import Answers

STORED_NAME = re.compile(r"[0-9a-f]{64}\.\w+")


class Contents(DatasetScope):
    """Reads a data set. Every method needs at least the viewer role."""

    @property
    def revision(self) -> str:
        """Changes whenever the items or side tables do."""
        return self._column(schema.dataset.c.revision)

    @property
    def import_revision(self) -> str:
        """Changes with `revision`, except when `add_item` has only appended a row."""
        return item_table.import_revision(self.revision)

    def items(self, *columns: str) -> pd.DataFrame:
        """`id`, the task's columns, `group` and `split`, in the order of import; or those named."""
        return _item_table(self).frame(columns)

    def item_table(self) -> pa.Table:
        """`items` as it lies on the disk, with lists and mixed values as JSON text."""
        return _item_table(self).table

    def rows_of(self, ids: Collection[str]) -> np.ndarray:
        """Where each of these is in `items`, or -1."""
        with self.reading() as connection:
            known = labelling.known_item_ids(connection, self, set(ids))
        return _item_table(self).rows([known.get(key, -1) for key in ids])

    @cached_until(ITEMS, maxsize=16)
    def text_search(self, *columns: str) -> TextSearch:
        """Over these columns of `items`."""
        return TextSearch(*(column for _, column in self.items(*columns).items()))

    @property
    def log_length(self) -> int:
        """Grows with every request in the label log, so caches of labels can be keyed by it."""
        count = sa.select(sa.func.count()).where(schema.label_request.c.dataset_id == self.id)
        return self._scalar(count)

    def add_item(self, key: str, payload: dict[str, Any], like: str | None = None) -> None:
        """Add an item that a correction gives rise to, in the group and split of `like`, if given."""
        self.add_items({key: (payload, like)})

    def add_items(self, new: Mapping[str, tuple[dict[str, Any], str | None]]) -> None:
        """`add_item` for each key's payload and `like`, at once. Keys that exist are skipped."""
        item, added = schema.item, []
        with self.write(Role.ANNOTATOR) as connection:
            # Locked first, so that on PostgreSQL too added items commit in the order of their ids.
            own = sa.select(schema.dataset.c.revision).filter_by(id=self.id)
            revision = connection.scalars(own.with_for_update(key_share=True)).one()
            known = sa.select(*item.c["dataset_id", "group", "split"]).filter_by(dataset_id=self.id)
            for key, (payload, like) in new.items():
                if connection.scalar(known.filter_by(key=key)) is None:
                    place = {"dataset_id": self.id, "group": key, "split": split_of(key)}
                    if like is not None:
                        place = dict(connection.execute(known.filter_by(key=like)).mappings().one())
                    insert = item.insert().values(key=key, payload=json.dumps(payload), **place)
                    added.append(connection.scalars(insert.returning(item.c.id)).one())
            if added:
                revise = schema.dataset.update().filter_by(id=self.id)
                connection.execute(revise.values(revision=item_table.grown(revision, added[0])))

    @cached_until(ITEMS, maxsize=64)
    def item_count(self) -> int:
        """How many items it holds."""
        count = sa.select(sa.func.count()).where(schema.item.c.dataset_id == self.id)
        return self._scalar(count.where(schema.item.c.key != WHOLE_DATASET))

    def holds_file(self, name: str) -> bool:
        """Whether one of the items refers to this file of the store, which all data sets share."""
        return name in _file_names(self)

    def table_names(self) -> dict[str, str]:
        """Each side table's name in the file store."""
        return self._column(schema.dataset.c.tables)

    def table(self, name: str) -> pd.DataFrame | None:
        """A side table, such as `sentences` or `graph`, or None if there is none of that name."""
        stored = self.table_names().get(name)
        return None if stored is None else pd.read_parquet(self.workspace.files.checked(stored))

    def labels(
        self,
        question: str | None = None,
        *,
        prefix: str | None = None,
        among: Collection[str] | None = None,
        by_people: bool = False,
    ) -> pd.DataFrame:
        """What currently holds: `item`, `question`, `value`, `source`. Disputes are left out."""
        column = schema.label.c.question
        where = [schema.item.c.key != WHOLE_DATASET, schema.label.c.value.is_not(None)]
        if question is not None:
            where.append(column == question)
        if prefix:
            where.append(
                label_queries.starts_with(column, prefix, self.workspace.database.is_sqlite)
            )
        if by_people:
            where.append(schema.BY_PEOPLE)
        return self._read(label_queries.labels, *where, among=among).drop(columns="event_id")

    def answers(self, question: str) -> pd.DataFrame:
        """`value` and `source` for each row of `items`. A dispute has a source and no value."""
        items = _item_table(self)
        with self.reading() as connection:
            return _answers(self, items.import_revision, question).current(connection, items)

    def labelled_items(self) -> pd.DataFrame:
        """The table that `export` writes: the items, with a column for each question."""
        answers = self.labels().pivot(index="item", columns="question", values="value")
        # The reader works out `group` again, and would keep an exported one as a further column.
        return self.items().drop(columns="group").join(answers, on="id", lsuffix="_in_file")

    def label_changes(
        self, since: change_feed.Mark | None
    ) -> tuple[pd.DataFrame | None, change_feed.Mark]:
        """The labels and facts that changed since an earlier call, and the mark for the next.

        A cleared or disputed label has None as its value. With no table, read `labels` anew; so
        too when `import_revision` has changed.
        """
        with self.reading() as connection:
            new, mark = change_feed.requests_since(connection, self.id, since)
            return None if new is None else label_queries.touched(connection, new), mark

    def is_corrected(self) -> bool:
        """Whether any person has answered anything here."""
        by_people = sa.exists().where(schema.label.c.dataset_id == self.id, schema.BY_PEOPLE)
        return self._scalar(sa.select(by_people))

    def facts(self) -> dict[str, Any]:
        """What currently holds of the data set itself, by question: class names and the like."""
        return self._read(label_queries.facts)

    def own_answers(self, question: str, among: Collection[str] | None = None) -> dict[str, Any]:
        """This user's own latest answers to a question, by item; to all items or those named."""
        where = [
            schema.label.c.question == question,
            schema.label_event.c.lane == log.personal_lane(self.workspace.user.id),
        ]
        found = self._read(label_queries.votes, *where, among=among)
        return dict(zip(found["item"], found["value"], strict=True))

    def history(
        self,
        item: str | None = None,
        *,
        person: str | None = None,
        question: str | None = None,
        last: int | None = None,
    ) -> pd.DataFrame:
        """Every event, oldest first. Below a reviewer, other people's votes are left out.

        A question such as `class:k` brings along the facts about its subject (`class-name:k`).
        """
        event, where = schema.label_event.c, []
        if question is not None:
            about = event.question.endswith(
                Question.of("", Question(question).subject), autoescape=True
            )
            root = sa.select(schema.item.c.id).filter_by(dataset_id=self.id, key=WHOLE_DATASET)
            is_fact = event.item_id == self._scalar(root)
            where.append((event.question == question) | (is_fact & about))
        if not self.may(Role.REVIEWER):
            own = log.personal_lane(self.workspace.user.id)
            where.append(event.lane.in_([own, log.IMPORT, log.RULING]))
        with self.reading() as connection:
            if person is not None:
                author = users.person(connection, person).id
                by_them = schema.label_request.c.author_id == author
                in_their_lane = event.lane == log.personal_lane(author)
                where += [by_them | ~label_queries.is_import(), by_them | in_their_lane]
            among = None if item is None else [item]
            return label_queries.history(connection, self.id, *where, among=among, last=last)

    def _column(self, column: sa.ColumnElement[Any]) -> Any:
        return self._scalar(sa.select(column).where(schema.dataset.c.id == self.id))

    def _scalar(self, query: sa.Executable) -> Any:
        with self.reading() as connection:
            return connection.scalar(query)

    def _read(self, reader: Callable[..., Any], *where: Any, **options: Any) -> Any:
        with self.reading() as connection:
            return reader(connection, self.id, *where, **options)


@cached_until(ITEMS, maxsize=16)
def _item_table(dataset: Contents) -> item_table.ItemTable:
    workspace = dataset.workspace
    with dataset.reading() as connection:
        return item_table.load(connection, workspace.cache, workspace.folder, dataset.id)


@cached_until(maxsize=256)
def _answers(dataset: Contents, import_revision: str, question: str) -> Answers:
    return Answers(dataset.id, question)


@cached_until(ITEMS, maxsize=16)
def _file_names(dataset: Contents) -> frozenset[str]:
    payloads = sa.select(schema.item.c.payload).filter_by(dataset_id=dataset.id)
    with dataset.reading() as connection:
        found = map(STORED_NAME.findall, connection.scalars(payloads))
        return frozenset(chain.from_iterable(found))
