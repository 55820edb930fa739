"""A table file as rows of text cells, before any row is known to be the header."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from core.common.errors import FileError
from core.common.language import tr, tr_noop
from core.formats import limits
from core.formats.reading import Problem, Reading
from core.formats.tables.sheets import Worksheet, cell_text, worksheets
from core.formats.text import inner_name, json_lines, lines_of, read_bytes, read_text

SEPARATORS = ["\t", ",", ";", "|", "，"]
NO_SEPARATOR = "\x1f"
WRAPPERS = ("data", "items", "rows", "records", "RECORDS", "results", "examples")
HEAD_ROWS = 50
BATCH_CELLS = 200_000
LONG_CELL = tr_noop("a cell is longer than the limit of {limit:,} characters.")

Row = tuple[int, list[str]]
csv.field_size_limit(limits.CELL_CHARACTERS)


@dataclass(frozen=True)
class Grid:
    """One way to see a file: one worksheet of it, or its text cut at one separator.

    head: the first rows that are not blank, with their line numbers.
    load: all the cells, with numbered columns, indexed by line. A cell that a row lacks is NA.
    keyed: the first row is the header for certain, as in JSON Lines and Parquet.
    even: the separator is no accident, as the commas in a list of terms would be.
    problems: the lines that are no rows at all. They count only if this grid is read.
    lines: where one record gave several rows, which are then numbered from 1, the line of each.
    """

    head: list[Row]
    load: Callable[[], pd.DataFrame]
    keyed: bool = False
    even: bool = True
    sheet: str | None = None
    lines: pd.Series | None = None
    problems: Sequence[Problem] = ()


def grids(path: Path, reading: Reading) -> list[Grid]:
    """The ways to see this file, the likeliest first."""
    suffix = Path(inner_name(path)).suffix
    if suffix in (".xlsx", ".xlsm", ".xls", ".ods"):
        found = _worksheets(path, reading)
    elif suffix in (".jsonl", ".ndjson", ".json"):
        found = [_json_grid(path, reading)]
    elif suffix == ".parquet":
        found = [_parquet_grid(path)]
    else:
        found = _delimited(path, reading)
    if filled := [grid for grid in found if grid.head]:
        return filled
    problems = [problem for grid in found for problem in grid.problems]
    raise FileError(*problems[-1]) if problems else FileError(path, None, tr("is empty."))


def _head(rows: Iterable[Row]) -> list[Row]:
    head: list[Row] = []
    with suppress(FileError):  # A wrong separator can fail. If the right one does, `load` says so.
        for row in islice((row for row in rows if "".join(row[1]).strip()), HEAD_ROWS):
            head.append(row)
    return head


def _frame(path: Path, rows: Iterator[Row], reading: Reading) -> pd.DataFrame:
    """Built in batches, so that only a few cells are ever Python objects."""
    batches: list[pd.DataFrame] = []
    count = widest = 0
    while True:
        # One flat list: a list for each row would keep the garbage collector busy.
        lines, ends, cells = [], [0], list[str]()
        for line, record in rows:
            cells += record
            lines.append(line)
            ends.append(len(cells))
            if len(cells) + len(lines) > BATCH_CELLS:
                break
        if not lines:
            return pd.concat(batches).astype("str") if batches else pd.DataFrame()
        starts, widths = np.array(ends[:-1]), np.diff(ends)
        count, widest = count + len(lines), max(widest, widths.max())
        limits.check_table(path, count, widest)
        texts = pa.array(cells, pa.large_string())
        columns = (
            texts.take(pa.array(starts + at, mask=widths <= at)) for at in range(widths.max())
        )
        by_number = {at: pd.array(column, "str") for at, column in enumerate(columns)}
        batches.append(pd.DataFrame(by_number, index=np.array(lines)))
        reading.progress(tr_noop("Reading rows"), count, 0)


def _delimited(path: Path, reading: Reading) -> list[Grid]:
    content = read_text(path).encode()
    told = re.match(rb'"?sep=([\t,;|])"?[\r\n]', content)
    if told:
        content = content[told.end() - 1 :]

    def load(separator: str) -> pd.DataFrame:
        cells = _frame(path, _records(path, content, separator), reading)
        # Undoes the apostrophe with which an export keeps a spreadsheet from running a cell.
        guarded = [at for at in cells if cells[at].str.startswith("'").any()]
        for at in guarded:
            cells[at] = cells[at].str.replace(r"^'('*[=+\-@])", r"\1", regex=True)
        return cells

    def cut(separator: str) -> Grid:
        head = _head(_records(path, content, separator))
        share = _evenness(head)
        even = bool(told) or separator == NO_SEPARATOR or share > (0 if separator == "\t" else 0.8)
        return Grid(head, partial(load, separator), even=even)

    if told:
        return [cut(told[1].decode())]
    cuts = [grid for grid in map(cut, SEPARATORS) if any(len(cells) > 1 for _, cells in grid.head)]
    cuts.sort(key=lambda grid: _evenness(grid.head), reverse=True)
    likely = sum(_evenness(grid.head) > 0 for grid in cuts)
    return [*cuts[:likely], cut(NO_SEPARATOR), *cuts[likely:]]


def _evenness(head: list[Row]) -> float:
    """The share of rows that have the usual number of cells, if that is more than one."""
    widths = Counter(len(cells) for _, cells in reversed(head))
    return next((rows / len(head) for width, rows in widths.most_common(1) if width > 1), 0)


def _records(path: Path, content: bytes, separator: str) -> Iterator[Row]:
    if separator in ("\t", NO_SEPARATOR) and _has_bare_quotes(content, separator):
        for number, text in enumerate(lines_of(content), 1):
            cells = text.rstrip("\n").split(separator)
            if max(map(len, cells)) > limits.CELL_CHARACTERS:
                raise FileError(path, number, tr(LONG_CELL, limit=limits.CELL_CHARACTERS))
            yield number, cells
        return
    reader = csv.reader(lines_of(content), delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        cause = (
            tr(LONG_CELL, limit=limits.CELL_CHARACTERS)
            if "field limit" in str(error)
            else tr(
                "a cell opens with a quotation mark and does not end with one. Put the whole "
                "cell in quotation marks, and double each one inside it."
            )
        )
        raise FileError(path, line, cause) from error


def _has_bare_quotes(content: bytes, separator: str) -> bool:
    """Whether quotation marks are mere text here, as in many tab-separated files."""
    if b'"' not in content:
        return False
    widths = Counter(line.count(separator) for line in lines_of(content) if line.strip())
    each_line_is_a_row = len(widths) == 1 and 0 not in widths
    try:
        reader = csv.reader(
            lines_of(content), delimiter=separator, skipinitialspace=True, strict=True
        )
        records = sum(1 for cells in reader if "".join(cells).strip())
    except csv.Error:
        return True
    return each_line_is_a_row and records < widths.total()


def _worksheets(path: Path, reading: Reading) -> list[Grid]:
    def load(sheet: Worksheet) -> pd.DataFrame:
        return _frame(path, sheet.rows(), reading)

    sheets = worksheets(path)
    return [
        Grid(_head(sheet.rows()), partial(load, sheet), sheet=name if len(sheets) > 1 else None)
        for name, sheet in sheets.items()
    ]


def _json_grid(path: Path, reading: Reading) -> Grid:
    problems: list[Problem] = []
    records = json_lines(path, lambda *problem: problems.append(Problem(*problem)))
    first = list(islice(records, 2))
    # Some programs wrap their array: {"data": [...]}.
    if len(first) == 1 and len(first[0][1]) == 1 and not problems:
        [(name, inner)] = first[0][1].items()
        if name in WRAPPERS and isinstance(inner, list) and all(isinstance(r, dict) for r in inner):
            first = list(enumerate(inner, 1))
    return replace(grid_of(path, chain(first, records), reading), problems=problems)


def grid_of(path: Path, records: Iterable[tuple[int, dict[str, Any]]], reading: Reading) -> Grid:
    """Numbered records as a grid, with a column for each key that any of them has."""
    keys: dict[str, None] = {}

    def rows() -> Iterator[Row]:
        for line, record in records:
            if not record.keys() <= keys.keys():
                keys.update(dict.fromkeys(record))
            yield line, [cell_text(record.get(key)) for key in keys]

    cells = _frame(path, rows(), reading)
    return _keyed(list(map(str, keys)), cells)


def _parquet_grid(path: Path) -> Grid:
    def as_text(column: pa.ChunkedArray) -> pd.Series:
        kind = column.type
        if pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_integer(kind):
            return column.cast(pa.large_string()).to_pandas().astype("str")
        return pd.Series(map(cell_text, column.to_pylist()), dtype="str")

    try:
        file = pq.ParquetFile(io.BytesIO(read_bytes(path)))
        about = file.metadata
        limits.check_table(path, about.num_rows, about.num_columns)
        groups = map(about.row_group, range(about.num_row_groups))
        limits.check_bytes(path, sum(group.total_byte_size for group in groups))
        table = file.read()
        names = [name for name in table.column_names if not name.startswith("__index_level_")]
        cells = pd.DataFrame({at: as_text(table[name]) for at, name in enumerate(names)})
    except (pa.ArrowException, OSError, KeyError) as error:
        raise FileError(
            path, None, tr("is not a readable Parquet file ({error}).", error=error)
        ) from error
    return _keyed(names, cells.set_axis(cells.index + 1))


def _keyed(names: list[str], cells: pd.DataFrame) -> Grid:
    first = cells.head(HEAD_ROWS).fillna("")
    rows = zip(first.index, first.to_numpy().tolist(), strict=True)
    return Grid([(0, names), *rows] if names else [], lambda: cells, keyed=True)
