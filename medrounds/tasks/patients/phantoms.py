"""Chest phantoms, drawn from ellipses. They look like radiographs only from afar."""

from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from core.medst.questions import FRONTAL

WIDTH, HEIGHT = 200, 224
_Y, _X = np.ix_(*(np.linspace(0, 1, side, dtype=np.float32) for side in (HEIGHT, WIDTH)))
_FONT = ImageFont.load_default()


@dataclass(frozen=True)
class Lesion:
    """`side` is the patient's, so `right` is drawn on the left. `height` runs from 0 at the top."""

    finding: str
    side: str
    height: float
    depth: float


def _blob(x: float, y: float, across: float, down: float, edge: float = 0.08) -> np.ndarray:
    distance = np.sqrt(((_X - x) / across) ** 2 + ((_Y - y) / down) ** 2)
    return (0.5 + 0.5 / edge - distance * (0.5 / edge)).clip(0, 1)


def draw(
    view: str, build: float, lesions: dict[Lesion, int], random: np.random.Generator
) -> tuple[Image.Image, dict[str, list[int]]]:
    """An 8-bit image, and a box for each lesion that this view shows. Sizes run from 1 to 3."""
    x, y = 0.5 + random.normal(0, 0.012), 0.5 + random.normal(0, 0.012)
    if view == FRONTAL:
        body = _blob(x, y + 0.12, 0.47 * build, 0.62)
        lung = {
            side: _blob(x + way * 0.2 * build, y + 0.06, 0.165 * build, 0.42)
            * (1 - _blob(x + way * 0.16, y + 0.44, 0.25, 0.16))
            for side, way in (("right", -1), ("left", 1))
        }
        heart, spine = _blob(x + 0.06, y + 0.17, 0.16, 0.14), _blob(x, y, 0.035, 0.7, 0.3)
        slope = 1.6 * (_X - x) ** 2
    else:
        body = _blob(x, y + 0.12, 0.4 * build, 0.62)
        both = _blob(x - 0.02, y + 0.06, 0.29 * build, 0.42) * (
            1 - _blob(x - 0.1, y + 0.46, 0.45, 0.18)
        )
        lung = {"right": both, "left": both}
        heart = _blob(x - 0.15, y + 0.17, 0.13, 0.13)
        spine = _blob(x + 0.27 * build, y, 0.045, 0.7, 0.3)
        slope = 0.35 * (x - _X)
    lungs = np.maximum(*lung.values())
    ribs = np.sin((_Y - y - slope) * 62).clip(0) * lungs
    beats = (0.5 + 0.06 * np.sin(_Y * 130)) * spine
    picture = (
        0.6 * body - 0.42 * lungs * (1 - heart) + 0.09 * ribs + (0.08 * heart + 0.3 * beats) * body
    )

    boxes = {}
    for lesion, size in lesions.items():
        shadow = _shadow(lesion, size, view, (x, y), build) * lung[lesion.side]
        picture = np.maximum(picture, picture + (0.85 - picture) * shadow)
        rows, columns = np.nonzero(shadow > shadow.max() / 2)
        if len(rows):
            box = columns.min(), rows.min(), np.ptp(columns) + 1, np.ptp(rows) + 1
            boxes[lesion.finding] = list(map(int, box))
    noisy = picture * random.uniform(0.9, 1.05) + random.normal(0, 0.012, picture.shape)
    image = Image.fromarray((255 * noisy.clip(0, 1)).astype(np.uint8))
    # In the pixels, so that it shows on every screen and survives an export.
    ImageDraw.Draw(image).text((WIDTH / 2, HEIGHT - 3), "SYNTHETIC", 255, _FONT, anchor="mb")
    return image, boxes


def _shadow(
    lesion: Lesion, size: int, view: str, centre: tuple[float, float], build: float
) -> np.ndarray:
    x, y = centre
    if lesion.finding == "effusion":
        return np.clip((_Y - (y + 0.3 - 0.075 * size)) * 40, 0, 1) * 0.8
    if lesion.finding == "mass":  # Behind the heart, where the frontal view cannot show it.
        radius = 0.035 + 0.022 * size
        return _blob(x + 0.09, y + 0.14, radius, radius * 0.9) * (view != FRONTAL)
    way = -1 if lesion.side == "right" else 1
    x += way * 0.21 * build if view == FRONTAL else lesion.depth
    y += lesion.height - 0.5
    if lesion.finding == "nodule":
        radius = 0.018 + 0.013 * size
        return _blob(x, y, radius, radius * 0.9)
    mottle = 0.5 + 0.2 * np.sin(_X * 150 + 3 * np.sin(_Y * 90)) * np.sin(_Y * 170)
    return _blob(x, y, 0.05 + 0.03 * size, 0.04 + 0.03 * size, 0.35) * mottle
