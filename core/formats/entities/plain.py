"""The plain entity corpus: a folder of JSON Lines files. See docs/formats.md."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    Field,
    StringConstraints,
    ValidationError,
    model_validator,
)

from core.common.errors import FileError
from core.common.language import tr
from core.formats.archives import inside
from core.formats.entities.parsed import Class, Parsed, Place, Span
from core.formats.ledger import Contents, Fate
from core.formats.tables.cells import tidy
from core.formats.tables.reader import RESERVED
from core.formats.tables.sheets import cell_text
from core.formats.text import json_lines
from core.multiexpan.questions import HARD_NEGATIVE, NOT_MEMBER


def _as_text(value: Any) -> Any:
    """A spreadsheet or pandas may have turned the id 12 into 12.0."""
    return cell_text(value) if type(value) in (int, float) else value


Word = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1), BeforeValidator(_as_text)
]
ImagePath = Annotated[str, BeforeValidator(lambda v: v.get("path") if isinstance(v, dict) else v)]


class Record(BaseModel, coerce_numbers_to_str=True):
    """One line of a JSON Lines file. Numbers are taken as text, and null as a missing field."""

    @model_validator(mode="before")
    @classmethod
    def _null_means_absent(cls, fields: Any) -> Any:
        if not isinstance(fields, dict) or None not in fields.values():
            return fields
        return {name: value for name, value in fields.items() if value is not None}


class Entity(Record, extra="allow"):
    """A line of `entities.jsonl`. Further fields are kept as columns."""

    id: Word
    name: Word
    aliases: list[str] = Field(default_factory=list)
    images: list[ImagePath] = Field(default_factory=list)
    classes: list[Word] = Field(default_factory=list)


class Mention(Record):
    """Where a sentence names an entity, in characters."""

    entity: Word
    start: int
    end: int
    image: ImagePath | None = None


class Sentence(Record):
    """A line of `sentences.jsonl`."""

    text: str
    mentions: list[Mention]
    doc: str = ""
    image: ImagePath | None = None


class DocumentRecord(Record):
    """A line of `documents.jsonl`: the whole text that sentences with this `doc` come from."""

    id: Word
    text: str


class ClassRecord(Record):
    """A line of `classes.jsonl`."""

    id: Word
    name: Word | None = None
    coarse: Word | None = None
    parent: Word | None = None
    rivals: list[Word] = []
    members: list[Word] = []
    not_members: list[Word] = []
    hard_negatives: list[Word] = []


class Query(Record, alias_generator=lambda name: name.removesuffix("_")):
    """A line of `queries.jsonl`: seeds, and the class that they should expand to."""

    class_: Word
    seeds: list[Word]


R = TypeVar("R", bound=Record)


def find(folder: Path, name: str) -> Path | None:
    """The folder's `name.jsonl`, plain or compressed and in any letter case, or None."""
    names = [f"{name}.jsonl{packed}" for packed in ("", ".gz", ".zip")]
    found = {path.name.lower(): path for path in folder.iterdir()}
    return next((found[each] for each in names if each in found), None)


def read_plain(parsed: Parsed, folder: Path) -> None:
    """Read a plain corpus folder into `parsed`."""
    for place, entity in _records(parsed, folder, "entities", Entity):
        with parsed.reading.row():
            _add_entity(parsed, folder, entity, place)
    for place, sentence in _records(parsed, folder, "sentences", Sentence):
        with parsed.reading.row():
            _add_sentence(parsed, folder, sentence, place)
    documents = _records(parsed, folder, "documents", DocumentRecord)
    parsed.documents += {each.id: each.text for _, each in documents}.items()
    named_by_entities, parsed.classes = parsed.classes, {}
    for name, classes in {
        "classes": parsed.classes,
        "seeds": parsed.starter_classes,
        "reference": parsed.reference_classes,
    }.items():
        for place, record in _records(parsed, folder, name, ClassRecord):
            with parsed.reading.row():
                if record.id in classes:
                    raise FileError(*place, tr("the class id “{id}” is used twice.", id=record.id))
                classes[record.id] = _class(parsed, record, place)
    for key, found in named_by_entities.items():
        parsed.class_called(key).judge(found.judgements)
    for place, query in _records(parsed, folder, "queries", Query):
        with parsed.reading.row():
            parsed.check_ids(query.seeds, place)
            if query.class_ not in parsed.classes | parsed.reference_classes:
                raise FileError(
                    *place, tr("there is no class with the id “{key}”.", key=query.class_)
                )
            parsed.queries.append((query.class_, query.seeds))


def validated(kind: type[R], fields: Any, place: Place) -> R:
    """The fields as a record of that kind. Raises a `FileError` that names the first bad field."""
    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"]))
        raise FileError(
            *place,
            tr("the field “{where}” is not valid: {problem}.", where=where, problem=problem["msg"]),
        ) from error


def records(parsed: Parsed, path: Path, kind: type[R]) -> Iterator[tuple[Place, R]]:
    """The lines of a JSON Lines file that are valid. The others are listed."""
    contents = parsed.reading.ledger.open(path, "JSON Lines", Contents())
    known = {field.alias or name for name, field in kind.model_fields.items()}
    other: Fate | None = ("kept", "") if kind.model_config.get("extra") == "allow" else None

    def reject(path: Path, line: int, cause: str) -> None:
        contents.rows += 1
        parsed.reading.reject(path, line, cause)

    for line, fields in json_lines(path, reject):
        contents.rows += 1
        if not fields.keys() <= contents.columns.keys():
            contents.columns |= {key: ("read", key) if key in known else other for key in fields}
        try:
            record = validated(kind, fields, (path, line))
        except FileError as error:
            parsed.reading.reject(path, line, error.cause)
        else:
            yield (path, line), record


def _records(parsed: Parsed, folder: Path, name: str, kind: type[R]) -> Iterator[tuple[Place, R]]:
    if path := find(folder, name):
        yield from records(parsed, path, kind)


def _add_entity(parsed: Parsed, folder: Path, entity: Entity, place: Place) -> None:
    if entity.id in parsed.entities:
        raise FileError(*place, tr("the id “{id}” is used twice.", id=entity.id))
    images = [parsed.add_image(inside(folder, each), each, place) for each in entity.images]
    extras = {
        f"{name}_in_file" if name in (*RESERVED, "sense_of") else name: tidy(cell_text(value))
        for name, value in (entity.model_extra or {}).items()
    }
    parsed.entities[entity.id] = {
        "id": entity.id,
        "name": tidy(entity.name),
        "aliases": list(filter(None, map(tidy, entity.aliases))),
        "images": list(filter(None, images)),
    } | extras
    for key in entity.classes:
        parsed.class_called(key).judge([entity.id])


def _add_sentence(parsed: Parsed, folder: Path, sentence: Sentence, place: Place) -> None:
    spans = [Span(each.start, each.end, each.entity) for each in sentence.mentions]
    parsed.check_ids([span.entity for span in spans], place)
    for start, end, _ in spans:
        if not 0 <= start < end <= len(sentence.text):
            raise FileError(
                *place,
                tr(
                    "the offsets {start} to {end} are not a span inside the sentence, which has "
                    "{count} characters. They count from 0, end excluded.",
                    start=start,
                    end=end,
                    count=len(sentence.text),
                ),
            )
    row = parsed.add_sentence(sentence.text, [], sentence.doc)
    for span, mention in zip(spans, sentence.mentions, strict=True):
        written = mention.image or sentence.image
        image = parsed.add_image(inside(folder, written), written, place) if written else ""
        parsed.add_mentions(row, [span], image)


def _class(parsed: Parsed, record: ClassRecord, place: Place) -> Class:
    parsed.check_ids(record.members + record.not_members + record.hard_negatives, place)
    found = Class(record.id, record.name, record.coarse, record.parent, record.rivals)
    found.judge(record.not_members, NOT_MEMBER)
    found.judge(record.hard_negatives, HARD_NEGATIVE)
    found.judge(record.members)
    return found
