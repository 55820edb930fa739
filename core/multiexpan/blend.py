"""From the signals to one vector an entity. Time and memory grow linearly with the entities."""

from collections.abc import Mapping

import faiss
import numpy as np
from scipy import sparse

from core.multiexpan.space import SIGNALS
from core.multiexpan.vectors import (
    BLOCK,
    SIGNAL_SCALE,
    by_blocks,
    principal_axes,
    sample_rows,
    unit,
)
from core.search import VectorIndex

WIDTH = 384
NEIGHBOURS = 10
GROUP = 1_000
SYNONYM_LIKENESS = 0.7
MOST_LOOKALIKES = 5_000


def blend(signals: Mapping[str, np.ndarray]) -> tuple[np.ndarray, list[np.ndarray]]:
    """Combine the signals into one unit vector an entity. Returns the vectors and groups of rows.

    The vectors' dot product is about the weighted sum of the signals' cosines. Each vector is then
    averaged with its nearest neighbours within its group, which steadies entities with little text.
    """
    count = len(next(iter(signals.values())))
    scales = {name: np.float32(SIGNALS[name][1] ** 0.5 / SIGNAL_SCALE) for name in signals}

    def joined(rows: np.ndarray) -> np.ndarray:
        return np.hstack([signals[name][rows] * scale for name, scale in scales.items()])

    axes, _ = principal_axes(joined(sample_rows(count)), WIDTH)
    vectors = by_blocks(count, lambda rows: unit(joined(rows) @ axes), np.float16)
    groups = _neighbourhoods(vectors)
    # In a tiny corpus the nearest neighbours would be everything.
    if neighbours := min(NEIGHBOURS, count // 50):
        for rows in groups:
            vectors[rows] = _smoothed(vectors[rows].astype(np.float32), neighbours)
    return vectors, groups


def _neighbourhoods(vectors: np.ndarray) -> list[np.ndarray]:
    """All rows, or past a block of them their k-means clusters, so that no search meets them all."""
    count, width = vectors.shape
    if count <= BLOCK:
        return [np.arange(count)]
    kmeans = faiss.Kmeans(
        width, count // GROUP, niter=10, spherical=True, min_points_per_centroid=1
    )
    kmeans.train(vectors[sample_rows(count, kmeans.k * 30)].astype(np.float32))
    nearest = by_blocks(count, lambda rows: kmeans.index.assign(unit(vectors[rows]), 1), int)[:, 0]
    clusters = np.split(np.argsort(nearest, kind="stable"), np.bincount(nearest).cumsum()[:-1])
    # Duplicates, or entities that lack every signal, would make one huge cluster.
    return [
        part
        for rows in clusters
        if len(rows)
        for part in np.array_split(rows, 1 + len(rows) // (4 * GROUP))
    ]


def _smoothed(vectors: np.ndarray, neighbours: int) -> np.ndarray:
    scores, rows = VectorIndex.build(vectors).search_many(vectors, neighbours + 1)
    weights = np.where(rows != np.arange(len(rows))[:, None], scores, 0).clip(0) ** 2
    weights /= np.maximum(weights.sum(1, keepdims=True), 1e-9)
    starts = np.arange(0, rows.size + 1, rows.shape[1])
    graph = sparse.csr_matrix((weights.ravel(), rows.ravel(), starts), (len(rows),) * 2)
    return unit(vectors + graph @ vectors)


def lookalikes(
    signals: Mapping[str, np.ndarray], vectors: np.ndarray, groups: list[np.ndarray]
) -> list[tuple[int, int]]:
    """Pairs of rows that may be synonyms, the likeliest first. `groups` comes from `blend`."""
    names = [signals[name] for name in signals if SIGNALS[name][0] == "name"]
    pairs, likeness = [], []
    for rows in groups:
        own = unit(np.hstack([*(unit(name[rows]) for name in names), vectors[rows]]))
        scores, near = VectorIndex.build(own).search_many(own, 3)
        first, place = np.nonzero(
            (np.arange(len(rows))[:, None] < near) & (scores > SYNONYM_LIKENESS)
        )
        pairs.append(np.column_stack([rows[first], rows[near[first, place]]]))
        likeness.append(scores[first, place])
    best = np.argsort(-np.concatenate(likeness))[:MOST_LOOKALIKES]
    return list(map(tuple, np.concatenate(pairs)[best].tolist()))
