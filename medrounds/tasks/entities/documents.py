"""A data set's whole documents: reading them, searching them, and counting a phrase in them."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from core.common.text_search import TextSearch
from core.formats.entities.prose import TermFinder
from medrounds.cache import IMPORTS, cached_until
from medrounds.dataset import Dataset

SENTENCES_A_PAGE = 12


class Count(NamedTuple):
    """How often a phrase occurs, and in how many documents."""

    mentions: int
    documents: int


@cached_until(IMPORTS)
def table(dataset: Dataset) -> pd.DataFrame:
    """`id` and `text`. Where only sentences were imported, those of one `doc` make a document.

    Sentences that belong to none are gathered into pages.
    """
    whole, sentences = dataset.table("documents"), dataset.table("sentences")
    assert sentences is not None
    if whole is not None:
        sentences = sentences[~sentences["doc"].isin(whole["id"])]
    numbered = "#" + (sentences.index // SENTENCES_A_PAGE + 1).to_series(sentences.index).astype(
        "str"
    )
    ids = sentences["doc"].replace("", None).fillna(numbered).rename("id")
    joined = sentences["text"].groupby(ids, sort=False).agg("\n".join).reset_index()
    return pd.concat([whole, joined], ignore_index=True).astype("str")


def holding(dataset: Dataset, phrase: str) -> np.ndarray:
    """The rows of `table` that hold this text, even inside a word. All hold an empty one."""
    if not phrase.strip():
        return np.arange(len(table(dataset)))
    return np.flatnonzero(_search(dataset).holding_any([phrase]))


def count(dataset: Dataset, phrase: str) -> Count:
    """The mentions that the phrase would have as a term."""
    if not phrase.strip():
        return Count(0, 0)
    finder, texts = TermFinder({"": {"name": phrase}}), table(dataset)["text"]
    counts = [len(finder.find(text)) for text in texts.take(holding(dataset, phrase))]
    return Count(sum(counts), sum(map(bool, counts)))


@cached_until(IMPORTS)
def _search(dataset: Dataset) -> TextSearch:
    return TextSearch(table(dataset)["text"])
