"""Frontal or lateral, from the words and codes that tables, file names and DICOM headers use."""

import re
from functools import lru_cache
from typing import NamedTuple

from core.formats.tables.cells import plain
from core.medst.questions import FRONTAL, LATERAL

OBLIQUE = "oblique"


class View(NamedTuple):
    """`side` is frontal, lateral, `OBLIQUE` or None. `projection` is such as PA, or ""."""

    side: str | None = None
    projection: str = ""


def _words(latin: str, chinese: str = "(?!)") -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])(?:{latin})(?![a-z])|{chinese}")


_NAMED = {
    _words("pa|post?er(?:o|ior)[ -]?anterior", "后前[位向]"): View(FRONTAL, "PA"),
    _words("ap|anter(?:o|ior)[ -]?posterior", "前后[位向]"): View(FRONTAL, "AP"),
    _words("front|frontal|decubitus|decub|lld|rld", "正[位片]|正侧|侧卧"): View(FRONTAL),
    _words("ll|left lateral(?! decub)", "左侧[位片]"): View(LATERAL, "LL"),
    _words("rl|right lateral(?! decub)", "右侧[位片]"): View(LATERAL, "RL"),
    _words("lat(?! decub)"): View(LATERAL, "LAT"),
    _words("lateral(?! decub)"): View(LATERAL, "LATERAL"),
    _words("(?!)", "侧[位片]"): View(LATERAL),
}
_SLANTED = _words("oblique|obl|[lr][apl]o", "斜位")
# DICOM's context group 4010, each view by its SNOMED CT code and by the older SNOMED RT one.
CODES = {
    code: view
    for codes, view in {
        ("272479007", "R-40888", "R-10214"): View(FRONTAL, "PA"),
        ("399348003", "R-10206"): View(FRONTAL, "AP"),
        ("399033003", "R-10202"): View(FRONTAL),
        ("399067008", "R-102CD"): View(LATERAL, "LATERAL"),
        ("399173006", "R-10236"): View(LATERAL, "LL"),
        ("399198007", "R-10232"): View(LATERAL, "RL"),
        (
            *("399312000", "R-10208", "399160007", "R-10204", "260427002", "R-40783"),
            *("399135007", "R-10220", "399184004", "R-10238", "399006002", "R-10212"),
            *("399182000", "R-102C1", "399059000", "R-10216", "399356000", "R-40985"),
            *("399236003", "R-10234", "399038007", "R-10210"),
        ): View(OBLIQUE),
    }.items()
    for code in codes
}


@lru_cache(maxsize=1024)
def view_in(text: str) -> View:
    """The view that a description names. "PA and lateral" names a study, and so no view."""
    text = plain(text).replace("_", " ")
    if text in ("f", "l"):
        return View(FRONTAL if text == "f" else LATERAL)
    named = [view for words, view in _NAMED.items() if words.search(text)]
    if len({view.side for view in named}) > 1:
        return View()
    return View(OBLIQUE) if _SLANTED.search(text) else next(iter(named), View())
