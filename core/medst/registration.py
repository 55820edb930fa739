"""Lays a prior radiograph over the current one, by an affine fit of their grey levels."""

from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage

from core.formats.xray.pixels import for_screens, quickest_copy

SIDE = 48
BLURS = (3.0, 1.6, 0.8)
"""From coarse to fine, in pixels of the small copies."""
STEPS = 6
STIFFNESS = np.diag([0.4, 1.6, 0.08, 1.6, 0.4, 0.08])
"""Holds the fit near no movement. Shifts are cheapest, then scales, then turns and shears."""
GOOD_MATCH = 0.6


class Registration(NamedTuple):
    """`matrix`, 2 by 3, leads from a point of the current image to the same anatomy in the prior.

    Points are x, y and 1, in shares of each image's sides. `match` is the images' correlation then.
    """

    matrix: np.ndarray
    match: float


@lru_cache(maxsize=256)
def register(prior: Path, current: Path) -> Registration:
    """Fit two stored images by Gauss-Newton steps. It moves the chest whole, and bends nothing."""
    images = _small_copy(prior), _small_copy(current)
    y, x = ((np.mgrid[:SIDE, :SIDE] + 0.5) / SIDE - 0.5).reshape(2, -1)
    points = np.stack([x, y, np.ones_like(x)])
    # The edges hold arms, collimation and lettering, which differ between visits.
    central = np.exp(-((x / 0.42) ** 4) - (y / 0.42) ** 4)
    change = np.zeros(6)
    for blur in BLURS:
        moving, fixed = (_band(image, blur) for image in images)
        planes = [moving, *np.gradient(moving, 1 / SIDE)]
        for _ in range(STEPS):
            there = (np.eye(2, 3) + change.reshape(2, 3)) @ points
            weights = central * (abs(there) < 0.5).all(0) + 1e-9
            at = (there[::-1] + 0.5) * SIDE - 0.5
            moved, down, across = (
                ndimage.map_coordinates(plane, at, order=1, mode="nearest") for plane in planes
            )
            error = moved - fixed.ravel()
            # What has changed between the visits must not pull the anatomy with it.
            robust = weights / (1 + error**2) / weights.sum()
            slopes = np.concatenate([across * points, down * points])
            curvature = (slopes * robust) @ slopes.T + STIFFNESS
            change -= np.linalg.solve(curvature, slopes @ (robust * error) + STIFFNESS @ change)
    spreads = np.cov(moved, fixed.ravel(), aweights=weights)
    matrix = np.eye(2, 3) + change.reshape(2, 3)
    matrix[:, 2] += 0.5 - matrix[:, :2].sum(1) / 2  # The fit had its origin at the centre.
    return Registration(matrix, float(spreads[0, 1] / np.sqrt(spreads.diagonal().prod() + 1e-12)))


def _small_copy(path: Path) -> np.ndarray:
    small = for_screens(quickest_copy(path), 4 * SIDE).resize((SIDE, SIDE), Image.Resampling.BOX)
    return np.asarray(small, float)


def _band(image: np.ndarray, blur: float) -> np.ndarray:
    """Shapes of about this size, with the same contrast whatever the exposure was."""
    band = ndimage.gaussian_filter(image, blur) - ndimage.gaussian_filter(image, 2 * blur + 4)
    middle = band[SIDE // 8 : -SIDE // 8, SIDE // 8 : -SIDE // 8]
    return (band - middle.mean()) / (middle.std() + 1e-6)
