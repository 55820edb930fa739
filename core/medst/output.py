"""What the model makes of one visit."""

import math
from dataclasses import dataclass

import numpy as np
import torch

from core.medst.geometry import EncodedViews, Frame, Layer
from core.medst.maps import Layers


@dataclass(frozen=True)
class VisitOutput:
    """The model's output for one visit. `frames` has the frontal's and the lateral's, or None.

    `patches` is [views, patches, width], and `logits` has a value for each learned finding.
    `frozen` has the images' states before any trained layer, which estimates from boxes read.
    """

    frames: tuple[Frame | None, ...]
    patches: torch.Tensor
    real: torch.Tensor
    vector: np.ndarray
    class_token: np.ndarray
    logits: np.ndarray
    frozen: EncodedViews

    @property
    def nbytes(self) -> int:
        """Nearly all the memory that it takes."""
        return self.patches.nbytes + sum(image.states.nbytes for image in self.frozen if image)

    @property
    def probabilities(self) -> np.ndarray:
        """The probability of each finding, in the order of the model's `knowledge.findings`."""
        return 1 / (1 + np.exp(-self.logits))

    def layers(self, values: np.ndarray) -> Layers:
        """A value for each patch, [views, patches], as a layer for each view that was read."""
        grids = values.reshape(len(values), math.isqrt(self.real.shape[1]), -1)
        return [
            Layer(frame, grids[view]) if frame else None for view, frame in enumerate(self.frames)
        ]
