"""What a data set offers to search, and the sentence around a term."""

import re
from bisect import bisect_left, bisect_right
from functools import lru_cache

from core.formats.entities.prose import SENTENCE_END
from medrounds.contract.search import Terms, Texts
from medrounds.task_scope import TaskDataset

CONTEXT = 70
"""Characters shown on either side of a term."""

_MARK = re.compile(r"[。！？\n.!?]")


def texts_of(dataset: TaskDataset) -> Texts | None:
    """The data set's running text, or None if its task has none."""
    found = dataset.task.texts()
    return found(dataset) if found else None


def terms_of(dataset: TaskDataset) -> Terms | None:
    """The data set's entities and classes, or None if its task has none."""
    found = dataset.task.terms()
    return found(dataset) if found else None


def sentence_at(text: str, start: int, end: int) -> tuple[str, str, str]:
    """The sentence around a span: what comes before it, the span, and what comes after."""
    ends = _sentence_ends(text)
    first, last = ends[bisect_right(ends, start) - 1], ends[bisect_left(ends, end, 1)]
    return text[first:start].lstrip(), text[start:end], text[end:last].rstrip()


@lru_cache(maxsize=16_384)
def _sentence_ends(text: str) -> list[int]:
    # Trying the whole rule only at a mark is many times quicker than trying it at each character.
    marks = (SENTENCE_END.match(text, mark.start()) for mark in _MARK.finditer(text))
    return [0, *(found.end() for found in marks if found), len(text)]


def shortened(before: str, term: str, after: str) -> tuple[str, str, str]:
    """The same three parts, with a long text on either side cut to `CONTEXT` characters."""
    return (
        before if len(before) <= CONTEXT else "…" + before[-CONTEXT:],
        term,
        after if len(after) <= CONTEXT else after[:CONTEXT] + "…",
    )
