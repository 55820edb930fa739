"""Users' tables, in any format and encoding, as named columns of text."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from core.common.language import tr
from core.formats.reading import Mapping, NeedsChoice, Reading
from core.formats.tables import cells
from core.formats.tables.columns import ID, SPLIT, Column, Table, shortened
from core.formats.tables.grids import Grid, grids

__all__ = ["ID", "SPLIT", "Column", "Table", "TableFile", "read_table", "table_stem", "tables_in"]

TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".spo", ".xlsx", ".jsonl", ".ndjson", ".parquet")
RESERVED = ("id", "group", "split")
SHOWN_ROWS = 8


class TableFile:
    """A file that is opened once, so that a reader can tell its layout before reading it."""

    def __init__(self, path: Path, reading: Reading, role: str = "") -> None:
        """`role` names a side table, such as "graph", in the keys of the column mapping."""
        self.path, self.reading = path, reading
        self._prefix = f"{role}." if role else ""
        self._grids = grids(path, reading)
        self.corrected = self._remembered(role) | reading.columns
        """The user's choices of columns, as in `Reading.columns`."""

    @property
    def first_rows(self) -> list[list[str]]:
        """Up to 50 rows, the header among them if there is one."""
        return [[cell.strip() for cell in row] for _, row in self._grids[0].head]

    def has(self, columns: Sequence[Column]) -> bool:
        """Whether a header names all the required columns, the user's corrections counted."""
        grid, at = self._header(columns)
        return not _missing(columns, self._match(columns, _names(grid.head[at][1])))

    def read(self, columns: Sequence[Column], positional: bool | Sequence[Column] = False) -> Table:
        """A file with no such header has the `positional` columns, or all, in their order."""
        grid, at = self._header(columns)
        line, header = grid.head[at]
        names = _names(header)
        chosen = self._match(columns, names)
        # One familiar word far down a list is a term. Two at the top are a header that lacks one.
        is_near, are_several = at <= 2, len(chosen) > 1
        enough = all if _missing(columns, chosen) else any
        headless = not enough([is_near, are_several])
        if positional and headless and not grid.keyed:
            grid, line, header = next(each for each in self._grids if each.even), 0, []
            placed = columns if positional is True else positional
            names = _names([""] * _usual_width(grid))
            chosen = self._match(columns, names, dict(zip(placed, names, strict=False)))
        elif at:
            self._note(
                tr("the header is on line {line}, and what is above it was left out.", line=line)
            )
        if grid.sheet:
            self._note(tr("only the worksheet “{sheet}” was read.", sheet=grid.sheet))
        below = [row for number, row in grid.head if number > line][:SHOWN_ROWS]
        self._check(self._mapping(columns, names, chosen, below), line or None)
        table = self._body(grid, line, header, names)
        taken = {*RESERVED, *(column.name for column in columns)}
        extras = {
            f"{name}_in_file" if name in taken else name: name
            for name, typed in zip(names, header or [""] * len(names), strict=True)
            if name not in chosen.values() and (typed.strip() or (table.rows[name] != "").any())
        }
        table.rows = pd.DataFrame({new: table.rows[old] for new, old in (chosen | extras).items()})
        table.extras = list(extras)
        for column in columns:
            if column.required and not column.may_be_empty:
                table.reject(
                    table.rows[column.name] == "", tr("the {name} is empty.", name=column.name)
                )
        return table

    def _remembered(self, role: str) -> dict[str, str]:
        """The latest choices that were made for a table with these headers, and still are free."""
        taken = set(filter(None, self.reading.columns.values()))
        for headers, columns in self.reading.remembered:
            rows = (row for grid in self._grids for _, row in grid.head)
            fits = any({*headers} <= {*_names(row), *_names([""] * len(row))} for row in rows)
            if fits and all(key.rpartition(".")[0] == role for key in columns):
                return {key: header for key, header in columns.items() if header not in taken}
        return {}

    def _note(self, note: str) -> None:
        self.reading.notes.append(f"{self.path.name}: {note}")

    def _match(
        self, columns: Sequence[Column], names: list[str], given: dict[Column, str] | None = None
    ) -> dict[str, str]:
        """The header that each column is read from, for those that have one."""
        by_key = {_key(name): name for name in reversed(names)}
        corrected = {
            column.name: typed if typed in names else by_key.get(_key(typed))
            for column in columns
            if (typed := self.corrected.get(self._prefix + column.name)) is not None
        }
        chosen: dict[str, str] = {}
        for column in columns:
            known = [by_key.get(_key(name)) for name in (column.name, *column.headers)]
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
            typed = [name for name, cell in zip(_names(row), row, strict=True) if cell.strip()]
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
        headers = ", ".join(map(shortened, mapping.headers[:30]))
        present = tr("Its columns are: {headers}.", headers=headers)
        for key, name in mapping.chosen.items():
            typed = self.corrected.get(key)
            if typed and not name:
                cause = tr("there is no column “{typed}”.", typed=typed)
            elif key in mapping.required and not name:
                cause = tr("no column was found for “{key}”.", key=key)
            elif not typed and f"{name} (2)" in mapping.headers:
                cause = tr("two columns are called “{name}”.", name=name)
            else:
                continue
            advice = tr("Say which to read: --column {key}=HEADER.", key=key)
            raise NeedsChoice(self.path, line, f"{cause} {present}", advice)

    def _body(self, grid: Grid, line: int, header: list[str], names: list[str]) -> Table:
        loaded = grid.load().loc[line + 1 :]
        loaded = loaded.reindex(columns=range(max(len(names), loaded.shape[1]))).astype("str")
        rows = pd.DataFrame({at: _tidy(loaded[at]) for at in loaded})
        filled = rows != ""
        wanted = filled.any(axis=1)
        if len(header) > 1:  # Files that were joined end to end repeat their header.
            repeats = rows.iloc[:, : len(header)] == [cell.strip() for cell in header]
            wanted &= ~repeats.all(axis=1)
            # So does the second row of a header whose cells are merged downwards.
            if (repeats.iloc[:1] & filled.iloc[:1, : len(header)]).to_numpy().sum() > 1:
                wanted.iloc[0] = False
        kept = rows.iloc[:, : len(names)].set_axis(names, axis=1)
        table = Table(self.path, kept if wanted.all() else kept[wanted], [], self.reading)
        table.reject(
            filled.iloc[:, len(names) :].any(axis=1),
            tr(
                "there are more than the table's {count} cells. Put text that holds the "
                "separator in quotation marks.",
                count=len(names),
            ),
        )
        return table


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
    if name.startswith((".", "~$")) or not path.is_file():
        return None
    if name.endswith(TABLE_SUFFIXES):
        return Path(name).stem
    return name if path.suffix.lower() == ".zip" else None


def tables_in(folder: Path) -> dict[str, Path]:
    """The table files directly in a folder, by `table_stem`. An unpacked copy is preferred."""
    paths = sorted(folder.iterdir(), key=lambda path: (path.suffix in (".zip", ".gz"), path.name))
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


def _key(header: str) -> str:
    return re.sub(r"[\W_]+", "", cells.plain(header)) or header


def _names(header: list[str]) -> list[str]:
    """A distinct name for every column."""
    names, seen = [], Counter[str]()
    for number, cell in enumerate(header, 1):
        name = re.sub(r"^'(?='*[=+\-@])", "", cell.strip()) or f"column {number}"
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names


def _usual_width(grid: Grid) -> int:
    return Counter(len(row) for _, row in reversed(grid.head)).most_common(1)[0][0]


def _missing(columns: Sequence[Column], chosen: dict[str, str]) -> bool:
    return not chosen or any(column.required and column.name not in chosen for column in columns)
