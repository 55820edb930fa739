"""Values as people type them. Each function takes a column of text; what it cannot read is NA."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

import pandas as pd
from dateutil import parser

YES = ("1", "yes", "y", "true", "t", "是", "对", "有", "正确", "✓", "√")
NO = ("0", "no", "n", "false", "f", "否", "不是", "错", "无", "错误", "✗", "×")
SPLIT_WORDS = {
    "train": ("training", "训练", "训练集"),
    "dev": ("development", "val", "valid", "validate", "validation", "验证", "验证集", "开发集"),
    "test": ("testing", "测试", "测试集"),
}
DECIMAL_COMMA = r"(-?\d+),(\d{1,2}|\d{4,})"
SPREADSHEET_EPOCH = datetime(1899, 12, 30)
YEAR_LAST = re.compile(r"(\d{1,2})[-/.](\d{1,2})[-/.](\d{4}|\d{2})(?!\d)")
YEAR_FIRST = re.compile(r"(\d{4})\s*[-/.年]\s*(\d{1,2})\s*[-/.月]\s*(\d{1,2})(?!\d)\s*[日号]?")
ZONE = re.compile(
    r"\d:\d\d(?::[\d.,]+)?\s*(?:[ap]m\s*)?(?:z|utc|gmt|(?=[+-]))(?:([+-])(\d\d?):?(\d\d)?)?$"
)
CODE = r"[\d.,]+|[A-Za-z]{1,5}[-:_ ]?\d{4,}[\w.-]*|[A-Za-z]\d\d(?:\.[\dxX]+[\w+*]*)?|https?://\S+"
"""Such as 42, C0004057, HP:0001250 or J18.9. CD4 and IL-6 are names."""
DAMAGED_ID = r"\d(?:[.,]\d+)?[Ee]\+\d+|\d{1,2}-[A-Z][a-z]{2}|#[A-Z/0]+[!?]?|#{3,}"
"""What a spreadsheet makes of a long number, of 3-1, and of a failed formula."""


def tidy(text: str) -> str:
    """Trimmed, with plain spaces and line ends, without NULs, and with accents composed."""
    text = text.replace("\0", "").replace("\xa0", " ").replace("\u202f", " ")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return unicodedata.normalize("NFC", text).strip()


def plain(text: str) -> str:
    """Without letter case or full-width forms."""
    return unicodedata.normalize("NFKC", text).casefold().strip()


def is_code(text: str) -> bool:
    """Whether this is a number or an identifier, which names nothing to a reader."""
    return bool(re.fullmatch(CODE, text))


def words(cells: pd.Series, meanings: Mapping[Any, Iterable[str]]) -> pd.Series:
    """Each cell's meaning. A meaning that is text is also a word for itself."""
    known = {plain(meaning): meaning for meaning in meanings if isinstance(meaning, str)}
    known |= {plain(word): meaning for meaning, typed in meanings.items() for word in typed}
    return _each_distinct(
        cells.str.replace("−", "-"),
        lambda cell: known.get(re.sub(r"(?<=\d)([.,]0+)?(e\+?0+)?$", "", plain(cell))),
    )


def numbers(cells: pd.Series) -> pd.Series:
    """12,5 has a decimal comma. 1,250 could be either and is not read, nor is 1.250 beside 12,5."""
    typed = cells.str.normalize("NFKC").str.replace("−", "-")
    if typed.str.fullmatch(DECIMAL_COMMA).any():
        typed = typed.mask(typed.str.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}"))
        typed = typed.str.replace(f"^{DECIMAL_COMMA}$", r"\1.\2", regex=True)
    found = pd.to_numeric(typed, errors="coerce").astype(float)
    return found.where(found.abs() < float("inf"))


def date_clues(cells: pd.Series) -> tuple[str | None, str | None]:
    """The order that a column's own dates show and, if they show none, a date that needs one."""
    orders, doubtful = set(), None
    for cell in cells.unique():
        if match := YEAR_LAST.match(plain(cell)):
            first, second = int(match[1]), int(match[2])
            if len(match[3]) == 2:  # In 21/03/04 even the year's place is unknown.
                return None, cell
            if first > 12 >= second:
                orders.add("dmy")
            elif second > 12 >= first:
                orders.add("mdy")
            if first != second and min(first, second) <= 12:
                doubtful = doubtful or cell
    return (orders.pop(), None) if len(orders) == 1 else (None, doubtful)


def dates(cells: pd.Series, order: str | None) -> pd.Series:
    """Dates, with their times if they have any, as written: a time zone is dropped."""
    return _each_distinct(cells, lambda cell: _date(plain(cell), order)).astype("datetime64[us]")


def zones(cells: pd.Series) -> pd.Series:
    """The minutes by which each date's time zone is ahead of UTC."""

    def minutes(cell: str) -> int | None:
        if not (zone := ZONE.search(plain(cell))):
            return None
        return (-1 if zone[1] == "-" else 1) * (60 * int(zone[2] or 0) + int(zone[3] or 0))

    return _each_distinct(cells, minutes).astype(float)


def in_one_zone(moments: pd.Series, offsets: pd.Series) -> tuple[pd.Series, str | None]:
    """Times from several zones on the clock of the commonest, and its name if any time moved."""
    if offsets.nunique() < 2:
        return moments, None
    usual = int(offsets.mode()[0])
    moved = moments + pd.to_timedelta((usual - offsets).fillna(0), "min")
    return moved, "UTC{}{:02}:{:02}".format("-" if usual < 0 else "+", *divmod(abs(usual), 60))


def _date(cell: str, order: str | None) -> datetime | None:
    with suppress(ValueError, OverflowError):
        if re.fullmatch(r"\d{5}(\.\d+)?", cell):
            return SPREADSHEET_EPOCH + timedelta(seconds=round(float(cell) * 86_400))
        if match := YEAR_FIRST.match(cell) or re.match(r"(\d{4})(\d\d)(\d\d)(?:\.0$)?", cell):
            year, month, day = match.groups()
        elif match := YEAR_LAST.match(cell):
            if order == "ymd" and len(match[3]) == 4:
                return None
            year, month, day = (match[(order or "dmy").index(part) + 1] for part in "ymd")
            year = str(datetime.strptime(year, "%y").year) if len(year) == 2 else year
        else:
            return _date_in_words(cell)
        clock = re.sub(r"\s*(utc|gmt)", "", cell[match.end() :]).strip(" t,")
        midnight = datetime(int(year), int(month), int(day))
        moment = parser.parse(clock, default=midnight, ignoretz=True) if clock else midnight
        return moment if moment.date() == midnight.date() else None
    return None


def _date_in_words(cell: str) -> datetime | None:
    """Such as 4 March 2021. The parser fills gaps from its default, so two must agree."""
    defaults = datetime(2001, 1, 1), datetime(2003, 3, 3)
    one, other = (parser.parse(cell, default=default, ignoretz=True) for default in defaults)
    return one if one == other and re.search(r"[a-z]{3}", cell) else None


def _each_distinct(cells: pd.Series, read: Callable[[str], Any]) -> pd.Series:
    codes, distinct = cells.factorize()
    values = pd.Series([read(cell) for cell in distinct], dtype=object)
    return values.take(codes).set_axis(cells.index)
