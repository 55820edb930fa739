"""Semantic classes and merged entities, as the facts and judgements in the log add up to them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from core.multiexpan.questions import (
    ARCHIVED,
    CLASS,
    HARD_NEGATIVE,
    IS_TERM,
    MEMBER,
    NAME,
    PARENT,
    RIVALS,
    SAME_AS,
)


def merge_targets(facts: Mapping[str, Any]) -> dict[str, str]:
    """Each entity that was merged away, and the entity that it is now an alias of."""
    links = dict(pair for pair, same in SAME_AS.select(facts).items() if same)
    targets = {}
    for source in links:
        seen, target = {source}, links[source]
        while target in links and target not in seen:
            seen.add(target)
            target = links[target]
        if target not in links:
            targets[source] = target
    return targets


class ClassKey(str):
    """A class's key, which is never taken for a name. After a rename, another class may bear it."""

    __slots__ = ()


@dataclass
class EntityClass:
    """A set with no name is one that somebody began to judge and has not saved yet.

    `children` holds the keys of its subclasses, archived ones aside.
    """

    key: str
    name: str | None = None
    parent: str | None = None
    archived: bool = False
    rivals: set[str] = field(default_factory=set)
    judgements: dict[str, str] = field(default_factory=dict)
    children: list[str] = field(default_factory=list, compare=False)

    def judged(self, *values: str) -> list[str]:
        return [entity for entity, value in self.judgements.items() if value in values]

    @cached_property
    def members(self) -> list[str]:
        return self.judged(MEMBER)


Judged = Mapping[str, dict[str, str]]
"""By a class's key, the judgement of each entity, the oldest first."""


def judged_after(judged: Judged, labels: Iterable[tuple[str, str, Any]]) -> Judged:
    """With these (entity, question, value) labels. None clears one. `judged` stays as it is."""
    changed: dict[str, dict[str, str]] = {}
    for entity, question, value in labels:
        if question in CLASS:
            if (key := CLASS.subject(question)) not in changed:
                changed[key] = dict(judged.get(key, {}))
            changed[key].pop(entity, None)
            if value is not None:
                changed[key][entity] = value
    return {key: own for key, own in {**judged, **changed}.items() if own}


def non_terms_after(
    before: frozenset[str], labels: Iterable[tuple[str, str, Any]]
) -> frozenset[str]:
    """The entities that are no terms, once these (entity, question, value) labels hold."""
    said = {entity: value for entity, question, value in labels if question == IS_TERM}
    return before.difference(said) | {e for e in said if said[e] is False} if said else before


def collect_classes(
    facts: Mapping[str, Any], judged: Judged, non_terms: frozenset[str] = frozenset()
) -> dict[str, EntityClass]:
    """A merged entity's judgements count for its target, unless that has one of its own.

    Judgements of `non_terms` are left out.
    """
    merged = merge_targets(facts)

    def handed_over(own: dict[str, str]) -> dict[str, str]:
        if own.keys().isdisjoint(merged.keys()) and own.keys().isdisjoint(non_terms):
            return own
        targets = {entity: merged.get(entity, entity) for entity in own}
        return {
            target: own.get(target, own[entity])
            for entity, target in targets.items()
            if target not in non_terms
        }

    names = NAME.select(facts)
    classes: dict[str, EntityClass] = {
        ClassKey(key): EntityClass(
            ClassKey(key),
            name=names.get(key),
            parent=ClassKey(facts.get(PARENT.of(key)) or "") or None,
            archived=bool(facts.get(ARCHIVED.of(key))),
            judgements=handed_over(judged.get(key, {})),
        )
        for key in [*names, *judged]
    }
    for each in classes.values():
        if each.parent in classes and not each.archived:
            classes[each.parent].children.append(each.key)
    for key, rivals in RIVALS.select(facts).items():
        for rival in rivals:
            if key in classes and rival in classes:
                classes[key].rivals.add(ClassKey(rival))
                classes[rival].rivals.add(ClassKey(key))
    return classes


def subtree(classes: Mapping[str, EntityClass], key: str) -> list[str]:
    """The class and all that lie below it, archived ones aside."""
    found = [key]
    for parent in found:
        children = classes[parent].children if parent in classes else []
        found += [child for child in children if child != key]
    return found


def effective_judgements(classes: Mapping[str, EntityClass], key: str) -> dict[str, str]:
    """A class's own judgements, over its subclasses' members, over its rivals' as hard negatives."""
    rivals = [
        classes[rival] for rival in sorted(classes[key].rivals) if not classes[rival].archived
    ]
    implied = {entity: HARD_NEGATIVE for rival in rivals for entity in rival.members}
    inherited = {e: MEMBER for below in subtree(classes, key)[1:] for e in classes[below].members}
    return implied | inherited | classes[key].judgements
