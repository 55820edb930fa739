"""What this machine computes on, and in which precision."""

from functools import cache
from typing import Any, TypeVar

import torch

Batch = TypeVar("Batch")

CPU = torch.device("cpu")


@cache
def gpu_fault() -> str | None:
    """Why torch cannot compute on a GPU, or None if it can.

    It tries, because torch calls a card available even when it has no kernels for that card.
    """
    try:
        square = torch.ones(8, 8, device="cuda")
        (square @ square).sum().item()
    # A torch that was built without CUDA raises an AssertionError.
    except (AssertionError, RuntimeError, torch.cuda.DeferredCudaCallError) as error:
        return str(error).strip().partition("\n")[0] or type(error).__name__
    return None


@cache
def device() -> torch.device:
    """A working GPU, or else the CPU. On a cluster, Ray has made this rank's card the current one."""
    return CPU if gpu_fault() else torch.device("cuda", torch.cuda.current_device())


@cache
def fast_dtype() -> torch.dtype:
    """bfloat16 where the hardware has instructions for it; elsewhere it is slower than float32."""
    if device().type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def mixed_precision() -> torch.autocast:
    """A context that computes in bfloat16 where that is faster, and changes nothing elsewhere."""
    return torch.autocast(device().type, torch.bfloat16, enabled=fast_dtype() == torch.bfloat16)


def on_device(batch: Batch) -> Batch:
    """A tensor, or named tuples of them, on `device()`. What else they hold stays as it is."""
    moved: Any = batch
    if isinstance(batch, torch.Tensor):
        moved = batch.to(device())
    elif hasattr(batch, "_make"):
        moved = moved._make(map(on_device, moved))
    return moved
