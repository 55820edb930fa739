"""Which of many texts hold a word, in any letter case and in full-width forms too."""

import re
from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa

from core.formats.entities.prose import LOOK_ALIKES

FEW = 0.1
"""The share of the rows below which picking them out costs less than scanning all."""

_SHORT = re.compile("[0-9A-Za-z]{1,2}")
_FORMS: dict[str, str] = defaultdict(str)
for _code in LOOK_ALIKES:
    _FORMS[chr(_code).translate(LOOK_ALIKES).lower()] += chr(_code)


def pattern(terms: Iterable[str]) -> str:
    """Any of the terms, with hyphens for spaces too. Python and Polars both read it."""

    def forms(character: str) -> str:
        if character == " ":
            return f"[\\s{re.escape(_FORMS[' '])}]+"
        return f"[{re.escape(character + _FORMS.get(character, ''))}]"

    plain = {" ".join(term.translate(LOOK_ALIKES).lower().split()) for term in terms}
    longest_first = sorted(filter(None, plain), key=lambda term: (-len(term), term))
    return "|".join("".join(map(forms, term)) for term in longest_first)


class TextSearch:
    """Rows of one or more text columns, which are not copied. Each answer is a mask of the rows.

    Polars scans with SIMD instructions, some twenty times as fast as Arrow and so pandas.
    """

    def __init__(self, *columns: pd.Series) -> None:
        import polars as pl

        self._columns = [pl.Series(pa.array(column.astype("str"))) for column in columns]

    def holding_any(self, terms: Iterable[str]) -> np.ndarray:
        """A mask of the rows that contain any term, even inside a word. No terms match no row."""
        terms = set(terms)
        short = {term for term in terms if _SHORT.fullmatch(term)}
        found = self._matching(pattern(terms - short))
        if short:
            # The scan goes by as many bytes as its shortest form has, and the first two of a
            # full-width letter are also those of every Chinese comma.
            wide = "".join(_FORMS.get(letter, "") for letter in "".join(short).lower())
            found |= self._matching("|".join(short))
            found |= self._matching(pattern(short), self._matching(f"[{wide}]"))
        return found

    def holding_all(self, words: Iterable[str]) -> np.ndarray:
        """A mask of the rows that contain every word, in any of the columns. No words match every
        row.
        """
        found = np.ones(len(self._columns[0]), bool)
        # A long word is likely to be rare, which leaves few rows for the others.
        for word in sorted(set(words), key=len, reverse=True):
            if (wanted := pattern([word])) and np.count_nonzero(found) > FEW * len(found):
                found &= self.holding_any([word])
            else:
                found = self._matching(wanted or re.escape(word), found)
        return found

    def _matching(self, wanted: str, among: np.ndarray | None = None) -> np.ndarray:
        found = np.zeros(len(self._columns[0]), bool)
        rows = slice(None) if among is None else np.flatnonzero(among)
        for column in self._columns if wanted else []:
            found[rows] |= column[rows].str.contains(f"(?i){wanted}").fill_null(False).to_numpy()
        return found
