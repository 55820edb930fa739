"""The test patients, with each model's outputs and the frozen backbone's features for them."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from core.common.language import tr_noop
from core.medst.predictor import PatientModel
from core.medst.settings import Settings
from core.medst.visits import Visit
from core.metrics import MODEL, Measure, compare
from training.job import Job
from training.patients import baselines, sampling
from training.patients.data import PatientData
from training.patients.outputs import ModelOutputs, cache_expert_outputs, truth

PATIENTS = tr_noop("patients")

Outcomes = dict[str, np.ndarray]


class HeldOutSet:
    """What all the measures share, each part computed once. `folders` has the models, by system."""

    def __init__(self, job: Job, folders: dict[str, Path]) -> None:
        self.job, self.is_quick, self._folders = job, job.request.quick, folders
        settings, most = Settings.load(folders[MODEL]), math.inf
        if self.is_quick and not sampling.is_small(job.snapshot.items, settings):
            most = sampling.quick_visits(settings)["test"]
        choice = sampling.some_patients({"train": sampling.TRAINING_VISITS, "test": most})
        self.data = PatientData(job.snapshot, choice, with_reference=True)
        self.visits, self.training = self.data.visits("test"), self.data.visits("train")
        self.patients = np.array([visit.patient for visit in self.visits])

    @cached_property
    def outputs(self) -> dict[str, ModelOutputs]:
        """Each system's outputs for the test visits, from both views."""
        loaded = {
            f: PatientModel.load(f, self.job.request.cache) for f in set(self._folders.values())
        }
        models = {system: loaded[folder] for system, folder in self._folders.items()}
        if self.is_quick:
            cache_expert_outputs(*dict.fromkeys(models.values()))
        return self._outputs(models, self.visits, in_full=True)

    @property
    def model(self) -> PatientModel:
        """The model that is being scored."""
        return self.outputs[MODEL].model

    @cached_property
    def names(self) -> list[str]:
        """The findings that can be scored: learned, and both present and absent in the test visits."""
        said = truth(self.visits, known := self.model.knowledge.findings)
        return np.array(known)[(said == 1).any(0) & (said == 0).any(0)].tolist()

    @cached_property
    def truth(self) -> np.ndarray:
        """The test labels, [visits, `names`]: 1, 0 or NaN."""
        return truth(self.visits, self.names)

    @cached_property
    def frontal(self) -> dict[str, ModelOutputs]:
        """Each system's outputs from the frontal view alone, which is how the paper evaluates."""
        if not any(visit.frontal and visit.lateral for visit in self.visits):
            return self.outputs
        return self._outputs(self._models, self.visits, in_full=False)

    @cached_property
    def trained_on(self) -> dict[str, ModelOutputs]:
        """Each system's outputs for the training visits, on which the probes are fitted."""
        return self._outputs(self._models, self.training, in_full=False)

    @cached_property
    def backbone_features(self) -> tuple[np.ndarray, np.ndarray]:
        """The frozen backbone's features of the training visits, and of the test visits."""
        visits = [*self.training, *self.visits]
        features = baselines.frozen_features(visits, self.model.settings, self.job.request.cache)
        return features[: len(self.training)], features[len(self.training) :]

    def by_visit(
        self, metric: str, rows: Outcomes, statistic: Callable[[np.ndarray], float]
    ) -> Measure:
        """A measure from each system's row for each test visit. Its interval resamples patients."""
        return compare(metric, rows, unit=PATIENTS, groups=self.patients, statistic=statistic)

    @property
    def _models(self) -> dict[str, PatientModel]:
        return {system: own.model for system, own in self.outputs.items()}

    def _outputs(
        self, models: dict[str, PatientModel], visits: Sequence[Visit], in_full: bool
    ) -> dict[str, ModelOutputs]:
        found = {
            model: ModelOutputs.of(model, visits, self.job.progress, in_full)
            for model in dict.fromkeys(models.values())
        }
        return {system: found[model] for system, model in models.items()}
