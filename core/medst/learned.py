"""What a version holds besides its network: the terms that it learned, and its estimates from boxes."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file, save_file

from core.common.saved import Saved
from core.medst.estimate import Estimate
from core.medst.maps import Blend, Estimates
from core.medst.questions import tag

ESTIMATES = "estimates.safetensors"


class LearnedTerms(Saved, frozen=True):
    """The findings, phrases and words that a model was trained on.

    `vocabulary` leaves out words that only a few patients have, since those could identify someone.
    """

    file = "knowledge.json"

    image_width: int
    findings: list[str]
    phrases: dict[str, str]
    progressions: list[str]
    vocabulary: list[str]
    boxed: list[str]
    """The tags of the phrases for which it was shown a region."""

    def merge(self, other: "LearnedTerms") -> "LearnedTerms":
        """A copy that also has the other's findings, progressions, words and boxed phrases."""
        lists = ("findings", "progressions", "vocabulary", "boxed")
        both = {name: sorted({*getattr(self, name), *getattr(other, name)}) for name in lists}
        return self.model_copy(update=both)


@dataclass(frozen=True)
class LearnedEstimates:
    """The estimates from a version's boxes, by phrase's tag and view, and their weight in its maps."""

    estimates: dict[tuple[str, int], Estimate] = field(default_factory=dict)
    blend: Blend = field(default_factory=Blend)

    def of(self, name: str) -> Estimates:
        """Each view's estimate for a phrase, if it has one."""
        return self.estimates.get((tag(name), 0)), self.estimates.get((tag(name), 1))

    def save(self, folder: Path) -> None:
        """Write them into a model's folder."""
        arrays = {
            f"{phrase}/{view}/{name}": np.array(value, "f")
            for (phrase, view), estimate in self.estimates.items()
            for name, value in vars(estimate).items()
        }
        save_file(arrays | {"blend": np.array(self.blend, "f")}, folder / ESTIMATES)

    @classmethod
    def load(cls, folder: Path) -> "LearnedEstimates":
        """Read them from a model's folder. Versions of the first release have none."""
        if not (folder / ESTIMATES).exists():
            return cls()
        arrays = load_file(folder / ESTIMATES)
        blend = Blend(*arrays.pop("blend").tolist())
        parts: dict[tuple[str, int], dict[str, Any]] = defaultdict(dict)
        for key, value in arrays.items():
            phrase, view, name = key.split("/")
            parts[phrase, int(view)][name] = value if value.size > 1 else value.item()
        return cls({key: Estimate(**own) for key, own in parts.items()}, blend)
