"""Finds entities by id, name or alias, after people's merges and splits."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from heapq import merge
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from core.common.errors import UserError
from core.common.language import tr
from core.formats.entities.parsed import Span
from core.formats.entities.prose import TermFinder
from core.multiexpan.corpus import Corpus
from core.multiexpan.name_index import NameIndex, Term, fold, key_of

MOST_NAMESAKES = 20


class UnknownEntityError(UserError):
    """A text names no entity, or several. `suggestions` has the ids that may have been meant."""

    def __init__(self, message: str, suggestions: list[str]) -> None:
        super().__init__(message)
        self.suggestions = suggestions


class Match(NamedTuple):
    """An entity's id, and the name or alias by which it was found."""

    entity: str
    term: str


class Matches(NamedTuple):
    """The best `hits` of a search, and the `total` number of entities that it found."""

    hits: list[Match]
    total: int


@dataclass(frozen=True, eq=False)
class EntityLookup:
    """Looks up the entities of a data set.

    `corpus` includes added terms and senses. A merged entity keeps its row there, and
    `merged` maps its id to its target's. Searches return only the target.
    """

    corpus: Corpus
    merged: dict[str, str]
    terms: Callable[[], list[NameIndex]]

    @cached_property
    def mentioned(self) -> Corpus:
        """`corpus`, with each merged entity's sentences among those of its target."""
        return self.corpus.with_merges(self.merged)

    def name(self, entity: str) -> str:
        """The name of the entity with this id."""
        return self.corpus.names[self.corpus.rows[entity]]

    def names(self, entities: Iterable[str]) -> list[str]:
        """The names of the entities with these ids, in the same order."""
        return self.corpus.names.take(self.corpus.rows.of(entities))

    def aliases(self, entity: str) -> list[str]:
        """Its other names, those of the entities merged into it included."""
        return self.aliases_of([entity])[0]

    def aliases_of(self, entities: Iterable[str]) -> list[list[str]]:
        """The `aliases` of each of these entities."""
        groups = [[entity, *self._sources.get(entity, [])] for entity in entities]
        rows = self.corpus.rows.among(chain.from_iterable(groups))
        names = dict(zip(rows, self.corpus.names.take(rows.values()), strict=True))
        aliases = dict(zip(rows, self.corpus.aliases.take(rows.values()), strict=True))
        return [
            other_names(term for e in group if e in rows for term in [names[e], *aliases[e]])
            for group in groups
        ]

    def merged_into(self, entity: str) -> list[str]:
        """The ids of the entities that are now its aliases."""
        return [*self.corpus.rows.among(self._sources.get(entity, []))]

    def resolve(self, text: object) -> str:
        """The id of the entity with this id, or else this name, or else this alias.

        Raises an `UnknownEntityError` if there is no such entity, or more than one.
        """
        text = str(text).strip().encode(errors="replace").decode()
        if text in self.corpus.rows:
            return self.merged.get(text, text)
        called = self._called(text)
        found = self._entities([term for term in called if term.is_name] or called)
        found = [entity for entity in found if self.name(entity) == text] or found
        if len(found) == 1:
            return found[0]
        if found := found[:MOST_NAMESAKES]:
            options = ", ".join(f"{self.name(entity)} (id {entity})" for entity in found)
            raise UnknownEntityError(
                tr("“{text}” could be {options}. Give its id.", text=text, options=options), found
            )
        close = self.suggest(text)
        hint = tr(" Did you mean: {close}?", close=", ".join(self.names(close))) if close else ""
        raise UnknownEntityError(
            tr("There is no entity called “{text}”.{hint}", text=text, hint=hint), close
        )

    def named(self, text: str) -> list[str]:
        """The entities that have this name or alias, in any letter case."""
        return self._entities(self._called(text))

    def spelled(self, text: str) -> list[str]:
        """Like `named`, and with hyphens for spaces too: all that would have the same mentions."""
        return self._entities(
            t for each in self.terms() for t in each.at(each.called([key_of(text)]))
        )

    def written_as(self, phrase: str) -> list[str]:
        """The entities that the whole phrase is a mention of, as a plural too."""
        whole = [span.entity for span in self.mentioned_in(phrase) if span[:2] == (0, len(phrase))]
        return whole or self.spelled(phrase)

    def suggest(self, text: str, count: int = 5) -> list[str]:
        """The ids of entities that may be meant: near spellings, then names that contain the text."""
        found = chain(self._resembling(text, count), self._holding([text] if text else [])[0])
        return [match.entity for match in islice(self._matches(found), count)]

    def complete(self, typed: str, count: int) -> list[Match]:
        """Matches for a search box: names that start with the text, contain it, or resemble it."""

        def found() -> Iterator[Term]:
            yield from _shortest((each, each.beginning(key_of(typed))) for each in self.terms())
            yield from self._holding(typed.split())[0]
            yield from self._resembling(typed, count)

        return list(islice(self._matches(found()), count))

    def holding(self, words: Sequence[str], top: int | None) -> Matches:
        """The entities with a name or an alias that holds every word, the shortest first."""
        terms, rows = self._holding(words)
        is_found = np.zeros(len(self.corpus), bool)
        is_found[rows] = True
        merged = (self.corpus.rows.find(each) for each in (self.merged, self.merged.values()))
        for source, target in zip(*merged, strict=True):
            if min(source, target) >= 0 and is_found[source]:
                is_found[[source, target]] = False, True
        return Matches(list(islice(self._matches(terms), top)), int(is_found.sum()))

    def mentioned_in(self, text: str) -> list[Span]:
        """Where the text mentions entities, found by the same rules as at import."""
        found = self._entities(t for each in self.terms() for t in each.at(each.within(text)))
        entities = {e: {"name": self.name(e), "aliases": self.aliases(e)} for e in found}
        return TermFinder(entities).find(text) if entities else []

    def _called(self, text: str) -> list[Term]:
        found = (term for each in self.terms() for term in each.at(each.called([key_of(text)])))
        return [term for term in found if fold(term.text) == fold(text)]

    def _resembling(self, text: str, count: int) -> Iterator[Term]:
        for each in self.terms():
            yield from each.at(each.resembling(key_of(text), count))

    def _holding(self, words: Sequence[str]) -> tuple[Iterator[Term], np.ndarray]:
        """The terms, which are read as they are asked for, and the rows of them all."""
        found = [(each, each.holding(words)) for each in self.terms()]
        return _shortest(found), np.concatenate([each.rows[at] for each, at in found])

    def _matches(self, terms: Iterable[Term]) -> Iterator[Match]:
        """The first match of each entity among these terms."""
        seen = set()
        for term in terms:
            entity = self.corpus.ids[term.row]
            if (entity := self.merged.get(entity, entity)) not in seen:
                seen.add(entity)
                yield Match(entity, term.text)

    def _entities(self, terms: Iterable[Term]) -> list[str]:
        return [match.entity for match in self._matches(terms)]

    @cached_property
    def _sources(self) -> dict[str, list[str]]:
        sources = defaultdict(list)
        for source, target in self.merged.items():
            sources[target].append(source)
        return sources


def other_names(terms: Iterable[str]) -> list[str]:
    """The terms after the first, without those that only repeat an earlier one."""
    distinct: dict[str, str] = {}
    for term in terms:
        distinct.setdefault(fold(term), term)
    return list(distinct.values())[1:]


def _shortest(found: Iterable[tuple[NameIndex, np.ndarray]]) -> Iterator[Term]:
    return merge(*(terms.at(at) for terms, at in found), key=lambda term: len(term.text))
