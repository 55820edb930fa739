"""A term list, with or without plain documents and a folder of images."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from core.common.errors import UserError
from core.common.language import tr
from core.formats.archives import inside
from core.formats.entities.documents import (
    add_documents,
    holds_documents,
    is_plain_text,
    read_documents,
)
from core.formats.entities.names import check_names
from core.formats.entities.parsed import Parsed, Place
from core.formats.tables.cells import plain
from core.formats.tables.lists import decoded, listed, names_in
from core.formats.tables.reader import ID, Column, Table, read_table, table_stem
from core.formats.tables.sheets import cell_text
from core.multiexpan.questions import HARD_NEGATIVE, MEMBER, NOT_MEMBER
from core.vocabulary import LONGEST_TERM

NAME = Column(
    "name",
    (
        *("term", "terms", "entity", "entity name", "preferred term", "concept", "word", "keyword"),
        *("名称", "术语", "实体", "实体名称", "词", "词语", "词条", "关键词"),
        *("drug", "drug name", "disease", "药品", "药品名称", "药物", "疾病", "疾病名称"),
    ),
    required=True,
)
CLASS_HEADERS = ("class", "class name", "category", "type", "entity type", "label")
TERM_COLUMNS = [
    ID,
    NAME,
    Column("aliases", ("alias", "synonyms", "synonym", "别名", "同义词")),
    Column("images", ("image", "picture", "图片", "图像")),
    Column("classes", (*CLASS_HEADERS, "类别", "分类", "类型", "标签")),
    Column("not_member_of"),
    Column("hard_negative_of"),
    Column("class_ids"),
]
JUDGED_IN = {"not_member_of": NOT_MEMBER, "hard_negative_of": HARD_NEGATIVE, "classes": MEMBER}
TERM_LIST_NAME = re.compile(
    r"(?<![a-z])(terms?(_?list)?|terminology|vocab(ulary)?|lexicon|glossary|dictionary|entities)$"
    r"|^term.list|术语|词表|词典|词汇|实体"
)
IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".gif", ".bmp", ".tif", ".tiff", ".webp")
STORED_NAME = re.compile(r"[0-9a-f]{64}\.\w+")


def find_term_list(files: Sequence[Path], folder: Path) -> Path | None:
    """The table in the folder itself whose name says that it lists terms, or its only table."""
    tables = {path: stem for path in files if path.parent == folder and (stem := table_stem(path))}
    named = [path for path, stem in tables.items() if TERM_LIST_NAME.search(stem)]
    if len(named) > 1:
        raise UserError(
            tr(
                "Both {name} and {other} could be the term list. Name it with --terms.",
                name=named[0].name,
                other=named[1].name,
            )
        )
    spreadsheets = [path for path in tables if not is_plain_text(path)]
    only = spreadsheets if len(spreadsheets) == 1 else []
    return next(iter(named or [path for path in only if not holds_documents(path, NAME)]), None)


def is_term_list(path: Path) -> bool:
    """For a file that comes alone: whether its name or its content says that it lists terms."""
    return bool(TERM_LIST_NAME.search(table_stem(path) or "")) or not holds_documents(path, NAME)


def is_image(path: Path) -> bool:
    """Whether the file's extension is that of an image."""
    return path.suffix.lower() in IMAGE_SUFFIXES


def read_terms(
    parsed: Parsed,
    terms: Path | None,
    documents: Sequence[Path],
    images: Sequence[Path],
    folder: Path,
    discover: bool = False,
) -> None:
    """Read a term list into `parsed`, with its images and its mentions in the documents.

    To `discover` adds the terms that the documents use, and then there need be no list.
    """
    reading, pictures = parsed.reading, _Pictures(parsed, images, terms.parent if terms else folder)
    table = terms and read_table(terms, TERM_COLUMNS, reading, positional=[NAME])
    if table:
        _add_terms(parsed, table, pictures)
    if documents and (parsed.entities or discover):
        named = set(parsed.entities)
        texts = list(read_documents(documents, folder, reading, pictures.of_document))
        add_documents(parsed, texts, discover)
        reading.notes += _mention_notes(parsed, named, discover)
    if images and not (table and "images" in table):
        for entity in parsed.entities.values():
            entity["images"] = pictures.named(
                entity["id"], entity["name"], *entity.get("aliases", ())
            )
    pictures.report()


def _mention_notes(parsed: Parsed, named: set[str], discover: bool) -> Iterator[str]:
    if named:
        yield tr(
            "The documents mention {count:,} of the {total:,} terms.",
            count=len(named.intersection(mention[1] for mention in parsed.mentions)),
            total=len(named),
        )
    if discover:
        if not parsed.entities and not parsed.reading.problems:
            raise UserError(
                tr(
                    "No term recurs in these documents. Add more of them, or give a list with --terms."
                )
            )
        yield tr(
            "Terms discovered in the documents: {count:,}.",
            count=len(parsed.entities) - len(named),
        )


def _add_terms(parsed: Parsed, table: Table, pictures: "_Pictures") -> None:
    too_long = tr(
        "“{{}}” is over {longest_term} characters long. If this is a document, add --discover.",
        longest_term=LONGEST_TERM,
    )
    table.reject(table.rows["name"].str.len() > LONGEST_TERM, too_long, "name")
    if "hard_negative_of" not in table:  # An export comes back exactly as it was.
        check_names(table)
    rows = table.rows.assign(
        **{column: names_in(table, column) for column in ("aliases", *JUDGED_IN) if column in table}
    )
    # An export's group and split follow from the id.
    derived = ("group_in_file", "split_in_file") if "hard_negative_of" in table else ()
    extras = {"sense_of_in_file" if name == "sense_of" else name: name for name in table.extras}
    extras = {new: old for new, old in extras.items() if new not in derived}
    class_ids = _class_ids(table)
    columns = rows.columns.tolist()
    judged_in = [(column, value) for column, value in JUDGED_IN.items() if column in columns]
    for line, *cells in zip(
        table.lines_of(rows.index), *(rows[column].tolist() for column in rows), strict=True
    ):
        row = dict(zip(columns, cells, strict=True))
        key, name = row.get("id") or row["name"], row["name"]
        entity = parsed.entities.setdefault(key, {"id": key, "name": name})
        if entity["name"] != name:
            cause = tr(
                "the id “{key}” is already used by “{entity}”.", key=key, entity=entity["name"]
            )
            parsed.reading.reject(table.path, line, cause)
            continue
        if "aliases" in row:
            _extend(entity, "aliases", row["aliases"])
        if "images" in row:
            written = listed(row["images"])
            _extend(entity, "images", [pictures.at(each, (table.path, line)) for each in written])
        for new, old in extras.items():
            entity.setdefault(new, row[old])
        for column, judgement in judged_in:
            for title in row[column]:
                own_id = class_ids.get(title)
                found = parsed.class_called(own_id) if own_id else parsed.class_named(title)
                found.name = found.name or title
                found.judge([key], judgement)


def _extend(entity: dict[str, Any], column: str, more: list[str]) -> None:
    """A term may take several rows, one for each class or alias."""
    entity[column] = list(dict.fromkeys(filter(None, [*entity.get(column, ()), *more])))


def _class_ids(table: Table) -> dict[str, str]:
    """An export says which class each name stands for, so that importing it makes no second one."""
    found = map(decoded, table.rows["class_ids"].unique() if "class_ids" in table else [])
    return {
        title: cell_text(key) or title
        for each in found
        if isinstance(each, dict)
        for title, key in each.items()
    }


class _Pictures:
    """Images that a table names, or that are called after a term: aspirin_2.png, aspirin/a.png."""

    def __init__(self, parsed: Parsed, images: Sequence[Path], folder: Path) -> None:
        self._parsed, self._folder = parsed, folder
        self._unused = set(images)
        self._absent = 0
        self._by_file_name: dict[str, list[Path]] = defaultdict(list)
        self._by_subject: dict[str, list[Path]] = defaultdict(list)
        for path in images:
            self._by_file_name[path.name].append(path)
            unnumbered = re.sub(r"(_\d+| ?\(\d+\))$", "", path.stem)
            for subject in {_subject(each) for each in (path.stem, unnumbered, path.parent.name)}:
                self._by_subject[subject].append(path)

    def named(self, *names: str) -> list[str]:
        paths = [path for name in names for path in self._by_subject.get(_subject(name), ())]
        stored = [self._add(path, path.name, (path, None)) for path in dict.fromkeys(paths)]
        return list(dict.fromkeys(filter(None, stored)))

    def of_document(self, name: str, written: str, place: Place) -> str:
        if written:
            return self.at(written, place)
        return next(iter(self.named(name)), "") if name and self._by_subject else ""

    def at(self, written: str, place: Place) -> str:
        path, store = inside(self._folder, written), self._parsed.reading.stored
        if path and not path.is_file():
            if len(same_name := self._by_file_name.get(path.name, [])) == 1:
                [path] = same_name
            elif STORED_NAME.fullmatch(written):  # From an exported table, which has no images.
                held = bool(store and store.path(written).is_file())
                self._absent += not held
                return written if held else ""
        return self._add(path, written, place)

    def report(self) -> None:
        notes = self._parsed.reading.notes
        for path in self._unused:
            self._parsed.reading.leave_out(path, tr("no term or document has its name"))
        if self._absent:
            notes.append(
                tr(
                    "Images that the table names and this workspace lacks: {absent:,}. An export "
                    "to a .zip file carries them.",
                    absent=self._absent,
                )
            )

    def _add(self, path: Path | None, written: str, place: Place) -> str:
        self._unused.discard(path)
        return self._parsed.add_image(path, written, place)


def _subject(name: str) -> str:
    return re.sub(r"[\s_-]+", " ", plain(name))
