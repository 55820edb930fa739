"""The JSON files of a model's folder. Reading them needs no torch."""

from pathlib import Path
from typing import ClassVar, Self

from pydantic import BaseModel


class Saved(BaseModel, frozen=True):
    """A pydantic model that is stored in a model folder, as the JSON file named by `file`."""

    file: ClassVar[str]

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Read it from a model folder."""
        return cls.model_validate_json((folder / cls.file).read_bytes())

    def save(self, folder: Path) -> None:
        """Write it into a model folder."""
        (folder / self.file).write_text(self.model_dump_json(indent=1), encoding="utf-8")


class ModelSettings(Saved, frozen=True):
    """All that it takes to rebuild a model, and to train it again."""

    file = "settings.json"
    shape_weights: ClassVar[set[str]]
    """The settings that must stay the same for an earlier model's weights to be of use."""

    def takes_weights_of(self, other: Self) -> bool:
        """Whether weights that were trained with `other` fit a network with these settings."""
        return all(getattr(self, name) == getattr(other, name) for name in self.shape_weights)
