"""What a version says of the data set's pairs, each without its own label. Queues read this.

A table has a row for each pair's key:
probability: of a match.
out_of_fold: the version learned from the pair, and the probability is from a model that did not.
inherited: the probability is an earlier version's, which stands in until this one gets to it.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from core.common.cache_files import is_intact
from core.common.files import text_digest
from core.common.saved import Saved

FILE = "predictions.parquet"
BLANK = {"probability": np.nan, "out_of_fold": False, "inherited": False}


class Coverage(Saved, frozen=True):
    """A version learned from `learned` pairs, and `left_out` more were beyond its limit."""

    file = "coverage.json"

    learned: int
    left_out: int


def table(keys: np.ndarray, probability: np.ndarray, *, out_of_fold: bool = False) -> pd.DataFrame:
    columns = {"probability": probability, "out_of_fold": out_of_fold, "inherited": False}
    return pd.DataFrame(columns, pd.Index(keys, name="key")).astype({"probability": np.float32})


def merged(*tables: pd.DataFrame) -> pd.DataFrame:
    """Of two rows for one pair, the first holds."""
    rows = pd.concat(tables)
    return rows[~rows.index.duplicated()]


def save(path: Path, rows: pd.DataFrame) -> None:
    rows.to_parquet(path, use_dictionary=False, compression=None)


def latest_file(model: Path, cache: Path) -> Path:
    """A version's folder never changes, so what it scores after training goes into the cache."""
    grown = cache_file(model, cache)
    return grown if is_intact(grown) else model / FILE


def cache_file(model: Path, cache: Path) -> Path:
    # Not "predictions": under that name the first release kept scores made without a vocabulary.
    return cache / text_digest("scored pairs", model.name) / FILE


def aligned(stored: pd.DataFrame, keys: np.ndarray) -> pd.DataFrame:
    """A row for each of these keys, with NaN as the probability where there is none."""
    rows = stored.index.get_indexer(keys)
    return pd.DataFrame({name: np.append(stored[name], BLANK[name])[rows] for name in BLANK})


def blank(count: int) -> pd.DataFrame:
    return pd.DataFrame(BLANK, pd.RangeIndex(count))


def unscored(found: pd.DataFrame, threshold: float) -> np.ndarray:
    """The rows of an `aligned` table that are missing, then the inherited, least certain first."""
    doubt = (found["probability"] - threshold).abs().fillna(-1)
    return doubt[found["inherited"] | (doubt < 0)].sort_values(kind="stable").index.to_numpy()
