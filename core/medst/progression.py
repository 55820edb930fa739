"""Improving, stable or worsening. Med-ST knows no direction of time, so this head supplies it."""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import parameters_to_vector

from core.medst.maps import Layers

EXTENTS = (0.005, 0.03, 0.1, 0.3, 1.0)
"""A finding's evidence is its mean logit over these shares of the best patches."""


def extents(logits: Layers) -> np.ndarray:
    """A map's evidence over each of `EXTENTS`. The view that shows a finding best speaks for it."""

    def means(values: np.ndarray) -> np.ndarray:
        counts = np.array([math.ceil(len(values) * share) for share in EXTENTS])
        return np.sort(values)[::-1].cumsum()[counts - 1] / counts

    return np.max([means(layer.values[layer.real]) for layer in logits if layer], 0)


class ProgressionHead(nn.Module):
    """Classifies the change between two visits, from `PatientModel.progression_features`.

    The logit of worsening is the rise in a learned severity, and that of improving is its fall. The
    logit of stable comes from the sum of the two visits. So swapping the visits swaps improving and
    worsening exactly.
    """

    def __init__(self, findings: int, vector_width: int) -> None:
        super().__init__()
        width = len(EXTENTS) + vector_width
        self.shared_severity = nn.Parameter(torch.zeros(width))
        self.severity = nn.Parameter(torch.zeros(findings, width))
        self.steadiness = nn.Parameter(torch.zeros(len(EXTENTS)))
        self.stable_bias = nn.Parameter(torch.zeros(findings))

    def forward(self, prior: Tensor, current: Tensor, finding: Tensor) -> Tensor:
        """Logits in the order of `questions.CHANGES`."""
        rise = ((current - prior) * (self.shared_severity + self.severity[finding])).sum(1)
        stable = (current + prior)[:, : len(EXTENTS)] @ self.steadiness + self.stable_bias[finding]
        return torch.stack([-rise, stable, rise], 1)

    @torch.enable_grad()
    def fit(
        self, prior: Tensor, current: Tensor, finding: Tensor, change: Tensor, penalty: float
    ) -> "ProgressionHead":
        """Fit in place, with the three classes weighted equally, and return the head.

        `penalty` is an L2 penalty on the distance from the weights that it started with.
        """
        start = parameters_to_vector(self.parameters()).detach()
        weights = 1 / change.bincount(minlength=3).clamp_min(1)
        optimizer = torch.optim.LBFGS(
            self.parameters(), max_iter=100, line_search_fn="strong_wolfe"
        )

        def loss() -> Tensor:
            optimizer.zero_grad()
            size = (parameters_to_vector(self.parameters()) - start).square().sum()
            fit = functional.cross_entropy(self(prior, current, finding), change, weights)
            (total := fit + penalty * size / len(change)).backward()
            return total

        optimizer.step(loss)
        return self
