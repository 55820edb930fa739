"""How long work says where it is."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    import numpy as np

Rows = TypeVar("Rows", bound="Sequence | np.ndarray")

Progress = Callable[[str, int, int], None]
"""Called with the stage in the user's words, the units done, and the units in all, or 0."""


def silent(stage: str, done: int, total: int) -> None:
    """Report to nobody."""


def in_steps(rows: Rows, size: int, stage: str, progress: Progress) -> Iterator[Rows]:
    """Go through the rows `size` at a time, and report progress before each step."""
    for start in range(0, len(rows), size):
        progress(stage, start, len(rows))
        yield rows[start : start + size]  # type: ignore[misc]
