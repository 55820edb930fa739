"""Estimates how many members of a class are still to be found, and so when to stop.

The number left is taken as negative binomial, and its mean as a product of powers of four things
that are known. The powers were fitted to simulated annotators on half the classes of a medical
corpus, of 12 to 200 members. It assumes that candidates were judged from the top of the list.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

SEEDS, FEWEST_JUDGED, FEWEST_REJECTED = 3, 10, 3
NEARLY_DONE, FEW, DRY_SPELL = 0.25, 5, 8
INTERCEPT, DISPERSION = -1.72, 1.52
POWERS = {"found": -2.34, "judged": 2.01, "recent rate": 1.55, "promise": 1.54}
LEAST_PROMISE = 10
"""The fit met hardly any lower sum of scores, and below it would be sure that none is left."""
QUANTILES = (0.125, 0.5, 0.875)
"""Counts are whole numbers, so the interval between these holds the truth four times in five."""


class MembersLeft(NamedTuple):
    """The median and the interval. `curve` has the members found after each judgement."""

    low: int
    likely: int
    high: int
    curve: list[int]

    @property
    def is_nearly_done(self) -> bool:
        """Whether the latest judgements found nothing, and even the interval's upper end is low."""
        is_dry = self.curve[-1] == self.curve[-DRY_SPELL - 1]
        return is_dry and self.high <= max(NEARLY_DONE * self.curve[-1], FEW)


def has_evidence(outcomes: Sequence[bool]) -> bool:
    """Whether people have judged enough for an estimate."""
    return len(outcomes) >= FEWEST_JUDGED and outcomes.count(False) >= FEWEST_REJECTED


def members_left(outcomes: Sequence[bool], scores: np.ndarray, unjudged: int) -> MembersLeft:
    """`outcomes` says for each judgement, oldest first, whether it found a member.

    `scores` are the refined scores of the shortlist, and `unjudged` counts all candidates.
    """
    from scipy.special import betainc

    count = len(outcomes)
    weights = 0.5 ** (np.arange(count)[::-1] / max(8, count / 4))
    known = {
        "found": max(sum(outcomes), SEEDS),
        "judged": count,
        "recent rate": (weights @ outcomes + 0.3) / (weights.sum() + 1),
        "promise": max(scores.clip(0).sum(), LEAST_PROMISE),
    }
    mean = np.exp(INTERCEPT + sum(POWERS[name] * np.log(value) for name, value in known.items()))
    # The distribution function, without the second that scipy.stats takes to load.
    counts = np.arange(min(unjudged, 10 * int(mean) + 10))
    below = betainc(DISPERSION, counts + 1, DISPERSION / (DISPERSION + mean))
    low, likely, high = np.searchsorted(below, QUANTILES).tolist()
    return MembersLeft(low, likely, high, np.cumsum(outcomes).tolist())
