"""Boxes in a table: by a corner and a size, two corners or a centre, in pixels or as fractions."""

from typing import Any

import numpy as np
import pandas as pd

from core.common.language import tr, tr_noop
from core.formats.reading import Doubt
from core.formats.tables import lists
from core.formats.tables.reader import Column, Table, TableFile

Frame = tuple[float, float] | None
"""The width and height that a box's numbers take the image to have. None is its own."""
Drawn = tuple[str, tuple[float, ...], Frame]
"""A phrase, its box as x, y, width and height, and the box's frame."""


def _sides(*sides: str) -> list[Column]:
    named = (side.split(", ") for side in sides)
    return [Column(name, tuple(others), True, may_be_empty=True) for name, *others in named]


_CORNER = "x, left, x min, x0, x1, bbox x", "y, top, y min, y0, y1, bbox y"
_SIZE = "width, w, box width, bbox width, bbox w", "height, h, box height, bbox height, bbox h"
SHAPES = {
    "corners": _sides(*_CORNER, "x_max, x2, right, x1", "y_max, y2, bottom, y1"),
    "centre": _sides(
        "x_centre, x center, center x, cx, xc", "y_centre, y center, center y, cy, yc", *_SIZE
    ),
    "corner": _sides(*_CORNER, *_SIZE),
    "list": _sides("box, bbox, bounding box"),
}
FRAME = [
    Column("image_width", ("img width", "original width", "width")),
    Column("image_height", ("img height", "original height", "height")),
]
SHAPE = Doubt(
    "boxes",
    tr_noop("A box's four numbers are"),
    {
        "corner": tr_noop("its top left corner, width and height"),
        "centre": tr_noop("its centre, width and height"),
        "corners": tr_noop("its top left and bottom right corners"),
    },
)
FRACTIONS, PERCENT = (1.0, 1.0), (100.0, 100.0)


def shape_in(file: TableFile) -> str | None:
    """The key in `SHAPES` of the form in which this table has boxes."""
    return next((shape for shape, columns in SHAPES.items() if file.has(columns)), None)


def take_boxes(table: Table, shape: str, frame: Frame = None) -> pd.Series:
    """Take a shape's columns out of the table. Returns each row's box and frame, if it has one."""
    sides = [column.name for column in SHAPES[shape]]
    if shape == "list":
        sides = _spread(table)
    sizes = [column.name for column in FRAME if column.name in table]
    for side in (*sides, *sizes):
        table.rows[side] = table.rows[side].replace(["nan", "NaN", "NA"], "")
        table.numbers(side)
    given = table.rows[sides].notna()
    table.reject(given.any(axis=1) & ~given.all(axis=1), tr("a box needs all its four numbers."))
    numbers = table.rows[sides].dropna()
    if len(numbers) and frame is None and numbers.abs().to_numpy().max() <= 1.01:
        frame = FRACTIONS
    found = _as_corner_and_size(numbers.to_numpy(), _settled(table, shape, numbers, frame))
    least = 0 if frame == FRACTIONS else 1
    too_small = (found[:, 2:] <= 0).any(axis=1) | (found[:, 2:] < least).all(axis=1)
    table.reject(pd.Series(too_small, numbers.index), tr("a box needs a width and a height."))
    frames: list[Frame] = [frame] * len(numbers)
    if frame is None and len(sizes) == len(FRAME):
        stated = table.rows[sizes].reindex(numbers.index).to_numpy().tolist()
        frames = [(width, height) if width > 0 and height > 0 else None for width, height in stated]
    table.rows = table.rows.drop(columns=[*sides, *sizes])
    boxes = pd.Series(zip(map(tuple, found.tolist()), frames, strict=True), numbers.index, object)
    return boxes[~too_small]


def _spread(table: Table) -> list[str]:
    sides = ["x", "y", "box width", "box height"]
    parts = [lists.listed(cell.strip("()"), commas=True) for cell in table.rows["box"]]
    parts = [" ".join(own).replace(",", " ").split() for own in parts]
    is_bad = pd.Series([len(own) not in (0, len(sides)) for own in parts], table.rows.index)
    spread = [[*own, "", "", "", ""][: len(sides)] for own in parts]
    table.rows[sides] = pd.DataFrame(spread, table.rows.index, sides, "str")
    table.reject(is_bad, tr("a box needs all its four numbers."))
    table.rows = table.rows.drop(columns="box")
    return sides


def _settled(table: Table, shape: str, numbers: pd.DataFrame, frame: Frame) -> str:
    """The headers tell the shape, but for a list of four numbers, and for x and y as fractions."""
    if numbers.empty:
        return shape
    reading, example = table.reading, ", ".join(f"{n:g}" for n in numbers.iloc[0])
    line, first = table.lines_of(numbers.index[:1])[0], numbers.to_numpy()
    if frame == FRACTIONS and shape in ("corner", "list"):
        cause = tr(
            "the box {box} is smaller than a pixel, so its numbers are fractions of the image. "
            "Tools measure those from different points.",
            box=example,
        )
        shape = reading.ask(SHAPE, table.path, cause, line)
    elif shape == "list":
        cause = tr("the box {box} could end with its size, or with a second corner.", box=example)
        is_size = (first[:, 2:] <= first[:, :2]).any()
        shape = reading.answer(SHAPE, "corner" if is_size else None) or reading.ask(
            SHAPE, table.path, cause, line
        )
        said = tr("A box's numbers are {shape}.", shape=tr(SHAPE.answers[shape]))
        reading.assume(said, SHAPE)
    if frame == FRACTIONS:
        reading.assume(tr("No box's number is above 1, so they are fractions of the image."))
    return shape


def _as_corner_and_size(numbers: np.ndarray, shape: str) -> np.ndarray:
    first, second = numbers[:, :2], numbers[:, 2:]
    if shape == "corners":
        return np.hstack([first, second - first])
    return np.hstack([first - second / 2, second]) if shape == "centre" else numbers


def take_drawings(table: Table) -> pd.Series | None:
    """Take out the column of regions that Label Studio or Prodigy wrote, as each row's `Drawn`."""
    regions = r"""^\[\s*\{.*["'](?:points|width)["']"""
    candidates = [column for column in ("findings", *table.extras) if column in table]
    column = next((c for c in candidates if table.rows[c].str.contains(regions).any()), None)
    if column is None:
        return None
    found = table.rows[column].map(_drawn)
    cause = tr("the cell “{}” is not a list of upright regions, each with its label.")
    table.reject(found.isna(), cause, column)
    table.take(column, "boxes")
    del table.rows["boxes"]
    return found.dropna()


def _drawn(cell: str) -> list[Drawn] | None:
    try:
        regions = lists.decoded(cell) if cell else []
        return [each for region in regions for each in _region(region)]
    except (TypeError, KeyError, ValueError, AttributeError):
        return None


def _region(region: dict[str, Any]) -> list[Drawn]:
    """Label Studio measures in percent, and Prodigy in pixels. A polygon gives the box around it."""
    if region.get("rotation"):
        raise ValueError
    if "width" in region:
        box = [float(region[side]) for side in ("x", "y", "width", "height")]
    else:
        points = np.array(region["points"], float)
        box = [*points.min(axis=0), *np.ptp(points, axis=0)]
    if len(box) != 4 or not np.isfinite(box).all():
        raise ValueError
    if "label" in region:
        return [(str(region["label"]), tuple(box), None)]
    names = region.get("rectanglelabels") or region.get("polygonlabels") or region["labels"]
    return [(str(name), tuple(box), PERCENT) for name in names]
