"""Comparing users' text without moving any character. Spans count code points."""

import re
import unicodedata
from collections.abc import Iterator

Span = tuple[int, int]

_SURROGATE = re.compile("[\ud800-\udfff]")


class _Folds(dict[int, str]):
    """A table for `str.translate` that fills as characters are met."""

    def __missing__(self, code: int) -> str:
        folded = unicodedata.normalize("NFKC", chr(code)).lower()
        return self.setdefault(code, folded if len(folded) == 1 else chr(code))


_FOLDS = _Folds()


def fold(text: str) -> str:
    """Make full-width forms and capitals plain. Each character keeps its position."""
    return text.translate(_FOLDS)


def readable(text: str) -> str:
    """Replace lone surrogates, such as half of an emoji, with U+FFFD. Tokenizers refuse them."""
    return _SURROGATE.sub("\ufffd", text)


def _is_latin(character: str) -> bool:
    return character.isascii() and character.isalpha()


def stands_alone(text: str, start: int, end: int) -> bool:
    """False for a Latin term inside a longer Latin word, such as CT in “doctor”."""
    return not (
        (_is_latin(text[start]) and _is_latin(text[start - 1 : start]))
        or (_is_latin(text[end - 1]) and _is_latin(text[end : end + 1]))
    )


def occurrences(text: str, term: str) -> Iterator[Span]:
    """Every place of `term`, overlapping ones too. Fold both first."""
    start = text.find(term) if term else -1
    while start >= 0:
        if stands_alone(text, start, start + len(term)):
            yield start, start + len(term)
        start = text.find(term, start + 1)
