"""The entities that marked mentions stand for, and the classes that their types give them."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from core.common.errors import FileError
from core.common.language import tr
from core.formats.entities import prose
from core.formats.entities.parsed import Parsed, Place, Span
from core.formats.tables import cells
from core.multiexpan.questions import MEMBER, NOT_MEMBER

# The NCBI Disease corpus types a mention by how it is worded. All of them are diseases.
DISEASE_TYPES = ("SpecificDisease", "DiseaseClass", "Modifier", "CompositeMention")


class Mark(NamedTuple):
    """A stretch of a text that someone has given a type, and perhaps a concept's id."""

    start: int
    end: int
    kind: str
    wording: str
    concept: str | None = None
    annotator: str = ""


def misplaced(text: str, start: int, end: int, wording: str, place: Place) -> FileError:
    """The error for offsets that do not hold the wording that goes with them."""
    cause = tr(
        "the offsets {start} to {end} hold “{found}”, not “{wording}”.",
        start=start,
        end=end,
        found=text[start:end][:60],
        wording=wording,
    )
    return FileError(*place, cause)


class Concepts:
    """An entity takes its commonest wording as its name, and its commonest type as its class."""

    def __init__(self, parsed: Parsed) -> None:
        self._parsed = parsed
        self._wordings: dict[str, Counter[str]] = defaultdict(Counter)
        self._types: dict[str, dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))

    def spans(self, marks: Iterable[Mark]) -> list[Span]:
        """An entity's id is its concept's or, if the corpus gives none, its wording in lower case."""
        found = []
        for start, end, kind, wording, concept, annotator in marks:
            key = concept or cells.plain(wording) or wording
            self._wordings[key][wording] += 1
            self._types[key][annotator]["Disease" if kind in DISEASE_TYPES else kind] += 1
            found.append(Span(start, end, key))
        return list(dict.fromkeys(found))

    def add_document(self, doc: str, text: str, marks: Iterable[Mark]) -> None:
        """Add a whole text, and its sentences with their mentions."""
        self._parsed.documents.append((doc, text))
        for sentence, held in prose.sentences(text, self.spans(marks)):
            self._parsed.add_sentence(sentence, held, doc)

    def finish(self) -> None:
        """Add the entities. Where annotators typed one differently, each denies the other's class."""
        parsed, mixed = self._parsed, 0
        for key, wordings in self._wordings.items():
            distinct: dict[str, str] = {}
            for wording, _ in wordings.most_common():
                distinct.setdefault(cells.plain(wording), wording)
            name, *aliases = distinct.values()
            parsed.entities[key] = {"id": key, "name": name, "aliases": aliases}
            types = self._types[key]
            mixed += any(len(own) > 1 for own in types.values())
            usual = {person: own.most_common(1)[0][0] for person, own in types.items()}
            given = {person: parsed.class_named(kind) for person, kind in usual.items() if kind}
            for person, own in given.items():
                if not person:
                    own.judge([key])
                    continue
                for other in dict.fromkeys(each.key for each in given.values()):
                    answer = MEMBER if other == own.key else NOT_MEMBER
                    parsed.answers.append((key, other, answer, person))
        if mixed:
            said = tr(
                "Entities of several types, which get their commonest: {count:,}.", count=mixed
            )
            parsed.reading.assume(said)


class Annotated:
    """Gathers texts that several files or records mark, so that each text is stored once."""

    def __init__(self) -> None:
        self._texts: dict[str, tuple[str, list[tuple[str, Mark]]]] = {}
        self._sources: dict[str, set[str]] = defaultdict(set)
        self._docs: set[str] = set()

    def add(self, path: Path, doc: str, text: str, marks: Iterable[Mark], source: str) -> None:
        """`source` is the file or folder, which may be one annotator's."""
        if text not in self._texts:
            doc = doc if doc not in self._docs else f"{path.name}:{doc} ({len(self._docs)})"
            self._docs.add(doc)
            self._texts[text] = doc, []
        self._texts[text][1].extend((source, mark) for mark in marks)
        self._sources[text].add(source)

    def add_to(self, concepts: Concepts, parsed: Parsed) -> None:
        """Files that mark the same texts are each one person's, unless they are named for splits."""
        sharing = {name for own in self._sources.values() if len(own) > 1 for name in own}
        splits = {word for split, own in cells.SPLIT_WORDS.items() for word in (split, *own)}
        by_source = bool(sharing) and not any(
            w in name.lower().split("_") for name in sharing for w in splits
        )
        if by_source:
            said = tr(
                "{sources} mark the same texts, so each is taken to be one annotator's work.",
                sources=", ".join(sorted(sharing)[:10]),
            )
            parsed.reading.assume(said)
        for text, (doc, marks) in self._texts.items():
            own = (m._replace(annotator=m.annotator or source * by_source) for source, m in marks)
            concepts.add_document(doc, text, own)
