"""What simple methods reach on the same patients."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from sklearn.linear_model import Ridge
from sklearn.svm import SVC

from core.common.language import tr_noop
from core.medst.backbone import ImageStem
from core.medst.settings import COMPACT, Settings
from core.medst.visits import Visit

CHANCE, FROZEN_PROBE = tr_noop("Chance"), tr_noop("Frozen backbone with a probe")


def frozen_features(visits: Sequence[Visit], settings: Settings, cache: Path) -> np.ndarray:
    """Class token, mean and maximum of each visit's main image, before anything that was trained."""
    frozen = settings if settings.frozen_blocks else COMPACT.suited_to(settings.size, 0)
    stem, rows = ImageStem(frozen, cache), []
    for visit in visits:
        states = stem.states(visit.main.path)
        tokens = torch.layer_norm(torch.from_numpy(states).float(), states.shape[1:])
        rows.append(torch.cat([tokens[0], tokens[1:].mean(0), tokens[1:].amax(0)]).numpy())
    return np.stack(rows)


def probe(known: np.ndarray, truth: np.ndarray, asked: np.ndarray) -> np.ndarray:
    """Fit a ridge regression from `known` features to `truth`, and return its scores for `asked`."""
    mean, spread = known.mean(0), known.std(0) + 1e-6
    rates = np.nansum(truth, 0) / np.maximum(1, (~np.isnan(truth)).sum(0))
    ridge = Ridge(2.0 * known.shape[1]).fit(
        (known - mean) / spread, np.where(np.isnan(truth), rates, truth)
    )
    return ridge.predict((asked - mean) / spread).reshape(len(asked), -1)


def svm_changes(known: np.ndarray, changes: np.ndarray, asked: np.ndarray) -> np.ndarray:
    """The paper's progression protocol for one finding. Rows are current and prior vectors, joined."""
    if len(set(changes)) < 2:
        return np.full(len(asked), changes[0] if len(changes) else 1)
    return SVC(kernel="linear", C=1).fit(known, changes).predict(asked)
