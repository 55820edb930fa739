"""Statistics that are quick enough to resample hundreds of times. Higher is better."""

import numpy as np


def balanced_accuracy(rows: np.ndarray) -> float:
    """From rows of answer and truth: the mean recall of the classes that occur."""
    counts = np.bincount(rows[:, 1])
    right = np.bincount(rows[:, 1], rows[:, 0] == rows[:, 1])
    return float(np.mean(right[counts > 0] / counts[counts > 0]))


def mean_accuracy(rows: np.ndarray) -> float:
    """The accuracy of rows [visits, findings, (answer, truth)]. A truth of NaN is skipped."""
    return float((rows[..., 0] == rows[..., 1])[~np.isnan(rows[..., 1])].mean())


def mean_f1(rows: np.ndarray) -> float:
    """The mean of the findings' F1, from the same rows as `mean_accuracy`."""
    said, true = (rows[..., 0] == 1) & ~np.isnan(rows[..., 1]), rows[..., 1] == 1
    both = said.sum(0) + true.sum(0)
    return (
        float(np.mean(2 * (said & true).sum(0)[both > 0] / both[both > 0]))
        if both.any()
        else np.nan
    )


def right_at_fair_threshold(
    similarity: np.ndarray, truth: np.ndarray, folds: int = 10
) -> np.ndarray:
    """Whether each pair is told right by the threshold that is best on the other folds."""
    right = (similarity[:, None] > np.arange(0, 1.001, 0.005)) == truth[:, None]
    fold = np.random.default_rng(0).permutation(len(truth)) % folds
    chosen = np.array([right[fold != k].sum(0).argmax() for k in range(folds)])
    return right[np.arange(len(truth)), chosen[fold]]
