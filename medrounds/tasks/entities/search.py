"""Entities and classes, as search and the other tasks see them."""

from functools import cached_property

import pandas as pd

from core.common.language import tr_noop
from core.common.text_search import TextSearch
from core.formats.entities.parsed import Span
from core.multiexpan.classes import subtree
from core.multiexpan.questions import MEMBER
from core.vocabulary import LONGEST_TERM
from medrounds.contract.search import Hit, Member, Terms, locator
from medrounds.tasks.entities.dataset import EntityDataset
from medrounds.tasks.entities.lookup import EntityLookup


class EntityTerms(Terms[EntityDataset]):
    """The lookup is read once, so make a new instance for each request."""

    heading = tr_noop("Entities")

    @cached_property
    def _known(self) -> EntityLookup:
        return self.dataset.lookup()

    def resolve(self, text: str) -> str:
        return self._known.resolve(text)

    def name(self, entity: str) -> str:
        return self._known.name(entity)

    def names_of(self, entity: str) -> list[str]:
        return [self.name(entity), *self._known.aliases(entity)]

    def named(self, text: str) -> list[str]:
        return self._known.named(text)

    def mentioned_in(self, text: str) -> list[Span]:
        return self._known.mentioned_in(text)

    def search(
        self, text: str, words: list[str], exact: list[str], top: int | None
    ) -> tuple[list[Hit], int]:
        """The entities that are called exactly this, then classes, then the other entities."""
        known, locate = self._known, locator(words)

        def hit(kind: str, key: str, term: str, name: str) -> Hit:
            start, end = locate(term)[0]
            return Hit(kind, key, term[:start], term[start:end], term[end:], name)

        names = pd.Series(
            {c.key: c.name for c, _ in self.dataset.classes.walk() if c.name}, dtype="str"
        )
        names = names[TextSearch(names).holding_all(words)]
        classes = [hit("class", key, name, name) for key, name in names.items()]
        matches, total = known.holding(words, top)
        terms = dict(matches)
        if text in known.corpus.rows and text not in terms and text not in known.merged:
            terms, total = {text: known.name(text)} | terms, total + 1
        if not terms and not classes and len(text) > 3:
            terms = {entity: known.name(entity) for entity in known.suggest(text, 3)}
            total = len(terms)
        entities = [
            hit("entity", entity, term, known.name(entity)) for entity, term in terms.items()
        ]
        ordered = sorted(
            [*classes, *entities], key=lambda h: h.kind == "class" or h.id not in exact
        )
        return ordered[:top], total + len(classes)

    def find_class(self, name: str) -> tuple[str, str | None]:
        found = self.dataset.classes.get(name)
        return found.key, found.name

    def members(self, key: str) -> list[Member] | None:
        known, tree = self._known, self.dataset.classes
        if (found := tree.classes.get(key)) is None:
            return None

        def of(key: str) -> set[str]:
            judged = tree.judgements(key).items()
            members = (known.merged.get(e, e) for e, value in judged if value == MEMBER)
            return {entity for entity in members if entity in known.corpus.rows}

        below = [tree.classes[key] for key in sorted(subtree(tree.classes, found.key))]
        kinds = [(c.name, of(c.key)) for c in below if c.name and (c is found or not c.archived)]
        members = [
            Member(
                [t.strip() for t in self.names_of(e) if len(t) <= LONGEST_TERM],
                [name for name, own in kinds if e in own],
            )
            for e in sorted(of(found.key))
        ]
        return [member for member in members if member.terms]
