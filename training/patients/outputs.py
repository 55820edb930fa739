"""One model's outputs for some visits, without the patches, so that a whole test set fits in memory."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
import torch

from core.common.progress import Progress, silent
from core.medst import questions
from core.medst.predictor import PatientModel
from core.medst.regions import drawn_regions
from core.medst.visits import Progression, Visit

CACHED_VISITS = 600


@dataclass
class ModelOutputs:
    """The arrays have a row for each visit.

    `pointed` says for each drawn region, in order, whether the map peaks inside it.
    """

    model: PatientModel
    logits: np.ndarray
    vectors: np.ndarray
    class_tokens: np.ndarray
    pointed: np.ndarray
    progression_features: dict[str, torch.Tensor] = field(repr=False)

    @classmethod
    def of(
        cls,
        model: PatientModel,
        visits: Sequence[Visit],
        progress: Progress = silent,
        in_full: bool = True,
    ) -> "ModelOutputs":
        """Run the model over at least one visit.

        Unless `in_full`, it reads frontal views only and draws no maps, as the paper's protocols do.
        """
        rows, pointed, progression_features = [], [], {}
        for visit, output in zip(
            visits, model.predict_visits(visits, progress, laterals=in_full), strict=True
        ):
            rows.append((output.logits, output.vector, output.class_token))
            if not in_full:
                continue
            progression_features[visit.main.id] = model.progression_features(output)
            for region in drawn_regions(visit):
                pointed.append(region.holds(model.peak(output, region.phrase, region.view)))
        logits, vectors, class_tokens = map(np.stack, zip(*rows, strict=True))
        return cls(model, logits, vectors, class_tokens, np.array(pointed), progression_features)

    def scores(self, findings: Sequence[str]) -> np.ndarray:
        """Logits, [visits, findings]. A finding that this model never learned is always absent."""
        own = dict(zip(self.model.knowledge.findings, self.logits.T, strict=True))
        return np.stack([own.get(name, np.full(len(self.logits), -9.0)) for name in findings], 1)

    def change(self, label: Progression) -> int:
        """The predicted change for a progression label, as an index of `questions.CHANGES`."""
        known = self.model.knowledge.progressions
        if label.finding not in known:
            return questions.CHANGES.index(questions.STABLE)
        prior, current = (
            self.progression_features[visit.main.id] for visit in (label.prior, label.current)
        )
        return int(self.model.changes(prior, current)[known.index(label.finding)].argmax())


def cache_expert_outputs(model: PatientModel, *others: PatientModel) -> None:
    """Cache the expert blocks' output by visit, and share it with `others` that have equal blocks.

    Those blocks take most of the time. Use this only while their weights do not change.
    """
    if model.network.blocks:
        model.views = lru_cache(CACHED_VISITS)(model.views)
        for other in others:
            pairs = zip(*(m.network.blocks.parameters() for m in (model, other)), strict=True)
            if model.settings == other.settings and all(a.equal(b) for a, b in pairs):
                other.views = model.views


def truth(visits: Sequence[Visit], findings: Sequence[str]) -> np.ndarray:
    """[visits, findings]: 1, 0, or NaN where unknown or uncertain. Nothing is read from reports."""
    numbers = {questions.PRESENT: 1.0, questions.ABSENT: 0.0}
    said = [visit.findings() for visit in visits]
    rows = [[numbers.get(own.get(name, ""), np.nan) for name in findings] for own in said]
    return np.array(rows).reshape(len(visits), len(findings))
