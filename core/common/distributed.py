"""One global batch across several training processes. With one process, both calls do nothing."""

from typing import Any, TypeVar

import torch
from torch import Tensor, distributed
from torch.nn import functional

Rows = TypeVar("Rows")


def rank_and_count() -> tuple[int, int]:
    """This process's rank and the number of training processes: (0, 1) outside a cluster."""
    if distributed.is_available() and distributed.is_initialized():
        return distributed.get_rank(), distributed.get_world_size()
    return 0, 1


def own_share(rows: Rows) -> Rows:
    """The rows of a global batch that this process works on.

    Every process must have drawn the same batch. One with fewer rows than there are processes goes
    to each of them whole.
    """
    rank, count = rank_and_count()
    size = len(rows)  # type: ignore[arg-type]
    return rows if size < count else rows[size * rank // count : size * (rank + 1) // count]  # type: ignore[index]


def gathered(rows: Tensor) -> Tensor:
    """Every process's rows in the order of the global batch. Gradients flow back to their owners.

    Call it before any loss that contrasts rows with each other, and before batch normalisation.
    """
    return rows if rank_and_count()[1] == 1 else _Gather.apply(rows)


class _Gather(torch.autograd.Function):
    """`distributed.all_gather` drops gradients, and takes only parts of one size."""

    @staticmethod
    def forward(context: Any, rows: Tensor) -> Tensor:
        rank, count = rank_and_count()
        sizes = torch.zeros(count, dtype=torch.long, device=rows.device)
        sizes[rank] = len(rows)
        distributed.all_reduce(sizes)
        start = int(sizes[:rank].sum())
        context.own = slice(start, start + len(rows))
        padding = [0, 0] * (rows.dim() - 1) + [start, int(sizes[rank + 1 :].sum())]
        whole = functional.pad(rows.float(), padding).contiguous()
        distributed.all_reduce(whole)
        return whole.to(rows.dtype)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        summed = gradient.float().contiguous().clone()
        distributed.all_reduce(summed)
        return summed[context.own].to(gradient.dtype)
