"""The layouts in which a whole data set is exported."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from core.common.language import tr_noop

D = TypeVar("D")

FULL = "full"
"""The name of the layout that holds everything, and is used unless another is asked for."""
EVERYTHING = tr_noop("Everything, to import again")


@dataclass(frozen=True)
class Layout(Generic[D]):
    """One way to write a data set as files.

    write: fills a folder. It does not copy stored files, but adds each one's place in the folder
        and its path to the dictionary that it is given.
    write_json: writes the layout as one .json file, if it can be one.
    """

    title: str
    write: Callable[[D, Path, dict[str, Path]], None]
    write_json: Callable[[D, Path], object] | None = None
