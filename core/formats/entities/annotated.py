"""Corpora whose mentions people marked: PubTator and CoNLL. A mention's type becomes a class."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby, islice
from pathlib import Path

from core.common.errors import FileError
from core.common.language import tr
from core.formats.entities import prose
from core.formats.entities.parsed import Parsed, Place, Span
from core.formats.tables.cells import plain
from core.formats.text import inner_name, numbered_lines

PUBTATOR, CONLL = "PubTator", "CoNLL"
CONLL_SUFFIXES = (".conll", ".iob", ".iob2", ".bio", ".bmes")
SNIFFED_SUFFIXES = (".txt", ".tsv", ".pubtator", ".train", ".dev", ".test", "")
SNIFFED_LINES = 500
PASSAGE = re.compile(r"([^|\t]+)\|([ta])\|(.*)")
TAG = re.compile(r"O|([BIMESLU])(?:[-_](.+))?")
NO_CONCEPT = ("", "-", "-1", "CUI-less")
# The NCBI Disease corpus types a mention by how it is worded. All of them are diseases.
DISEASE_TYPES = ("SpecificDisease", "DiseaseClass", "Modifier", "CompositeMention")


def layout_of(path: Path) -> str | None:
    """PubTator or CoNLL, going by the file's first lines."""
    suffix = Path(inner_name(path)).suffix
    if suffix in CONLL_SUFFIXES:
        return CONLL
    with suppress(FileError):
        if suffix in SNIFFED_SUFFIXES:
            lines = [line for _, line in islice(numbered_lines(path), SNIFFED_LINES)]
            if lines and PASSAGE.match(lines[0]):
                return PUBTATOR
            tags = [cells[-1] for line in lines if len(cells := line.split()) > 1]
            tagged = [tag for tag in tags if TAG.fullmatch(tag)]
            is_sequence = "O" in tagged and any(len(tag) > 2 or tag == "I" for tag in tagged)
            if is_sequence and len(tagged) > 0.8 * len(lines):
                return CONLL
    return None


class _Concepts:
    """An entity takes its commonest wording as its name, and its commonest type as its class."""

    def __init__(self) -> None:
        self._wordings: dict[str, Counter[str]] = defaultdict(Counter)
        self._types: dict[str, Counter[str]] = defaultdict(Counter)

    def count(self, concept: str | None, wording: str, kind: str) -> str:
        """The entity's id: its concept's or, if the corpus gives none, its wording in lower case."""
        key = concept or plain(wording) or wording
        self._wordings[key][wording] += 1
        self._types[key]["Disease" if kind in DISEASE_TYPES else kind] += 1
        return key

    def add_to(self, parsed: Parsed) -> None:
        for key, wordings in self._wordings.items():
            distinct: dict[str, str] = {}
            for wording, _ in wordings.most_common():
                distinct.setdefault(plain(wording), wording)
            name, *aliases = distinct.values()
            parsed.entities[key] = {"id": key, "name": name, "aliases": aliases}
            if kind := self._types[key].most_common(1)[0][0]:
                parsed.class_called(kind).judge([key])


def read_annotated(parsed: Parsed, layout: str, paths: Sequence[Path]) -> None:
    """Read PubTator or CoNLL files into `parsed`."""
    concepts, seen = _Concepts(), set[tuple[str, str]]()
    for path in paths:
        if layout == CONLL:
            _read_conll(parsed, path, concepts)
            continue
        for doc, text, marks in _pubtator_documents(parsed, path):
            if (doc, text) not in seen:
                seen.add((doc, text))
                _add_document(parsed, doc, text, marks, concepts)
    concepts.add_to(parsed)


Marks = list[tuple[Place, list[str]]]


def _pubtator_documents(parsed: Parsed, path: Path) -> Iterator[tuple[str, str, Marks]]:
    doc, passages, marks = "", list[str](), Marks()
    for number, line in numbered_lines(path):
        cells = [cell.strip() for cell in line.split("\t")]
        if passage := PASSAGE.match(line):
            if passages and (passage[1].strip() != doc or passage[2] == "t"):
                yield doc, "\n".join(passages), marks
                passages, marks = [], []
            doc = passage[1].strip()
            passages.append(passage[3])
        elif len(cells) < 4:
            cause = tr(
                "the line is not a title, an abstract, or a mention with tabs between its cells."
            )
            parsed.reading.reject(path, number, cause)
        elif cells[0] != doc:
            cause = tr(
                "the document “{doc}” has no title or abstract just above this line.",
                doc=cells[0],
            )
            parsed.reading.reject(path, number, cause)
        elif not cells[1][:1].isalpha():  # A relation has its type there, such as CID.
            marks.append(((path, number), cells))
    if passages:
        yield doc, "\n".join(passages), marks


def _add_document(parsed: Parsed, doc: str, text: str, marks: Marks, concepts: _Concepts) -> None:
    spans = []
    for place, cells in marks:
        with parsed.reading.row():
            _, first, last, wording, kind, ids, parts = [*cells, "", "", ""][:7]
            start, end = _offsets(text, first, last, wording, place)
            # A composite mention, "renal and hepatic failure", stands for several concepts.
            listed, wordings = ids.split("|"), parts.split("|")
            if not all(wordings) or len(wordings) != len(listed):
                wordings = [wording] * len(listed)
            for concept, own in zip(map(str.strip, listed), wordings, strict=True):
                key = concepts.count(None if concept in NO_CONCEPT else concept, own, kind)
                spans.append(Span(start, end, key))
    parsed.documents.append((doc, text))
    for sentence, held in prose.sentences(text, list(dict.fromkeys(spans))):
        parsed.add_sentence(sentence, held, doc)


def _offsets(text: str, first: str, last: str, wording: str, place: Place) -> tuple[int, int]:
    if not all(re.fullmatch(r"\d{1,9}", offset) for offset in (first, last)):
        raise FileError(
            *place,
            tr("the offsets “{first}” and “{last}” are not whole numbers.", first=first, last=last),
        )
    start, end = int(first), int(last)
    # Corpora write quotation marks differently in the text and in the mention.
    found, wanted = (re.sub(r"\W", "", each) for each in (text[start:end], wording))
    if not (wording and start < end <= len(text)) or found != wanted:
        cause = tr(
            "the offsets {start} to {end} hold “{found}”, not “{wording}”.",
            start=start,
            end=end,
            found=text[start:end][:60],
            wording=wording,
        )
        raise FileError(*place, cause)
    return start, end


def _read_conll(parsed: Parsed, path: Path, concepts: _Concepts) -> None:
    doc = path.name
    lines = numbered_lines(path, keep_blank=True)
    for filled, block in groupby(lines, key=lambda line: bool(line[1].strip())):
        tokens, tags = [], []
        for number, line in block if filled else ():
            cells = line.split()
            tag = TAG.fullmatch(cells[-1])
            if cells[0] == "-DOCSTART-":
                named = re.search(r"\((.+)\)", line)
                doc = named[1] if named else f"{path.name}:{number}"
            elif tag and (len(cells) > 1 or line[0].isspace()):
                tokens.append(cells[0] if len(cells) > 1 else " ")
                tags.append((tag[1] or "O", tag[2] or ""))
            elif not line.startswith("#"):
                cause = tr(
                    "the line must be a token and then a tag such as B-Drug or O, not “{line}”.",
                    line=line[:60],
                )
                parsed.reading.reject(path, number, cause)
        text, offsets = prose.joined(tokens)
        spans = []
        for first, last, kind in _tagged_runs(tags):
            start, end = offsets[first][0], offsets[last][1]
            if wording := text[start:end].strip():
                spans.append(Span(start, end, concepts.count(None, wording, kind)))
        if spans:
            parsed.add_sentence(text, spans, doc)


def _tagged_runs(tags: list[tuple[str, str]]) -> list[tuple[int, int, str]]:
    """First token, last token and type of each mention, in IOB1, IOB2, BIOES, BILOU or BMES."""
    runs: list[tuple[int, int, str]] = []
    for at, (mark, kind) in enumerate(tags):
        goes_on = at and mark in "IMEL" and tags[at - 1][0] in "BIM" and tags[at - 1][1] == kind
        if goes_on:
            runs[-1] = (runs[-1][0], at, kind)
        elif mark != "O":
            runs.append((at, at, kind))
    return runs
