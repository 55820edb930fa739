"""The one training loop."""

import math
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator
from accelerate.utils import DistributedDataParallelKwargs, send_to_device, set_seed
from torch import nn

from core.common.errors import UserError
from core.common.hardware import device, fast_dtype
from core.common.language import tr, tr_noop
from training.checkpoint import Checkpoint
from training.job import CurvePoint, Job

CURVE_POINTS = 40
"""About how often in a phase its losses are put on the curve."""


@dataclass(frozen=True)
class Phase:
    """A stretch of training with one optimiser. `name` is shown to users, and unique in a job."""

    name: str
    epochs: int
    steps_per_epoch: int
    learning_rate: float
    weight_decay: float = 0.01
    warmup: float = 0.1
    max_gradient_norm: float = 1.0

    def rate_at(self, step: int) -> float:
        """A linear warm-up, then a cosine decay."""
        position = (step + 0.5) / (self.epochs * self.steps_per_epoch)
        if position < self.warmup:
            return self.learning_rate * position / self.warmup
        decayed = min(1.0, (position - self.warmup) / (1 - self.warmup))
        return self.learning_rate * (1 + math.cos(math.pi * decayed)) / 2


def fit(
    job: Job,
    phase: Phase,
    objective: nn.Module,
    batches: Callable[[np.random.Generator], Iterable[Any]],
    *,
    after_step: Callable[[], None] | None = None,
    validate: Callable[[], float] | None = None,
    parameter_groups: list[dict[str, Any]] | None = None,
) -> None:
    """Minimise the sum of the named losses that `objective(batch)` returns.

    `batches` yields one epoch (tensors, in dicts, lists or named tuples) and draws only from the
    generator it is given, so a run that resumes from its checkpoint ends with the same weights.
    With `validate` (higher is better; never on the test split) the best epoch's weights are kept.
    On a cluster, each rank yields its `core.common.distributed.own_share` of the same global batch.
    A parameter group may carry a `rate_scale`. The objective is left in evaluation mode.
    """
    accelerator = Accelerator(
        cpu=device().type == "cpu",
        mixed_precision="bf16" if fast_dtype() == torch.bfloat16 else "no",
        # A batch without images, say, leaves some layers out.
        kwargs_handlers=[DistributedDataParallelKwargs(find_unused_parameters=True)],
    )
    objective.to(accelerator.device)
    trainable = [parameter for parameter in objective.parameters() if parameter.requires_grad]
    optimizer = torch.optim.AdamW(
        parameter_groups or trainable, weight_decay=phase.weight_decay, fused=True
    )
    checkpoint = Checkpoint(job.checkpoints, phase.name, objective, optimizer)
    first_epoch = checkpoint.resume()
    prepared, stepper = accelerator.prepare(objective, optimizer)
    stride = max(1, phase.epochs * phase.steps_per_epoch // CURVE_POINTS)

    for epoch in range(first_epoch, phase.epochs):
        random = np.random.default_rng([job.request.seed, zlib.crc32(phase.name.encode()), epoch])
        set_seed(int(random.integers(2**31)), device_specific=True)
        prepared.train()
        history = defaultdict(list)
        for step, batch in enumerate(batches(random), epoch * phase.steps_per_epoch):
            if step % 5 == 0:
                job.progress(phase.name, step, phase.epochs * phase.steps_per_epoch)
            for group in stepper.param_groups:
                group["lr"] = phase.rate_at(step) * group.get("rate_scale", 1)
            losses = prepared(send_to_device(batch, accelerator.device))
            for name, loss in losses.items():
                history[name].append(_finite(name, loss.item()))
            accelerator.backward(sum(losses.values()))
            accelerator.clip_grad_norm_(trainable, phase.max_gradient_norm)
            stepper.step()
            stepper.zero_grad()
            if after_step:
                after_step()
            if (step + 1) % stride == 0:
                recent = {name: float(np.mean(seen[-stride:])) for name, seen in history.items()}
                job.add_steps(
                    CurvePoint(phase=phase.name, epoch=epoch + 1, step=step + 1, values=recent)
                )

        prepared.eval()
        if accelerator.num_processes > 1:
            # Each rank goes on to encode and rank by itself, and all must come to the same result.
            for buffer in objective.buffers():
                torch.distributed.broadcast(buffer, 0)
        values = {name: float(np.mean(seen)) for name, seen in history.items()}
        if validate:
            values[tr_noop("validation")] = validate()
        steps = (epoch + 1) * phase.steps_per_epoch
        job.add_point(CurvePoint(phase=phase.name, epoch=epoch + 1, step=steps, values=values))
        checkpoint.save(epoch + 1, values.get("validation"), to_disk=job.reports)
        accelerator.wait_for_everyone()
        shown = ", ".join(f"{name} {value:.4f}" for name, value in values.items())
        accelerator.print(f"{phase.name}, epoch {epoch + 1} of {phase.epochs}: {shown}")

    accelerator.unwrap_model(prepared, keep_fp32_wrapper=False).eval()
    checkpoint.restore_best()


def _finite(name: str, loss: float) -> float:
    if not math.isfinite(loss):
        raise UserError(
            tr(
                "The {name} loss became {loss}. Train again with a lower learning_rate.",
                name=name,
                loss=loss,
            )
        )
    return loss
