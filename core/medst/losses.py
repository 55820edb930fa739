"""Med-ST's losses. All vectors have unit length, and lower is better."""

import torch
from torch import Tensor, nn
from torch.nn import functional

GLOBAL_TEMPERATURE = 0.07
LOCAL_TEMPERATURE = 0.1
TIME_TEMPERATURE = 0.1
VARIANCE_WEIGHT = 0.001
HIDDEN = -1e4
"""A logit that a softmax ignores. Unlike minus infinity, it leaves an empty row finite."""


def global_loss(images: Tensor, reports: Tensor, report_ids: Tensor) -> Tensor:
    """Contrasts visits, both ways. Visits that share a report id are not each other's negatives."""
    own = torch.arange(len(images), device=images.device)
    twins = (report_ids[:, None] == report_ids) & (own[:, None] != own)
    logits = (images @ reports.T / GLOBAL_TEMPERATURE).masked_fill(twins, HIDDEN)
    return functional.cross_entropy(logits, own) + functional.cross_entropy(logits.T, own)


class LocalAlignment(nn.Module):
    """One direction of the modality-weighted local loss.

    Queries are [visits, n, width] and keys [visits, m, width]. Whatever the masks leave out
    (padding, an absent view) takes part in no softmax and no mean.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query = nn.Linear(width, width)
        self.key = nn.Linear(width, width)

    def forward(self, x: Tensor, x_mask: Tensor, y: Tensor, y_mask: Tensor) -> Tensor:
        """The loss: each query in `x` should pick out its own context among the keys `y`."""
        context, weights = self.attend(x, x_mask, y, y_mask)
        logits = x @ context.mT / LOCAL_TEMPERATURE
        hidden = HIDDEN * ~x_mask
        rows = (logits + hidden[:, None]).logsumexp(2)
        columns = (logits + hidden[:, :, None]).logsumexp(1)
        own = logits.diagonal(dim1=1, dim2=2)
        return (weights * ((rows + columns) / 2 - own)).sum(1).mean()

    def attend(self, x: Tensor, x_mask: Tensor, y: Tensor, y_mask: Tensor) -> tuple[Tensor, Tensor]:
        """Each query's context c among the keys, and its weight ω among the queries."""
        attention = (x @ y.mT / LOCAL_TEMPERATURE).masked_fill(~y_mask[:, None], HIDDEN).softmax(2)
        context = functional.normalize(attention @ y, dim=2)
        agreement = functional.normalize(x * context, dim=2)
        mean = (agreement * x_mask[..., None]).sum(1) / x_mask.sum(1, keepdim=True)
        logits = (self.key(agreement) @ self.query(mean)[..., None])[..., 0] / x.shape[2] ** 0.5
        return context, logits.masked_fill(~x_mask, HIDDEN).softmax(1)


def _closeness(a: Tensor, b: Tensor) -> Tensor:
    return -(a[:, None] - b).square().sum(2) / TIME_TEMPERATURE


def cycle(x: Tensor, y: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """From each step of `x` to the other modality and back.

    Returns log α [steps, steps], and each step's error and variance on return, in visits.
    """
    log_forward = _closeness(x, y).log_softmax(1)
    back = _closeness(log_forward.exp() @ y, x).softmax(1)
    positions = torch.arange(len(x), dtype=x.dtype, device=x.device)
    mean = back @ positions
    return log_forward, positions - mean, (back * (positions - mean[:, None]).square()).sum(1)


def temporal_losses(
    x: Tensor, y: Tensor, delta: float = 2.0, least_variance: float = 1e-7
) -> tuple[Tensor, Tensor]:
    """Forward mapping classification and reverse mapping regression, for a run of any length.

    `delta` is in visits. The authors' code compares it with an error that is at most 1, so its
    linear branch never runs; here a return that is `delta` or more visits off takes that branch.
    With the authors' `least_variance`, one confident miss can cost a million.
    """
    log_forward, visits_off, variance = cycle(x, y)
    error, variance = visits_off / len(x), variance / len(x) ** 2 + least_variance
    near = error.square() / variance + VARIANCE_WEIGHT * variance.log()
    far = delta * (visits_off.abs() - delta / 2)
    return -log_forward.diagonal().mean(), torch.where(visits_off.abs() < delta, near, far).mean()
