"""The layouts of the set expansion papers: MESED, CGExpan, SetExpan and UltraWiki.

Their pickles are never opened, since loading one can run code. `gt/` says the same.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import takewhile
from pathlib import Path, PureWindowsPath

from pydantic import Field

from core.common.errors import FileError, UserError
from core.common.language import tr
from core.formats.archives import inside
from core.formats.entities import prose
from core.formats.entities.parsed import Class, Parsed, Place, Span
from core.formats.entities.plain import Record, Word, records, validated
from core.formats.ledger import Contents
from core.formats.tables.cells import tidy
from core.formats.text import numbered_lines, parse_json, read_text
from core.multiexpan.questions import HARD_NEGATIVE, MEMBER, NOT_MEMBER

GRADES = {MEMBER: 1, NOT_MEMBER: 0, HARD_NEGATIVE: -1}
"""The papers' loaders take a grade of 1 or more for a member, and ignore the rest."""


class TokenMention(Record):
    """A mention whose `start` and `end` count tokens, and not characters."""

    entity: Word = Field(alias="entityId")
    start: int
    end: int


class TokenSentence(Record):
    """A tokenised sentence with its mentions."""

    tokens: list[str]
    mentions: list[TokenMention] = Field(alias="entityMentions")
    doc: str = Field("", alias="articleId")
    image: str = ""


class UltraQuery(Record):
    """One of UltraWiki's queries: wanted and unwanted seeds, and the true entities of each."""

    group_id: Word
    pos_seeds: list[Word]
    pos_gt: list[Word]
    neg_seeds: list[Word] = Field([])
    neg_gt: list[Word] = Field([])


def find_file(folder: Path, name: str) -> Path | None:
    """The one file of this name, plain or gzipped, at most three folders down."""
    for depth in range(4):
        found = [
            path
            for parent in (folder.glob("*/" * depth) if depth else [folder])
            for path in (parent / name, parent / f"{name}.gz")
            if path.is_file()
        ]
        places = sorted({path.parent.relative_to(folder).as_posix() for path in found})
        if len(places) > 1:
            raise UserError(
                tr(
                    "“{name}” holds several corpora: {places}. Choose one.",
                    name=folder.name,
                    places=", ".join(places),
                )
            )
        if found:
            return found[0]
    return None


def read_token_corpus(parsed: Parsed, names: Path, folder: Path, images: Path | None) -> None:
    """`names` is entity2id.txt. SetExpan keeps it in intermediate/, and the rest beside that."""
    data = names.parent.parent if names.parent.name == "intermediate" else names.parent
    sentences = find_file(data, "sentences.json") if data.is_relative_to(folder) else None
    if sentences is None:
        raise UserError(tr("“{name}” has entity2id.txt and no sentences.json.", name=folder.name))
    parsed.reading.ledger.explain_unused([".pkl"], tr("a pickle, which could run code if opened"))
    _read_names(parsed, names)
    _read_sentences(parsed, sentences, _image_finder(folder, data, images))
    for path in _class_files(data, "gt/*.txt*"):
        _read_members(parsed, path)
    for path in _class_files(data, "query*/*.txt*", "query-*.txt", "*/query-*.txt"):
        _read_queries(parsed, path)
    classes = [*parsed.classes.values(), *parsed.starter_classes.values()]
    used = {mention[1] for mention in parsed.mentions}.union(*(each.judgements for each in classes))
    used = used.union(*(seeds for _, seeds in parsed.queries))
    if unused := len(parsed.entities) - len(used):
        parsed.entities = {key: entity for key, entity in parsed.entities.items() if key in used}
        parsed.reading.notes.append(
            tr("Entities left out, being in no sentence or class: {unused:,}.", unused=unused)
        )


def _lines(parsed: Parsed, path: Path, as_what: str) -> list[tuple[int, str]]:
    lines = list(numbered_lines(path))
    parsed.reading.ledger.open(path, as_what, Contents(len(lines)))
    return lines


def _read_names(parsed: Parsed, path: Path) -> None:
    for number, line in _lines(parsed, path, tr("names")):
        match = re.fullmatch(r"(.*\S)\s*\t\s*([0-9]+)", tidy(line))
        if match is None:
            parsed.reading.reject(
                path, number, tr("the line must be a name, a tab and a whole number.")
            )
        elif (key := match[2]) in parsed.entities:
            parsed.entities[key]["aliases"].append(match[1])
        else:
            parsed.entities[key] = {"id": key, "name": match[1], "aliases": []}


def _image_finder(folder: Path, data: Path, images: Path | None) -> Callable[[str], Path | None]:
    """MESED keeps its images beside its data folder. Nothing else outside `folder` is read."""
    data = data.resolve()
    allowed = [folder.resolve(), *data.parent.glob("image*/"), data.parent.parent / "dataset/image"]

    @cache
    def find(written: str) -> Path | None:
        if images:
            return inside(images, PureWindowsPath(written).name)
        path = inside(Path(data.anchor), str(data / written))
        return path if path and any(map(path.is_relative_to, allowed)) else None

    return find


def _read_sentences(parsed: Parsed, path: Path, find_image: Callable[[str], Path | None]) -> None:
    rows: dict[tuple[str, str], int] = {}
    for place, sentence in records(parsed, path, TokenSentence):
        with parsed.reading.row():
            parsed.check_ids([mention.entity for mention in sentence.mentions], place)
            text, offsets = prose.joined(sentence.tokens)
            spans = [_span(mention, offsets, place) for mention in sentence.mentions]
            image = sentence.image and parsed.add_image(
                find_image(sentence.image), sentence.image, place
            )
            # MESED repeats a sentence for each of its entities, with that entity's image.
            if (key := (text, sentence.doc)) not in rows:
                rows[key] = parsed.add_sentence(text, [], sentence.doc)
            parsed.add_mentions(rows[key], spans, image)


def _span(mention: TokenMention, offsets: list[tuple[int, int]], place: Place) -> Span:
    if not 0 <= mention.start <= mention.end < len(offsets):
        raise FileError(
            *place,
            tr(
                "the tokens {start} to {end} are not inside the sentence, which has {count}. "
                "They count from 0, end included.",
                start=mention.start,
                end=mention.end,
                count=len(offsets),
            ),
        )
    start, end = offsets[mention.start][0], offsets[mention.end][1]
    if start == end:
        raise FileError(*place, tr("the token {start} is empty.", start=mention.start))
    return Span(start, end, mention.entity)


def _class_files(data: Path, *patterns: str) -> list[Path]:
    found = {path for pattern in patterns for path in data.glob(pattern)}
    return sorted(path for path in found if not path.name.startswith("."))


def _class_key(path: Path) -> str:
    return path.name.split(".")[0].removeprefix("query-")


def _read_members(parsed: Parsed, path: Path) -> None:
    found = parsed.class_called(_class_key(path))
    for number, line in _lines(parsed, path, tr("classes")):
        with parsed.reading.row():
            match = re.fullmatch(r"(\d+)\s*\t.*\t\s*(-?\d{1,9})", line.strip())
            if match is None:
                raise FileError(
                    path, number, tr("the line must be an id, a name and a grade, with tabs.")
                )
            parsed.check_ids([match[1]], (path, number))
            grade = int(match[2])
            judgement = MEMBER if grade > 0 else HARD_NEGATIVE if grade < 0 else NOT_MEMBER
            found.judge([match[1]], judgement)


def _read_queries(parsed: Parsed, path: Path) -> None:
    key = _class_key(path)
    lines = _lines(parsed, path, tr("queries"))
    queries = list(takewhile(lambda line: line[1].strip() != "EXIT", lines))
    after = [number for number, _ in lines[len(queries) + 1 :]]
    parsed.reading.ledger.leave_out_lines(path, after, tr("after EXIT"))
    for number, line in queries:
        with parsed.reading.row():
            parsed.check_ids(seeds := line.split(), (path, number))
            if key in parsed.classes:
                parsed.queries.append((key, seeds))
            else:  # With no list of members, the seeds are all that is known of the class.
                parsed.starter_classes.setdefault(key, Class(key)).judge(seeds)


def read_ultrawiki(parsed: Parsed, sentences: Path) -> None:
    """Read UltraWiki's `ent2sents.json`, and the files beside it, into `parsed`."""
    names = find_file(sentences.parent, "entities.txt")
    if names is None:
        raise UserError(
            tr("“{name}” has ent2sents.json and no entities.txt.", name=sentences.parent.name)
        )
    for _, line in _lines(parsed, names, tr("names")):
        parsed.entities[line.strip()] = {"id": line.strip(), "name": line.strip()}
    _read_unmarked_sentences(parsed, sentences)
    for path in _class_files(sentences.parent, "query/*.json*"):
        for query in _ultra_queries(parsed, path):
            coarse = _class_key(path)
            found = parsed.class_called(f"{coarse} {query.group_id}")
            found.coarse = coarse
            found.judge(query.neg_seeds + query.neg_gt, HARD_NEGATIVE)
            found.judge(query.pos_seeds + query.pos_gt)
            parsed.queries.append((found.key, query.pos_seeds))


def _read_unmarked_sentences(parsed: Parsed, path: Path) -> None:
    by_name = parse_json(read_text(path), path)
    parsed.reading.used(path, tr("sentences"))
    if not isinstance(by_name, dict):
        raise FileError(path, None, tr("must be one JSON object, from each name to its sentences."))
    spans: dict[str, list[Span]] = {}
    nameless = 0
    for name, texts in by_name.items():
        with parsed.reading.row():
            parsed.check_ids([name := name.strip()], (path, None))
            if not (isinstance(texts, list) and all(isinstance(text, str) for text in texts)):
                raise FileError(
                    path, None, tr("the sentences of “{name}” must be a list of texts.", name=name)
                )
            patterns = [rf"(?<!\w){re.escape(name)}(?!\w)", re.escape(name)]
            for text in texts:
                if match := _first_match(patterns, text):
                    spans.setdefault(text, []).append(Span(*match.span(), name))
                else:
                    nameless += 1
    for text, found in spans.items():
        parsed.add_sentence(text, found)
    if nameless:
        parsed.reading.notes.append(
            tr("Sentences left out, lacking their entity's name: {nameless:,}.", nameless=nameless)
        )


def _first_match(patterns: Sequence[str], text: str) -> re.Match[str] | None:
    return next(filter(None, (re.search(each, text, re.IGNORECASE) for each in patterns)), None)


def _ultra_queries(parsed: Parsed, path: Path) -> Iterator[UltraQuery]:
    listed = parse_json(read_text(path), path)
    parsed.reading.used(path, tr("queries"))
    for fields in listed if isinstance(listed, list) else [listed]:
        with parsed.reading.row():
            query = validated(UltraQuery, fields, (path, None))
            named = query.pos_seeds + query.pos_gt + query.neg_seeds + query.neg_gt
            parsed.check_ids(named, (path, None))
            yield query
