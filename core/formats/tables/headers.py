"""The names of a table's columns, and whether its first row names them at all."""

import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from core.formats.tables import cells
from core.formats.text import inner_name

WITHOUT_HEADER = (".txt", ".spo", ".tab", ".dic", ".dict", ".list", "")
"""Files of these kinds seldom have a header. A CSV file or a worksheet is taken to have one."""
_HEADER_WORD = re.compile(
    r"(?:^|[\W_])(?:id|code|name|term|word|entity|node|list|description|title|type|category|class"
    r"|label|value|attribute|property|relation|relationship|count|frequency|column)s?[\W_]?\d?$"
    r"|(?:名称|名字|编码|代码|编号|序号|描述|列表|清单|实体|节点|属性|关系|词频|[药品病]名)[\w]?$"
)
_NO_HEADER_CELL = re.compile(r"[\d.]+|.* .* .*\.|.+。")
"""A number or a sentence."""


def key(header: str) -> str:
    """What is left of a header without case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", cells.plain(header)) or header


def names(header: list[str]) -> list[str]:
    """A distinct name for every column."""
    found, seen = [], Counter[str]()
    for number, cell in enumerate(header, 1):
        name = re.sub(r"^'(?='*[=+\-@])", "", cell.strip()) or f"column {number}"
        seen[name] += 1
        found.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return found


def starts_with_data(
    path: Path, rows: list[list[str]], is_data: Callable[[list[str]], bool] | None
) -> bool:
    """For a table with no known header: whether its first row can be trusted to be data.

    `is_data` is the reader's own evidence about that row, for where the table gives none.
    """
    first, *rest = [[cell.strip() for cell in row] for row in rows]
    rest = [row for row in rest if row != first]  # Files that were joined repeat their header.
    seldom_has_one = Path(inner_name(path)).suffix in WITHOUT_HEADER
    if len(first) == 1 and seldom_has_one:
        return True
    below = [[row[at] for row in rest if at < len(row) and row[at]] for at in range(len(first))]
    columns = list(zip(first, below, strict=True))
    if any(cell in column or _NO_HEADER_CELL.fullmatch(cell) for cell, column in columns):
        return True
    if any(
        len(column) > 1 and all(map(cells.is_code, column)) and not re.search(r"\d", cell)
        for cell, column in columns
    ):
        return False
    if 2 * sum(bool(_HEADER_WORD.search(cells.plain(cell))) for cell in first) >= len(first):
        return False
    return seldom_has_one or len(first) == 1 or bool(is_data and is_data(first))
