"""Replaces the model versions that learned from an erased patient."""

from dataclasses import dataclass
from typing import Any

from core.common.language import tr
from core.common.progress import Progress
from medrounds.admin import pruning
from medrounds.admin.erasure.corpora import made_from
from medrounds.jobs.runs import Runs
from medrounds.models.tainted import affected
from medrounds.roles import Role
from medrounds.task_scope import TaskDataset
from medrounds.versions import Version


@dataclass(frozen=True)
class Unlearned:
    """The `removed` versions of one data set. `run` is the training that replaces the live one.

    Unless `is_done`, that run is left to a worker, and the versions go when it succeeds.
    """

    name: str
    removed: list[int]
    run: int | None
    is_done: bool

    def __str__(self) -> str:
        values = {"name": self.name, "numbers": ", ".join(map(str, self.removed)), "run": self.run}
        if self.run is None:
            return tr("Versions of “{name}” that were removed: {numbers}.", **values)
        if self.is_done:
            return tr("“{name}” has a new live version. Versions removed: {numbers}.", **values)
        return tr(
            "Run {run} retrains “{name}”. When it ends, its version goes live and these are "
            "removed: {numbers}.",
            **values,
        )


def unlearn(
    dataset: TaskDataset, *, wait: bool = True, progress: Progress | None = None
) -> list[Unlearned]:
    """Remove the `affected` versions of the data set and of the corpora made from it.

    Where one of them is live, a full training with its settings replaces it first. Without `wait`
    that is left to a worker.
    """
    dataset.require(Role.OWNER)
    reached = [dataset, *made_from(dataset)]
    return [_unlearn(each, wait, progress) for each in reached if affected(each)]


def _unlearn(dataset: TaskDataset, wait: bool, progress: Progress | None) -> Unlearned:
    doomed = {version.number for version in affected(dataset)}
    for run in Runs(dataset).active():
        if run.versions_read & doomed:
            Runs(dataset).cancel(run.id)
    numbers = [version.number for version in affected(dataset)]  # One may just have ended.
    live = dataset.models.live()
    if live is None or live.number not in numbers:
        for number in numbers:
            pruning.prune_version(dataset, number)
        return Unlearned(dataset.name, numbers, None, True)
    settings = _training_settings(dataset, live) | {"promote": True, "replaces": numbers}
    runs = Runs(dataset)
    run = runs.perform("train", progress, **settings) if wait else runs.start("train", **settings)
    return Unlearned(dataset.name, numbers, run.id, wait)


def _training_settings(dataset: TaskDataset, version: Version) -> dict[str, Any]:
    """The profile, options and seed of a version. A quick retrain adds its own to its parent's."""
    asked = Runs(dataset).get(version.run_id).settings
    own = {name: asked[name] for name in ("profile", "options", "seed")}
    if own["profile"] or not (version.quick and version.compared_with):
        return own
    parent = _training_settings(dataset, dataset.models.version(version.compared_with))
    return parent | {"options": parent["options"] | own["options"]}
