"""A version's logit for each finding in the visits that it read, so that lists need not run it."""

from collections.abc import Collection
from pathlib import Path

import pandas as pd

SCORES = "scores.parquet"


def read(folder: Path) -> pd.DataFrame:
    """By the tag of each visit's main image. It is empty for a version of the first release."""
    return pd.read_parquet(folder / SCORES) if (folder / SCORES).exists() else pd.DataFrame()


def write(folder: Path, logits: pd.DataFrame, parent: Path | None) -> None:
    """Store the logits. A `parent` version supplies those of the visits that they lack."""
    both = pd.concat([logits, read(parent)]) if parent else logits
    both[~both.index.duplicated()].astype("float32").to_parquet(folder / SCORES)


def forget(folder: Path, tags: Collection[str]) -> None:
    """Remove the visits with these tags."""
    if (folder / SCORES).exists():
        read(folder).drop(list(tags), errors="ignore").to_parquet(folder / SCORES)
