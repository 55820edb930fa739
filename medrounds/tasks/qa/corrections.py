"""People's corrections to how pairs are read, and which stored scores they have outdated."""

from pathlib import Path
from typing import Any

import numpy as np

from core.kkbert import questions
from core.kkbert.injection import SIDES
from core.kkbert.keys import text_keys
from core.kkbert.predictions import Knowledge
from core.kkbert.preprocessing import Pair
from medrounds.cache import FACTS, ITEMS, LABELS, cached_until
from medrounds.dataset import Dataset
from medrounds.tasks.qa.live import TABLES


@cached_until(LABELS)
def by_item(dataset: Dataset) -> dict[str, dict[str, Any]]:
    """By item, its keyword and triple corrections."""
    found: dict[str, dict[str, Any]] = {}
    for kind in (questions.KEYWORD, questions.TRIPLE):
        for item, question, value, _ in dataset.labels(prefix=kind.prefix).to_numpy():
            found.setdefault(item, {})[question] = value
    return found


@cached_until(ITEMS, by_item)
def corrected_pairs(dataset: Dataset) -> dict[Pair, Pair]:
    """For each stored pair that has corrections, the pair with them."""
    noted, items = by_item(dataset), dataset.items(*SIDES)
    texts = ([items[side].iloc[row] for side in SIDES] for row in dataset.rows_of(noted))
    return {
        Pair(question, answer): questions.corrected_pair(question, answer, own)
        for (question, answer), own in zip(texts, noted.values(), strict=True)
    }


def stamps(dataset: Dataset, model: Path, count: int) -> np.ndarray:
    """For each of the first `count` pairs, a hash of the corrections that may change its score.

    It is 0 where the version in the folder `model` read the pair as it is read now. A score is
    stored under its pair's key plus this, so an undo finds the earlier score again.
    """
    touched, stamp = _graph_changes(dataset, model)
    found = np.where(touched[:count], stamp, np.uint64(0))
    noted = by_item(dataset)
    rows, own = dataset.rows_of(noted), text_keys(list(map(repr, noted.values())))
    found[rows[rows < count]] += own[rows < count]
    return found


@cached_until(ITEMS, TABLES, FACTS)
def _graph_changes(dataset: Dataset, model: Path) -> tuple[np.ndarray, np.uint64]:
    """A mask of the pairs that hold a term of an edit since that version, and the edits' hash."""
    now = Knowledge(tables=dataset.table_names(), facts=dataset.facts())
    then = Knowledge.load(model) if (model / Knowledge.file).exists() else Knowledge()
    changed = [
        {question: value}
        for one, other in [(now.facts, then.facts), (then.facts, now.facts)]
        for question, value in sorted(one.items())
        if value is not None and value != other.get(question)
    ]
    terms: set[str] = set()
    for triples, synonyms, keywords in map(questions.graph_edits, changed):
        # A new triple's head is a new word too. A rejected one mattered only beside its tail.
        terms |= {triple.head for triple, holds in triples.items() if holds}
        terms |= {*(triple.tail for triple in triples), *synonyms, *keywords}
    touched = np.full(len(dataset.items("id")), now.tables != then.tables)
    if terms:
        touched |= dataset.text_search(*SIDES).holding_any(terms)[: len(touched)]
    return touched, text_keys([repr((now.tables, changed))])[0]
