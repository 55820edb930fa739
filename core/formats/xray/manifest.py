"""The plain manifest, which an export is too, and folders that have no table."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from core.common.errors import FileError
from core.common.files import file_digest
from core.common.language import tr, tr_noop
from core.formats.archives import files_in
from core.formats.reading import Reading
from core.formats.tables.reader import ID, SPLIT, Column, Table, TableFile, read_table
from core.formats.xray import dicom
from core.formats.xray.listing import (
    CHANGE_WORDS,
    PRESENCE_WORDS,
    VIEW_WORDS,
    ListedBox,
    Listing,
    beside,
    listed_boxes,
    views,
)
from core.formats.xray.pixels import PICTURE_SUFFIXES
from core.medst import questions
from core.medst.lexicon import finding_name
from core.medst.questions import FINDING, FRONTAL, LATERAL
from core.questions import Question

_FILE_HEADERS = (
    "image path",
    "path",
    "file path",
    "filename",
    "image file",
    "file",
    "图像",
    "文件",
)
IMAGE = Column("image", _FILE_HEADERS, required=True)
_SHARED = [
    Column("patient", ("patient id", "subject", "subject id", "患者", "患者编号"), required=True),
    Column("visit", ("visit id", "study", "study id", "检查号")),
    Column("date", ("study date", "visit date", "exam date", "datetime", "日期", "检查日期")),
    Column("day", ("days", "offset", "天数")),
    Column("order", ("sequence", "visit number", "follow up", "顺序")),
    Column("report", ("report text", "text", "notes", "impression", "报告")),
    Column("findings", ("labels", "finding", "label", "finding labels")),
    SPLIT,
]
_EXPORTED = ["file", "group", "width", "height", "order_from", "boxes", "maps", "progression"]
MANIFEST = [
    IMAGE,
    *_SHARED,
    ID,
    Column("view", ("view position", "projection", "体位")),
    *map(Column, ["projection", *_EXPORTED]),
]
BY_VISIT = [Column(FRONTAL, required=True, may_be_empty=True), Column(LATERAL), *_SHARED]
BOXES = [
    IMAGE,
    Column("phrase", ("finding", "label", "text"), required=True),
    Column("x", ("left",), required=True),
    Column("y", ("top",), required=True),
    Column("width", ("w",), required=True),
    Column("height", ("h",), required=True),
]
PROGRESSION = [
    Column("image", ("current", *_FILE_HEADERS), required=True),
    Column("prior", ("previous",), required=True),
    Column("progression", ("change", "label"), required=True),
    Column("finding"),
]

CellReader = Callable[[Listing, str, Any], None]


def manifest(file: TableFile) -> Listing:
    """A row an image."""
    table = file.read(MANIFEST)
    rows = table.rows
    rows["id"] = (
        rows["id"].where(rows["id"] != "", rows["image"]) if "id" in table else rows["image"]
    )
    table.unique("id")
    if "view" in table:
        typed = table.rows["view"]
        if "projection" not in table:
            table.rows["projection"] = typed.where(typed.str.upper().str.match("(PA|AP)\\b"), "")
        table.rows["view"] = typed.where(~typed.str.lower().isin(["?", "unknown"]), "")
        table.choice("view", VIEW_WORDS)
    return _listing(table)


def by_visit(file: TableFile) -> Listing:
    """A row a visit, with its two images side by side."""
    table = file.read(BY_VISIT)
    named = [view for view in (FRONTAL, LATERAL) if view in table]
    table.reject(
        (table.rows[named] == "").all(axis=1), tr("there is neither a frontal nor a lateral.")
    )
    if "visit" not in table:
        table.rows["visit"] = table.rows[named].replace("", None).bfill(axis=1).iloc[:, 0]
    _convert(table)
    parts = []
    for view in named:
        rows = table.rows[table.rows[view] != ""].drop_duplicates(view)
        rows = rows.assign(id=rows[view], image=rows[view], view=view).drop(columns=named)
        parts.append(_labelled(Table(table.path, rows, table.extras, table.reading)))
    whole = Listing(table.path, pd.concat(p.rows for p in parts).sort_index(kind="stable"))
    whole.labels = [label for part in parts for label in part.labels]
    return _with_side_tables(whole, table.reading)


def _listing(table: Table) -> Listing:
    _convert(table)
    return _with_side_tables(_labelled(table), table.reading)


def _convert(table: Table) -> None:
    for column, convert in {
        "date": table.dates,
        "day": table.numbers,
        "order": table.numbers,
    }.items():
        if column in table:
            convert(column)
    if "split" in table:
        table.splits()
    for column in table.extras:
        if column.lower() in FINDING:
            table.choice(column, PRESENCE_WORDS)


def _labelled(table: Table) -> Listing:
    listing = Listing(table.path, table.rows)
    exported: dict[str, CellReader] = {
        "boxes": _read_boxes,
        "maps": _read_maps,
        "progression": _read_progression,
    }
    if "findings" in table:
        typed = table.rows["findings"]
        listing.label_all(re.split("[|;,，；、]", cell) if cell else None for cell in typed)
    single = [column for column in table.extras if column.lower() in FINDING]
    for column in single:
        if not questions.is_name(name := finding_name(Question(column).subject)):
            raise FileError(
                table.path,
                None,
                tr("“{column}” names no finding of 1 to 40 characters.", column=column),
            )
        listing.label_each(FINDING.of(name), table.rows[column])
    for column, read in exported.items():
        if column in table:
            _read_json(table, listing, column, read)
    used = ["findings", "group", "width", "height", *exported, *single]
    listing.rows = table.rows.drop(columns=used, errors="ignore")
    return listing


def _read_json(table: Table, listing: Listing, column: str, read: CellReader) -> None:
    bad = pd.Series(False, table.rows.index)
    for line, item, cell in table.rows.loc[table.rows[column] != "", ["id", column]].itertuples():
        try:
            read(listing, item, json.loads(cell))
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
            bad[line] = True
    table.reject(bad, tr("the cell “{}” is not in the form that an export writes."), column)


def _read_boxes(listing: Listing, item: str, boxes: dict[str, list[list[float]]]) -> None:
    if not all(questions.is_box(box) for own in boxes.values() for box in own):
        raise ValueError
    listing.boxes += [ListedBox(item, p, box) for p, own in boxes.items() for box in own or [[]]]


def _read_maps(listing: Listing, item: str, verdicts: dict[str, Any]) -> None:
    if not all(map(questions.is_verdict, verdicts.values())):
        raise ValueError
    listing.labels += [(item, questions.MAP.of(phrase), v) for phrase, v in verdicts.items()]


def _read_progression(listing: Listing, item: str, changes: list[dict[str, str]]) -> None:
    for each in changes:
        if each["change"] not in questions.CHANGES:
            raise ValueError
        question = questions.progression(finding_name(each["finding"]), each["prior"])
        listing.labels.append((item, question, each["change"]))


def _with_side_tables(listing: Listing, reading: Reading) -> Listing:
    rows = listing.rows
    ids = {name: i for c in ("image", "id") for name, i in zip(rows[c], rows["id"], strict=True)}

    def side(stem: str, columns: list[Column], *naming: str) -> Table | None:
        path = beside(listing.folder, stem)
        if path is None or path == listing.path or not path.name.lower().startswith(stem + "."):
            return None
        table = read_table(path, columns, reading, stem)
        for column in naming:
            table.reject(~table.rows[column].isin(ids), tr("“{}” is not in the manifest."), column)
        return table

    if table := side("boxes", BOXES, "image"):
        listing.boxes += listed_boxes(table, table.rows["image"].map(ids))
    if table := side("progression", PROGRESSION, "image", "prior"):
        table.choice("progression", CHANGE_WORDS)
        for row in table.rows.to_dict("records"):
            finding = finding_name(row.get("finding", "")) or questions.OVERALL
            question = questions.progression(finding, ids[row["prior"]])
            listing.labels.append((ids[row["image"]], question, row["progression"]))
    return listing


def loose_images(path: Path, reading: Reading, unreadable: list[FileError]) -> Listing:
    """DICOM files are placed by their tags. Other images belong to the patient whose folder they are in."""
    folder = path if path.is_dir() else path.parent
    files = files_in(path) if path.is_dir() else [path]
    found: dict[str, dict[str, Any]] = {}
    for done, file in enumerate(files):
        reading.progress(tr_noop("Reading headers"), done, len(files))
        relative = file.relative_to(folder)
        row = {"id": relative.as_posix(), "image": relative.as_posix()}
        if file.suffix.lower() in PICTURE_SUFFIXES:
            patient = relative.parts[0] if len(relative.parts) > 1 else file.stem
            view = views(
                pd.Series(re.findall("[a-z]{2,}", file.stem.lower()), dtype="str")
            ).dropna()
            found[row["id"]] = row | {"patient": patient, "view": next(iter(view), None)}
        elif dicom.is_dicom(file) and file.name.upper() != "DICOMDIR":
            try:
                row |= dicom.placing(file)
            except FileError as error:
                unreadable.append(error)
                continue
            twin = found.get(row["id"])
            if twin and file_digest(folder / twin["image"]) == file_digest(file):
                continue
            if twin or not row["id"]:
                row["id"] = f"{row['id']}-{file_digest(file)[:12]}".lstrip("-")
            found[row["id"]] = row
    rows = pd.DataFrame(list(found.values()), columns=None if found else ["id", "image", "patient"])
    reading.layout = tr_noop("DICOM files") if "date" in rows else tr_noop("Image files")
    if "date" in rows:
        rows["date"] = pd.to_datetime(rows["date"].replace("", None))
    return Listing(path, rows, tr_noop("the study date and time in the DICOM headers"))
