"""Where a data set's pairs or reports hold some words or names, the most telling first."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from core.common.text_search import pattern
from core.formats.entities.parsed import Span
from core.formats.entities.prose import TermFinder
from medrounds.contract.search import Hit, Searchable, Texts, locator
from medrounds.joining import texts
from medrounds.task_scope import TaskDataset

Document = tuple[str, str, str]


class Found(NamedTuple):
    """The best `hits` in one data set, of `total`. Of these, `denied` only deny the term."""

    source: Searchable
    hits: list[Hit]
    total: int
    denied: int = 0

    @property
    def dataset(self) -> TaskDataset:
        """The data set that was searched."""
        return self.source.dataset


def of_names(source: Texts, names: list[str], top: int | None) -> Found:
    """The `top` texts that hold one of these names as whole words. None means all."""
    documents = source.documents()
    named = documents.search.holding_any(names)
    places, unread = _first(source, named, [source.is_preferred(documents)], top)
    return _best(source, _naming(source, documents.read(places), names), top, unread)


def of_words(
    source: Texts, text: str, words: list[str], names: list[str], top: int | None
) -> Found:
    """The `top` texts that hold all `words` of the query `text`, or any of `names`.

    Also the items whose id, group or label the query is.
    """
    documents = source.documents()
    own = documents.rows == source.dataset.rows_of([text])[0]
    own |= source.of_group(documents, text)
    label, labelled = source.labelled_with(documents, text)
    worded = own | documents.search.holding_all(words)
    others = [name for name in names if pattern([name]) != pattern([text])]
    named = documents.search.holding_any(others)
    before = [own, labelled & (worded | named), source.is_preferred(documents)]
    places, unread = _first(source, worded | labelled | named, before, top)
    read, locate = dict(zip(places.tolist(), documents.read(places), strict=True)), locator(words)
    found = {at: _hit(source, row, locate(row[2])) for at, row in read.items() if worded[at]}
    for at, row in read.items():
        if named[at] and (at not in found or found[at].denied):
            found.update(zip([at], _naming(source, [row], others), strict=False))
    hits = list(found.values())
    hits += [
        Hit("label", row[0], "", label, "", row[1]) for at, row in read.items() if labelled[at]
    ]
    return _best(source, hits, top, unread)


def _first(
    source: Texts, wanted: np.ndarray, before: list[np.ndarray], top: int | None
) -> tuple[np.ndarray, int]:
    """The documents to read closely, those of each mask in `before` first, and how many are left."""
    places = np.flatnonzero(wanted)
    places = places[np.lexsort([~mask[places] for mask in reversed(before)])]
    read = places if top is None else places[: max(top, source.most_read)]
    return read, len(places) - len(read)


def _hit(source: Texts, row: Document, spans: Iterable[tuple[int, int] | Span]) -> Hit:
    """At the first span that a report does not deny, if there is one."""
    item, group, text = row
    hit = None
    for start, end, *_ in spans:
        parts = texts.sentence_at(text, start, end)
        denied = source.is_denied(*parts)
        hit = Hit(source.kind, item, *texts.shortened(*parts), group * source.shows_group, denied)
        if not denied:
            break
    assert hit is not None
    return hit


def _naming(source: Texts, rows: list[Document], names: list[str]) -> list[Hit]:
    """By the rules that find a corpus's mentions: whole words, and acronyms in capitals."""
    finder = _finder(*names)
    return [_hit(source, row, spans) for row in rows if (spans := finder.find(row[2]))]


@lru_cache(maxsize=8)
def _finder(name: str, *aliases: str) -> TermFinder:
    return TermFinder({"": {"name": name, "aliases": list(aliases)}})


def _best(source: Texts, hits: list[Hit], top: int | None, unread: int) -> Found:
    """An item once. Denials and repeats of a sentence come after the rest."""
    by_item: dict[str, Hit] = {}
    for hit in hits:
        if hit.id not in by_item or (by_item[hit.id].denied and not hit.denied):
            by_item[hit.id] = hit
    first = {hit[2:5]: hit.id for hit in reversed(by_item.values())}
    ordered = sorted(
        by_item.values(),
        key=lambda hit: (hit.denied, first[hit[2:5]] != hit.id, hit.kind == "label"),
    )
    denied = 0 if unread else sum(hit.denied for hit in ordered)
    return Found(source, ordered[:top], len(ordered) + unread, denied)
