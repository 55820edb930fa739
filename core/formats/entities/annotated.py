"""Corpora whose mentions people marked, and PubTator in particular. A type becomes a class."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from core.common.errors import FileError, UserError
from core.common.language import tr
from core.formats.entities import conll, spans
from core.formats.entities.concepts import Annotated, Concepts, Mark, misplaced
from core.formats.entities.parsed import Parsed, Place
from core.formats.ledger import Contents
from core.formats.reading import Reading
from core.formats.tables.reader import TableFile, table_stem
from core.formats.text import beginning, inner_name, numbered_lines

PUBTATOR, CONLL, BRAT, RECORDS = "PubTator", "CoNLL", "brat", spans.MARKED_TEXTS
SNIFFED_SUFFIXES = (".txt", ".tsv", ".pubtator", ".train", ".dev", ".test", ".char", ".anns", "")
SNIFFED_FILES = 10
PASSAGE = re.compile(r"([^|\t]+)\|([ta])\|(.*)")
NO_CONCEPT = ("", "-", "-1", "CUI-less")


def read_annotated(parsed: Parsed, paths: Sequence[Path], folder: Path) -> bool:
    """Read the files into `parsed`, if they have one of these layouts."""
    reading, concepts, texts = parsed.reading, Concepts(parsed), Annotated()
    # A few files tell, so that a folder of many documents is not read twice.
    likely = [path for path in paths if path.suffix.lower() == ".ann"] or paths
    if not (layout := next(filter(None, map(_layout_of, likely[:SNIFFED_FILES])), None)):
        return False
    reading.layout, seen = layout, set[tuple[str, str]]()
    for path in likely:
        if _layout_of(path) != layout:
            continue
        if layout == CONLL:
            conll.read_conll(parsed, path, concepts)
        elif layout == BRAT:
            spans.read_brat(path, reading, texts, folder)
        elif layout == RECORDS:
            reading.layout = spans.read_records(path, reading, texts)
        else:
            _read_pubtator(parsed, path, concepts, seen)
    texts.add_to(concepts, parsed)
    concepts.finish()
    return True


def _layout_of(path: Path) -> str | None:
    """Going by the file's first lines. Only a file whose start allows it is opened as a table."""
    with suppress(UserError):
        suffix, start = Path(inner_name(path)).suffix, beginning(path)
        if suffix == ".ann":
            return BRAT
        if suffix in SNIFFED_SUFFIXES and PASSAGE.match(start.lstrip()):
            return PUBTATOR
        may_be_tagged = suffix in (*SNIFFED_SUFFIXES, ".csv") and re.search(r"\bO\b", start)
        if suffix in conll.SUFFIXES or (may_be_tagged and conll.scheme_of(path)):
            return CONLL
        may_have_spans = re.search(r"start|offset|tokens|\[\s*[\[(]\s*\d", start)
        if table_stem(path) and suffix != ".txt" and (may_have_spans or suffix == ".parquet"):
            return RECORDS if spans.holds_spans(TableFile(path, Reading())) else None
    return None


def _read_pubtator(
    parsed: Parsed, path: Path, concepts: Concepts, seen: set[tuple[str, str]]
) -> None:
    contents = parsed.reading.ledger.open(path, PUBTATOR, Contents())
    for doc, text, marks in _pubtator_documents(parsed, path, contents):
        if (doc, text) in seen:
            lines = [line for (_, line), _ in marks if line]
            contents.leave_out(lines, tr("in a document that was read already"))
        else:
            seen.add((doc, text))
            concepts.add_document(doc, text, _marks(parsed, text, marks))


Marks = list[tuple[Place, list[str]]]


def _pubtator_documents(
    parsed: Parsed, path: Path, contents: Contents
) -> Iterator[tuple[str, str, Marks]]:
    doc, passages, marks = "", list[str](), Marks()
    for number, line in numbered_lines(path):
        cells, contents.rows = [cell.strip() for cell in line.split("\t")], contents.rows + 1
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
        elif cells[1][:1].isalpha():  # A relation has its type there, such as CID.
            contents.leave_out([number], tr("a relation, an event, an attribute or a note"))
        else:
            marks.append(((path, number), cells))
    if passages:
        yield doc, "\n".join(passages), marks


def _marks(parsed: Parsed, text: str, marks: Marks) -> list[Mark]:
    found = []
    for place, cells in marks:
        with parsed.reading.row():
            _, first, last, wording, kind, ids, parts = [*cells, "", "", ""][:7]
            start, end = _offsets(text, first, last, wording, place)
            # A composite mention, "renal and hepatic failure", stands for several concepts.
            listed, wordings = ids.split("|"), parts.split("|")
            if not all(wordings) or len(wordings) != len(listed):
                wordings = [wording] * len(listed)
            for concept, own in zip(map(str.strip, listed), wordings, strict=True):
                found.append(
                    Mark(start, end, kind, own, None if concept in NO_CONCEPT else concept)
                )
    return found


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
        raise misplaced(text, start, end, wording, place)
    return start, end
