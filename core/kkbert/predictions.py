"""A version's stored predictions for a data set's pairs, which the queues read.

A table has a row for each pair's key:

probability: of a match, or NaN if the pair has not been scored.
learned: the version trained on the pair, so the probability is no test of it.
inherited: the probability is out of date, until this version scores the pair as it is now.
"""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field

from core.common.cache_files import is_intact
from core.common.files import text_digest
from core.common.saved import Saved

FILE = "predictions.parquet"
BLANK = {"probability": np.nan, "learned": False, "inherited": False}


class Coverage(Saved, frozen=True):
    """A version trained on `learned` pairs. `left_out` more were beyond its `training_pairs`."""

    file = "coverage.json"

    learned: int
    left_out: int


class Knowledge(Saved, frozen=True):
    """The data set's side tables and facts when a version made its predictions."""

    file = "facts.json"

    tables: dict[str, str] = Field(default_factory=dict)
    facts: dict[str, Any] = Field(default_factory=dict)


def table(keys: np.ndarray, probability: Any, learned: Any = False) -> pd.DataFrame:
    """A table of new predictions for the pairs with these keys."""
    columns = {"probability": probability, "learned": learned, "inherited": False}
    return pd.DataFrame(columns, pd.Index(keys, name="key")).astype({"probability": np.float32})


def merged(*tables: pd.DataFrame) -> pd.DataFrame:
    """Join tables. If several have a row for one pair, the first of them is kept."""
    rows = pd.concat(tables)
    return rows[~rows.index.duplicated()]


def save(path: Path, rows: pd.DataFrame) -> None:
    """Write a table as Parquet, uncompressed so that it is quick to read."""
    rows.to_parquet(path, use_dictionary=False, compression=None)


def load(path: Path) -> pd.DataFrame:
    """Read a table that `save` wrote."""
    rows = pd.read_parquet(path)
    if "out_of_fold" in rows:  # Release 0.1.0 scored the pairs that it learned with another model.
        learned = rows.pop("out_of_fold")
        return rows.assign(learned=learned, inherited=rows["inherited"] | learned)
    return rows


def latest_file(model: Path, cache: Path) -> Path:
    """The version's most complete predictions: `cache_file` if it is intact, else the folder's."""
    grown = cache_file(model, cache)
    return grown if is_intact(grown) else model / FILE


def cache_file(model: Path, cache: Path) -> Path:
    """Where predictions made after training go, since a version's folder never changes."""
    # Not "predictions": under that name the first release kept scores made without a vocabulary.
    return cache / text_digest("scored pairs", model.name) / FILE


def aligned(stored: pd.DataFrame, keys: np.ndarray) -> pd.DataFrame:
    """A row for each of these keys, with NaN as the probability where there is none."""
    rows = stored.index.get_indexer(keys)
    return pd.DataFrame({name: np.append(stored[name], BLANK[name])[rows] for name in BLANK})


def blank(count: int) -> pd.DataFrame:
    """An `aligned` table of `count` pairs, none of which has a prediction."""
    return pd.DataFrame(BLANK, pd.RangeIndex(count))


def unscored(found: pd.DataFrame, threshold: float) -> np.ndarray:
    """The rows of an `aligned` table to score next: the missing, then the inherited, unsure first."""
    doubt = (found["probability"] - threshold).abs().fillna(-1)
    return doubt[found["inherited"] | (doubt < 0)].sort_values(kind="stable").index.to_numpy()
