"""Reads a table of any size a piece at a time, with the same readers as a whole one.

Each piece is written to a small file that begins with the table's first rows. So every piece has
the same header, separator and layout, and the rows that it repeats are dropped afterwards.
"""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from core.common.errors import FileError
from core.common.language import tr
from core.common.scratch import scratch_folder
from core.formats import limits
from core.formats.archives import members, opened
from core.formats.reading import Reading
from core.formats.tables.reader import TableFile
from core.formats.text import inner_name

PIECE_BYTES = 2 * 1024**2
PIECE_ROWS = 5_000
HEAD_LINES = 60
DELIMITED = (".csv", ".tsv", ".tab", ".txt")
BY_LINE = (".jsonl", ".ndjson")
# A cell in quotation marks. Its group is empty if the closing mark is missing.
QUOTED_CELL = re.compile(rb'(?m)(?:^|[,\t;|]|\xef\xbc\x8c) *"(?:[^"]++|"")*+("?)')

ReadRows = Callable[[TableFile], pd.DataFrame]


class _Piece(NamedTuple):
    """`content` repeats the table's first `repeated` lines, and then leaves out `skipped`."""

    content: bytes
    repeated: int
    skipped: int


def in_pieces(
    path: Path, reading: Reading, read: ReadRows, role: str = ""
) -> Iterator[pd.DataFrame]:
    """Yield the rows that `read` takes from each piece of the table, indexed by line in the file.

    Delimited text, JSON Lines and Parquet need little memory at any size. Worksheets and JSON
    arrays are read whole. Bad rows are listed in `reading`, with their lines in the whole file.
    """
    name = inner_name(path)
    if path.suffix.lower() == ".parquet" and _is_large(path):
        pieces = _parquet_pieces(path)
    elif name.endswith(DELIMITED + BY_LINE) and _is_large(path):
        pieces = _text_pieces(path, has_quotes=name.endswith(DELIMITED))
    else:
        yield read(TableFile(path, reading, role))
        return
    repeated_rows = 0
    with scratch_folder() as scratch:
        for number, piece in enumerate(pieces):
            (copy := scratch / name).write_bytes(piece.content)
            with _as_part_of(path, copy, piece, reading, is_first=number == 0):
                file = TableFile(copy, reading, role)
                file.path = path  # Some layouts look for other files beside the table.
                rows = read(file)
            rows = rows.iloc[repeated_rows if piece.repeated else 0 :]
            repeated_rows = repeated_rows if number else len(rows)
            yield rows.set_axis(rows.index + piece.skipped)


def _is_large(path: Path) -> bool:
    # A packed file may hold many times its size.
    is_packed = path.suffix.lower() in (".gz", ".zip", ".parquet")
    return path.is_file() and path.stat().st_size > PIECE_BYTES // (20 if is_packed else 1)


@contextmanager
def _as_part_of(
    path: Path, copy: Path, piece: _Piece, reading: Reading, is_first: bool
) -> Iterator[None]:
    """Give what is said of a piece its place in the whole table, and say nothing twice."""
    problems, notes, mappings = len(reading.problems), len(reading.notes), len(reading.mappings)
    try:
        yield
    except FileError as error:
        if error.path not in (path, copy) or is_first:
            raise
        raise FileError(path, error.line and error.line + piece.skipped, error.cause) from error
    found, reading.problems[problems:] = reading.problems[problems:], []
    for where, line, cause in found:
        if where in (path, copy) and line and line > piece.repeated:
            reading.reject(path, line + piece.skipped, cause)
        elif is_first:
            reading.reject(where, line, cause)
    if not is_first:
        del reading.notes[notes:], reading.mappings[mappings:]


def _text_pieces(path: Path, has_quotes: bool) -> Iterator[_Piece]:
    with _lines(path) as lines:
        head = _whole_records(b"".join(islice(lines, HEAD_LINES)), lines, has_quotes)
        if not has_quotes and head.removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"["):
            yield _Piece(head + b"".join(lines), 0, 0)  # One array, in spite of its name.
            return
        yield _Piece(head, 0, 0)
        repeated, skipped = head.count(b"\n"), 0
        while body := _whole_records(_some(lines), lines, has_quotes):
            yield _Piece(head + body, repeated, skipped)
            skipped += body.count(b"\n")


def _some(lines: Iterator[bytes]) -> bytes:
    taken = bytearray()
    for line in lines:
        taken += line
        if len(taken) >= PIECE_BYTES:
            break
    return bytes(taken)


def _whole_records(text: bytes, lines: Iterator[bytes], has_quotes: bool) -> bytes:
    """`text` with as many more lines as it takes to close its last cell in quotation marks."""
    start, most = 0, len(text) + 4 * limits.CELL_CHARACTERS
    while has_quotes and len(text) < most:
        unclosed = next((cell for cell in QUOTED_CELL.finditer(text, start) if not cell[1]), None)
        if unclosed is None:
            break
        more = bytearray()
        for line in lines:
            more += line
            if b'"' in line or len(text) + len(more) >= most:
                break
        if not more:
            break
        text, start = text + more, unclosed.start()
    return text


@contextmanager
def _lines(path: Path) -> Iterator[Iterator[bytes]]:
    """The unpacked lines. In UTF-8 and GB18030, no other character holds a line end's byte."""
    try:
        with ExitStack() as stack:
            stream: Any
            if path.suffix.lower() == ".zip":
                archive = stack.enter_context(opened(path))
                stream = archive.open(members(archive)[0])
            else:
                stream = gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")  # noqa: SIM115
            stack.enter_context(stream)
            if stream.peek(2)[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
                yield map(str.encode, io.TextIOWrapper(stream, "utf-16"))
            else:
                yield iter(stream)
    except (OSError, EOFError, UnicodeError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise FileError(path, None, tr("cannot be read ({cause}).", cause=cause)) from error


def _parquet_pieces(path: Path) -> Iterator[_Piece]:
    skipped = 0
    try:
        for batch in pq.ParquetFile(path).iter_batches(PIECE_ROWS):
            pq.write_table(pa.Table.from_batches([batch]), content := io.BytesIO())
            yield _Piece(content.getvalue(), 0, skipped)
            skipped += len(batch)
    except (pa.ArrowException, OSError) as error:
        cause = tr("is not a readable Parquet file ({error}).", error=error)
        raise FileError(path, None, cause) from error
