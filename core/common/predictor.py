"""What the trained models have in common: each is loaded from a folder, and saved to one."""

from pathlib import Path
from typing import Protocol, Self


class Predictor(Protocol):
    """A trained model that answers without a workspace. Each is in `core/<model>/predictor.py`."""

    @classmethod
    def load(cls, folder: str | Path, cache: Path | None = None) -> Self:
        """Read the model in `folder`. `cache` may hold backbone outputs that save it work."""

    def save(self, folder: str | Path) -> None:
        """Write the model into `folder`, which is made if it is missing.

        Never name the folder that it was loaded from: its files are memory-mapped. A saved model
        may hold records of single training items, so use `Dataset.export_model` to share one.
        """
