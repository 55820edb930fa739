"""What is minimised: MultiExpan's losses over a batch, and the adapter's over judged entities."""

import copy
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from core.common.distributed import gathered
from core.common.language import tr_noop
from core.multiexpan import losses
from core.multiexpan.network import MultiExpan, Samples, cluster_head
from core.multiexpan.settings import Settings

ADAPTER_TEMPERATURE = 0.2


class Batch(NamedTuple):
    """`pairs` holds all the left sides and then all the right sides, or nothing."""

    masked: Samples
    entities: Tensor
    pairs: Samples | None


class Objective(nn.Module):
    """MultiExpan's training losses. With no classes, as in the first round, only the masked one."""

    def __init__(self, model: MultiExpan, settings: Settings, classes: int = 0) -> None:
        super().__init__()
        self.model, self.settings = model, settings
        distils = classes and settings.distillation_weight
        self.teacher = copy.deepcopy(model).requires_grad_(False) if distils else None
        self.clusters = (
            cluster_head(model.width, classes) if classes and settings.clustering_weight else None
        )

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        """The batch's weighted losses, by the name that the training curve shows."""
        settings = self.settings
        logits = functional.dropout(self.model.logits(self.model(batch.masked)), 0.2, self.training)
        log_p = logits.float().log_softmax(-1)
        share = 0 if self.teacher is None else settings.distillation_weight
        masked = losses.masked_entity_loss(log_p, batch.entities)
        found = {tr_noop("masked entity"): settings.masked_weight * (1 - share) * masked}
        if self.teacher is not None:
            taught = self.teacher.eval().logits(self.teacher(batch.masked)).float().log_softmax(-1)
            found[tr_noop("distillation")] = share * losses.distillation_loss(log_p, taught)
        if batch.pairs is not None:
            # Pair by pair, so that the ranks' shares join up in the order of the global batch.
            h = gathered(self.model(batch.pairs).unflatten(0, (2, -1)).transpose(0, 1))
            h = h.transpose(0, 1).flatten(0, 1)
            contrast = losses.contrastive_loss(*self.model.contrast(h).chunk(2))
            found[tr_noop("contrastive")] = settings.contrastive_weight * contrast
            if self.clusters is not None:
                clustering = losses.clustering_loss(*self.clusters(h).float().exp().chunk(2))
                found[tr_noop("clustering")] = settings.clustering_weight * clustering
        return found

    def after_step(self) -> None:
        """Update the teacher for distillation. Call it after each optimiser step."""
        if self.teacher is not None:
            losses.update_teacher(self.teacher, self.model)


class Adapter(nn.Module):
    """A residual linear map of the blended vectors that draws each judged class together."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.change = nn.Parameter(torch.zeros(width, width))

    def adapt(self, vectors: Tensor) -> Tensor:
        """Map blended vectors to adapted vectors of unit length."""
        return functional.normalize(vectors + vectors @ self.change, dim=-1)

    def forward(self, pairs: Tensor) -> dict[str, Tensor]:
        """The contrastive loss over pairs of vectors, [2, pairs, width]."""
        left, right = self.adapt(functional.dropout(pairs, 0.1, self.training))
        return {
            tr_noop("corrections"): losses.contrastive_loss(
                left, right, temperature=ADAPTER_TEMPERATURE
            )
        }
