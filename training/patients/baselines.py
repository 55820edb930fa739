"""What simple methods reach on the same patients."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from sklearn.linear_model import Ridge
from sklearn.svm import SVC

from core.common.language import tr_noop
from core.medst.backbone import ImageStem
from core.medst.geometry import Frame, holds
from core.medst.settings import COMPACT, Settings
from core.medst.visits import Visit
from training.patients.data import Region

CHANCE, USUAL_LOCATION, FROZEN_PROBE = (
    tr_noop("Chance"),
    tr_noop("Usual location"),
    tr_noop("Frozen backbone with a probe"),
)
GRID = 64
_UNIT_SQUARE = Frame(1, 1, 0, 0, 1)


def usual_location(known: Sequence[Region], asked: Sequence[Region]) -> np.ndarray:
    """Whether each asked region holds the point that most known boxes of its phrase and view cover."""
    covered: dict[tuple[str, str], np.ndarray] = defaultdict(lambda: np.zeros((GRID, GRID)))
    for region in known:
        shares = np.array(region.boxes) / (region.image.size * 2)
        covered[region.phrase, region.image.view] += _UNIT_SQUARE.coverage(shares.tolist(), GRID)

    def hit(region: Region) -> bool:
        counts = covered[region.phrase, region.image.view]
        # The middle of the tied cells, which is the image's centre if nothing is known.
        tied = np.argwhere(counts >= counts.max() - 1e-4)
        row, column = tied[np.linalg.norm(tied - tied.mean(0), axis=1).argmin()] + 0.5
        width, height = region.image.size
        return any(holds(box, column / GRID * width, row / GRID * height) for box in region.boxes)

    return np.array([hit(region) for region in asked])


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
