"""The running text of a QA or patient data set, and the sentence around a term."""

import re
from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd

from core.common.text_search import TextSearch
from core.formats.entities.prose import SENTENCE_END
from core.medst import lexicon
from core.medst.questions import LATERAL
from medrounds.cache import ITEMS, cached_until
from medrounds.dataset import Dataset
from medrounds.tasks.patients.tables import corrections

SOURCES = ("qa", "patients")
CONTEXT = 70
"""Characters shown on either side of a term."""

_MARK = re.compile(r"[。！？\n.!?]")


@dataclass(frozen=True)
class Documents:
    """A text for each pair, or for each visit with its report as corrected.

    `rows` are their places in the data set's `items`, and `parts` the columns that make a text.
    """

    rows: np.ndarray
    items: pd.Series
    groups: pd.Series
    parts: list[pd.Series]

    @cached_property
    def search(self) -> TextSearch:
        return TextSearch(*self.parts)

    def read(self, places: np.ndarray) -> list[tuple[str, str, str]]:
        """The item, group and text of these documents."""
        items, groups, *parts = (
            column.take(places).tolist() for column in (self.items, self.groups, *self.parts)
        )
        return list(zip(items, groups, map("\n".join, zip(*parts, strict=True)), strict=True))


def documents(dataset: Dataset) -> Documents:
    return _pairs(dataset) if dataset.task.name == "qa" else _reports(dataset)


def text_of(dataset: Any, item: str) -> str:
    return (
        "\n".join(dataset.texts(item))
        if dataset.task.name == "qa"
        else dataset.visit_of(item).report
    )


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
    return (
        before if len(before) <= CONTEXT else "…" + before[-CONTEXT:],
        term,
        after if len(after) <= CONTEXT else after[:CONTEXT] + "…",
    )


@lru_cache(maxsize=16_384)
def is_denied(before: str, term: str, after: str) -> bool:
    """By the rule that reads reports for training, as in “no pneumothorax”."""
    phrase = " ".join(lexicon.words(term))
    start, end = len(before), len(before) + len(term)
    found = lexicon.mentions(before + term + after, {phrase})
    return any(each.denied and each.start < end and start < each.end for each in found)


@cached_until(ITEMS, maxsize=16)
def _pairs(dataset: Dataset) -> Documents:
    items = dataset.items("id", "group", "question", "answer")
    parts = [items["question"], items["answer"]]
    return Documents(np.arange(len(items)), items["id"], items["group"], parts)


@cached_until(ITEMS, corrections, maxsize=16)
def _reports(dataset: Any) -> Documents:
    items, text = dataset.items("id", "group", "visit", "view"), dataset.reports().fillna("")
    rows = items.assign(text=text, empty=text == "", lateral=items["view"] == LATERAL)
    rows = rows.sort_values(["empty", "lateral"], kind="stable")
    # Films of one day, or of unknown time, can each have a report of their own.
    is_another = ~(rows["empty"] | rows["lateral"] | rows.duplicated(["group", "visit", "text"]))
    visits = rows[~rows.duplicated(["group", "visit"]) | is_another].sort_index()
    return Documents(visits.index.to_numpy(), visits["id"], visits["group"], [visits["text"]])
