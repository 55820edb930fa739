"""Wrong answers for questions that come with right ones only."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from core.kkbert.keys import combine_keys, text_keys

PER_MATCH = 5


def sample_negatives(
    questions: Sequence[str] | pd.Series, answers: Sequence[str] | pd.Series, count: int = PER_MATCH
) -> tuple[np.ndarray, np.ndarray]:
    """Give each question up to `count` wrong answers, taken from the other rows.

    Returns two arrays of rows: where to take the question, and where to take the answer. Answers
    are sorted by hash, and a row takes those after its own. So each answer is used equally often,
    and a file that grows keeps most of its negatives.
    """
    asked, answered = text_keys(questions), text_keys(answers)
    _, ring, place = np.unique(answered, return_index=True, return_inverse=True)
    steps = np.arange(1, min(count, len(ring) - 1) + 1)
    rows = np.repeat(np.arange(len(asked)), len(steps))
    others = ring[(place[:, None] + steps).ravel() % max(len(ring), 1)]
    pairs = pd.Series(combine_keys(asked[rows], answered[others]))
    wanted = ~pairs.isin(combine_keys(asked, answered)) & ~pairs.duplicated()
    return rows[wanted], others[wanted]
