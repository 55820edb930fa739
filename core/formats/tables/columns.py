"""The columns that a reader asks for, and a table's rows as it checks and converts them."""

from collections.abc import Iterable, Sequence
from collections.abc import Mapping as Meanings
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NoReturn

import pandas as pd

from core.common.language import tr, tr_noop
from core.formats.ledger import Contents
from core.formats.reading import AmbiguousDates, NeedsChoice, NothingLeft, Reading
from core.formats.tables import cells
from core.formats.tables.headers import key as key_of

SHOWN_CHARACTERS = 60
SEVERAL_ZONES = tr_noop(
    "The times are in several zones, and were all put into {zone}. One without a zone is taken to "
    "be in it."
)


@dataclass(frozen=True)
class Column:
    """A column that a reader wants.

    headers: what else files call it, the best first. Case, spaces and punctuation do not count.
    required: the file must have it, and rows where it is empty are bad unless `may_be_empty`.
    """

    name: str
    headers: tuple[str, ...] = ()
    required: bool = False
    may_be_empty: bool = False

    def is_called(self, header: str) -> bool:
        """Whether this header is one of the column's names."""
        return key_of(header) in map(key_of, (self.name, *self.headers))


ID = Column("id", ("编号", "序号", "标识", "identifier", "item id", "key"))
SPLIT = Column("split", ("划分", "数据集划分", "subset", "partition"))


@dataclass
class Table:
    """`rows` is indexed by line in the file, and all its cells are trimmed text, "" if empty.

    It has the columns that were found, under their declared names, and then `extras`, under the
    file's. The methods change `rows` in place, and drop the bad rows that they list.

    headers: what the file calls each column of `rows`.
    chosen: the columns that the user has named a header for.
    lines: if `rows` is numbered from 1, as one record gave several, the line of each.
    is_essential: once it has no rows, there is nothing to import, and reading ends.
    """

    path: Path
    rows: pd.DataFrame
    extras: list[str]
    reading: Reading
    headers: dict[str, str] = field(default_factory=dict)
    chosen: frozenset[str] = frozenset()
    contents: Contents = field(default_factory=Contents)
    lines: pd.Series | None = None
    is_essential: bool = False

    def __contains__(self, column: str) -> bool:
        return column in self.rows

    def lines_of(self, rows: pd.Index) -> list[int]:
        """The lines of the file that these rows are from."""
        return (rows if self.lines is None else self.lines[rows]).tolist()

    def read_as(self, column: str, meaning: str) -> None:
        """Tell the account what a column turned out to hold."""
        if column in self.headers:
            self.contents.columns[self.headers[column]] = "read", meaning

    def take(self, column: str, meaning: str) -> None:
        """Read a column as `meaning`, since its cells show that it is that."""
        self.read_as(column, meaning)
        self.headers[meaning] = self.headers[column]
        self.rows = self.rows.rename(columns={column: meaning})
        self.extras = [each for each in self.extras if each != column]

    def drop(self, columns: Iterable[str], why: str) -> None:
        """Leave out those of these columns that the table has, and tell the account why."""
        present = [column for column in columns if column in self]
        for column in present:
            self.contents.columns[self.headers.get(column, column)] = "left out", why
        self.rows = self.rows.drop(columns=present)
        self.extras = [column for column in self.extras if column not in present]

    def leave_out(self, unwanted: pd.Series, why: str) -> None:
        """Drop sound rows that are of no use, and tell the account why."""
        if unwanted.any():
            self.contents.leave_out(self.lines_of(self.rows.index[unwanted]), why)
            self._keep(~unwanted)

    def misfit(self, column: str, misfits: pd.Series, cause: str, advice: str) -> NoReturn:
        """Stop at a column that does not hold what it should. `{}` is the first of its `misfits`."""
        first = self.rows.index[misfits][:1]
        cause = cause.replace("{}", shortened(self.rows.loc[first[0], column]))
        raise NeedsChoice(self.path, self.lines_of(first)[0], cause, advice)

    def reject(self, bad: pd.Series, cause: str, column: str | None = None) -> None:
        """List and drop the rows where `bad` holds. `{}` in the cause is the cell of `column`."""
        bad = bad.reindex(self.rows.index, fill_value=False).astype(bool)
        if not bad.any():
            return
        found = self.rows[bad]
        values = found[column].map(shortened) if column else ["{}"] * len(found)
        for line, value in zip(self.lines_of(found.index), values, strict=True):
            self.reading.reject(self.path, line, cause.replace("{}", value))
        self._keep(~bad)

    def unique(self, column: str) -> None:
        """A row that repeats another exactly is dropped; one that only shares its key is bad."""
        shared = self.rows[self.rows[column].duplicated(keep=False)]
        copies = shared.duplicated().reindex(self.rows.index, fill_value=False)
        self.leave_out(copies, tr("the same as an earlier row"))
        if len(shared):
            self._reject_reused(column, self.rows[column].duplicated())

    def gather(self, key: str, answers: Sequence[str]) -> pd.DataFrame:
        """Leave one row for each `key`, in a table with a row for each box, finding or annotator.

        Returns all the rows' keys and `answers`. A further column whose cells differ among an
        item's rows is left out, and a row that differs in any other column is bad.
        """
        rest = [column for column in self.rows if column not in (key, *answers)]
        if self.rows[key].duplicated().any():
            stated = self.rows[rest].replace("", None)
            first = stated.groupby(self.rows[key]).transform("first")
            differs = stated.notna() & (stated != first)
            varying = [column for column in self.extras if column in rest and differs[column].any()]
            self.rows[rest] = first.where(first.notna(), self.rows[rest])
            self._reject_reused(key, differs.drop(columns=varying).any(axis=1))
            self.drop(varying, tr("differs among the rows of one item"))
        given = self.rows[[key, *answers]]
        self.rows = self.rows.drop(columns=answers).drop_duplicates(key)
        return given

    def identifiers(self, column: str) -> None:
        """List the ids that a spreadsheet has damaged. Several people may now share one."""
        cause = tr(
            "the {column} “{{}}” is what a spreadsheet has made of an id. Export the table again, "
            "with that column formatted as text.",
            column=column,
        )
        self.reject(self.rows[column].str.fullmatch(cells.DAMAGED_ID), cause, column)

    def _keep(self, wanted: pd.Series) -> None:
        self.rows = self.rows[wanted]
        if self.is_essential and self.rows.empty:
            raise NothingLeft

    def _reject_reused(self, column: str, bad: pd.Series) -> None:
        cause = tr("the {column} “{{}}” is already used by an earlier row.", column=column)
        self.reject(bad, cause, column)

    def choice(self, column: str, meanings: Meanings[Any, Iterable[str]]) -> None:
        """Replace each cell by its meaning, given the words for each; an empty one by None."""
        examples = [
            key if isinstance(key, str) else next(iter(typed)) for key, typed in meanings.items()
        ]
        found = cells.words(self.rows[column], meanings)
        self._convert(
            column,
            found,
            tr(
                "the {column} “{{}}” is not one of: {choices}.",
                column=column,
                choices=", ".join(examples),
            ),
        )

    def yes_no(self, column: str, yes: Iterable[str] = (), no: Iterable[str] = ()) -> None:
        """Make the column True, False or None, from 1/0, yes/no, 是/否 and any further words."""
        found = cells.words(self.rows[column], {True: (*cells.YES, *yes), False: (*cells.NO, *no)})
        self._convert(
            column,
            found,
            tr("the {column} “{{}}” is not 1 or 0, yes or no, 是 or 否.", column=column),
        )

    def splits(self) -> None:
        """Make the `SPLIT` column train, dev, test or None."""
        self.choice(SPLIT.name, cells.SPLIT_WORDS)

    def numbers(self, column: str) -> None:
        """Make the column floats, NaN if empty."""
        self._convert(
            column,
            cells.numbers(self.rows[column]),
            tr("the {column} “{{}}” is not a plain number, such as 1250.5.", column=column),
        )

    def dates(self, column: str) -> None:
        """Make the column timestamps, NaT if empty. Stops at 03/04/2021 if nothing settles it."""
        typed, order = self.rows[column], self.reading.date_order
        if order is None:
            order, doubtful = cells.date_clues(typed)
            if doubtful:
                raise AmbiguousDates(
                    self.path,
                    self.lines_of(typed.index[typed == doubtful])[0],
                    tr(
                        "the {column} “{doubtful}” can be read in more than one way, and its column "
                        "does not settle which.",
                        column=column,
                        doubtful=doubtful,
                    ),
                    tr("Give the date order: --date-order dmy, mdy or ymd."),
                )
        moments, zone = cells.in_one_zone(cells.dates(typed, order), cells.zones(typed))
        if zone:
            self.reading.assume(tr(SEVERAL_ZONES, zone=zone))
        self._convert(
            column,
            moments,
            tr("the {column} “{{}}” is not a whole date, such as 2021-03-04.", column=column),
        )

    def _convert(self, column: str, found: pd.Series, cause: str) -> None:
        bad = found.isna() & (self.rows[column] != "")
        self.reject(bad, cause, column)
        self.rows = self.rows.assign(**{column: found[~bad]})


def shortened(value: Any) -> str:
    """A value as text that is short enough to quote in a message."""
    text = str(value)
    return text if len(text) <= SHOWN_CHARACTERS else text[:SHOWN_CHARACTERS] + "…"
