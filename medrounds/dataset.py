"""What every task's data set can do."""

from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from core.common.progress import Progress
from core.metrics import Measure
from medrounds.data import exporting
from medrounds.jobs.runs import Runs
from medrounds.models.registry import Registry, Version
from medrounds.roles import Role
from medrounds.task import Task
from medrounds.task_scope import TaskDataset, TaskWorkspace
from medrounds.team import people
from medrounds.team.notes import Notes
from medrounds.team.queues import Queues
from medrounds.team.review import Review


class Dataset(TaskDataset):
    """A data set, as the Python API offers it. Each method hands its work to one service."""

    workspace: "TaskWorkspace[Dataset]"

    def __init__(
        self, workspace: TaskWorkspace, task: Task, id: int, name: str, is_sample: bool
    ) -> None:
        super().__init__(workspace, task, id, name, is_sample)
        self.queues = Queues(self)
        self.notes = Notes(self)
        self.review = Review(self)
        self.members = people.Members(self)

    @property
    def runs(self) -> Runs:
        self.require(Role.VIEWER)
        return Runs(self)

    @property
    def models(self) -> Registry:
        self.require(Role.VIEWER)
        return Registry(self)

    def prepare(self, *, progress: Progress | None = None) -> None:
        """Do now the background work that an import leaves to a worker."""
        self.runs.perform("prepare", progress)

    def train(
        self,
        quick: bool = False,
        promote: bool = True,
        *,
        profile: str | None = None,
        seed: int = 0,
        progress: Progress | None = None,
        **options: Any,
    ) -> Version:
        """Train on the labels as they stand. Further keywords replace the profile's settings."""
        run = self.runs.perform(
            "train",
            progress,
            quick=quick,
            promote=promote,
            profile=profile,
            seed=seed,
            options=options,
        )
        return next(version for version in self.models.versions() if version.run_id == run.id)

    def evaluate(
        self,
        version: Version | int | None = None,
        *,
        against: Version | int | None = None,
        progress: Progress | None = None,
    ) -> list[Measure]:
        """Score a version, by default the live one, on today's held-out labels."""
        return self.models.evaluate(version, against, progress)

    def promote(self, version: Version | int, reason: str = "") -> Version:
        return self.models.promote(version, reason)

    def rollback(self, reason: str = "") -> Version | None:
        """Return to the version that was live before this one; None if that was no model."""
        return self.models.rollback(reason)

    def export(self, path: str | Path, **options: Any) -> Path:
        """Write the items with their labels in the extension's format. See `exporting.export`."""
        self.audit(Role.REVIEWER, "export", format=Path(path).suffix, options=sorted(options))
        return exporting.export(self, Path(path), **options)

    def export_model(
        self, folder: str | Path, version: Version | int | None = None, **options: Any
    ) -> Any:
        """Write a version, by default the live one, as a folder that needs no workspace.

        The options are those of `model_export.export_model`.
        """
        return resolve_name("medrounds.models.export:export_model")(
            self, Path(folder), version, **options
        )

    def erase(self, patient: str | None = None, **options: Any) -> Any:
        """Remove a patient, or the whole data set, for good. See `erasure.erase`."""
        return resolve_name("medrounds.admin.erasure:erase")(self, patient, **options)

    def unlearn(self, **options: Any) -> Any:
        """Replace the versions that learned from an erased patient. See `unlearning.unlearn`."""
        return resolve_name("medrounds.admin.unlearning:unlearn")(self, **options)
