"""What a manifest may hold besides findings: an export's cells of JSON, and tables beside it."""

import json
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import pandas as pd

from core.common.language import tr
from core.formats.annotators import ANNOTATOR
from core.formats.reading import Reading
from core.formats.tables.reader import Column, Table, TableFile, tables_in
from core.formats.xray import boxes
from core.formats.xray.listing import CHANGE_WORDS, IMAGE, ListedBox, Listing
from core.medst import questions
from core.medst.lexicon import finding_name

COLUMNS = ["group", "order_from", "boxes", "maps", "progression"]
PHRASE = Column("phrase", ("finding", "label", "text", "class name", "class"), required=True)
PROGRESSION = [
    replace(IMAGE, headers=("current", *IMAGE.headers)),
    Column("prior", ("previous",), required=True),
    Column("progression", ("change", "label"), required=True),
    Column("finding"),
]


def read_cells(table: Table, listing: Listing) -> None:
    """Take the columns of JSON that an export writes out of the table, and into the listing."""
    readers: dict[str, Callable[[Listing, str, Any], None]] = {
        "boxes": _read_boxes,
        "maps": _read_maps,
        "progression": _read_progression,
    }
    for column in [name for name in readers if name in table]:
        bad = pd.Series(False, table.rows.index)
        for at, item, cell in table.rows.loc[table.rows[column] != "", ["id", column]].itertuples():
            try:
                readers[column](listing, item, json.loads(cell))
            except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
                bad[at] = True
        table.reject(bad, tr("the cell “{}” is not in the form that an export writes."), column)
    table.rows = table.rows.drop(columns=list(readers), errors="ignore")
    table.drop(["group"], tr("images are grouped by their patient"))


def _read_boxes(listing: Listing, item: str, drawn: dict[str, list[list[float]]]) -> None:
    if not all(questions.is_box(box) for own in drawn.values() for box in own):
        raise ValueError
    listing.boxes += [ListedBox(item, p, box) for p, own in drawn.items() for box in own or [[]]]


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


def listed_boxes(
    table: Table, ids: pd.Series, shape: str = "corner", frame: boxes.Frame = None
) -> list[ListedBox]:
    """From a table with a `phrase` and the columns of a shape. `ids` is indexed like the rows."""
    found = boxes.take_boxes(table, shape, frame)
    no_box = pd.Series(~table.rows.index.isin(found.index), table.rows.index)
    table.reject(no_box, tr("a box needs all its four numbers."))
    rows = table.rows.reindex(columns=["phrase", ANNOTATOR.name], fill_value="")
    return [
        ListedBox(ids[at], phrase, list(found[at][0]), found[at][1], person)
        for at, phrase, person in rows.itertuples()
    ]


def with_side_tables(listing: Listing, reading: Reading) -> Listing:
    """The listing with the boxes and the progression of the tables so named beside it."""
    rows, beside = listing.rows, tables_in(listing.folder)
    ids = {name: i for c in ("image", "id") for name, i in zip(rows[c], rows["id"], strict=True)}

    def side(stem: str) -> TableFile | None:
        path = beside.get(stem)
        return None if path is None or path == listing.path else TableFile(path, reading, stem)

    def read(file: TableFile, columns: list[Column], *naming: str) -> Table:
        table = file.read(columns)
        for column in naming:
            table.reject(~table.rows[column].isin(ids), tr("“{}” is not in the manifest."), column)
        return table

    if (file := side("boxes")) and "annotations" not in file.header:
        shape = boxes.shape_in(file) or "corner"
        table = read(file, [IMAGE, PHRASE, *boxes.SHAPES[shape], *boxes.FRAME, ANNOTATOR], "image")
        listing.boxes += listed_boxes(table, table.rows["image"].map(ids), shape)
    if file := side("progression"):
        table = read(file, PROGRESSION, "image", "prior")
        table.choice("progression", CHANGE_WORDS)
        for row in table.rows.to_dict("records"):
            finding = finding_name(row.get("finding", "")) or questions.OVERALL
            question = questions.progression(finding, ids[row["prior"]])
            listing.labels.append((ids[row["image"]], question, row["progression"]))
    return listing
