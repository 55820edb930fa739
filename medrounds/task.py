"""The task contract: all that shared code may know about a task.

A task subclasses `Task` in `medrounds/tasks/<name>/task.py`, and is registered in
`medrounds/tasks/__init__.py`. Every command and process loads every declaration, so a declaration
imports nothing heavy at its top: each method imports what it needs when it is called.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic

from typing_extensions import TypeVar

if TYPE_CHECKING:
    from core.formats.imported import Imported
    from medrounds.contents import Contents
    from medrounds.contract.cases import Case
    from training.recipe import Recipe

D = TypeVar("D", bound="Contents", default=Any)
"""The task's own data set class, which the methods that take a `dataset` are given."""

SampleWriter = Callable[[Path], tuple[Path, dict[str, Any]]]
"""Writes files into a folder, and returns the path and the options that import them."""


class Task(ABC, Generic[D]):
    """One kind of data and the model that learns from it. Only abstract methods are required."""

    name: str
    """Stored with each data set, and typed in commands. It never changes."""
    title: str
    """What pages call this kind of data. Mark it, like `item_noun`, with `tr_noop`."""
    item_noun: str
    """What the items are called, in the plural."""
    identity: tuple[str, ...]
    """The columns that say which item this is, whatever id a file gives it."""

    @abstractmethod
    def reader(self) -> Callable[..., Imported]:
        """The function that reads a user's path. Its keyword arguments are the import options."""

    @abstractmethod
    def recipe(self) -> Recipe:
        """What trains and scores a model. Only the trainer's process asks for it."""

    def dataset_class(self) -> type[D] | None:
        """A subclass of `Dataset` with the task's own methods, or None for a plain `Dataset`."""
        return None

    def story_case(self) -> type[Case] | None:
        """The subclass of `Case` that shows this task in a story, or None if it has no stories."""
        return None

    def sample(self) -> SampleWriter | None:
        """The function that writes the built-in sample, or None if there is no sample."""
        return None
