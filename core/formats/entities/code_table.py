"""A user's table of codes and their names, such as ICD-10, ATC or MeSH."""

import re
from pathlib import Path

import pandas as pd

from core.common.errors import FileError
from core.common.language import tr
from core.formats.entities.terms import NAME
from core.formats.reading import BadRows, Reading
from core.formats.tables.reader import Column, read_table

CODE_HEADERS = (
    *("icd", "icd code", "icd10", "icd10 code", "atc", "atc code", "mesh", "mesh id", "cui"),
    *("descriptor ui", "concept code", "concept id", "id", "编码", "代码", "疾病编码", "诊断编码"),
)
NAME_HEADERS = ("title", "description", "long description", "label", "atc name", "concept name")
COLUMNS = [
    Column("code", CODE_HEADERS, required=True),
    Column("name", (*NAME.headers, *NAME_HEADERS, "descriptor name", "诊断名称"), required=True),
    Column("aliases", ("synonyms", "entry terms", "别名", "同义词")),
]


def read_code_table(path: Path, reading: Reading) -> pd.DataFrame:
    """`code` and `name`, a row for each of a code's names. Its first row has its preferred name."""
    rows = read_table(path, COLUMNS, reading, positional=COLUMNS[:2]).rows
    if reading.is_blocked:
        raise BadRows(reading.problems)
    if rows.empty:
        raise FileError(path, None, tr("holds no codes."))
    cells = rows["aliases"] if "aliases" in rows else [""] * len(rows)
    aliases = [filter(None, map(str.strip, re.split(r"[|;；]", cell))) for cell in cells]
    names = [[name, *own] for name, own in zip(rows["name"], aliases, strict=True)]
    table = pd.DataFrame({"code": rows["code"].tolist(), "name": names}).explode("name")
    return table.drop_duplicates(ignore_index=True).astype("str")
