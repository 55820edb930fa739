"""Marks the members of classes in any text. It needs their names, and no model."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from core.formats.entities.prose import TermFinder


class Member(NamedTuple):
    """An entity and the names of its classes, the most specific first."""

    entity: str
    name: str
    aliases: list[str]
    classes: tuple[str, ...]


class Tag(NamedTuple):
    """A mention of a member. Offsets count characters from 0, and the end is excluded."""

    start: int
    end: int
    entity: str
    name: str
    classes: tuple[str, ...]


class Tagger:
    """Finds members by name or alias, by the rules of `TermFinder`."""

    def __init__(self, members: Iterable[Member]) -> None:
        self.members = {member.entity: member for member in members}
        self._finder = TermFinder({key: each._asdict() for key, each in self.members.items()})

    def tag(self, text: str) -> list[Tag]:
        """The members that a text mentions, from left to right. No two overlap."""
        tags, reach = [], 0
        for start, end, entity in self._finder.find(text):
            if start >= reach:  # Two entities may have the same name.
                member, reach = self.members[entity], end
                tags.append(Tag(start, end, entity, member.name, member.classes))
        return tags

    def spans(self, text: str) -> list[dict[str, Any]]:
        """`tag`, ready for JSON. Each span also has its `text`, and its first class as `label`."""
        return [
            tag._asdict()
            | {
                "text": text[tag.start : tag.end],
                "label": tag.classes[0],
                "classes": [*tag.classes],
            }
            for tag in self.tag(text)
        ]
