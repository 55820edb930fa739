"""The graph as a worklist: the triples and keywords that pairs really use, and what texts suggest.

Of a large graph only a few hundred triples ever reach the model, so those are the ones to check.
Only training pairs are read, since held-out ones must not teach.
"""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from core.common.errors import UserError
from core.common.language import tr, tr_noop
from core.common.progress import Progress, in_steps
from core.kkbert import questions, suggestions
from core.kkbert.injection import ANSWER, QUESTION, SIDES
from core.kkbert.preprocessing import Pair, Preprocessor
from core.kkbert.text import fold
from medrounds.cache import IMPORTS, MODEL, cached_until
from medrounds.dataset import Dataset
from medrounds.tasks.qa import live
from medrounds.tasks.qa.queues import Listing

KINDS = ("triples", "keywords", "suggested_triples", "suggested_synonyms")
MOST_PAIRS, MOST_TEXTS, PAIRS_AT_ONCE = 10_000, 7000, 250
COLUMNS = ["question", "value", "name", "terms", "pairs", "errors", "example"]


@dataclass
class Entry:
    """`value` is the answer to its question that accepts it. `rows` are the pairs that it touches."""

    value: bool | str
    name: str
    terms: tuple[str, ...]
    rows: list[int] = field(default_factory=list)


@dataclass
class Usage:
    """By kind and then by logged question, the entries that `read` of `total` training pairs give."""

    entries: dict[str, dict[str, Entry]] = field(default_factory=dict)
    read: int = 0
    total: int = 0


def undecided(dataset: Dataset, kind: str, progress: Progress) -> pd.DataFrame:
    """`COLUMNS` of the entries that nobody has decided. `example` is an error's id, or else a match's."""
    if kind not in KINDS:
        raise UserError(
            tr(
                "There is no list “{name}”. Choose from: {choices}.",
                name=kind,
                choices=", ".join(KINDS),
            )
        )
    entries, facts = usage(dataset, progress).entries[kind], dataset.facts()
    listing = Listing(dataset)
    is_error, rows = listing.is_error(), []
    for question, entry in entries.items():
        if facts.get(question) is None:
            wrong = is_error[entry.rows]
            example = entry.rows[int((2 * wrong + listing.is_match[entry.rows]).argmax())]
            rows.append(
                (
                    question,
                    entry.value,
                    entry.name,
                    entry.terms,
                    len(wrong),
                    int(wrong.sum()),
                    example,
                )
            )
    table = pd.DataFrame(rows, columns=COLUMNS)
    table["example"] = listing.pairs.at(table["example"].to_numpy(int), "id")["id"].array
    return table.sort_values(["pairs", "errors"], ascending=False, kind="stable", ignore_index=True)


def usage(dataset: Dataset, progress: Progress) -> Usage:
    """Read a sample of the training pairs, once for each import and live version."""
    if not (found := _usage(dataset)).entries:
        listing = Listing(dataset)
        pairs = listing.pairs
        rows = np.flatnonzero((pairs.splits == "train") & ~pairs.is_confusion)
        found.total = len(rows)
        # Question by question, in the random order of their hashes, and matches before others.
        rows = rows[np.lexsort([~listing.is_match[rows], pairs.side_keys[QUESTION][rows]])][
            :MOST_PAIRS
        ]
        texts = sum(
            ~pd.Index(pairs.side_keys[side][rows]).duplicated() for side in (QUESTION, ANSWER)
        )
        found.read = len(rows := rows[np.cumsum(texts) <= MOST_TEXTS])
        found.entries = _entries(dataset, listing, rows, progress)
    return found


@cached_until(IMPORTS, live.TABLES, MODEL)
def _usage(dataset: Dataset) -> Usage:
    return Usage()


def _entries(
    dataset: Dataset, listing: Listing, rows: np.ndarray, progress: Progress
) -> dict[str, dict[str, Entry]]:
    # Without people's rejections, so that one which is undone comes back to its list.
    kept = {question: value for question, value in dataset.facts().items() if value is not False}
    graph = live.imported_knowledge(dataset).edited(*questions.graph_edits(kept))
    current = live.live(dataset).preprocessor
    reader = Preprocessor(current.settings, graph, current.statistics)
    reader.segmenter.fill_cache([], dataset.workspace.cache)
    triples, keywords, matches = defaultdict(list), defaultdict(list), {}
    with reader.text_cache.enlarged(MOST_TEXTS):
        for step in in_steps(rows, PAIRS_AT_ONCE, tr_noop("Reading the training pairs"), progress):
            for row, *texts in listing.pairs.at(step, *SIDES).itertuples():
                prepared = reader.prepare(Pair(*texts))
                for triple in prepared.triples:
                    triples[triple].append(row)
                for keyword in prepared.keywords:
                    keywords[keyword].append(row)
                if listing.is_match[row]:
                    matches[row] = prepared.texts
    return {
        "triples": {
            questions.TRIPLE.of(t): Entry(True, str(t), (fold(t.head), fold(t.tail)), own)
            for t, own in triples.items()
        },
        "keywords": {
            questions.TERM.of(word): Entry(True, word, (word,), own)
            for word, own in keywords.items()
            if questions.is_term(word)
        },
        "suggested_triples": {
            questions.TRIPLE.of(t): Entry(True, str(t), (t.head, t.tail), own)
            for t, own in suggestions.triples(matches, graph).items()
        },
        "suggested_synonyms": {
            questions.SYNONYM.of(alias): Entry(name, f"{alias} = {name}", (alias, name), own)
            for (alias, name), own in suggestions.synonyms(matches, graph).items()
        },
    }
