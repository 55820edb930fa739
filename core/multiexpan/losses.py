"""MultiExpan's four losses. Each is a mean, and lower is better."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

SMOOTHING = 0.075
MOMENTUM = 0.995


def masked_entity_loss(log_p: Tensor, entities: Tensor, smoothing: float = SMOOTHING) -> Tensor:
    """KL(y‖p) over `log_p` [B, V], where y spreads `smoothing` over all but the true entity."""
    rest = smoothing / max(log_p.shape[1] - 1, 1)
    true = log_p.gather(1, entities[:, None])[:, 0]
    negative_entropy = (1 - smoothing) * math.log(1 - smoothing) + smoothing * math.log(rest)
    return negative_entropy - ((1 - smoothing - rest) * true + rest * log_p.sum(1)).mean()


def contrastive_loss(
    left: Tensor, right: Tensor, *, temperature: float = 0.5, beta: float = 1.0, tau: float = 0.05
) -> Tensor:
    """The hard-negative loss of Robinson et al. (2021) over B ≥ 2 pairs, [B, D] on each side.

    `beta` leans on the negatives that lie nearest; `tau` is the share presumed to be no negatives.
    It works in log space, since the clustering loss hands it vectors that are not of unit length.
    """
    with torch.autocast(left.device.type, enabled=False):
        vectors = torch.cat([left, right]).float()
        scores = vectors @ vectors.T / temperature
        own = torch.eye(len(vectors), dtype=torch.bool, device=vectors.device)
        partner = own.roll(len(left), 1)
        log_a = scores[partner]
        others = scores[~(own | partner)].view(len(vectors), -1)
        n = others.shape[1]
        log_h = math.log(n) + ((1 + beta) * others).logsumexp(1) - (beta * others).logsumexp(1)
        kept = 1 - (tau * n) * (log_a - log_h).clamp(max=20).exp()
        log_debiased = log_h + kept.clamp(min=1e-30).log() - math.log(1 - tau)
        log_n = torch.where(kept > 0, log_debiased, -torch.inf).clamp(
            min=math.log(n) - 1 / temperature
        )
        return functional.softplus(log_n - log_a).mean()


def clustering_loss(left: Tensor, right: Tensor) -> Tensor:
    """Over cluster probabilities [B, M]: the columns contrast, and all clusters should be used."""
    entropy = sum(torch.special.entr(side.mean(0).clamp(min=1e-12)).sum() for side in (left, right))
    return contrastive_loss(left.T, right.T) - entropy


def distillation_loss(log_p: Tensor, teacher_log_p: Tensor) -> Tensor:
    """KL(teacher‖student). No gradient reaches the teacher."""
    return functional.kl_div(log_p, teacher_log_p.detach(), reduction="batchmean", log_target=True)


@torch.no_grad()
def update_teacher(teacher: nn.Module, student: nn.Module, momentum: float = MOMENTUM) -> None:
    """Move the teacher's weights, in place, towards the student's: an exponential moving average."""
    for slow, fast in zip(teacher.parameters(), student.parameters(), strict=True):
        slow.lerp_(fast, 1 - momentum)
