"""A table of synonyms as `alias` and `name`, whichever of the two it has first."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd

from core.common.language import tr, tr_noop
from core.formats.reading import Doubt, Reading
from core.formats.tables.lists import names_in
from core.formats.tables.reader import Column, Table, TableFile

ALIAS_HEADERS = ("alias", "synonym", "aliases", "synonyms", "别名", "同义词", "别称", "俗称")
COLUMNS = [
    Column("alias", (*ALIAS_HEADERS, *(f"{name} 1" for name in ALIAS_HEADERS)), True),
    Column(
        "name",
        (
            *("standard name", "标准名", "标准名称", "标准词", "名称", "canonical", "standard"),
            *("canonical name", "preferred term", "term", "entity", "实体", "通用名", "疾病名称"),
        ),
        True,
    ),
]
ORDER = Doubt(
    "synonyms",
    tr_noop("Each row of synonyms begins with"),
    {"alias-first": tr_noop("the alias"), "name-first": tr_noop("the standard name")},
)


def read_synonyms(
    path: Path, reading: Reading, known: pd.Series, is_data: Callable[[list[str]], bool]
) -> pd.DataFrame:
    """`known` are the graph's names, which tell the standard name where no header does."""
    table = TableFile(path, reading, "aliases").read(COLUMNS, True, is_data, ragged=True)
    aliases = ["alias"]
    if not table.chosen and table.headers["alias"] == "column 1":
        if _order(table, known) == "name-first":
            table.rows = table.rows.rename(columns={"alias": "name", "name": "alias"})
            table.headers |= {"alias": table.headers["name"], "name": table.headers["alias"]}
            aliases += table.extras
    else:
        aliases += [c for c in table.extras if COLUMNS[0].is_called(c.rstrip("0123456789 "))]
    for column in ("name", *aliases):
        table.read_as(column, "name" if column == "name" else "alias")
    parts = []
    for column in aliases:
        listed = names_in(table, column).explode().dropna().astype("str")
        names = table.rows["name"][listed.index].to_numpy()
        parts.append(pd.DataFrame({"alias": listed, "name": names}, dtype="str"))
    return pd.concat(parts).sort_index(kind="stable").drop_duplicates()


def _order(table: Table, known: pd.Series) -> str | None:
    """Standard names are in the graph, stand alone in their cells, and recur."""
    first, second, known = table.rows["alias"], table.rows["name"], known.drop_duplicates()
    clues = [
        (first.isin(known).sum(), second.isin(known).sum()),
        (
            second.str.contains("[|;；、，]").sum() + len(table.extras),
            first.str.contains("[|;；、，]").sum(),
        ),
        (first.duplicated().sum(), second.duplicated().sum()),
    ]
    is_name_first = next((one > other for one, other in clues if one != other), False)
    order = table.reading.answer(ORDER, "name-first" if is_name_first else "alias-first")
    if len(first):
        alias, name = (second, first) if order == "name-first" else (first, second)
        said = tr(
            "In {file}, “{alias}” is taken to be an alias of “{name}”, and so on.",
            file=table.path.name,
            alias=alias.iloc[0],
            name=name.iloc[0],
        )
        table.reading.assume(said, ORDER)
    return order
