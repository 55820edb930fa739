"""The columns that a reader asks for, and a table's rows as it checks and converts them."""

from collections.abc import Iterable
from collections.abc import Mapping as Meanings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from core.common.language import tr
from core.formats.reading import AmbiguousDates, Reading
from core.formats.tables import cells

SHOWN_CHARACTERS = 60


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


ID = Column("id", ("编号", "序号", "标识", "identifier", "item id", "key"))
SPLIT = Column("split", ("划分", "数据集划分", "subset", "partition"))


@dataclass
class Table:
    """`rows` is indexed by line in the file, and all its cells are trimmed text, "" if empty.

    It has the columns that were found, under their declared names, and then `extras`, under the
    file's. The methods change `rows` in place, and drop the bad rows that they list.
    """

    path: Path
    rows: pd.DataFrame
    extras: list[str]
    reading: Reading

    def __contains__(self, column: str) -> bool:
        return column in self.rows

    def reject(self, bad: pd.Series, cause: str, column: str | None = None) -> None:
        """List and drop the rows where `bad` holds. `{}` in the cause is the cell of `column`."""
        bad = bad.reindex(self.rows.index, fill_value=False).astype(bool)
        if not bad.any():
            return
        found = self.rows[bad]
        values = found[column].map(shortened) if column else ["{}"] * len(found)
        for line, value in zip(found.index.tolist(), values, strict=True):
            self.reading.reject(self.path, line, cause.replace("{}", value))
        self.rows = self.rows[~bad]

    def unique(self, column: str) -> None:
        """A row that repeats another exactly is dropped; one that only shares its key is bad."""
        shared = self.rows[self.rows[column].duplicated(keep=False)]
        if len(copies := shared.index[shared.duplicated()]):
            self.reading.notes.append(
                tr(
                    "{name}: repeated rows read once: {count:,}.",
                    name=self.path.name,
                    count=len(copies),
                )
            )
            self.rows = self.rows.drop(index=copies)
        if len(shared):
            cause = tr("the {column} “{{}}” is already used by an earlier row.", column=column)
            self.reject(self.rows[column].duplicated(), cause, column)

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
                    int((typed == doubtful).idxmax()),
                    tr(
                        "the {column} “{doubtful}” can be read in more than one way, and its column "
                        "does not settle which.",
                        column=column,
                        doubtful=doubtful,
                    ),
                    tr("Give the date order: --date-order dmy, mdy or ymd."),
                )
        self._convert(
            column,
            cells.dates(typed, order),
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
