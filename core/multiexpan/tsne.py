"""Exact t-SNE (van der Maaten and Hinton, 2008) for a few hundred points.

A map has to appear within 300 ms. On so few points scikit-learn's takes about ten times as long,
for a map of the same quality: see benchmarks/own_algorithms.py.
"""

import numpy as np

from core.multiexpan.vectors import one_thread, principal_axes

PERPLEXITY = 20
STEPS, EXAGGERATED_STEPS = 360, 80
EXAGGERATION, LEARNING_RATE = 8, 200


@one_thread()
def tsne(vectors: np.ndarray) -> np.ndarray:
    """[points, 2] for vectors of unit length. Near points are alike; the axes mean nothing."""
    count = len(vectors)
    if count < 4:
        return np.column_stack([np.arange(count)] * 2)
    wanted, centred = _affinities(vectors), vectors - vectors.mean(0)
    points = 1e-3 * principal_axes(centred.T, 2)[0]
    velocity, gains = np.zeros_like(points), np.ones_like(points)
    ones = np.ones((count, 1), np.float32)
    closeness, pull = np.empty((2, count, count), np.float32)
    for step in range(STEPS):
        is_early = step < EXAGGERATED_STEPS
        # 1 / (1 + distance²) from one product, and all in place: new arrays would cost the most.
        squares = (points**2).sum(1, keepdims=True) + 0.5
        left, right = np.hstack([-2 * points, squares, ones]), np.hstack([points, ones, squares])
        np.reciprocal(np.matmul(left, right.T, out=closeness), out=closeness)
        np.fill_diagonal(closeness, 0)
        strength = EXAGGERATION if is_early else 1
        np.multiply(closeness, -1 / (strength * (closeness @ ones).sum()), out=pull)
        pull += wanted
        pull *= closeness
        gradient = strength * (pull @ ones * points - pull @ points)
        gains = np.where(gradient * velocity < 0, gains + 0.2, gains * 0.8).clip(0.01)
        velocity = (0.5 if is_early else 0.8) * velocity - LEARNING_RATE * gains * gradient
        points = points + velocity
    return points


def _affinities(vectors: np.ndarray) -> np.ndarray:
    """Each point's Gaussian is made as wide as its perplexity asks, by bisection."""
    distances = 2 - 2 * vectors @ vectors.T
    np.fill_diagonal(distances, 1e4)
    distances -= distances.min(1, keepdims=True)
    entropy = np.log(min(PERPLEXITY, len(vectors) / 3))
    log_sharpness = np.full((len(vectors), 1), 3, np.float32)
    for step in 4 * 0.5 ** np.arange(12, dtype=np.float32):
        costs = distances * np.exp(log_sharpness)
        totals = (shares := np.exp(-costs)).sum(1, keepdims=True)
        shares /= totals
        is_wide = np.log(totals) + (shares * costs).sum(1, keepdims=True) > entropy
        log_sharpness += np.where(is_wide, step, -step)
    return (shares + shares.T) / (2 * len(vectors))
