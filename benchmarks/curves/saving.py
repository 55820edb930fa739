"""How many corrections one learning curve saves against another."""

import numpy as np


def share_needed(corrections, queue, random):
    """The share of random order's corrections that the queue needs for random order's best quality.

    None if random order gains nothing, or if the queue never reaches that quality.
    """
    goal = max(random)
    if goal <= max(random[0], queue[0]) or goal > max(queue):
        return None
    return round(_first_reached(corrections, queue, goal) / corrections[np.argmax(random)], 2)


def _first_reached(corrections, quality, goal):
    """Between two measured points, the curve is taken to be straight."""
    after = next(at for at, value in enumerate(quality) if value >= goal)
    return np.interp(goal, quality[after - 1 : after + 1], corrections[after - 1 : after + 1])
