"""Trains MultiExpan's encoder: the masked-entity round, then rounds on pseudo-labels."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch

from core.common.backbones import load_text_model
from core.common.distributed import own_share
from core.common.language import tr_noop
from core.common.weights import load_weights
from core.multiexpan.backbone import FeatureExtractor
from core.multiexpan.network import MultiExpan
from core.multiexpan.settings import Settings
from core.multiexpan.space import Space
from core.multiexpan.vectors import as_signal, fit_whitening, sum_by_entity
from core.multiexpan.window import WindowSearch
from core.multiexpan.window_tables import build_window_search
from training.entities.objective import Batch, Objective
from training.entities.pseudo_labels import TrainingClass, draw_pairs
from training.entities.samples import SampleStore
from training.job import Job
from training.loop import Phase, fit


class Trainer:
    """Holds a MultiExpan network and its samples, and trains it one phase at a time."""

    def __init__(self, job: Job, extractor: FeatureExtractor, settings: Settings) -> None:
        self.job, self.settings, self.corpus = job, settings, extractor.corpus
        self.samples = SampleStore(extractor, settings)
        self.reset()

    def reset(self) -> None:
        """Replace the network with an untrained one."""
        text_layers = []
        if trained := self.settings.trained_text_layers:
            backbone = self.settings.for_text(self.corpus.is_chinese)
            text_layers = load_text_model(backbone, dtype=torch.float32).encoder.layer[-trained:]
        torch.manual_seed(self.job.request.seed)
        self.model = MultiExpan(
            self.settings,
            width=self.samples.width,
            tile_width=self.samples.tile_width,
            entities=len(self.corpus),
            text_layers=text_layers,
        )
        self._features: np.ndarray | None = None
        self._is_new = True

    def inherit(self, folder: Path) -> None:
        """Start from an earlier model. Entities and layers that it lacks keep their new weights."""
        weights, earlier = self.model.state_dict(), load_weights(folder)
        rows = self.corpus.rows.find(Space.load(folder).ids)
        old_rows, new_rows = np.flatnonzero(rows >= 0), rows[rows >= 0]
        for name in weights.keys() & earlier.keys():
            if name.startswith("entity_logits."):
                weights[name][new_rows] = earlier[name][old_rows]
            elif weights[name].shape == earlier[name].shape:
                weights[name] = earlier[name]
        self.model.load_state_dict(weights)
        self._is_new = False

    @property
    def steps_per_epoch(self) -> int:
        """The steps that it takes to draw each mentioned entity `samples_per_entity` times."""
        draws = int((self.samples.counts > 0).sum()) * self.settings.samples_per_entity
        return math.ceil(draws / self.settings.batch_size)

    def train(self, phase: Phase, classes: Sequence[TrainingClass] = ()) -> None:
        """Train for one phase. With `classes`, the losses over pairs are added to the masked one."""
        if self._is_new:
            self._imprint()
        usable = self._with_samples(classes)
        torch.manual_seed(self.job.request.seed)
        objective = Objective(self.model, self.settings, len(usable))
        mentioned, size = np.flatnonzero(self.samples.counts), self.settings.batch_size

        def batches(random: np.random.Generator) -> Iterator[Batch]:
            order = np.resize(
                mentioned[random.permutation(len(mentioned))], phase.steps_per_epoch * size
            )
            for entities in random.permutation(order).reshape(-1, size):
                pairs = draw_pairs(usable, size // 4, random).T if usable else np.zeros((0, 2), int)
                masked, paired = (self.samples.draw(each, random) for each in (entities, pairs))
                # An entity's own picture gives it away, so half the time the words must do.
                pictured = random.random(size) < 0.5
                yield Batch(
                    self.samples.batch(own_share(masked), own_share(pictured)),
                    torch.from_numpy(own_share(entities)),
                    self.samples.batch(own_share(paired).T.ravel()) if len(pairs) > 1 else None,
                )

        fit(self.job, phase, objective, batches, after_step=objective.after_step)
        self._features = None

    def signal(self) -> np.ndarray:
        """Each entity's mean features from the network, as a signal for the blend."""
        sums = sum_by_entity(self._sample_features(), self.samples.entities, len(self.corpus))
        return as_signal(sums, fit_whitening(sums))

    def window_search(self) -> WindowSearch:
        """Build the paper's ranking from the network as it is now."""
        features = self._sample_features()
        self.job.progress(tr_noop("Building the index"), 0, 1)
        head = self.model.entity_logits
        weight, bias = (part.detach().cpu().numpy() for part in (head.weight, head.bias))
        return build_window_search(weight, bias, features, self.samples.entities)

    def _imprint(self) -> None:
        mentioned = np.flatnonzero(counts := self.samples.counts)
        sums = sum_by_entity(self._sample_features(), self.samples.entities, len(counts))
        means = self.model.entity_logits.weight.new_tensor(
            sums[mentioned] / counts[mentioned, None]
        )
        self.model.imprint(means, torch.from_numpy(mentioned))
        self._is_new = False

    def _sample_features(self) -> np.ndarray:
        if self._features is None:
            self._features = self.samples.encode(self.model, self.job.progress)
        return self._features

    def _with_samples(self, classes: Sequence[TrainingClass]) -> list[TrainingClass]:
        def mentioned(rows: list[int]) -> list[int]:
            return [row for row in rows if self.samples.counts[row]]

        kept = [
            TrainingClass(mentioned(each.positives), mentioned(each.negatives)) for each in classes
        ]
        return [each for each in kept if each.positives]
