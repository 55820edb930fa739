"""Reads a table of findings, boxes and maps that were predicted outside MedRounds."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from PIL import Image

from core.common.errors import FileError
from core.common.language import tr
from core.formats.archives import inside
from core.formats.reading import Reading
from core.formats.tables.reader import Column, Table, TableFile
from core.formats.xray.listing import stems
from core.medst import lexicon, questions
from medrounds.contract.predictions import ITEM, PROBABILITY, as_probabilities, reject_unknown
from medrounds.tasks.patients.dataset import PatientDataset

MAP_SIDE = 64
"""A map is stored as this many grey levels down and across the whole image."""
IMAGE = Column(ITEM.name, (*ITEM.headers, "image", "image id", "file", "path", "Image Index"), True)
SIDES = ["x", "y", "width", "height"]
BY_FINDING = [
    IMAGE,
    Column("finding", ("label", "class", "class name"), required=True),
    PROBABILITY,
    *(Column(side, (side[0],)) for side in SIDES),
    Column("map", ("heatmap", "attention")),
]
BY_IMAGE = [IMAGE, Column("boxes"), Column("maps")]
FROM_PREDICT = {"image", "findings", "version"}


class _Said(NamedTuple):
    line: int
    item: str
    finding: str
    probability: float
    boxes: Any
    map: Any


def read_predictions(dataset: PatientDataset, path: Path, reading: Reading) -> pd.DataFrame:
    """`item`, `question`, `probability`, `boxes` as JSON, and `map` as bytes or None.

    The table has a row for each image and finding, or a row an image and a column a finding.
    """
    file, items = TableFile(path, reading), dataset.items("id", "file", "width", "height")
    is_long = file.has(BY_FINDING)
    table = file.read(BY_FINDING if is_long else BY_IMAGE)
    _use_ids(table, items)
    sizes = dict(zip(items["id"], items[["width", "height"]].to_numpy().tolist(), strict=True))
    found: dict[tuple[str, str], dict[str, Any]] = {}
    for said in (_by_finding if is_long else _by_image)(dataset, table):
        with reading.row():
            place = path, said.line
            boxes = _checked_boxes(said.boxes, sizes[said.item], place)
            heat = _read_map(said.map, place) if said.map else None
            key = said.item, questions.FINDING.of(said.finding)
            if key in found and not boxes:
                cause = tr("“{finding}” is given twice for this image.", finding=said.finding)
                raise FileError(*place, cause)
            # A detector gives a row for each box. The finding is as likely as its best one.
            own = found.setdefault(key, {"probability": 0, "boxes": [], "map": None})
            is_best = said.probability > own["probability"]
            own["boxes"] = boxes + own["boxes"] if is_best else own["boxes"] + boxes
            own["probability"], own["map"] = (
                max(own["probability"], said.probability),
                own["map"] or heat,
            )
    rows = [
        (item, str(question), own["probability"], json.dumps(own["boxes"]), own["map"])
        for (item, question), own in found.items()
    ]
    return pd.DataFrame(rows, columns=["item", "question", "probability", "boxes", "map"])


def _use_ids(table: Table, items: pd.DataFrame) -> None:
    """An image may be named by its id, or by its file where no other has that name."""
    by_stem = items["id"].set_axis(stems(items["file"]))
    given = table.rows[ITEM.name]
    named = stems(given).map(by_stem[~by_stem.index.duplicated(keep=False)])
    table.rows[ITEM.name] = given.where(given.isin(items["id"]) | named.isna(), named)
    reject_unknown(table, items["id"])


def _by_finding(dataset: PatientDataset, table: Table) -> Iterator[_Said]:
    as_probabilities(table, PROBABILITY.name)
    for side in filter(table.__contains__, SIDES):
        table.numbers(side)
    names = {typed: dataset.finding_name(typed) for typed in table.rows["finding"].unique()}
    is_name = table.rows["finding"].map(names).map(questions.is_name).astype(bool)
    table.reject(~is_name, tr("“{}” cannot be a finding's name."), "finding")
    rows = table.rows.reindex(columns=["id", "finding", "probability", "map", *SIDES])
    for line, item, typed, probability, heat, *box in rows.fillna({"map": ""}).itertuples():
        boxes = [] if np.isnan(box).all() else [box]
        yield _Said(line, item, names[typed], probability, boxes, heat)


def _by_image(dataset: PatientDataset, table: Table) -> Iterator[_Said]:
    known = {*dataset.finding_names(), *lexicon.SYNONYMS}
    names = {header: dataset.finding_name(header) for header in table.extras}
    names = {header: name for header, name in names.items() if name in known}
    if not names:
        cause = tr(
            "has no column that is named after a finding, such as “effusion”, and no columns "
            "“finding” and “probability”."
        )
        raise FileError(table.path, None, cause)
    if others := [each for each in table.extras if each not in {*names, *FROM_PREDICT}]:
        note = tr("Columns left out, being no known finding: {names}.", names=", ".join(others))
        table.reading.notes.append(note)
    for header in names:
        as_probabilities(table, header)
    for line, row in zip(table.rows.index, table.rows.to_dict("records"), strict=True):
        with table.reading.row():
            boxes, maps = (
                _by_name(dataset, row.get(column), (table.path, line))
                for column in ("boxes", "maps")
            )
            for header, name in names.items():
                if not np.isnan(row[header]):
                    own = boxes.get(name) or []
                    own = [own] if questions.is_box(own) else own
                    yield _Said(line, row["id"], name, row[header], own, maps.get(name))


def _by_name(dataset: PatientDataset, cell: str | None, place: tuple[Path, int]) -> dict[str, Any]:
    try:
        return {dataset.finding_name(name): own for name, own in json.loads(cell or "{}").items()}
    except (ValueError, AttributeError, RecursionError):
        cause = tr("boxes and maps must each be a JSON object, with a finding's name as each key.")
        raise FileError(*place, cause) from None


def _checked_boxes(boxes: Any, size: list[int], place: tuple[Path, int]) -> list[list[float]]:
    are_boxes = isinstance(boxes, list) and all(map(questions.is_box, boxes))
    # A box of at most one pixel was given in fractions of the image.
    kept = (
        [max(box[2:]) > 1 and questions.clipped(box, *size) for box in boxes]
        if are_boxes
        else [None]
    )
    if not all(kept):
        cause = tr(
            "a box must be x, y, width and height in pixels, on this image of {width} by {height}.",
            width=size[0],
            height=size[1],
        )
        raise FileError(*place, cause)
    return [box for box in kept if box]


def _read_map(name: Any, place: tuple[Path, int]) -> bytes:
    """A grey image or a `.npy` array of any size, which covers the whole radiograph."""
    if (path := inside(place[0].parent, str(name))) is None or not path.is_file():
        raise FileError(*place, tr("there is no image “{name}” beside it.", name=name))
    try:
        if path.suffix.lower() == ".npy":
            values = np.load(path).astype(np.float32).squeeze()
        else:
            with Image.open(path) as image:
                values = np.asarray(
                    image.convert("RGB") if image.mode == "P" else image, np.float32
                )
        if values.ndim == 3 and (values[..., :3] == values[..., :1]).all():
            values = values[..., 0]
    except (OSError, ValueError, TypeError, EOFError, SyntaxError, Image.DecompressionBombError):
        values = np.zeros(0)
    # A coloured map has no one order of its values, and may have the radiograph mixed in.
    if values.ndim != 2 or not values.size or not np.isfinite(values).all():
        cause = tr(
            "the map “{name}” is neither a grey image nor a 2-D array of numbers.", name=name
        )
        raise FileError(*place, cause)
    small = np.asarray(Image.fromarray(values).resize((MAP_SIDE,) * 2, Image.Resampling.BILINEAR))
    levels = (small - small.min()) / max(float(np.ptp(small)), 1e-12)
    return (255 * levels).round().astype(np.uint8).tobytes()


def stored_map(content: bytes) -> np.ndarray:
    """A stored `map` as values from 0 to 1."""
    return np.frombuffer(content, np.uint8).reshape(MAP_SIDE, MAP_SIDE).astype(np.float32) / 255
