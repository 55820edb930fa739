"""Tables written to files, in the format that the extension names."""

import json
import re
from collections.abc import Callable
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from core.common.errors import UserError
from core.common.language import tr
from medrounds.data.exporting.places import new_file

SLICE_ROWS = 20_000
SHEET_ROWS = 1_048_576
SHEET_CELL_CHARACTERS = 32_767
FORMULA = r"^'*[=+\-@\t\r]"
NUMBER = r"[+-]\d+(\.\d+)?"


def flat(table: pd.DataFrame) -> pd.DataFrame:
    """Lists, objects and mixed values as JSON text, for formats that have no such cells."""
    encode = json.JSONEncoder(ensure_ascii=False, default=str).encode

    def as_text(value: Any) -> str:
        return value if isinstance(value, str) else "[]" if value == [] else encode(value)

    table = table.copy(deep=False)
    for column in table.select_dtypes(["object", "category"], exclude="str"):
        table[column] = table[column].astype(object).map(as_text, na_action="ignore").astype("str")
    return table


def _write_delimited(table: pd.DataFrame, path: Path, separator: str) -> None:
    import polars as pl

    # A leading apostrophe keeps a spreadsheet from running a cell. Importing takes it off again.
    text = pl.col(pl.String)
    is_risky = text.str.contains(FORMULA) & ~text.str.contains(f"^{NUMBER}$")
    guarded = pl.when(is_risky).then("'" + text).when(text != "").then(text).name.keep()
    headers = {name: re.sub(FORMULA, r"'\g<0>", name) for name in table.columns}
    with path.open("wb") as stream:
        for start in range(0, max(1, len(table)), SLICE_ROWS):
            cells = pl.from_pandas(flat(table.iloc[start : start + SLICE_ROWS]))
            cells.with_columns(guarded).rename(headers).write_csv(
                stream,
                include_bom=not start,  # It is how Excel knows that the text is UTF-8.
                include_header=not start,
                separator=separator,
                line_terminator="\r\n",
                datetime_format="%F %T%.f",
            )


def _write_sheet(table: pd.DataFrame, path: Path) -> None:
    import xlsxwriter

    cells = flat(table)
    texts = cells.select_dtypes("str")
    too_long = any(texts[column].str.len().max() > SHEET_CELL_CHARACTERS for column in texts)
    if too_long or len(cells) >= SHEET_ROWS:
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
    with path.open("wb") as stream, xlsxwriter.Workbook(stream, {"constant_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        as_text = book.add_format({"num_format": "@"})  # So that an edited 000123 keeps its zeros.
        rows = cells.astype(object).where(cells.notna(), "").itertuples(index=False, name=None)
        for at, row in enumerate(chain([tuple(cells.columns)], rows)):
            for column, value in enumerate(row):
                if not isinstance(value, str):
                    sheet.write(at, column, value)
                elif value.startswith("<r>") and value.endswith("</r>"):
                    # XlsxWriter would take this for its own rich text, and write it unescaped.
                    sheet.write_rich_string(at, column, value[0], value[1], value[2:], as_text)
                elif value:
                    sheet.write_string(at, column, value, as_text)


def _write_lines(table: pd.DataFrame, path: Path) -> None:
    options = {
        "force_ascii": False,
        "date_format": "iso",
        "date_unit": "us",
        "double_precision": 15,
    }
    with path.open("w", encoding="utf-8", newline="\n") as stream:
        for start in range(0, len(table), SLICE_ROWS):
            stream.write(
                table.iloc[start : start + SLICE_ROWS].to_json(
                    orient="records", lines=True, **options
                )
            )


WRITERS: dict[str, Callable[[pd.DataFrame, Path], None]] = {
    ".csv": lambda table, path: _write_delimited(table, path, ","),
    ".tsv": lambda table, path: _write_delimited(table, path, "\t"),
    ".xlsx": _write_sheet,
    ".jsonl": _write_lines,
    ".parquet": lambda table, path: flat(table).to_parquet(path, index=False),
}


def write_table(table: pd.DataFrame, path: Path, overwrite: bool = False) -> Path:
    """Write the table in the extension's format. An existing file needs `overwrite`."""
    writer = WRITERS.get(path.suffix.lower())
    if writer is None:
        raise UserError(
            tr(
                "Cannot write a table to “{name}”. End the name in: {writers}.",
                name=path.name,
                writers=", ".join(WRITERS),
            )
        )
    with new_file(path, overwrite) as scratch:
        writer(table, scratch)
    return path
