"""What is known of each pair, as arrays beside `items`. No Python object is held for a pair."""

from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from core.common.cache_files import made_once
from core.common.files import text_digest
from core.common.frames import take
from core.kkbert import predictions
from core.kkbert.calibration import Calibration
from core.kkbert.injection import SIDES
from core.kkbert.keys import combine_keys, text_keys
from core.kkbert.questions import CONFUSION, LABEL
from medrounds.cache import FACTS, ITEMS, MODEL, cached_until
from medrounds.dataset import Dataset
from medrounds.models.imported import predictions_of
from medrounds.tasks.qa import corrections
from medrounds.tasks.qa.live import TABLES


class PairLookup:
    """Keys and categories for the rows of `items`, each computed on first use.

    `folder` is where cached files about these rows go. Such a file may lack the rows added since.
    """

    def __init__(self, items: pd.DataFrame, folder: Path) -> None:
        self.items, self.folder = items, folder

    @cached_property
    def side_keys(self) -> np.ndarray:
        """[2, rows]: the keys of the questions and of the answers."""
        return np.hstack(self._key_parts)

    @cached_property
    def _key_parts(self) -> list[np.ndarray]:
        """`side_keys` in pieces: those in the cache, which stay mapped, and those added since."""
        path = self.folder / "keys.npy"
        try:
            made_once(path, lambda scratch: np.save(scratch, _side_keys(self.items)))
        except OSError:  # The disk is full or read-only.
            return [_side_keys(self.items)]
        stored = np.load(path, mmap_mode="r")[:, : len(self.items)]
        return [stored, _side_keys(self.items[stored.shape[1] :])]

    @cached_property
    def keys(self) -> np.ndarray:
        """Each pair's 64-bit key, under which its predictions are stored."""
        return combine_keys(*self.side_keys)

    def at(self, rows: np.ndarray, *columns: str) -> pd.DataFrame:
        """These rows of `items`, with all columns or those named."""
        return take(self.items[list(columns)] if columns else self.items, rows)

    def rows_with(self, *texts: str) -> np.ndarray:
        """The rows with this question or, given an answer too, with both."""
        wanted = text_keys(texts)[:, None]
        return np.flatnonzero(
            np.hstack([(part[: len(texts)] == wanted).all(0) for part in self._key_parts])
        )

    @cached_property
    def splits(self) -> pd.Categorical:
        """Each pair's split."""
        return pd.Categorical(self.items["split"])

    @cached_property
    def is_confusion(self) -> np.ndarray:
        """Whether the model itself proposed each pair."""
        if CONFUSION not in self.items:
            return np.zeros(len(self.items), bool)
        return self.items[CONFUSION].eq("yes").to_numpy(bool)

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


class Predictions:
    """The live model's own score for each row. Without a live version, `threshold` is NaN.

    `keys` are those that the scores are stored under, and the arrays are `predictions`' columns.
    """

    def __init__(self, table: pd.DataFrame, threshold: float, keys: np.ndarray) -> None:
        self.probability: np.ndarray = table["probability"].to_numpy(float, copy=True)
        self.learned: np.ndarray = table["learned"].to_numpy(bool)
        self.inherited: np.ndarray = table["inherited"].to_numpy(bool, copy=True)
        self.threshold, self.keys = threshold, keys

    @property
    def table(self) -> pd.DataFrame:
        """The arrays as a table, without copying them."""
        return pd.DataFrame({name: getattr(self, name) for name in predictions.BLANK}, copy=False)

    @property
    def is_known(self) -> np.ndarray:
        """Whether each pair has a probability, even one that is out of date."""
        return ~np.isnan(self.probability)

    @property
    def is_current(self) -> np.ndarray:
        """Whether each pair's probability is the one that the live model would give now."""
        return self.is_known & ~self.inherited

    @cached_property
    def by_doubt(self) -> np.ndarray:
        """All rows, nearest the threshold first: uncertainty sampling (Lewis and Gale, 1994)."""
        return np.argsort(np.abs(self.probability - self.threshold))

    def update(self, rows: np.ndarray, probability: np.ndarray) -> None:
        """Take these rows' new scores. Every session sees them."""
        self.probability[rows], self.inherited[rows] = probability, False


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


@cached_until(MODEL)
def rescored(dataset: Dataset) -> dict[int, float]:
    """By key, the scores that this process has computed with the live version, to show them."""
    return {}


@cached_until(_predictions_written)
def _stored(dataset: Dataset, path: Path) -> pd.DataFrame:
    return predictions.load(path)


@cached_until(ITEMS, _predictions_written, TABLES, FACTS, corrections.by_item)
def predicted(dataset: Dataset) -> Predictions:
    """The live version's stored predictions for each pair. This does not load the model."""
    pairs = lookup(dataset)
    if (version := dataset.models.live()) is None:
        return Predictions(predictions.blank(len(pairs.items)), np.nan, pairs.keys)
    stored = _stored(dataset, predictions.latest_file(version.folder, dataset.workspace.cache))
    keys = pairs.keys + corrections.stamps(dataset, version.folder, len(pairs.keys))
    threshold = Calibration.load(version.folder).threshold
    found = Predictions(predictions.aligned(stored, pairs.keys), threshold, keys)
    found.inherited |= keys != pairs.keys
    own = dict(rescored(dataset))
    for newer in stored, predictions.table(np.array(list(own), np.uint64), list(own.values())):
        rows = np.flatnonzero(~found.is_current)
        table = predictions.aligned(newer, keys[rows])
        is_new = (table["probability"].notna() & ~table["inherited"]).to_numpy()
        found.update(rows[is_new], table["probability"].to_numpy()[is_new])
    return found


@cached_until(ITEMS)
def imported_scores(dataset: Dataset, number: int) -> Predictions:
    """Like `predicted`, from the imported version with this number."""
    keys, imported = lookup(dataset).keys, predictions_of(dataset, number)
    probability = pd.Series(imported.probabilities(LABEL))
    return Predictions(
        predictions.blank(len(keys)).assign(probability=probability), imported.threshold, keys
    )


def _side_keys(items: pd.DataFrame) -> np.ndarray:
    return np.stack([text_keys(items[side]) for side in SIDES])
