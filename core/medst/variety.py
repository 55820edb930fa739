"""Orders images so that the first few stand for them all, by kernel herding (Chen et al., 2010).

Boxes on such images teach more than boxes on random ones, or on those that the map is unsure of.
"""

import numpy as np

MOST_CHOSEN = 300
"""Beyond these the order no longer matters, and the others follow as they were given."""


def herding(vectors: np.ndarray, is_done: np.ndarray, sample: np.ndarray) -> list[int]:
    """The rows that are not done. Each is the one that makes the done ones most like the whole.

    `vectors` has each image's mean patch. Those of a larger `sample` tell how images usually differ.
    """
    if is_done.all():
        return []
    centred = sample - sample.mean(0)
    variances, axes = np.linalg.eigh(centred.T @ centred / len(centred))
    whitened = (vectors - sample.mean(0)) @ (axes / np.sqrt(variances + variances.mean() + 1e-12))
    squares = np.square(whitened).sum(1)
    distances = squares[:, None] + squares - 2 * whitened @ whitened.T
    likeness = np.exp(-distances.clip(0) / max(float(np.median(distances)), 1e-12))
    typical, covered = likeness.mean(1), likeness[:, is_done].sum(1)
    is_open, order = ~is_done, []
    for count in range(is_done.sum(), min(len(vectors), is_done.sum() + MOST_CHOSEN)):
        best = int(np.where(is_open, typical - covered / (count + 1), -np.inf).argmax())
        order.append(best)
        is_open[best] = False
        covered += likeness[best]
    return order + np.flatnonzero(is_open).tolist()
