"""Every name and alias of a corpus, sorted, so that one is found without reading the others."""

import unicodedata
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from core.common.text_search import TextSearch
from core.formats.entities.prose import LOOK_ALIKES, WORD_CHARACTER
from core.multiexpan.columns import TEXT, Column, cached_table
from core.multiexpan.corpus import Corpus

SCHEMA = pa.schema({"key": TEXT, "text": TEXT, "row": pa.int32(), "is_name": pa.bool_()})
NEARBY = 4_000
LEAST_LIKENESS = 65


def fold(name: str) -> str:
    """Normalise a name for comparison: NFKC, no letter case, and single spaces."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def key_of(text: str) -> str:
    """The search key of a text: folded, with characters that look alike made the same."""
    return fold(fold(text.encode(errors="replace").decode()).translate(LOOK_ALIKES))


class Term(NamedTuple):
    """A name or an alias, and its entity's row in the corpus."""

    text: str
    row: int
    is_name: bool


class NameIndex:
    """Sorted names and aliases. Each search returns positions, which `at` turns into terms."""

    def __init__(self, table: pa.Table) -> None:
        self._keys: Column[str] = Column(table["key"])
        self._texts, self._is_name = table["text"], table["is_name"]
        self.rows, self._lengths, self._by_ending = (
            table[name].to_numpy() for name in ("row", "length", "by_ending")
        )

    @classmethod
    def of(cls, corpus: Corpus) -> list["NameIndex"]:
        """The indexes to search: one of the imported entities, and one of those made since."""
        imported = corpus.imported
        entities = zip(imported.names, imported.aliases, strict=True)
        tables = [cached_table(corpus.folder / "terms.arrow", lambda: _table(entities, 0))]
        if senses := corpus.names[len(imported) :]:
            tables.append(_table(((name, []) for name in senses), len(imported)))
        return list(map(cls, tables))

    def at(self, positions: np.ndarray) -> Iterator[Term]:
        """Yield the terms at these positions. They are read as they are needed."""
        for start in range(0, len(positions), 200):
            some = positions[start : start + 200]
            texts, names = (each.take(some).to_pylist() for each in (self._texts, self._is_name))
            yield from map(Term, texts, self.rows[some].tolist(), names)

    def called(self, keys: Sequence[str]) -> np.ndarray:
        """The positions of the terms that have exactly one of these keys. Make keys with `key_of`."""
        starts, ends = self._place(keys), self._place(keys, "right")
        found = (np.arange(starts[at], ends[at]) for at in np.flatnonzero(ends > starts))
        return np.concatenate([np.zeros(0, int), *found])

    def beginning(self, key: str) -> np.ndarray:
        """The positions of the terms whose key starts with `key`, the shortest first."""
        return self._shortest_first(np.arange(*self._place([key, key + "\U0010ffff"])))

    def holding(self, words: Sequence[str]) -> np.ndarray:
        """The positions of the terms that contain all of these words, the shortest first."""
        return self._shortest_first(np.flatnonzero(self._search.holding_all(map(key_of, words))))

    def resembling(self, key: str, count: int) -> np.ndarray:
        """The positions of up to `count` near spellings, among terms that begin or end like `key`."""
        from rapidfuzz import fuzz, process

        def around(at: int) -> np.ndarray:
            return np.arange(max(0, at - NEARBY), min(at + NEARBY, len(self._keys)))

        ending = bisect_left(self._by_ending, key[::-1], key=lambda at: self._keys[at][::-1])
        near = np.union1d(around(self._place([key])[0]), self._by_ending[around(ending)])
        keys = self._keys.arrow.take(near).to_pylist()
        best = process.extract(
            key, keys, scorer=fuzz.ratio, limit=count, score_cutoff=LEAST_LIKENESS
        )
        return near[[at for *_, at in best]]

    def within(self, text: str) -> np.ndarray:
        """The positions of the terms that occur in the text, starting where a word starts."""
        text, found, length = key_of(text), [np.zeros(0, int)], 0
        inside = [bool(WORD_CHARACTER.match(character)) for character in text]
        starts = [at for at in range(len(text)) if not (at and inside[at - 1] and inside[at])]
        # All stretches grow by a character at a time, for as long as some term begins so.
        while starts := [at for at in starts if at + length < len(text)]:
            length += 1
            stretches = [text[at : at + length] for at in starts]
            found.append(self.called(stretches))
            alive = self._place([s + "\U0010ffff" for s in stretches]) > self._place(stretches)
            starts = [at for at, is_alive in zip(starts, alive, strict=True) if is_alive]
        return np.unique(np.concatenate(found))

    @cached_property
    def _search(self) -> TextSearch:
        return TextSearch(self._keys.arrow.to_pandas())

    def _place(self, keys: Sequence[str], side: str = "left") -> np.ndarray:
        places = pc.search_sorted(self._keys.arrow, pa.array(keys, TEXT), side=side)
        return places.to_numpy().astype(int)

    def _shortest_first(self, positions: np.ndarray) -> np.ndarray:
        return positions[np.argsort(self._lengths[positions], kind="stable")]


def _table(entities: Iterable[tuple[str, list[str]]], first_row: int) -> pa.Table:
    terms = (
        (key_of(text), text, row, text is name)
        for row, (name, aliases) in enumerate(entities, first_row)
        for text in {fold(each): each for each in [*aliases, name]}.values()
    )
    batches = [
        pa.record_batch(list(zip(*some, strict=True)), SCHEMA)
        for some in iter(lambda: list(islice(terms, 50_000)), [])
    ]
    table = pa.Table.from_batches(batches).combine_chunks().sort_by("key")
    lengths = pc.utf8_length(table["text"]).to_numpy().clip(max=255).astype(np.uint8)
    by_ending = pc.sort_indices(pc.utf8_reverse(table["key"])).cast(pa.int32())
    return table.append_column("length", [lengths]).append_column("by_ending", by_ending)
