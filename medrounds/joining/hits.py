"""Where a data set's pairs or reports hold some words or names, the most telling first."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from core.common.text_search import pattern
from core.formats.entities.prose import TermFinder
from core.kkbert.questions import HARD_NEGATIVE, LABEL, NO_MATCH
from core.medst.lexicon import finding_name
from core.medst.questions import FINDING, PRESENT
from medrounds.dataset import Dataset
from medrounds.joining import texts

MOST_READ = {"qa": 500, "patients": 2_000}
"""Further texts are only counted. Most reports that name a finding deny it, so more are read."""
KINDS = {"qa": "pair", "patients": "report"}

Document = tuple[str, str, str]


class Hit(NamedTuple):
    """`kind` is class, entity, pair, report or label. `match` stands between `before` and `after`.

    `id` is a class's key or an item's id. `note` is an entity's name, or a report's patient.
    """

    kind: str
    id: str
    before: str
    match: str
    after: str
    note: str = ""
    denied: bool = False


class Found(NamedTuple):
    """The best `hits` in one data set, of `total`. Of these, `denied` only deny the term."""

    dataset: Any
    hits: list[Hit]
    total: int
    denied: int = 0


def of_names(dataset: Dataset, names: list[str], top: int | None) -> Found:
    documents = texts.documents(dataset)
    named = documents.search.holding_any(names)
    places, unread = _first(dataset, named, [_is_right(dataset, documents)], top)
    return _best(dataset, _naming(dataset, documents.read(places), names), top, unread)


def of_words(
    dataset: Dataset, text: str, words: list[str], names: list[str], top: int | None
) -> Found:
    """Also of an id, a patient, a finding that is labelled present, and any of `names`."""
    documents = texts.documents(dataset)
    own = documents.rows == dataset.rows_of([text])[0]
    labelled, finding = np.zeros_like(own), finding_name(text)
    if dataset.task.name == "patients":
        own |= (documents.groups.str.lower() == text.lower()).to_numpy()
        # Many patient sets have findings and no reports.
        labelled = _has_answer(dataset, documents, FINDING.of(finding), PRESENT)
    worded = own | documents.search.holding_all(words)
    others = [name for name in names if pattern([name]) != pattern([text])]
    named = documents.search.holding_any(others)
    before = [own, labelled & (worded | named), _is_right(dataset, documents)]
    places, unread = _first(dataset, worded | labelled | named, before, top)
    read, locate = dict(zip(places.tolist(), documents.read(places), strict=True)), locator(words)
    found = {at: _hit(dataset, row, locate(row[2])) for at, row in read.items() if worded[at]}
    for at, row in read.items():
        if named[at] and (at not in found or found[at].denied):
            found.update(zip([at], _naming(dataset, [row], others), strict=False))
    hits = list(found.values())
    hits += [
        Hit("label", row[0], "", finding, "", row[1]) for at, row in read.items() if labelled[at]
    ]
    return _best(dataset, hits, top, unread)


def locator(words: Sequence[str]) -> Callable[[str], list[tuple[int, int]]]:
    """Finds where the words stand together or else, where any of them does."""
    together, apart = (re.compile(pattern(each), re.I) for each in ([" ".join(words)], words))

    def spans(text: str) -> list[tuple[int, int]]:
        found = [*together.finditer(text)] or [*apart.finditer(text)]
        return [match.span() for match in found] or [(0, 0)]

    return spans


def _has_answer(dataset: Dataset, documents: texts.Documents, question: str, *values: str) -> Any:
    return dataset.answers(question)["value"].isin(values).to_numpy()[documents.rows]


def _is_right(dataset: Dataset, documents: texts.Documents) -> np.ndarray:
    if dataset.task.name != "qa":
        return np.ones(len(documents.rows), bool)
    return ~_has_answer(dataset, documents, LABEL, NO_MATCH, HARD_NEGATIVE)


def _first(
    dataset: Dataset, wanted: np.ndarray, before: list[np.ndarray], top: int | None
) -> tuple[np.ndarray, int]:
    """The documents to read closely, those of each mask in `before` first, and how many are left."""
    places = np.flatnonzero(wanted)
    places = places[np.lexsort([~mask[places] for mask in reversed(before)])]
    read = places if top is None else places[: max(top, MOST_READ[dataset.task.name])]
    return read, len(places) - len(read)


def _hit(dataset: Dataset, row: Document, spans: Iterable[Sequence[Any]]) -> Hit:
    """At the first span that a report does not deny, if there is one."""
    item, group, text = row
    kind, hit = KINDS[dataset.task.name], None
    for start, end, *_ in spans:
        parts = texts.sentence_at(text, start, end)
        denied = kind == "report" and texts.is_denied(*parts)
        hit = Hit(kind, item, *texts.shortened(*parts), group * (kind == "report"), denied)
        if not denied:
            break
    assert hit is not None
    return hit


def _naming(dataset: Dataset, rows: list[Document], names: list[str]) -> list[Hit]:
    """By the rules that find a corpus's mentions: whole words, and acronyms in capitals."""
    finder = _finder(*names)
    return [_hit(dataset, row, spans) for row in rows if (spans := finder.find(row[2]))]


@lru_cache(maxsize=8)
def _finder(name: str, *aliases: str) -> TermFinder:
    return TermFinder({"": {"name": name, "aliases": list(aliases)}})


def _best(dataset: Dataset, hits: list[Hit], top: int | None, unread: int) -> Found:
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
    return Found(dataset, ordered[:top], len(ordered) + unread, denied)
