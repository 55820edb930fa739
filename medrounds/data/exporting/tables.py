"""Tables written to files, in the format that the extension names."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from core.common.errors import UserError
from core.common.language import tr
from medrounds.data.exporting.places import new_file

SLICE_ROWS = 20_000
SHEET_ROWS = 1_048_576
SHEET_CELL_CHARACTERS = 32_767
FORMULA = r"^'*[=+\-@\t\r]"
NUMBER = r"[+-]\d+(\.\d+)?"

Writer = Callable[[Iterator[pd.DataFrame], Path], None]
"""Writes one or more batches of rows, all with the same columns, and holds one at a time."""


def flat(table: pd.DataFrame) -> pd.DataFrame:
    """Lists, objects and mixed values as JSON text, for formats that have no such cells."""
    encode = json.JSONEncoder(ensure_ascii=False, default=str).encode

    def as_text(value: Any) -> str:
        return value if isinstance(value, str) else "[]" if value == [] else encode(value)

    table = table.copy(deep=False)
    for column in table.select_dtypes(["object", "category"], exclude="str"):
        table[column] = table[column].astype(object).map(as_text, na_action="ignore").astype("str")
    return table


def _write_delimited(batches: Iterator[pd.DataFrame], path: Path, separator: str) -> None:
    import polars as pl

    # A leading apostrophe keeps a spreadsheet from running a cell. Importing takes it off again.
    text = pl.col(pl.String)
    is_risky = text.str.contains(FORMULA) & ~text.str.contains(f"^{NUMBER}$")
    guarded = pl.when(is_risky).then("'" + text).when(text != "").then(text).name.keep()
    with path.open("wb") as stream:
        for number, batch in enumerate(batches):
            headers = {name: re.sub(FORMULA, r"'\g<0>", name) for name in batch.columns}
            pl.from_pandas(flat(batch)).with_columns(guarded).rename(headers).write_csv(
                stream,
                include_bom=not number,  # It is how Excel knows that the text is UTF-8.
                include_header=not number,
                separator=separator,
                line_terminator="\r\n",
                datetime_format="%F %T%.f",
            )


def _sheet_rows(batches: Iterator[pd.DataFrame]) -> Iterator[tuple[Any, ...]]:
    """The header and then the rows. Raises a `UserError` at the first that a worksheet cannot hold."""
    count = 0
    for number, cells in enumerate(map(flat, batches)):
        texts, count = cells.select_dtypes("str"), count + len(cells)
        too_long = any(texts[column].str.len().max() > SHEET_CELL_CHARACTERS for column in texts)
        if too_long or count >= SHEET_ROWS:
            raise UserError(
                tr(
                    "A worksheet holds at most {sheet_rows:,} rows, and "
                    "{sheet_cell_characters:,} characters in a cell. Export to .csv or .parquet.",
                    sheet_rows=SHEET_ROWS,
                    sheet_cell_characters=SHEET_CELL_CHARACTERS,
                )
            )
        for column in cells.select_dtypes("datetime"):
            cells[column] = cells[column].astype("str")
        if not number:
            yield tuple(cells.columns)
        yield from cells.astype(object).where(cells.notna(), "").itertuples(index=False, name=None)


def _write_sheet(batches: Iterator[pd.DataFrame], path: Path) -> None:
    import xlsxwriter

    with path.open("wb") as stream, xlsxwriter.Workbook(stream, {"constant_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        as_text = book.add_format({"num_format": "@"})  # So that an edited 000123 keeps its zeros.
        for at, row in enumerate(_sheet_rows(batches)):
            for column, value in enumerate(row):
                if not isinstance(value, str):
                    sheet.write(at, column, value)
                elif value.startswith("<r>") and value.endswith("</r>"):
                    # XlsxWriter would take this for its own rich text, and write it unescaped.
                    sheet.write_rich_string(at, column, value[0], value[1], value[2:], as_text)
                elif value:
                    sheet.write_string(at, column, value, as_text)


def _write_lines(batches: Iterator[pd.DataFrame], path: Path) -> None:
    options = {
        "force_ascii": False,
        "date_format": "iso",
        "date_unit": "us",
        "double_precision": 15,
    }
    with path.open("w", encoding="utf-8", newline="\n") as stream:
        for batch in filter(len, batches):
            stream.write(batch.to_json(orient="records", lines=True, **options))


def _write_parquet(batches: Iterator[pd.DataFrame], path: Path) -> None:
    tables = (pa.Table.from_pandas(flat(batch), preserve_index=False) for batch in batches)
    with pq.ParquetWriter(path, (first := next(tables)).schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table.cast(first.schema))


WRITERS: dict[str, Writer] = {
    ".csv": lambda batches, path: _write_delimited(batches, path, ","),
    ".tsv": lambda batches, path: _write_delimited(batches, path, "\t"),
    ".xlsx": _write_sheet,
    ".jsonl": _write_lines,
    ".parquet": _write_parquet,
}


def writer_for(path: Path) -> Writer:
    """The writer of the extension's format. Raises a `UserError` if there is none."""
    if (writer := WRITERS.get(path.suffix.lower())) is None:
        raise UserError(
            tr(
                "Cannot write a table to “{name}”. End the name in: {writers}.",
                name=path.name,
                writers=", ".join(WRITERS),
            )
        )
    return writer


def write_table(table: pd.DataFrame, path: Path, overwrite: bool = False) -> Path:
    """Write the table in the extension's format. An existing file needs `overwrite`."""
    # A worksheet is checked as a whole, so that one that is too long is refused at once.
    step = SHEET_ROWS if path.suffix.lower() == ".xlsx" else SLICE_ROWS
    starts = range(0, max(1, len(table)), step)
    return write_batches((table.iloc[start : start + step] for start in starts), path, overwrite)


def write_batches(batches: Iterable[pd.DataFrame], path: Path, overwrite: bool = False) -> Path:
    """Like `write_table`, from at least one batch of rows. The first decides the columns."""
    writer, rest = writer_for(path), iter(batches)
    with new_file(path, overwrite) as scratch:
        first = next(rest)
        writer(chain([first], (batch.reindex(columns=first.columns) for batch in rest)), scratch)
    return path
