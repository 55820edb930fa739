"""Lists and objects in a table's cells, however a program or a person wrote them."""

import ast
import json
import re
import warnings
from contextlib import suppress
from typing import Any

import pandas as pd

from core.common.language import tr, tr_noop
from core.formats.reading import Doubt
from core.formats.tables.columns import Table, shortened
from core.formats.tables.sheets import cell_text

NESTED = r"""(?s)^(?:\[\s*[\["'{].*\]|\{\s*["'].*\})$"""
"""A cell that a program wrote from a list of texts or from an object. `[1]` may well be text."""
_SEPARATOR = re.compile(r"[|｜;；、\n]")
# Not the one in 1,2-dichloroethane, and none inside brackets.
_COMMA = re.compile(r"(?:(?<!\d)[,，]|[,，](?!\d))(?![^(（]*[)）])")
_QUOTED = r"""(?:'[^']*'|"[^"]*")"""
# NumPy leaves the commas out, and R writes c(...).
_QUOTED_LIST = re.compile(rf"(?:\[|c?\(|\{{)\s*(?:{_QUOTED}[\s,，]*)+[\])}}]")
_BARE_LIST = re.compile(r"[\[{【]([^\[\]{}【】:]*)[\]}】]")
COMMAS = Doubt(
    "commas",
    tr_noop("Commas in a list of names"),
    {"separate": tr_noop("separate the names"), "belong": tr_noop("belong to the names")},
)


def names_in(table: Table, column: str) -> pd.Series:
    """Each cell of a column as a list of names. What its commas were taken for is stated."""
    typed = table.rows[column]
    is_plain = ~typed.str.contains(r"[|｜;；、\n，,]|^[\[{(【]|^c\(")
    marked = typed[~is_plain].unique().tolist()
    with_commas = (cell for cell in marked if "," in cell or "，" in cell)
    doubtful = next((c for c in with_commas if listed(c) != listed(c, commas=True)), None)
    commas = False
    if doubtful:
        # Commas belong to names in a table with a row for each, in English with another
        # separator, and among names like "Abortion, Spontaneous".
        names, is_rare = table.rows["name"], typed.str.contains("[,，]").mean() < 0.2
        has_other = any(written_list(cell) is None and len(listed(cell)) > 1 for cell in marked)
        belong = is_rare and not names.is_unique
        belong |= doubtful.isascii() and (has_other or names.str.contains(", ").any())
        commas = table.reading.answer(COMMAS, "belong" if belong else "separate") == "separate"
        said = tr(
            "In the column “{column}”, “{cell}” is read as: {names}.",
            column=table.headers[column],
            cell=shortened(doubtful),
            names=shortened(" | ".join(listed(doubtful, commas))),
        )
        table.reading.assume(said, COMMAS)
    known = {cell: listed(cell, commas) for cell in marked}
    known[""] = []
    lists = [known.get(cell, [cell]) for cell in typed.tolist()]
    return pd.Series(lists, typed.index, object)


def decoded(cell: str) -> Any:
    """The list or object in a cell, as JSON or as Python prints it. None if it holds neither."""
    if not cell.startswith(("[", "{", "(")):
        return None
    for parse in (json.loads, ast.literal_eval):
        with (
            suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError),
            warnings.catch_warnings(action="ignore"),
        ):
            value = parse(cell)
            value = list(value) if isinstance(value, tuple) else value
            if isinstance(value, list | dict):
                cell_text(value).encode()  # Half of a surrogate pair cannot be stored.
                return value
    return None


def written_list(cell: str) -> list[str] | None:
    """The entries of a list in brackets, or of Label Studio's choices. None for any other cell."""
    if not cell.startswith(("[", "{", "(", "c(", "【")):
        return None
    if "\\" not in cell and _QUOTED_LIST.fullmatch(cell):
        return _texts([each[1:-1] for each in re.findall(_QUOTED, cell)])
    value = decoded(cell)
    if isinstance(value, dict) and len(value) == 1 and value.keys() <= {"choices", "text"}:
        [value] = value.values()
    if isinstance(value, list):
        return _texts(value)
    bare = _BARE_LIST.fullmatch(cell)
    return listed(bare[1], commas=True) if bare else None


def listed(cell: str, commas: bool = False) -> list[str]:
    """The names in a cell. A comma separates them only with `commas`."""
    if not cell:
        return []
    if (entries := written_list(cell)) is not None:
        return entries
    pieces = _SEPARATOR.split(cell)
    if commas:
        pieces = [part for piece in pieces for part in _COMMA.split(piece)]
    return [name for piece in pieces if (name := piece.strip())]


def _texts(values: list[Any]) -> list[str]:
    return [
        text
        for value in values
        for text in (_texts(value) if isinstance(value, list) else [cell_text(value).strip()])
        if text
    ]
