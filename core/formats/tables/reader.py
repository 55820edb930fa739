"""Users' tables, in any format and encoding, as named columns of text."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from core.common.language import tr, tr_noop
from core.formats.archives import is_hidden
from core.formats.ledger import Contents
from core.formats.reading import Doubt, Mapping, NeedsChoice, Reading
from core.formats.tables import cells, headers
from core.formats.tables.columns import ID, SPLIT, Column, Table, shortened
from core.formats.tables.grids import Grid, grids
from core.formats.tables.tool_exports import LABEL_STUDIO, Unfolding, unfolding_for
from core.formats.tables.unfolding import unfolded

__all__ = ["ID", "SPLIT", "Column", "Table", "TableFile", "read_table", "table_stem", "tables_in"]

TABLE_SUFFIXES = (
    *(".csv", ".tsv", ".tab", ".txt", ".spo", ".xlsx", ".xlsm", ".xls", ".ods"),
    *(".json", ".jsonl", ".ndjson", ".parquet"),
)
RESERVED = ("id", "group", "split")
LESS_LIKELY = (".zip", ".gz", ".json")
SHOWN_ROWS = 8
NO_HEADER = Doubt(
    "header", tr_noop("The table's header"), {"none": tr_noop("it has none, and starts with data")}
)


class TableFile:
    """A file that is opened once, so that a reader can tell its layout before reading it."""

    def __init__(self, path: Path, reading: Reading, role: str = "") -> None:
        """`role` names a side table, such as "graph", in the keys of the column mapping."""
        self.path, self.reading = path, reading
        self._prefix = f"{role}." if role else ""
        self._grids = grids(path, reading)
        self._source: Contents | None = None
        self.tool = LABEL_STUDIO if {"annotation_id", "annotator"} <= {*self.header} else ""
        """The labelling tool that wrote the file, if that shows."""
        if not role and (unfolding := unfolding_for(self.header, self.first_records)):
            self.tool = unfolding.name
            self.unfold(unfolding)
        self.corrected = self._remembered(role) | reading.columns
        """The user's choices of columns, as in `Reading.columns`."""

    @property
    def first_rows(self) -> list[list[str]]:
        """Up to 50 rows, the header among them if there is one."""
        return [[cell.strip() for cell in row] for _, row in self._grids[0].head]

    @property
    def header(self) -> list[str]:
        """The first row, which is the header of any table that a program wrote."""
        return headers.names(self._grids[0].head[0][1])

    @property
    def first_records(self) -> list[dict[str, str]]:
        """The `first_rows` below the `header`, by its names."""
        names = self.header
        return [dict(zip(names, row, strict=False)) for row in self.first_rows[1:]]

    def unfold(self, unfolding: Unfolding) -> None:
        """From now on, be the table of the rows that this makes of the file's records."""
        self._source = self._source or Contents()
        self._grids = [unfolded(self.path, self._grids[0], unfolding, self._source, self.reading)]

    def has(self, columns: Sequence[Column]) -> bool:
        """Whether a header names all the required columns, the user's corrections counted."""
        grid, at = self._header(columns)
        return not _missing(columns, self._match(columns, headers.names(grid.head[at][1])))

    def read(
        self,
        columns: Sequence[Column],
        positional: bool | Sequence[Column] = False,
        is_data: Callable[[list[str]], bool] | None = None,
        *,
        ragged: bool = False,
        exact: bool = False,
    ) -> Table:
        """A file that has no header has the `positional` columns, or all, in their order.

        is_data: see `headers.starts_with_data`.
        ragged: without a header, rows may have any number of cells.
        exact: cells are not tidied, since offsets count their characters.
        """
        grid, at = self._header(columns)
        chosen = self._match(columns, headers.names(grid.head[at][1]))
        # One familiar word far down a list is a term. Two at the top are a header that lacks one.
        enough = all if _missing(columns, chosen) else any
        is_unknown = bool(positional) and not grid.keyed and not enough([at <= 2, len(chosen) > 1])
        if is_unknown:
            grid, at = next(each for each in self._grids if each.even or ragged), 0
        line, header = grid.head[at]
        names, placed = headers.names(header), None
        if is_unknown and self._has_no_header(grid, is_data):
            width = max(len(row) for _, row in grid.head) if ragged else _usual_width(grid)
            line, header, names = 0, [], headers.names([""] * width)
            order = positional if isinstance(positional, Sequence) else columns
            placed = dict(zip(order, names, strict=False))
        chosen = self._match(columns, names, placed)
        below = [row for number, row in grid.head if number > line][:SHOWN_ROWS]
        mapping = self._mapping(columns, names, chosen, below)
        self._check(mapping, line or None)
        table = self._body(grid, line, header, names, exact)
        taken = {*RESERVED, *(column.name for column in columns)}
        extras = {
            f"{name}_in_file" if name in taken else name: name
            for name, typed in zip(names, header or [""] * len(names), strict=True)
            if name not in chosen.values() and (typed.strip() or (table.rows[name] != "").any())
        }
        table.headers, table.extras = chosen | extras, list(extras)
        table.chosen = frozenset(key.removeprefix(self._prefix) for key in mapping.corrected)
        table.rows = pd.DataFrame({new: table.rows[old] for new, old in table.headers.items()})
        self._record_columns(table, chosen, extras)
        for column in columns:
            if column.required and not column.may_be_empty:
                table.reject(
                    table.rows[column.name] == "", tr("the {name} is empty.", name=column.name)
                )
        return table

    def _has_no_header(self, grid: Grid, is_data: Callable[[list[str]], bool] | None) -> bool:
        rows = [row for _, row in grid.head]
        numbered = headers.names([""] * len(rows[0]))
        own = [name for key, name in self.corrected.items() if key.startswith(self._prefix)]
        if {*own} & {*numbered} or self.reading.answer(self._no_header):
            return True
        if is_clear := headers.starts_with_data(self.path, rows, is_data):
            del self.reading.doubts[self._no_header.key]
            said = tr(
                "{file} has no header: its first row, “{row}”, is data, and columns go by position.",
                file=self.path.name,
                row=shortened(", ".join(rows[0])),
            )
            self.reading.assume(said)
        return is_clear

    @property
    def _no_header(self) -> Doubt:
        return replace(NO_HEADER, key=self._prefix + NO_HEADER.key)

    def _record_columns(self, table: Table, chosen: dict[str, str], extras: dict[str, str]) -> None:
        for name in chosen.values():
            meanings = [column for column, header in chosen.items() if header == name]
            table.read_as(meanings[0], ", ".join(meanings))
        for new, name in extras.items():
            table.contents.columns[name] = None
            if not self._prefix:
                table.contents.item_columns[name] = new

    def _remembered(self, role: str) -> dict[str, str]:
        """The latest choices that were made for a table with these headers, and still are free."""
        taken = set(filter(None, self.reading.columns.values()))
        for known, columns in self.reading.remembered:
            rows = (row for grid in self._grids for _, row in grid.head)
            fits = any(
                {*known} <= {*headers.names(row), *headers.names([""] * len(row))} for row in rows
            )
            if fits and all(key.rpartition(".")[0] == role for key in columns):
                return {key: header for key, header in columns.items() if header not in taken}
        return {}

    def _note(self, note: str) -> None:
        self.reading.notes.append(f"{self.path.name}: {note}")

    def _match(
        self, columns: Sequence[Column], names: list[str], given: dict[Column, str] | None = None
    ) -> dict[str, str]:
        """The header that each column is read from, for those that have one."""
        by_key = {headers.key(name): name for name in reversed(names)}
        corrected = {
            column.name: typed if typed in names else by_key.get(headers.key(typed))
            for column in columns
            if (typed := self.corrected.get(self._prefix + column.name)) is not None
        }
        chosen: dict[str, str] = {}
        for column in columns:
            known = [by_key.get(headers.key(name)) for name in (column.name, *column.headers)]
            used = {*chosen.values(), *corrected.values(), None}
            free = [name for name in [(given or {}).get(column), *known] if name not in used]
            if name := corrected.get(column.name, next(iter(free), None)):
                chosen[column.name] = name
        return chosen

    def _header(self, columns: Sequence[Column]) -> tuple[Grid, int]:
        """The row that names the most columns or, if none names any, the first full one."""

        def fit(place: tuple[Grid, int]) -> tuple[bool, int, bool]:
            grid, at = place
            row = grid.head[at][1]
            typed = [
                name for name, cell in zip(headers.names(row), row, strict=True) if cell.strip()
            ]
            chosen = self._match(columns, typed)
            return not _missing(columns, chosen), len(chosen), 2 * len(typed) > widths[id(grid)]

        widths = {id(grid): _usual_width(grid) for grid in self._grids}
        places = [(g, at) for g in self._grids for at in range(1 if g.keyed else len(g.head))]
        return max(places, key=fit)

    def _mapping(
        self,
        columns: Sequence[Column],
        names: list[str],
        chosen: dict[str, str],
        rows: list[list[str]],
    ) -> Mapping:
        found = {self._prefix + column.name: chosen.get(column.name) for column in columns}
        required = [self._prefix + column.name for column in columns if column.required]
        shown = [list(map(shortened, [*row, *[""] * len(names)][: len(names)])) for row in rows]
        corrected = {key: found[key] or "" for key in found if key in self.corrected}
        if earlier := [f"{k}={v}" for k, v in corrected.items() if k not in self.reading.columns]:
            self._note(tr("read as in an earlier import: {columns}.", columns=", ".join(earlier)))
        return Mapping(self.path.name, names, found, required, shown, corrected)

    def _check(self, mapping: Mapping, line: int | None) -> None:
        self.reading.mappings.append(mapping)
        listed = ", ".join(map(shortened, mapping.headers[:30]))
        present = tr("Its columns are: {headers}.", headers=listed)
        absent = [key for key in mapping.required if not mapping.chosen[key]]
        for key, name in mapping.chosen.items():
            typed, unsettled = self.corrected.get(key), [key]
            if typed and not name:
                cause = tr("there is no column “{typed}”.", typed=typed)
            elif key in absent:
                cause, unsettled = tr("no column was found for “{key}”.", key=key), absent
            elif not typed and f"{name} (2)" in mapping.headers:
                cause = tr("two columns are called “{name}”.", name=name)
            else:
                continue
            options = " ".join(f"--column {each}=HEADER" for each in unsettled)
            advice = tr("Say which to read: {options}.", options=options)
            asked = [each.doubt for each in self.reading.doubts.values() if each.answer is None]
            if others := "; ".join(doubt.options() for doubt in asked):
                advice += " " + tr("Otherwise: {options}.", options=others)
            raise NeedsChoice(self.path, line, f"{cause} {present}", advice)

    def _body(
        self, grid: Grid, line: int, header: list[str], names: list[str], exact: bool
    ) -> Table:
        loaded = grid.load().loc[line + 1 :]
        loaded = loaded.reindex(columns=range(max(len(names), loaded.shape[1]))).astype("str")
        rows = pd.DataFrame(
            {at: loaded[at].fillna("") if exact else _tidy(loaded[at]) for at in loaded}
        )
        filled = rows != ""
        wanted = filled.any(axis=1)
        contents, is_row = self._contents(grid, line, int(wanted.sum())), wanted.copy()
        if len(header) > 1:  # Files that were joined end to end repeat their header.
            repeats = rows.iloc[:, : len(header)] == [cell.strip() for cell in header]
            wanted &= ~repeats.all(axis=1)
            # So does the second row of a header whose cells are merged downwards.
            if (repeats.iloc[:1] & filled.iloc[:1, : len(header)]).to_numpy().sum() > 1:
                wanted.iloc[0] = False
        kept = rows.iloc[:, : len(names)].set_axis(names, axis=1)
        kept = kept if is_row.all() else kept[is_row]
        table = Table(self.path, kept, [], self.reading, contents=contents, lines=grid.lines)
        table.leave_out(~wanted[is_row], tr("the header again"))
        table.reject(
            filled.iloc[:, len(names) :].any(axis=1),
            tr(
                "there are more than the table's {count} cells. Put text that holds the "
                "separator in quotation marks.",
                count=len(names),
            ),
        )
        return table

    def _contents(self, grid: Grid, line: int, rows: int) -> Contents:
        """Enter the file in the ledger, with all of it that does not become a row."""
        above = [number for number, _ in grid.head if number < line]
        contents = self._source or Contents(rows + len(above) + len(grid.problems))
        contents.leave_out(above, tr("above the header"))
        contents.other_sheets = [g.sheet for g in self._grids if g.sheet and g is not grid]
        if grid.sheet:
            self._note(tr("only the worksheet “{sheet}” was read.", sheet=grid.sheet))
        self.reading.problems += grid.problems
        return self.reading.ledger.open(self.path, tr("a table"), contents)


def read_table(
    path: Path,
    columns: Sequence[Column],
    reading: Reading,
    role: str = "",
    positional: bool | Sequence[Column] = False,
) -> Table:
    """Read these columns from a table file. See `TableFile.read`."""
    return TableFile(path, reading, role).read(columns, positional)


def table_stem(path: Path) -> str | None:
    """`question` for Question.csv, question.csv.gz or question.zip; None for what is no table."""
    name = path.name.lower().removesuffix(".gz").removesuffix(".zip")
    if is_hidden(path.name) or not path.is_file():
        return None
    if name.endswith(TABLE_SUFFIXES):
        return Path(name).stem
    return name if path.suffix.lower() == ".zip" else None


def tables_in(folder: Path) -> dict[str, Path]:
    """The table files directly in a folder, by `table_stem`. An unpacked copy is preferred."""
    paths = sorted(folder.iterdir(), key=lambda path: (path.suffix in LESS_LIKELY, path.name))
    found: dict[str, Path] = {}
    for path in paths:
        if stem := table_stem(path):
            found.setdefault(stem, path)
    return found


def _tidy(column: pd.Series) -> pd.Series:
    """`cells.tidy` for a whole column. Only the few cells that need it become Python objects."""
    column = column.fillna("")
    if (odd := column.str.contains(r"[\x00\r\xa0\pM\x{1160}-\x{11FF}\x{202F}]")).any():
        column[odd] = list(map(cells.tidy, column[odd]))
    return column.str.strip()


def _usual_width(grid: Grid) -> int:
    return Counter(len(row) for _, row in reversed(grid.head)).most_common(1)[0][0]


def _missing(columns: Sequence[Column], chosen: dict[str, str]) -> bool:
    return not chosen or any(column.required and column.name not in chosen for column in columns)
