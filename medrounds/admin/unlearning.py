"""Replaces the model versions that learned from an erased patient."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from core.common.language import tr
from core.common.progress import Progress
from medrounds.admin import pruning
from medrounds.roles import Role

if TYPE_CHECKING:
    from medrounds.dataset import Dataset
    from medrounds.models.registry import Version

MARK = "held-an-erased-patient"
"""An empty file in a run's folder. The run's snapshot is rewritten, and so no longer tells."""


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


def mark(run_folder: Path) -> None:
    """Note for good that this run was given a patient who is being erased."""
    (run_folder / MARK).touch()


def affected(dataset: "Dataset") -> list["Version"]:
    """The versions that still have weights which learned from an erased patient."""
    marks = (dataset.workspace.folder / "runs").glob(f"*/{MARK}")
    return learned_from(dataset, {path.parent.name for path in marks})


def learned_from(dataset: "Dataset", run_folders: Collection[str]) -> list["Version"]:
    """The versions with weights that these runs made, or that quick retrains made from those."""
    found: dict[int, Version] = {}
    for version in dataset.models.versions():
        if version.folder.name in run_folders or (version.quick and version.compared_with in found):
            found[version.number] = version
    return [version for version in found.values() if version.folder.exists()]


def unlearn(
    dataset: "Dataset", *, wait: bool = True, progress: Progress | None = None
) -> list[Unlearned]:
    """Remove the `affected` versions of the data set and of the corpora made from it.

    Where one of them is live, a full training with its settings replaces it first. Without `wait`
    that is left to a worker.
    """
    from medrounds.admin.erasure.corpora import made_from

    dataset.require(Role.OWNER)
    reached = [dataset, *made_from(dataset)]
    return [_unlearn(each, wait, progress) for each in reached if affected(each)]


def _unlearn(dataset: "Dataset", wait: bool, progress: Progress | None) -> Unlearned:
    doomed = {version.number for version in affected(dataset)}
    for run in dataset.runs.active():
        if run.versions_read & doomed:
            dataset.runs.cancel(run.id)
    numbers = [version.number for version in affected(dataset)]  # One may just have ended.
    live = dataset.models.live()
    if live is None or live.number not in numbers:
        for number in numbers:
            pruning.prune_version(dataset, number)
        return Unlearned(dataset.name, numbers, None, True)
    settings = _training_settings(dataset, live) | {"promote": True, "replaces": numbers}
    runs = dataset.runs
    run = runs.perform("train", progress, **settings) if wait else runs.start("train", **settings)
    return Unlearned(dataset.name, numbers, run.id, wait)


def _training_settings(dataset: "Dataset", version: "Version") -> dict[str, Any]:
    """The profile, options and seed of a version. A quick retrain adds its own to its parent's."""
    asked = dataset.runs.get(version.run_id).settings
    own = {name: asked[name] for name in ("profile", "options", "seed")}
    if own["profile"] or not (version.quick and version.compared_with):
        return own
    parent = _training_settings(dataset, dataset.models.version(version.compared_with))
    return parent | {"options": parent["options"] | own["options"]}
