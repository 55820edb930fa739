"""A spreadsheet's worksheets as rows of text."""

import io
import json
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import date, time
from functools import reduce
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from core.common.errors import FileError
from core.common.language import tr
from core.formats import limits
from core.formats.text import read_bytes

LAST_CELL = re.compile(rb'dimension ref="\w+:([A-Z]+)(\d+)"')
# The number format under which the id 123 is shown as 000123.
PADDING = r"(00+)(?:_.)?(?:;@)?"
DAMAGED = zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, KeyError

Padded = dict[int, dict[int, str]]
"""By line and column, both from 1, the numbers that are shown with leading zeros."""


@dataclass(frozen=True)
class Worksheet:
    """One sheet of a workbook."""

    sheet: Any
    padded: Padded
    has_merges: bool

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each row with its number. A cell that is merged downwards is in each of its rows."""
        merged = defaultdict(list)
        for (top, left), (bottom, _) in self.sheet.merged_cell_ranges if self.has_merges else ():
            merged[top + 1].append((left - self.sheet.start[1], bottom + 1))
        held: list[tuple[int, int, str]] = []
        for line, values in enumerate(self.sheet.iter_rows(), 1):
            cells = list(map(cell_text, values))
            for column, shown in self.padded.get(line, {}).items():
                cells[column - 1 - self.sheet.start[1]] = shown
            held = [each for each in held if each[1] >= line]
            held += [
                (at, last, cells[at]) for at, last in merged.get(line, ()) if 0 <= at < len(cells)
            ]
            for at, _, text in held:
                cells[at] = text
            yield line, cells


def worksheets(path: Path) -> dict[str, Worksheet]:
    """Those that are neither hidden nor empty, by name."""
    content = read_bytes(path)
    _check_size(path, content)
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        shown = [each for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
        merges = _has_merges(content)
        sheets = [book.get_sheet_by_name(each.name, load_merged_cells=merges) for each in shown]
        padded = _padded(content) if _has_padding(content) else {}
    except (CalamineError, *DAMAGED, OSError, SyntaxError, TypeError, IndexError) as error:
        cause = tr("is not a readable spreadsheet ({error}).", error=error)
        raise FileError(path, None, cause) from error
    return {
        each.name: Worksheet(each, padded.get(each.name, {}), merges)
        for each in sheets
        if each.start
    }


def cell_text(value: Any) -> str:
    """A typed cell as it would have been written in a text file."""
    if isinstance(value, str):
        return value
    if value is None or value != value:
        return ""
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    if isinstance(value, date | time):
        return str(value).removesuffix(" 00:00:00")
    if isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _check_size(path: Path, content: bytes) -> None:
    """The reader makes room for a sheet's whole rectangle, so one stray cell can fill memory."""
    with suppress(*DAMAGED), zipfile.ZipFile(io.BytesIO(content)) as book:
        limits.check_bytes(path, sum(part.file_size for part in book.infolist()))
        for name in book.namelist():
            with book.open(name) as part:
                if corner := LAST_CELL.search(part.read(4096)):
                    columns = reduce(lambda number, letter: 26 * number + letter - 64, corner[1], 0)
                    limits.check_cells(path, columns * int(corner[2]), limits.SHEET_CELLS)


def _has_merges(content: bytes) -> bool:
    """Looking for them here is far quicker than having the reader parse every sheet again."""
    with suppress(*DAMAGED), zipfile.ZipFile(io.BytesIO(content)) as book:
        sheets = [name for name in book.namelist() if name.startswith("xl/worksheets/")]
        return any(b"mergeCell" in book.read(name) for name in sheets)
    return True  # The older .xls is no zip file.


def _has_padding(content: bytes) -> bool:
    with suppress(*DAMAGED), zipfile.ZipFile(io.BytesIO(content)) as book:
        return bool(re.search(f'formatCode="{PADDING}"'.encode(), book.read("xl/styles.xml")))
    return False


def _padded(content: bytes) -> dict[str, Padded]:
    """Calamine does not give number formats. openpyxl does, in ten times the time."""
    from openpyxl import load_workbook

    found: dict[str, Padded] = defaultdict(lambda: defaultdict(dict))
    with closing(load_workbook(io.BytesIO(content), read_only=True, data_only=True)) as book:
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # Some programs state them wrongly.
            for cell in (
                cell for row in sheet.iter_rows() for cell in row if cell.data_type == "n"
            ):
                digits = cell_text(cell.value)
                if digits.isdecimal() and (zeros := re.fullmatch(PADDING, cell.number_format)):
                    found[sheet.title][cell.row][cell.column] = digits.zfill(len(zeros[1]))
    return found
