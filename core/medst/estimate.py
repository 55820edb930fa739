"""A phrase's map from a few boxes, with no gradient step: a linear discriminant on frozen patches.

Each box gives a `Lesson`, and an `Estimate` is their mean. So one more box costs one more image,
and leaving a patient out costs a subtraction.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch

from core.medst.geometry import Box, EncodedImage, Layer, blurred

BACKGROUND_IMAGES = 192
REGION_BLUR, SURROUND_BLUR, PLACE_BLUR = 0.04, 0.12, 0.04
"""Shares of the image's side."""
SHRINKAGE = 0.8
SURROUND, ODDNESS, PLACE, MIRRORED = 0.3, 0.4, 0.2, 0.25
"""Weights, tuned on the NIH patients that are not scored."""
VERDICT = 0.5
"""What a verdict on a map counts for, beside a drawn box."""


def patches_of(image: EncodedImage) -> np.ndarray:
    """The image's patches after a layer norm, [patches, width]."""
    states = torch.from_numpy(image.states[1:]).float()
    return torch.layer_norm(states, states.shape[1:]).numpy()


class Lesson(NamedTuple):
    """What one region teaches. `weight` is negative if the phrase is not there.

    `what` leads from the rest of the image to the region, and `odd` from what is usual at that
    place. `where` is the region's share of each patch, and `area` that of one of its boxes.
    """

    what: np.ndarray
    odd: np.ndarray
    where: np.ndarray
    area: float
    weight: float


@dataclass(frozen=True)
class Estimate:
    """Evidence for a phrase at each patch, in standard deviations of unlabelled images.

    `area` is the usual share of the image that the phrase covers, or 0 if that is unknown. `count`
    is the number of boxes behind it, and a verdict counts for less than one.
    """

    direction: np.ndarray
    offset: np.ndarray
    area: float
    count: float

    def evidence(self, image: EncodedImage, patches: np.ndarray | None = None) -> Layer:
        """The evidence in one image. Pass its `patches_of` if you have them."""
        fit = (patches_of(image) if patches is None else patches) @ self.direction
        values = fit.reshape(self.offset.shape) + self.offset
        real = image.frame.real_patches(len(values))
        # A large finding is told by a large region.
        return Layer(image.frame, blurred(values, 0.012 + 0.12 * math.sqrt(self.area), real))


class _Spread:
    """How regions of unlabelled images vary. A direction counts for more the less they vary in it."""

    def __init__(self, rows: np.ndarray) -> None:
        self._covariance = covariance = rows.T @ rows / len(rows)
        floor = SHRINKAGE * covariance.diagonal().mean() + 1e-8
        self._inverse = np.linalg.inv(covariance + floor * np.eye(len(covariance), dtype="f"))

    def discriminant(self, difference: np.ndarray) -> np.ndarray:
        direction = self._inverse @ difference
        return direction / math.sqrt(max(direction @ difference, 1e-12))

    def standardised(self, direction: np.ndarray) -> np.ndarray:
        return direction / math.sqrt(max(direction @ self._covariance @ direction, 1e-12))


class Background:
    """What is usual in one view, from some training images. It needs no label."""

    def __init__(self, images: Sequence[EncodedImage]) -> None:
        self.grid = grid = math.isqrt(len(images[0].states) - 1)
        reals = [image.frame.real_patches(grid) for image in images]
        total = sum(
            patches_of(image) * real.reshape(-1, 1)
            for image, real in zip(images, reals, strict=True)
        )
        counts = np.sum(reals, 0, dtype="f").reshape(-1, 1)
        self._mean = np.sum(total, 0) / counts.sum()
        # A place that few images show is taken to be like any other.
        self._usual = (total + 2 * self._mean) / (counts + 2)
        regions, residues = [], []
        usual = self._regions(self._usual, np.ones((grid, grid), bool))
        for image, real in zip(images, reals, strict=True):
            shown = np.flatnonzero(real[::2, ::2])
            own = self._regions(patches_of(image), real)[shown]
            regions.append(own - own.mean(0))
            residues.append((residue := own - usual[shown]) - residue.mean(0))
        self._what, self._odd = (_Spread(np.concatenate(rows)) for rows in (regions, residues))

    def _regions(self, patches: np.ndarray, real: np.ndarray) -> np.ndarray:
        """The mean patch around every other row and column, [regions, width]."""
        places = np.arange(self.grid) / self.grid
        near = np.exp(-(((places[::2, None] - places) / REGION_BLUR) ** 2) / 2).astype("f")

        def pooled(values: np.ndarray) -> np.ndarray:
            rows = (near @ values.reshape(self.grid, -1)).reshape(len(near), self.grid, -1)
            return (near @ rows).reshape(len(near) ** 2, -1)

        mask = real.reshape(-1, 1).astype("f")
        return pooled(patches * mask) / (pooled(mask) + 1e-6)

    def lesson(self, image: EncodedImage, boxes: Sequence[Box], weight: float = 1) -> Lesson:
        """What these boxes teach. `weight` is 1 for drawn boxes, and ±`VERDICT` for a verdict."""
        real = image.frame.real_patches(self.grid)
        where = image.frame.coverage(boxes, self.grid)
        around = blurred(where, SURROUND_BLUR) * (1 - where) * real
        inside, around, whole = (
            (shares / max(float(shares.sum()), 1e-9)).ravel().astype("f")
            for shares in (where, around + 1e-6 * real, real)
        )
        rest = SURROUND * around + (1 - SURROUND) * whole
        region, contrast = np.stack([inside, inside - rest]) @ patches_of(image)
        return Lesson(
            self._what.discriminant(contrast),
            self._odd.discriminant(region - inside @ self._usual),
            where,
            float(where.mean()) / len(boxes),
            weight,
        )

    def estimate(self, lessons: Sequence[Lesson]) -> Estimate:
        """The estimate from one or more lessons about one phrase."""
        what, odd, where, areas, weights = (np.array(x, "f") for x in zip(*lessons, strict=True))
        what, odd = self._what.standardised(weights @ what), self._odd.standardised(weights @ odd)
        where = np.tensordot(weights, where, 1)
        where = blurred((1 - MIRRORED) * where + MIRRORED * where[:, ::-1], PLACE_BLUR)
        usual = (self._mean @ what + ODDNESS * self._usual @ odd).reshape(where.shape)
        return Estimate(
            (what + ODDNESS * odd).astype("f"),
            (PLACE * (where - where.mean()) / (where.std() + 1e-9) - usual).astype("f"),
            float(np.median(areas[weights > 0])) if (weights > 0).any() else 0.0,
            float(abs(weights).sum()),
        )
