"""An entity corpus in any layout, checked, and the `Imported` that it becomes."""

import warnings
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from PIL import Image

from core.common.errors import FileError, UserError
from core.common.files import stored_name
from core.common.language import tr, tr_noop
from core.formats import limits
from core.formats.annotators import labels_and_votes
from core.formats.imported import LABEL_COLUMNS, VOTE_COLUMNS, WHOLE_DATASET, Imported
from core.formats.reading import Reading
from core.formats.tables.cells import YES, plain
from core.multiexpan import questions

Place = tuple[Path, int | None]
LIST_COLUMNS = ("aliases", "images")
NOT_A_TERM, CODE_COLUMN = "not_a_term", "code:"
"""Columns of an export that hold labels. A code table's name follows the colon."""
MENTION_COLUMNS = {"sentence": int, "entity": "str", "start": int, "end": int, "image": "str"}


class Span(NamedTuple):
    """Offsets count characters from 0, and the end is excluded."""

    start: int
    end: int
    entity: str


@dataclass
class Class:
    """`coarse` names a parent that has no record of its own; `parent` is the key of one that has."""

    key: str
    name: str | None = None
    coarse: str | None = None
    parent: str | None = None
    rivals: list[str] = field(default_factory=list)
    judgements: dict[str, str] = field(default_factory=dict)

    def judge(self, entities: Iterable[str], judgement: str = questions.MEMBER) -> None:
        """Where a file says both, membership holds."""
        for entity in entities:
            if self.judgements.get(entity) != questions.MEMBER:
                self.judgements[entity] = judgement


@dataclass
class Parsed:
    """`classes` are labels unless the import keeps them as a reference. `starter_classes` always
    are, and `reference_classes` never. Images are named by their keys in `files`.

    `answers` has each entity, class, judgement and annotator, where the files name annotators.
    """

    reading: Reading
    entities: dict[str, dict[str, Any]] = field(default_factory=dict)
    documents: list[tuple[str, str]] = field(default_factory=list)
    sentences: list[tuple[str, str]] = field(default_factory=list)
    mentions: list[tuple[int, str, int, int, str]] = field(default_factory=list)
    classes: dict[str, Class] = field(default_factory=dict)
    starter_classes: dict[str, Class] = field(default_factory=dict)
    reference_classes: dict[str, Class] = field(default_factory=dict)
    queries: list[tuple[str, list[str]]] = field(default_factory=list)
    files: dict[str, Path] = field(default_factory=dict)
    answers: list[tuple[str, str, str, str]] = field(default_factory=list)
    _titles: dict[str, str] = field(default_factory=dict)
    _stored_names: dict[Path, str] = field(default_factory=dict)

    def class_called(self, key: str) -> Class:
        """The class with this key, which is created if it is new."""
        if key not in self.classes:
            self.classes[key] = Class(key)
        return self.classes[key]

    def class_named(self, title: str) -> Class:
        """The class of this name, in whatever letter case it was first written."""
        if title not in self.classes and (
            first := self._titles.setdefault(plain(title).rstrip(".。"), title)
        ):
            if first != title:
                said = tr("The classes “{one}” and “{other}” are one.", one=first, other=title)
                self.reading.assume(said)
            title = first
        return self.class_called(title)

    def check_ids(self, ids: Iterable[str], place: Place) -> None:
        """Raise a `FileError` at `place` unless each id is that of an entity."""
        for entity in ids:
            if entity not in self.entities:
                raise FileError(
                    *place, tr("there is no entity with the id “{entity}”.", entity=entity)
                )

    def remove_entities(self, ids: Collection[str]) -> None:
        """Leave these entities out, with their mentions and judgements, and any class left empty."""
        self.entities = {key: each for key, each in self.entities.items() if key not in ids}
        self.mentions = [mention for mention in self.mentions if mention[1] not in ids]
        for key, found in list(self.classes.items()):
            found.judgements = {e: value for e, value in found.judgements.items() if e not in ids}
            if not found.judgements:
                del self.classes[key]

    def add_sentence(self, text: str, spans: Sequence[Span], doc: str = "", image: str = "") -> int:
        """Add a sentence with its mentions, and return its row number."""
        row = len(self.sentences)
        self.sentences.append((text, doc))
        self.add_mentions(row, spans, image)
        if row % 20_000 == 19_999:
            self.reading.progress(tr_noop("Reading sentences"), row + 1, 0)
        return row

    def add_mentions(self, row: int, spans: Sequence[Span], image: str) -> None:
        """Add mentions to the sentence in that row."""
        self.mentions += [(row, entity, start, end, image) for start, end, entity in spans]

    def add_image(self, path: Path | None, written: str, place: Place) -> str:
        """The image's stored name. A bad one is listed, and is "". None lies out of bounds."""
        with self.reading.row():
            if path is None:
                raise FileError(
                    *place,
                    tr("the image “{written}” lies outside the corpus's folder.", written=written),
                )
            if path not in self._stored_names:
                _check_image(path, written, place)
                self._stored_names[path] = name = stored_name(path)
                self.files[name] = path
                self.reading.used(path, tr("pictures"))
                if len(self.files) % 500 == 0:
                    self.reading.progress(tr_noop("Checking images"), len(self.files), 0)
            return self._stored_names[path]
        return ""

    def assemble(self, reference: bool) -> Imported:
        """With `reference`, `classes` are kept for scoring and are not labels."""
        answers = pd.DataFrame(self.answers, columns=VOTE_COLUMNS, dtype=object)
        agreed, votes = labels_and_votes(answers, self.reading, reference)
        for entity, key, judgement in agreed.itertuples(index=False):
            self.classes[key].judge([entity], judgement)
        scored = self.reference_classes | (self.classes if reference else {})
        if reference and not scored:
            raise UserError(tr("This corpus has no classes to keep as a reference."))
        tables = {
            "sentences": pd.DataFrame(self.sentences, columns=["text", "doc"], dtype="str"),
            "mentions": pd.DataFrame(self.mentions, columns=list(MENTION_COLUMNS)).astype(
                MENTION_COLUMNS
            ),
        }
        if self.documents:
            tables["documents"] = pd.DataFrame(self.documents, columns=["id", "text"], dtype="str")
        items = pd.DataFrame(self.entities.values())
        answered = [name for name in items if name == NOT_A_TERM or name.startswith(CODE_COLUMN)]
        said = [label for name in answered for label in _answers(items, name)]
        items = items.drop(columns=answered)
        unstated = {*LIST_COLUMNS} - {*items} | (set() if self.sentences else {*tables})
        if scored or (self.classes and self.sentences):
            tables |= self._reference_tables(scored)
        labelled = self.starter_classes | ({} if reference else self.classes)
        labels = {label[:2]: label for each in labelled.values() for label in _labels(each)}
        return Imported(
            items=_completed(items),
            labels=pd.DataFrame([*labels.values(), *said], columns=LABEL_COLUMNS),
            tables=tables,
            files=self.files,
            placeholders=frozenset(unstated),
            votes=votes.assign(question=votes["question"].map(questions.CLASS.of)),
        )

    def _reference_tables(self, scored: dict[str, Class]) -> dict[str, pd.DataFrame]:
        members = [
            (key, entity)
            for key, each in scored.items()
            for entity, judgement in each.judgements.items()
            if judgement == questions.MEMBER
        ]
        queries = [query for query in self.queries if query[0] in scored]
        return {
            "reference": pd.DataFrame(members, columns=["class", "entity"]),
            "queries": pd.DataFrame(queries, columns=["class", "seeds"]),
        }


def _completed(items: pd.DataFrame) -> pd.DataFrame:
    items = items.reindex(columns=list(dict.fromkeys(["id", "name", *LIST_COLUMNS, *items])))
    for column in items:
        if column in LIST_COLUMNS:
            items[column] = [
                each if isinstance(each, list) else [] for each in items[column].tolist()
            ]
        else:
            items[column] = items[column].fillna("")
    return items


def _answers(items: pd.DataFrame, column: str) -> Iterator[tuple[str, str, Any]]:
    for entity, cell in zip(items["id"], items[column].fillna(""), strict=True):
        if column != NOT_A_TERM and cell:
            yield entity, questions.CODE.of(column.removeprefix(CODE_COLUMN)), cell
        elif cell.lower() in YES:
            yield entity, questions.IS_TERM, False


def _labels(found: Class) -> Iterator[tuple[str, str, Any]]:
    parent = found.parent
    if found.coarse:
        parent = f"coarse/{found.coarse}"
        yield WHOLE_DATASET, questions.NAME.of(parent), found.coarse
    if parent:
        yield WHOLE_DATASET, questions.PARENT.of(found.key), parent
    yield WHOLE_DATASET, questions.NAME.of(found.key), found.name or found.key
    if found.rivals:
        yield WHOLE_DATASET, questions.RIVALS.of(found.key), found.rivals
    for entity, judgement in found.judgements.items():
        yield entity, questions.CLASS.of(found.key), judgement


def _check_image(path: Path, written: str, place: Place) -> None:
    try:
        quiet = warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning)
        with quiet, Image.open(path) as image:
            if image.width * image.height > limits.IMAGE_PIXELS:
                raise Image.DecompressionBombError
            image.draft(None, (64, 64))  # A JPEG shows damage as well at an eighth of its size.
            image.load()
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        if isinstance(error, FileNotFoundError):
            cause = tr("the image “{written}” is missing.", written=written)
        elif isinstance(error, Image.DecompressionBombError):
            limit = limits.IMAGE_PIXELS // 10**6
            cause = tr(
                "the image “{written}” is larger than the limit of {limit} megapixels.",
                written=written,
                limit=limit,
            )
        else:
            cause = tr("the image “{written}” is not a readable image.", written=written)
        raise FileError(*place, cause) from error
