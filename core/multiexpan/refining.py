"""Orders a class's shortlist again, by what one direction in the space cannot say.

A class often has several clusters, so this is kernel ridge regression, in which a judgement speaks
mostly for its close neighbours. The settings were chosen on every other class of one corpus.
"""

from collections.abc import Collection, Sequence

import numpy as np

from core.multiexpan.questions import MEMBER
from core.multiexpan.space import PENALTIES, SIGNALS, Judgements, Space
from core.multiexpan.vectors import one_thread, unit

SHORTLIST = 500
MOST_EXAMPLES = 300
"""Of the members, and of the rejections, this many of the latest are used."""
NEAR, FAR, PENALTY = 2.0, 0.3, 2.0
SIBLING_HANDICAP, SIBLING_VARIANCE = 0.1, 0.05
"""A member of another class starts this far behind. Judging some of them can change that."""


@one_thread()
def refined_scores(
    space: Space, judged: Judgements, rows: np.ndarray, siblings: Sequence[Collection[int]]
) -> np.ndarray:
    """A score for each of `rows`, higher for a likelier member. `siblings` has other classes' rows."""
    learned, trust = space.closest_learned(judged)
    # The judgements come last, where `MOST_EXAMPLES` keeps them.
    learned = {row: value for row, value in learned.items() if row not in judged}
    penalties = {row: PENALTIES[value] / trust for row, value in learned.items()}
    penalties |= {row: PENALTIES[value] for row, value in judged.items()}
    is_member = {row: value == MEMBER for row, value in {**learned, **judged}.items()}
    examples = [
        row
        for side in (True, False)
        for row in [row for row in is_member if is_member[row] == side][-MOST_EXAMPLES:]
    ]
    every, count = np.array([*examples, *rows], int), len(examples)
    # The blended vectors are smoothed over their neighbours, and the signals still have the detail.
    signals = [space.signal(name, every) * SIGNALS[name][1] ** 0.5 for name in space.signals]
    vectors = space.vectors(every)
    blended, detailed = (v @ v[:count].T for v in (vectors, unit(np.hstack(signals or [vectors]))))
    shared = np.array([np.isin(every, list(own)) for own in siblings], np.float32)
    shared = shared.reshape(len(siblings), len(every))
    kernel = NEAR * blended.clip(0) * detailed.clip(0) + FAR * blended
    kernel += SIBLING_VARIANCE * shared.T @ shared[:, :count]
    prior = np.where(shared.any(0), -SIBLING_HANDICAP, 0.0)
    noise = np.diag([PENALTY * penalties[row] for row in examples])
    targets = np.array([is_member[row] for row in examples]) - prior[:count]
    scores = prior[count:] + kernel[count:] @ np.linalg.solve(kernel[:count] + noise, targets)
    return scores.astype(np.float32)
