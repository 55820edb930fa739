"""Between an image's own pixels and the square of patches that the model sees."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from PIL import Image

Box = Sequence[float]
"""x, y, width and height, in the image's own pixels."""


def holds(box: Box, x: float, y: float) -> bool:
    """Whether the point (x, y) lies in the box, edges included."""
    return box[0] <= x <= box[0] + box[2] and box[1] <= y <= box[1] + box[3]


@dataclass(frozen=True)
class Frame:
    """A square over an image, in its pixels. What it covers beyond the image is black padding."""

    width: int
    height: int
    left: int
    top: int
    side: int

    @classmethod
    def around(
        cls, width: int, height: int, crop: float = 1.0, at: Sequence[float] = (0.5, 0.5)
    ) -> "Frame":
        """The image padded to a square, of whose side `crop` is kept. `at` places the crop."""
        padded = max(width, height)
        side = max(1, round(padded * crop))
        left, top = (
            round((extent - padded) / 2 + (padded - side) * share)
            for extent, share in zip((width, height), at, strict=True)
        )
        return cls(width, height, left, top, side)

    def cut(self, pixels: np.ndarray, size: int) -> np.ndarray:
        """Cut the square out of an image and resize it. Values are scaled from 0 to 1 at any bit depth."""
        stretched = (pixels - pixels.min()) / max(float(np.ptp(pixels)), 1e-6)
        square = Image.fromarray(stretched.astype(np.float32)).crop(
            (self.left, self.top, self.left + self.side, self.top + self.side)
        )
        return np.asarray(square.resize((size, size), Image.Resampling.BICUBIC)).clip(0, 1)

    def coverage(self, boxes: Sequence[Box], grid: int) -> np.ndarray:
        """The share of each patch, [grid, grid], that lies in the boxes."""
        cell = self.side / grid
        starts = np.arange(grid) * cell
        covered = np.zeros((grid, grid), np.float32)
        for x, y, width, height in boxes:
            across, down = (
                (np.minimum(starts + cell, start + extent) - np.maximum(starts, start)).clip(0)
                for start, extent in ((x - self.left, width), (y - self.top, height))
            )
            covered = np.maximum(covered, np.outer(down, across) / cell**2, dtype=np.float32)
        return covered

    @lru_cache(maxsize=1024)  # noqa: B019 (a frame is five numbers)
    def real_patches(self, grid: int) -> np.ndarray:
        """Which patches show more image than padding."""
        shown = self.coverage([(0, 0, self.width, self.height)], grid)
        return shown >= shown.max() / 2

    def centres(self, grid: int) -> tuple[np.ndarray, np.ndarray]:
        """x and y of each patch's centre, in shares of the image. They broadcast to [grid, grid]."""
        places = (np.arange(grid) + 0.5) * self.side / grid
        return (self.left + places[None]) / self.width, (self.top + places[:, None]) / self.height

    def spread(self, values: np.ndarray) -> np.ndarray:
        """Enlarge a grid of patch values to the image's [height, width]. Outside the crop it is 0."""
        square = Image.fromarray(values.astype(np.float32)).resize(
            (self.side, self.side), Image.Resampling.BICUBIC
        )
        whole = (-self.left, -self.top, self.width - self.left, self.height - self.top)
        return np.asarray(square.crop(whole)).clip(0)

    def peak(self, values: np.ndarray) -> tuple[float, float]:
        """x and y of the highest point of `spread`, without making a full-size map."""
        shrink = min(1.0, 256 / self.side)
        small = Frame(*(round(n * shrink) for n in vars(self).values()))
        spread = small.spread(values)
        y, x = np.unravel_index(spread.argmax(), spread.shape)
        return float(x + 0.5) / shrink, float(y + 0.5) / shrink

    def box_around(self, patches: np.ndarray) -> list[float]:
        """The part of the image under a boolean grid's true patches."""
        cell, (rows, columns) = self.side / len(patches), patches.nonzero()
        x, right = np.clip(
            self.left + cell * np.r_[columns.min(), columns.max() + 1], 0, self.width
        )
        y, bottom = np.clip(self.top + cell * np.r_[rows.min(), rows.max() + 1], 0, self.height)
        return [round(float(n), 1) for n in (x, y, right - x, bottom - y)]


class EncodedImage(NamedTuple):
    """One image's token states, and the square of the image that they cover."""

    states: np.ndarray
    frame: Frame


EncodedViews = tuple[EncodedImage | None, EncodedImage | None]
"""A visit's frontal and lateral."""


class Layer(NamedTuple):
    """A value for each patch of one image, [grid, grid]. Those of padding mean nothing."""

    frame: Frame
    values: np.ndarray

    @property
    def real(self) -> np.ndarray:
        """Which patches show the image."""
        return self.frame.real_patches(len(self.values))

    @property
    def top(self) -> float:
        """The highest value on the image."""
        return float(self.values[self.real].max())

    def plus(self, values: np.ndarray | float) -> "Layer":
        """A copy with these values added."""
        return Layer(self.frame, self.values + values)

    def at(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """The values at these shares of the image. Beyond it they are those of its nearest edge."""
        frame, grid = self.frame, len(self.values)
        rows, columns = (np.flatnonzero(self.real.any(axis)) for axis in (1, 0))
        down = ((y * frame.height - frame.top) * grid / frame.side - 0.5).clip(*rows[[0, -1]])
        across = ((x * frame.width - frame.left) * grid / frame.side - 0.5).clip(*columns[[0, -1]])
        row, column = down.astype(int), across.astype(int)
        below, beside = np.minimum(row + 1, rows[-1]), np.minimum(column + 1, columns[-1])
        upper, lower = (
            self.values[r, column]
            + (across - column) * (self.values[r, beside] - self.values[r, column])
            for r in (row, below)
        )
        return upper + (down - row) * (lower - upper)


def blurred(values: np.ndarray, sigma: float, real: np.ndarray | None = None) -> np.ndarray:
    """A Gaussian mean over a square grid, of its `real` patches. `sigma` is a share of its side."""
    places = np.arange(len(values)) / len(values)
    kernel = np.exp(-(((places[:, None] - places) / sigma) ** 2) / 2)
    shown = np.ones(values.shape) if real is None else real
    return kernel @ (values * shown) @ kernel / (kernel @ shown @ kernel + 1e-12)
