"""From the model's log-odds to a probability and a decision."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from core.common.saved import Saved

FEWEST_OF_EACH = 3
PRIOR_STRENGTH = 10
FLOOR = 0.25
"""The least share of its prior that a weight keeps, so that keywords and triples always count."""
MARGIN = 1.5
"""How far past the threshold, in log-odds, a judgement puts a pair at the least."""


class Blend(Saved, frozen=True):
    """The weights that join a pair's features into its log-odds. The paper's network has one feature.

    `usual` has each feature's mean over pairs that do not match.
    """

    file = "blend.json"

    weights: Sequence[float] = (1.0,)
    usual: Sequence[float] = (0.0,)

    @classmethod
    def fit(
        cls, features: np.ndarray, is_match: np.ndarray, counts: np.ndarray, prior: np.ndarray
    ) -> "Blend":
        """A logistic regression in which a row counts `counts` times, and no weight is negative.

        `prior` has the weights expected for features of unit spread. With few pairs they hardly move.
        """
        from scipy.optimize import minimize
        from scipy.special import expit

        usual, spreads = features[~is_match].mean(0), np.maximum(features.std(0), 0.01)
        scaled = np.column_stack([(features - usual) / spreads, np.ones(len(features))])

        def loss(line: np.ndarray) -> tuple[float, np.ndarray]:
            log_odds, shift = scaled @ line, np.append(line[:-1] - prior, 0)
            value = counts @ (np.logaddexp(0, log_odds) - is_match * log_odds)
            gradient = (counts * (expit(log_odds) - is_match)) @ scaled
            return value + PRIOR_STRENGTH * shift @ shift / 2, gradient + PRIOR_STRENGTH * shift

        bounds = [*((FLOOR * each, None) for each in prior), (None, None)]
        line = minimize(loss, np.append(prior, 0), jac=True, bounds=bounds).x
        return cls(weights=(line[:-1] / spreads).tolist(), usual=usual.tolist())


class Calibration(Saved, frozen=True):
    """Platt's scaling and the threshold, from `pairs` held-out pairs; 0 if there were too few.

    `presumed` is true if no pair was labelled a match, and unlabelled ones stood in.
    `strictness` is what Ask takes off an answer for each unit of log-odds that it is behind the best.
    """

    file = "calibration.json"

    slope: float = 1.0
    intercept: float = 0.0
    threshold: float = 0.5
    pairs: int = 0
    presumed: bool = False
    strictness: float = 0.0

    @classmethod
    def fit(
        cls, log_odds: np.ndarray, is_match: np.ndarray, fewest: int = FEWEST_OF_EACH
    ) -> "Calibration":
        """Fit to held-out pairs' log-odds. Training pairs would make the probabilities too sure."""
        from scipy.optimize import minimize
        from scipy.special import expit

        matches, others = int(is_match.sum()), int((~is_match).sum())
        if min(matches, others) < fewest:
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

    def handicap(self, probability: np.ndarray, best: np.ndarray | float) -> np.ndarray:
        """The log-odds that each answer loses, when its question's best answer has `best`."""
        return self.strictness * (log_odds_of(best) - log_odds_of(probability))

    def in_competition(self, probability: np.ndarray, questions: pd.Series) -> np.ndarray:
        """The probabilities once the answers to each question have their handicaps."""
        best = pd.Series(probability, questions.index).groupby(questions).transform("max")
        return lowered(probability, self.handicap(probability, best.to_numpy()))


def log_odds_of(probability: np.ndarray | float) -> np.ndarray:
    """Finite even for 0 and 1."""
    from scipy.special import logit

    return logit(np.clip(probability, 1e-7, 1 - 1e-7, dtype=float))


def lowered(probability: np.ndarray, handicap: np.ndarray) -> np.ndarray:
    """The probabilities with so much taken off their log-odds."""
    return probability / (probability + (1 - probability) * np.exp(handicap))


def after_judgement(probability: np.ndarray, threshold: float, is_match: np.ndarray) -> np.ndarray:
    """The probabilities of pairs that a person has judged, each moved to the person's side."""
    from scipy.special import expit

    signs, line = np.where(is_match, 1, -1), log_odds_of(threshold)
    beyond = signs * (log_odds_of(probability) - line)
    return expit(line + signs * (np.logaddexp(0, beyond) + MARGIN))
