"""When two votes say the same, although they are not identical. Answers here are JSON text."""

import json
from collections import Counter
from collections.abc import Iterable
from typing import Any

from core.medst import questions

BROADER = {'"hard_negative"': '"no_match"'}
"""Answers that are a kind of another answer."""
LEAST_OVERLAP = 0.5
"""Two boxes mark the same place from this intersection over union."""


def majority(votes: Iterable[str]) -> str | None:
    """The vote that more than half of all votes support, or None. Order plays no part."""
    counts = Counter(votes)
    for answer in sorted(counts, key=lambda answer: (-counts[answer], answer)):
        if 2 * sum(n for vote, n in counts.items() if supports(vote, answer)) > counts.total():
            return answer
    return None


def supports(vote: str, answer: str) -> bool:
    """Whether the vote is that answer, a kind of it, or a drawing of the same places."""
    return answer in (vote, BROADER.get(vote)) or mark_the_same(vote, answer)


def mark_the_same(one: str, other: str) -> bool:
    """Whether these are two lists of boxes, or two equal verdicts on a map, in the same places."""
    first, second = json.loads(one), json.loads(other)
    if questions.is_verdict(first) and questions.is_verdict(second):
        return first["right"] == second["right"] and _overlap(first["region"], second["region"])
    if not (_are_boxes(first) and _are_boxes(second)):
        return False
    return all(
        any(_overlap(box, theirs) for theirs in others)
        for own, others in ((first, second), (second, first))
        for box in own
    )


def _are_boxes(value: Any) -> bool:
    return isinstance(value, list) and all(map(questions.is_box, value))


def _overlap(one: list[float], other: list[float]) -> bool:
    width, height = (
        max(0, min(one[at] + one[at + 2], other[at] + other[at + 2]) - max(one[at], other[at]))
        for at in (0, 1)
    )
    union = one[2] * one[3] + other[2] * other[3] - width * height
    return width * height >= LEAST_OVERLAP * union
