"""The JSON files of a model's folder. Reading them needs no torch."""

from pathlib import Path
from typing import ClassVar, Self

from pydantic import BaseModel


class Saved(BaseModel, frozen=True):
    file: ClassVar[str]

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls.model_validate_json((folder / cls.file).read_bytes())

    def save(self, folder: Path) -> None:
        (folder / self.file).write_text(self.model_dump_json(indent=1), encoding="utf-8")


class ModelSettings(Saved, frozen=True):
    """All that it takes to rebuild a model, and to train it again."""

    file = "settings.json"
    shape_weights: ClassVar[set[str]]
    """The settings that must stay the same for an earlier model's weights to be of use."""

    def takes_weights_of(self, other: Self) -> bool:
        return all(getattr(self, name) == getattr(other, name) for name in self.shape_weights)
