"""How much MedRounds reads. docs/formats.md states each of these."""

from pathlib import Path

from core.common.errors import FileError
from core.common.language import tr, tr_noop

FILE_BYTES = 2 * 1024**3
ROWS = 20_000_000
COLUMNS = 2_000
CELLS = 200_000_000
SHEET_CELLS = 100_000_000
"""The spreadsheet reader's own limit, on a worksheet's whole rectangle."""
CELL_CHARACTERS = 1_000_000
JSON_DEPTH = 50
ARCHIVE_BYTES = 1024**4
ARCHIVE_FILES = 2_000_000
ARCHIVE_RATIO = 200
"""How many times its own size an archive may unpack to, once that is above `FILE_BYTES`."""
IMAGE_PIXELS = 170_000_000


def check_bytes(path: Path, size: int) -> None:
    """Raise a `FileError` if a file, once unpacked, is larger than the limit."""
    if size > FILE_BYTES:
        raise FileError(path, None, tr("holds more than the limit of 2 GB. Split it."))


def check_table(path: Path, rows: int, columns: int) -> None:
    """Raise a `FileError` if a table has too many rows, columns or cells."""
    _check(path, rows, ROWS, tr_noop("has more than the limit of {limit:,} rows."))
    _check(path, columns, COLUMNS, tr_noop("has more than the limit of {limit:,} columns."))
    check_cells(path, rows * columns)


def check_cells(path: Path, cells: int, limit: int | None = None) -> None:
    """Raise a `FileError` if a table has too many cells."""
    cause = tr_noop("has more than the limit of {limit:,} cells, empty ones counted.")
    _check(path, cells, limit or CELLS, cause)


def _check(path: Path, size: int, limit: int, cause: str) -> None:
    if size > limit:
        raise FileError(path, None, tr(cause, limit=limit))
