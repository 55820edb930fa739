"""The questions that a task declares."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from core.questions import Question


@dataclass(frozen=True)
class MultipleChoice:
    """A question that is asked of every item, and has a fixed list of answers.

    `answers` has the values that are logged, in the order of their keys on the keyboard, each with
    the colour of its button. Mark them and the `title` with `tr_noop`, since pages show them.
    """

    question: Question
    title: str
    answers: Mapping[str, Literal["yes", "no", "warn"]]

    def first(self, tone: Literal["yes", "no"]) -> str:
        """The first answer of this colour. A probability is always that of the first “yes”."""
        return next(answer for answer, own in self.answers.items() if own == tone)
