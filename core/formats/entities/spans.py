"""Texts whose mentions a labelling tool gives by offsets: brat, doccano, Prodigy, Label Studio."""

import re
from pathlib import Path
from typing import Any

from core.common.errors import FileError
from core.common.language import tr, tr_noop
from core.formats.annotators import ANNOTATOR
from core.formats.archives import inside
from core.formats.entities import conll
from core.formats.entities.concepts import Annotated, Mark, misplaced
from core.formats.entities.documents import TEXT
from core.formats.entities.parsed import Place
from core.formats.ledger import Contents
from core.formats.reading import Reading
from core.formats.tables.cells import tidy
from core.formats.tables.lists import decoded
from core.formats.tables.reader import ID, Column, TableFile
from core.formats.tables.sheets import cell_text
from core.formats.text import numbered_lines, read_text

MARKED_TEXTS = tr_noop("Texts with marked spans (doccano and the like)")
SPANS = re.compile(r"""(?s)\[\s*(?:[\[(]\s*\d+\s*,\s*\d+\s*,|\{.*["'](?:start\w*|offset)["'])""")
TOKENS = Column("tokens", ("words",), required=True)
TAGS = Column("tags", ("ner tags", "labels", "ner"), required=True)
_STARTS = ("start", "start_offset", "start_idx", "start_char", "start_pos", "offset")
_ENDS = ("end", "end_offset", "end_idx", "end_char", "end_pos")
_KINDS = ("labels", "label", "type", "label_type", "category", "tag")
_WORDINGS = ("text", "entity", "mention", "word")
BRAT_MENTION = re.compile(r"(T\w+)\t(.+?) (\d{1,9}) (?:\d+;\d+ )*(\d{1,9})\t(.*)")
BRAT_CONCEPT = re.compile(r"N\w+\t\S+ (T\w+) (\S+)")


def span_columns(file: TableFile) -> list[str]:
    """The headers of the columns that list spans."""
    records = file.first_records
    return [name for name in file.header if any(SPANS.match(r.get(name, "")) for r in records)]


def holds_spans(file: TableFile) -> bool:
    """Whether a table's rows are texts with marked spans, or tokens with tags."""
    return bool(span_columns(file)) or file.has([TOKENS, TAGS])


def read_records(path: Path, reading: Reading, texts: Annotated) -> str:
    """Add a table's texts and marks to `texts`, and return the name of its layout."""
    file, source = TableFile(path, reading), path.name.split(".")[0]
    headers = span_columns(file)
    columns = [Column(f"spans {at}" if at else "spans", (h,)) for at, h in enumerate(headers)]
    table = file.read(
        [ID, ANNOTATOR, *([TEXT, *columns] if headers else [TOKENS, TAGS])], exact=True
    )
    table.drop(table.extras, tr("no part of this layout"))
    for line, row in zip(
        table.lines_of(table.rows.index), table.rows.to_dict("records"), strict=True
    ):
        with reading.row():
            try:
                if headers:
                    text, listed = row["text"], [row[c.name].strip() or "[]" for c in columns]
                    marks = [m for cell in listed for s in decoded(cell) for m in _marks(s)]
                    marks = [_located(mark, text, (path, line)) for mark in marks]
                else:
                    text, marks = _tagged(decoded(row["tokens"]), decoded(row["tags"]))
            except (
                TypeError,
                ValueError,
                KeyError,
                IndexError,
                AttributeError,
                OverflowError,
            ) as error:
                cause = tr("each span needs its offsets and the name of its type.")
                raise FileError(path, line, cause) from error
            marks = [m._replace(annotator=m.annotator or row.get("annotator", "")) for m in marks]
            texts.add(path, row.get("id") or f"{path.name}:{line}", text, marks, source)
    return file.tool or MARKED_TEXTS


def _tagged(tokens: list[str], typed: list[str]) -> tuple[str, list[Mark]]:
    tags = [tag for cell in typed if (tag := conll.tag_of(cell))]
    if len(tags) != len(tokens):
        raise ValueError
    return conll.marked(tokens, tags)


def _marks(span: Any) -> list[Mark]:
    """One for each of the span's types. Its wording is "" if the tool does not repeat it."""
    if not isinstance(span, dict):
        span = dict(zip(("start", "end", "label"), span, strict=False))

    def field(names: tuple[str, ...], default: Any = None) -> Any:
        return next((span[name] for name in names if span.get(name) is not None), default)

    start, wording, kinds = int(field(_STARTS)), field(_WORDINGS, ""), field(_KINDS)
    end = int(field(_ENDS, start + len(wording)))
    kinds = kinds if isinstance(kinds, list) else [kinds]
    return [
        Mark(start, end, tidy(kind), wording, None, cell_text(span.get("user"))) for kind in kinds
    ]


def _located(mark: Mark, text: str, place: Place) -> Mark:
    """Tools count line ends and emoji in different ways, so a wording outranks its offsets."""
    start, end, wording = mark.start, mark.end, mark.wording
    if wording and text[start:end].split() != wording.split():
        slack = 1 + text.count("\n", 0, start) + len(text[:start].encode("utf-16-le")) // 2 - start
        places = range(max(start - abs(slack) - 1, 0), start + abs(slack) + 2)
        near = [at for at in places if text.startswith(wording, at)]
        if not near:
            raise misplaced(text, start, end, wording, place)
        start = min(near, key=lambda at: abs(at - mark.start))
        end = start + len(wording)
    found = text[start:end]
    if not (0 <= start < end <= len(text) and found.strip()):
        cause = tr("the offsets {start} to {end} are no span of the text.", start=start, end=end)
        raise FileError(*place, cause)
    start += len(found) - len(found.lstrip())  # A mouse often selects a space too.
    end = start + len(found.strip())
    return mark._replace(start=start, end=end, wording=" ".join(found.split()))


def read_brat(path: Path, reading: Reading, texts: Annotated, folder: Path) -> None:
    """Add an `.ann` file's marks, and the text of the same name, to `texts`."""
    source = inside(path.parent, path.with_suffix(".txt").name)
    if source is None or not source.is_file():
        cause = tr("is a brat file, and there is no {name} beside it.", name=path.stem + ".txt")
        reading.reject(path, None, cause)
        return
    text, lines = read_text(source), list(numbered_lines(path))
    contents = reading.ledger.open(path, "brat", Contents(len(lines)))
    reading.used(source, tr("documents"))
    concepts = {found[1]: found[2] for _, line in lines if (found := BRAT_CONCEPT.match(line))}
    marks = []
    for number, line in lines:
        if found := BRAT_MENTION.fullmatch(line):
            key, kind, start, end, wording = found.groups()
            mark = Mark(int(start), int(end), kind, wording, concepts.get(key))
            # A mention in pieces, "left ... lung", keeps its own wording and covers them all.
            is_broken = ";" in line.split("\t")[1]
            with reading.row():
                whole = _located(
                    mark._replace(wording="") if is_broken else mark, text, (path, number)
                )
                marks.append(whole._replace(wording=wording) if is_broken else whole)
        elif line.startswith("T"):
            reading.reject(
                path, number, tr("each span needs its offsets and the name of its type.")
            )
        elif not line.startswith("N"):
            contents.leave_out([number], tr("a relation, an event, an attribute or a note"))
    place = path.relative_to(folder)
    texts.add(
        path,
        place.with_suffix("").as_posix(),
        text,
        marks,
        place.parts[0] if place.parent.name else "",
    )
