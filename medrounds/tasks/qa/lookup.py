"""What is known of each pair, as arrays beside `items`. No Python object is held for a pair."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from core.common.cache_files import made_once
from core.common.files import text_digest
from core.kkbert import predictions
from core.kkbert.calibration import Calibration
from core.kkbert.injection import SIDES
from core.kkbert.keys import combine_keys, text_keys
from medrounds.cache import ITEMS, cached_until
from medrounds.dataset import Dataset


class PairLookup:
    """Keys and categories for the rows of `items`, each computed on first use.

    `folder` is where cached files about these rows go. Such a file may lack the rows added since.
    """

    def __init__(self, items: pd.DataFrame, folder: Path) -> None:
        self.items, self.folder = items, folder

    @cached_property
    def side_keys(self) -> np.ndarray:
        """[2, rows]: the keys of the questions and of the answers."""
        path = self.folder / "keys.npy"
        try:
            made_once(path, lambda scratch: np.save(scratch, _side_keys(self.items)))
        except OSError:  # The disk is full or read-only.
            return _side_keys(self.items)
        stored = np.load(path)[:, : len(self.items)]
        return np.hstack([stored, _side_keys(self.items[stored.shape[1] :])])

    @cached_property
    def keys(self) -> np.ndarray:
        """Each pair's 64-bit key, under which its predictions are stored."""
        return combine_keys(*self.side_keys)

    def rows_with(self, *texts: str) -> np.ndarray:
        """The rows with this question or, given an answer too, with both."""
        return np.flatnonzero((self.side_keys[: len(texts)] == text_keys(texts)[:, None]).all(0))

    @cached_property
    def splits(self) -> pd.Categorical:
        """Each pair's split."""
        return pd.Categorical(self.items["split"])

    @cached_property
    def departments(self) -> pd.Categorical:
        """Each pair's department, which is missing if the data set has none."""
        names = self.items.get("department", pd.Series(dtype="str"))
        return pd.Categorical(names.reindex(self.items.index))

    @cached_property
    def shuffled(self) -> np.ndarray:
        """All rows, question by question, with answers shuffled: files put the right one first."""
        groups = pd.factorize(self.side_keys[0])[0].astype(np.uint64)
        # Hashed again, since sampled negatives are the answers whose keys follow the right one's.
        return np.argsort(groups << 32 | pd.util.hash_array(self.keys) >> 32)


@dataclass(frozen=True)
class Predictions:
    """The live version's stored predictions for each row. Without one, `threshold` is NaN."""

    table: pd.DataFrame
    threshold: float

    @cached_property
    def probability(self) -> np.ndarray:
        """Each pair's probability of a match, or NaN if it has not been scored."""
        return self.table["probability"].to_numpy()

    @cached_property
    def is_known(self) -> np.ndarray:
        """Whether each pair has a probability."""
        return ~np.isnan(self.probability)

    @cached_property
    def is_match(self) -> np.ndarray:
        """Whether the model calls each pair a match. It is False if the pair was not scored."""
        return self.probability >= self.threshold

    @cached_property
    def by_doubt(self) -> np.ndarray:
        """All rows, nearest the threshold first: uncertainty sampling (Lewis and Gale, 1994)."""
        return np.argsort(np.abs(self.probability - self.threshold))


@cached_until(ITEMS)
def lookup(dataset: Dataset) -> PairLookup:
    """The lookup of the data set's pairs, cached until the items change."""
    return PairLookup(
        dataset.items(), dataset.workspace.cache / text_digest("qa", dataset.import_revision)
    )


def _predictions_written(dataset: Dataset) -> tuple[Path, int] | None:
    if (version := dataset.models.live()) is None:
        return None
    path = predictions.latest_file(version.folder, dataset.workspace.cache)
    return path, path.stat().st_mtime_ns


@cached_until(ITEMS, _predictions_written)
def predicted(dataset: Dataset) -> Predictions:
    """The live version's stored predictions for each pair. This does not load the model."""
    pairs = lookup(dataset)
    if (version := dataset.models.live()) is None:
        return Predictions(predictions.blank(len(pairs.items)), np.nan)
    stored = pd.read_parquet(predictions.latest_file(version.folder, dataset.workspace.cache))
    threshold = Calibration.load(version.folder).threshold
    return Predictions(predictions.aligned(stored, pairs.keys), threshold)


def _side_keys(items: pd.DataFrame) -> np.ndarray:
    return np.stack([text_keys(items[side]) for side in SIDES])
