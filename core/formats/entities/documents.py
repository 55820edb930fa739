"""Plain documents: text files, tables, Word and PDF. They are kept whole, and searched for terms."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from core.common.errors import UserError
from core.common.files import text_digest
from core.common.language import tr, tr_noop
from core.formats.entities import office, prose
from core.formats.entities.parsed import Parsed, Place
from core.formats.reading import Reading
from core.formats.tables.cells import plain, tidy
from core.formats.tables.reader import ID, Column, TableFile, table_stem
from core.formats.text import inner_name, numbered_lines, read_text

TEXT_SUFFIXES = (".txt", ".md", ".text", "")
TEXT_HEADERS = ("content", "document", "body", "abstract", "note", "report", "sentence")
TEXT = Column(
    "text", (*TEXT_HEADERS, "正文", "内容", "文本", "句子", "desc", "description"), True, True
)
CODE = Column("code", ("icd code", "编码", "代码"), required=True)
"""A table with codes and descriptions is a terminology."""
OTHER_COLUMNS = [
    Column("id", ("doc", "doc id", "document id", *ID.headers)),
    Column("image", ("picture", "图片", "图像")),
]
# Eight words, or a sentence's last mark after three; a Chinese word is about two characters.
SENTENCE_LIKE = re.compile(
    rf"(?:\S+ ){{7}}\S|(?:\S+ ){{2}}\S+[.!?]$|[{prose.HAN}]{{16}}|[{prose.HAN}][。！？]"
)
SNIFFED_LINES = 200


class Document(NamedTuple):
    """`source` is whose text it is, such as a patient, if a term must come from several."""

    id: str
    text: str
    image: str = ""
    source: str = ""


ImageFinder = Callable[[str, str, Place], str]
"""Gives a document's stored image, from its name and what its row says of an image."""


def is_plain_text(path: Path) -> bool:
    """Whether the file's extension is that of plain text."""
    return Path(inner_name(path)).suffix in TEXT_SUFFIXES


def holds_documents(path: Path, name: Column) -> bool:
    """Whether a file holds running text, and not a list whose terms are in the column `name`."""
    with suppress(UserError):
        if is_plain_text(path):
            lines = islice(numbered_lines(path), SNIFFED_LINES)
            return _is_running_text(line.split("\t")[0].strip() for _, line in lines)
        if table_stem(path):
            table = TableFile(path, Reading())
            if table.has([name]) or table.has([CODE]):
                return False
            # A list with no header may define its terms, and then its first row is prose too.
            has_header = not _is_running_text(table.first_rows[0])
            headers = _prose_headers(table)
            # A description of a word or two is a name.
            return table.has([replace(TEXT, headers=TEXT.headers[:-2])]) or bool(
                headers and (has_header or len(table.first_rows[0]) == 1)
            )
    return path.suffix.lower() in office.READERS


def read_documents(
    paths: Sequence[Path], folder: Path, reading: Reading, image_of: ImageFinder = lambda *_: ""
) -> Iterator[Document]:
    """The documents in these files, named by their place in `folder`. A table has one in each row."""
    for done, path in enumerate(paths):
        reading.progress(tr_noop("Reading the documents"), done, len(paths))
        name, read = path.relative_to(folder).as_posix(), office.READERS.get(path.suffix.lower())
        if read or is_plain_text(path):
            with reading.row():
                text = tidy((read or read_text)(path))
                reading.used(path, tr("documents"))
                yield Document(name, text, image_of(path.stem, "", (path, None)))
        elif path.suffix.lower() == ".json" and not holds_documents(path, CODE):
            reading.leave_out(path, tr("holds no texts"))
        elif table_stem(path):
            rows = table_rows(TableFile(path, reading, "documents"))
            for line, doc, text, image in rows.itertuples():
                yield Document(doc or f"{name}:{line}", text, image_of(doc, image, (path, line)))
        else:
            cause = tr("is not plain text, a table, a .docx file or a PDF. Save it as one of them.")
            reading.reject(path, None, cause)


def add_documents(
    parsed: Parsed,
    documents: Sequence[Document],
    discover: bool,
    *,
    fewest_sources: int = 0,
    id_of: Callable[[str], str] = lambda key: text_digest(key)[:16],
) -> None:
    """Add the documents, their sentences, and the mentions of `parsed`'s entities.

    To `discover` adds the terms that the texts use. Such a term must occur in `fewest_sources`,
    and gets its id from `id_of`: an id goes into addresses, so a word of the texts does not serve.
    """
    if empty := sum(not each.text for each in documents):
        parsed.reading.notes.append(tr("Documents left out, being empty: {count:,}.", count=empty))
    documents = _distinct([each for each in documents if each.text])
    texts = [prose.unwrapped(each.text) for each in documents]
    found, fewest = _discover(parsed, texts, id_of) if discover else (set(), 0)
    finder, seen = prose.TermFinder(parsed.entities), set()
    sources: dict[str, list[str]] = defaultdict(list)
    for done, (document, text) in enumerate(zip(documents, texts, strict=True)):
        if done % 100 == 0:
            parsed.reading.progress(tr_noop("Finding the terms in the documents"), done, len(texts))
        parsed.documents.append((document.id, document.text))
        spans = finder.find(text, nested=discover)
        for span in spans if found else ():
            sources[span.entity].append(document.source)
        for sentence, own in prose.sentences(text, spans):
            if (sentence, document.image) not in seen:
                # Reports repeat their stock sentences, which would crowd out other contexts.
                seen.update([(sentence, document.image)] if discover or fewest_sources else [])
                parsed.add_sentence(sentence, own, document.id, document.image)
    parsed.remove_entities(
        {e for e in found if len(sources[e]) < fewest or len({*sources[e]}) < fewest_sources}
    )
    if finder.shared_aliases and not discover:
        parsed.reading.notes.append(
            tr(
                "Aliases not looked for, since terms share them: {shared_aliases:,}.",
                shared_aliases=finder.shared_aliases,
            )
        )


def _discover(
    parsed: Parsed, texts: list[str], id_of: Callable[[str], str]
) -> tuple[set[str], int]:
    """Add the terms that are not listed. Return their ids, and the mentions that each must have."""
    from core.discovery.terms import discover

    parsed.reading.progress(tr_noop("Looking for terms"), 0, 1)
    terms, fewest = discover(texts)
    listed = parsed.entities.values()
    taken = {prose.folded(t) for each in listed for t in [each["name"], *each.get("aliases", ())]}
    new = {
        (key := id_of(plain(name))): {"id": key, "name": name, "aliases": aliases}
        for name, aliases in sorted(terms.items())
        if taken.isdisjoint(map(prose.folded, [name, *aliases]))
    }
    parsed.entities |= new
    return set(new), fewest


def _distinct(documents: list[Document]) -> list[Document]:
    """Rows that share an id, such as a patient's, are numbered from the second on."""
    turns: dict[str, int] = defaultdict(int)
    for at, each in enumerate(documents):
        turns[each.id] += 1
        if turns[each.id] > 1:
            documents[at] = each._replace(id=f"{each.id} ({turns[each.id]})")
    return documents


def table_rows(table: TableFile) -> pd.DataFrame:
    """`id`, `text` and `image`, by line. With no text column, all that hold prose serve."""
    first, *others = ([] if table.has([TEXT]) else _prose_headers(table)) or [TEXT.name]
    text = Column(TEXT.name, (*TEXT.headers, first), required=True, may_be_empty=True)
    wanted = [each for each in OTHER_COLUMNS if each.name not in (first, *others)]
    read = table.read([text, *wanted])
    for column in others:
        read.read_as(column, TEXT.name)
    rows = read.rows
    about = rows[[each.name for each in wanted if each.name in rows]]
    about = about.reindex(columns=["id", "image"], fill_value="")
    parts = rows.reindex(columns=[TEXT.name, *others], fill_value="").to_numpy()
    texts = pd.Series(["\n".join(filter(None, own)) for own in parts], rows.index, "str")
    return about.assign(text=texts)[["id", "text", "image"]]


def _prose_headers(table: TableFile) -> list[str]:
    header, *rows = table.first_rows
    columns = ([row[at] for row in rows if at < len(row)] for at in range(len(header)))
    return [name for name, cells in zip(header, columns, strict=True) if _is_running_text(cells)]


def _is_running_text(lines: Iterable[str]) -> bool:
    """Whether most of the characters are in lines that read like sentences."""
    return sum(len(line) * (1 if SENTENCE_LIKE.search(line) else -1) for line in lines) > 0
