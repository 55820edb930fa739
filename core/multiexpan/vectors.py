"""Small operations on rows of vectors."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

SIGNAL_WIDTH = 128
SIGNAL_SCALE = 127
"""A signal's unit rows are held as whole numbers of one byte, this many times as large."""
BLOCK = 20_000
"""The entities that are worked on at once, and the most that anything is fitted to."""

_thread_pools = cache(ThreadpoolController)


@contextmanager
def one_thread() -> Iterator[None]:
    """Limit BLAS to one thread. On small matrices, a second thread costs more than it saves."""
    with _thread_pools().limit(limits=1):
        yield


def blocks(count: int) -> Iterator[np.ndarray]:
    """Yield the row numbers below `count`, in consecutive arrays of at most `BLOCK`."""
    return (np.arange(start, min(start + BLOCK, count)) for start in range(0, count, BLOCK))


def sample_rows(count: int, most: int | None = None) -> np.ndarray:
    """A fixed random sample of `most` (by default `BLOCK`) of `count` rows, in ascending order."""
    return np.sort(np.random.default_rng(0).choice(count, min(count, most or BLOCK), replace=False))


def by_blocks(count: int, compute: Callable[[np.ndarray], np.ndarray], dtype: type) -> np.ndarray:
    """Join `compute(rows)` over all blocks into one array of `dtype`, which keeps peak memory low."""
    for rows in blocks(count):
        part = compute(rows)
        if rows[0] == 0:
            whole: np.ndarray = np.empty((count, part.shape[1]), dtype)
        whole[rows] = part
    return whole


def unit(vectors: np.ndarray) -> np.ndarray:
    """Rows of length 1. A row of zeros stays zeros."""
    vectors = np.asarray(vectors, np.float32)
    lengths = np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None]
    return vectors / np.maximum(lengths, 1e-9)


def sum_by_entity(vectors: np.ndarray, entities: np.ndarray, count: int) -> np.ndarray:
    """Sum the vectors into [count, width]. `entities` has each vector's row, in ascending order."""
    sums = np.zeros((count, vectors.shape[1]), np.float32)
    owners, starts = np.unique(entities, return_index=True)
    sums[owners] = np.add.reduceat(vectors, starts)
    return sums


def principal_axes(vectors: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """At most `count` axes, as columns, and the energy along each, largest first."""
    energies, axes = np.linalg.eigh(vectors.T @ vectors)
    return np.ascontiguousarray(axes[:, ::-1][:, :count]), energies[::-1][:count]


def fit_whitening(vectors: np.ndarray) -> np.ndarray:
    """Fit a matrix that centres vectors, keeps `SIGNAL_WIDTH` axes, and partly whitens them.

    This makes signals comparable. Full whitening would let noise count as much as meaning. The last
    row is the offset.
    """
    present = unit(vectors[vectors.any(axis=1)])
    whitening = np.zeros((vectors.shape[1] + 1, SIGNAL_WIDTH), np.float32)
    if len(present) > 1:
        centre = present.mean(0)
        axes, energies = principal_axes(present - centre, SIGNAL_WIDTH)
        axes = axes / np.maximum(energies, 1e-6) ** 0.25
        whitening[:, : len(energies)] = np.vstack([axes, -centre @ axes])
    return whitening


def as_signal(vectors: np.ndarray, whitening: np.ndarray) -> np.ndarray:
    """Whiten vectors and store them as 8-bit unit rows. Zero rows, for missing data, stay zero."""
    whitened = unit(unit(vectors) @ whitening[:-1] + whitening[-1]) * vectors.any(1, keepdims=True)
    return np.rint(SIGNAL_SCALE * whitened).astype(np.int8)


def ridge(
    examples: np.ndarray, targets: np.ndarray, penalty: float | np.ndarray = 1.0
) -> np.ndarray:
    """The weights that best give `targets` from `examples`. A lower penalty trusts a row more."""
    trust = (1 / np.sqrt(np.broadcast_to(penalty, len(examples)))).astype(np.float32)
    rows, wanted = examples * trust[:, None], (targets.T * trust).T.astype(np.float32)
    count, width = rows.shape
    if count < width:
        return rows.T @ np.linalg.solve(rows @ rows.T + np.eye(count, dtype=np.float32), wanted)
    return np.linalg.solve(rows.T @ rows + np.eye(width, dtype=np.float32), rows.T @ wanted)


def two_means(vectors: np.ndarray) -> np.ndarray:
    """Split the vectors into two clusters by k-means. Returns a mask of the smaller cluster."""
    centred = vectors - vectors.mean(0)
    if len(centred) < centred.shape[1]:  # The smaller of two eigenproblems with one answer.
        side = principal_axes(centred.T, 1)[0][:, 0] > 0
    else:
        side = centred @ principal_axes(centred, 1)[0][:, 0] > 0
    for _ in range(5):
        if side.all() or not side.any():
            break
        own, other = (np.linalg.norm(centred - centred[s].mean(0), axis=1) for s in (side, ~side))
        side = own < other
    return side if 2 * side.sum() <= len(side) else ~side
