"""From the model's log-odds to a probability and a decision."""

import numpy as np

from core.common.saved import Saved

FEWEST_OF_EACH = 3


class Calibration(Saved, frozen=True):
    """Platt's scaling and the threshold, from `pairs` held-out pairs; 0 if there were too few.

    `presumed` is true if no pair was labelled a match, and unlabelled ones stood in.
    """

    file = "calibration.json"

    slope: float = 1.0
    intercept: float = 0.0
    threshold: float = 0.5
    pairs: int = 0
    presumed: bool = False

    @classmethod
    def fit(cls, log_odds: np.ndarray, is_match: np.ndarray) -> "Calibration":
        """Fit to held-out pairs' log-odds. Training pairs would make the probabilities too sure."""
        from scipy.optimize import minimize
        from scipy.special import expit

        matches, others = int(is_match.sum()), int((~is_match).sum())
        if min(matches, others) < FEWEST_OF_EACH:
            return cls()
        # Platt's softened targets keep a few cleanly separated pairs from implying certainty.
        targets = np.where(is_match, (matches + 1) / (matches + 2), 1 / (others + 2))

        def loss(line: np.ndarray) -> float:
            scaled = line[0] * log_odds + line[1]
            return float(np.mean(np.logaddexp(0, scaled) - targets * scaled))

        slope, intercept = minimize(loss, [1, 0], bounds=[(0.05, 100), (None, None)]).x
        # The threshold with the best expected F1. The observed best is far noisier.
        ranked = np.sort(expit(slope * log_odds + intercept))[::-1]
        expected = 2 * ranked.cumsum() / (np.arange(1, len(ranked) + 1) + ranked.sum())
        # That threshold is half of that F1 (Lipton, Elkan and Naryanaswamy, 2014).
        return cls(
            slope=slope, intercept=intercept, threshold=expected.max() / 2, pairs=len(ranked)
        )

    def probability(self, log_odds: np.ndarray) -> np.ndarray:
        """Turn the model's log-odds into calibrated probabilities of a match."""
        from scipy.special import expit

        return expit(self.slope * log_odds + self.intercept)
