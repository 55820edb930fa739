"""How files are compared with a data set, unless a task says otherwise."""

import json
from collections.abc import Collection, Container, Sequence
from dataclasses import replace
from itertools import count
from typing import ClassVar, Generic, NamedTuple

import pandas as pd
from typing_extensions import TypeVar

from core.formats.imported import Imported
from core.formats.reading import Mapping
from core.questions import Question, QuestionSet
from medrounds.contents import Contents


class TableChoice(NamedTuple):
    """A side table as adding and as replacing would leave it, and how many rows replacing loses."""

    added: pd.DataFrame
    replaced: pd.DataFrame
    lost: int = 0


D = TypeVar("D", bound=Contents, covariant=True, default=Contents)


class Rules(Generic[D]):
    """How an import's files are compared with a data set. A task overrides what differs for it."""

    question_columns: ClassVar[dict[str, Question | QuestionSet]] = {}
    """For a column that holds labels, the questions that it answers."""
    table_keys: ClassVar[dict[str, list[str]]] = {}
    """The columns that tell rows apart, in side tables that a file updates row by row."""
    id_columns: ClassVar[dict[str, str]] = {"reference": "item"}
    """The side tables that name items, each with its column of ids."""
    labels_accumulate = False
    """Whether a file of only some items may give them further labels, and not repeat the earlier."""
    content_is_unique = False
    """Whether a row with a new id and the content of a stored item always is that item."""

    def __init__(self, dataset: D, identity: tuple[str, ...]) -> None:
        self.dataset, self.identity = dataset, identity

    def content(self, items: pd.DataFrame) -> pd.Series:
        """For each item, a text that differs whenever a person would judge something else."""
        first, *others = (items[name].astype("str").fillna("") for name in self.identity)
        for column in others:
            first = first + "\0" + column
        return first

    def answered(self, mappings: Sequence[Mapping], asked: pd.Series) -> pd.Series:
        """Which of these questions the files have a column for, so that a blank means no label."""
        read = {key for mapping in mappings for key, header in mapping.chosen.items() if header}
        columns = read & self.question_columns.keys()
        return QuestionSet(*(self.question_columns[each] for each in columns)).mask(asked)

    def without_corrections(self, imported: Imported, facts: pd.DataFrame) -> Imported:
        """Take out of an export's columns and tables what people corrected in this data set.

        `facts` has each `question` and encoded `value` that people gave of the whole data set.
        """
        return imported

    def as_logged(self, labels: pd.DataFrame) -> pd.DataFrame:
        """The labels, each under the `item` and `question` that a person's answer would have."""
        return labels

    def renamed(self, imported: Imported, ids: dict[str, str]) -> Imported:
        """The files, with the ids under which their items are or will be in the data set."""
        if not ids:
            return imported
        tables = dict(imported.tables)
        for name in self.id_columns.keys() & tables.keys():
            tables[name] = with_ids(tables[name], self.id_columns[name], ids)
        items, labels = with_ids(imported.items, "id", ids), with_ids(imported.labels, "item", ids)
        votes = with_ids(imported.votes, "item", ids)
        return replace(imported, items=items, labels=labels, tables=tables, votes=votes)

    def refers_to(self, labels: pd.DataFrame, ids: Collection[str]) -> pd.Series:
        """Which labels name one of these items in their `question` or their encoded `value`."""
        return pd.Series(False, labels.index)

    def judged_together(self, ids: Collection[str]) -> tuple[list[str], QuestionSet]:
        """Other items that hold answers about these too, and the questions that they answer."""
        return [], QuestionSet()

    def scoring_labels(self, reference: pd.DataFrame) -> pd.DataFrame:
        """The `item` and `question` of each label in a table that is kept for scoring."""
        return reference[["item", "question"]]

    def combine(
        self, stored: dict[str, pd.DataFrame], given: dict[str, pd.DataFrame]
    ) -> dict[str, TableChoice]:
        """What can become of the `given` side tables, which the data set has too."""
        return {
            name: _combined(stored[name], rows, self.table_keys.get(name))
            for name, rows in given.items()
        }

    def _as_imported(self, imported: Imported, columns: Sequence[str]) -> Imported:
        """Where these columns say what an export would say, put back what was imported."""
        items, stored = imported.items.copy(), self.dataset.items("id", *columns).set_index("id")
        exported = self.dataset.labelled_items().set_index("id")
        for name in columns:
            now, before = exported[name].to_dict(), stored[name].to_dict()
            pairs = zip(items["id"], items[name], strict=True)
            items[name] = [before[key] if now.get(key) == cell else cell for key, cell in pairs]
        return replace(imported, items=items)


def with_ids(rows: pd.DataFrame, column: str, ids: dict[str, str]) -> pd.DataFrame:
    """The rows, with those values of the column replaced that `ids` has."""
    return rows.assign(**{column: rows[column].map(ids).astype("str").fillna(rows[column])})


def free_id(wanted: str, taken: Container[str]) -> str:
    """The first of `wanted~2`, `wanted~3` and so on that is not taken."""
    return next(key for number in count(2) if (key := f"{wanted}~{number}") not in taken)


def row_hashes(rows: pd.DataFrame) -> pd.Series:
    """A number for each row, the same for equal rows whether they come from a reader or the store."""

    def as_text(column: pd.Series) -> pd.Series:
        if column.dtype == object:
            column = column.map(lambda v: v if isinstance(v, str) else json.dumps(v, default=list))
        return column.astype("str")

    texts = pd.DataFrame({name: as_text(rows[name]) for name in sorted(rows)})
    return pd.util.hash_pandas_object(texts, index=False)


def _combined(old: pd.DataFrame, new: pd.DataFrame, keys: list[str] | None) -> TableChoice:
    if old.equals(new):
        return TableChoice(old, old)
    is_lost = ~row_hashes(old).isin(row_hashes(new))
    old_keys, new_keys = (row_hashes(rows[keys] if keys else rows) for rows in (old, new))
    fresh = new[~new_keys.isin(old_keys)]
    added = pd.concat([old, fresh], ignore_index=True) if len(fresh) else old
    if keys:
        is_listed = old_keys.isin(new_keys)
        is_lost &= is_listed
        new = pd.concat([old[~is_listed], new], ignore_index=True)
    return TableChoice(added, new if is_lost.any() else added, int(is_lost.sum()))
