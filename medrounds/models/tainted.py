"""Which model versions learned from a patient who was erased since."""

from collections.abc import Collection
from pathlib import Path

from medrounds.task_scope import TaskDataset
from medrounds.versions import Version

MARK = "held-an-erased-patient"
"""An empty file in a run's folder. The run's snapshot is rewritten, and so no longer tells."""


def mark(run_folder: Path) -> None:
    """Note for good that this run was given a patient who is being erased."""
    (run_folder / MARK).touch()


def affected(dataset: TaskDataset) -> list[Version]:
    """The versions that still have weights which learned from an erased patient."""
    marks = (dataset.workspace.folder / "runs").glob(f"*/{MARK}")
    return learned_from(dataset, {path.parent.name for path in marks})


def learned_from(dataset: TaskDataset, run_folders: Collection[str]) -> list[Version]:
    """The versions with weights that these runs made, or that quick retrains made from those."""
    found: dict[int, Version] = {}
    for version in dataset.models.versions():
        if version.folder.name in run_folders or (version.quick and version.compared_with in found):
            found[version.number] = version
    return [version for version in found.values() if version.folder.exists()]
