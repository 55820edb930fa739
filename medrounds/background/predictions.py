"""The Data page's jobs that make predictions, and that import another model's."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any, Generic, Self, TypeVar, cast

from pydantic import BaseModel

from core.common.errors import UserError
from core.common.language import tr
from core.common.progress import Progress
from medrounds.background.imports import PROBLEMS, Source, keep_uploads
from medrounds.background.spec import JobSpec
from medrounds.data.exporting.places import files_by_name, write_zip
from medrounds.dataset import Dataset
from medrounds.models.predicting import Predicted
from medrounds.roles import Role
from medrounds.workspace import Workspace

LISTED_PROBLEMS = 100
R = TypeVar("R")


class Report(BaseModel):
    """How many rows were written and left out, the first problems, and the readers' notes."""

    rows: int
    problems: int
    first_problems: list[str]
    notes: list[str]


class FilesJob(JobSpec[R], Generic[R], frozen=True):
    """A job on a user's files for one data set, whose id is the `key`."""

    path: Path
    reads_server: bool

    @classmethod
    def of(cls, dataset: Dataset, source: Source, **arguments: Any) -> Self:
        """Save the uploads, in place of an earlier job's files, and return the job."""
        workspace = cast(Workspace, dataset.workspace)
        key, on_server = str(dataset.id), isinstance(source, str)
        job = cls(key=key, path=Path(), reads_server=on_server, **arguments)
        job.require(workspace)
        job.cancel(workspace)
        uploads = cls.folder(workspace, key) / "uploads"
        path = source.strip() if isinstance(source, str) else keep_uploads(uploads, source)
        return job.model_copy(update={"path": Path(path)})

    def dataset(self, workspace: Workspace) -> Dataset:
        """The job's data set, as this user may use it."""
        return workspace.dataset_by_id(int(self.key))

    def require(self, workspace: Workspace) -> None:
        self.dataset(workspace).require(Role.VIEWER)
        if self.reads_server:
            workspace.require_admin()

    def sender(self, workspace: Workspace, name: str) -> Callable[[Path], None]:
        """What copies one of the job's files for a download, if this user may still have it."""

        def copy(target: Path) -> None:
            self.require(workspace)
            try:
                shutil.copyfile(self.folder(workspace, self.key) / name, target)
            except FileNotFoundError as error:
                raise UserError(
                    tr("This download is no longer offered. Reload the page.")
                ) from error

        return copy


class Predict(FilesJob[Report], frozen=True):
    """Applies the live model to files. With `maps`, the table and the maps go into one zip file."""

    kind = "predict"
    suffix: str
    maps: bool

    @property
    def file_name(self) -> str:
        """The name of what it writes."""
        return f"predictions{'.zip' if self.maps else self.suffix}"

    def perform(self, workspace: Workspace, folder: Path, progress: Progress) -> Report:
        shutil.rmtree(output := folder / "output", ignore_errors=True)
        done = self.dataset(workspace).predict(
            self.path,
            (output if self.maps else folder) / f"predictions{self.suffix}",
            maps=output / "maps" if self.maps else None,
            problems=folder / PROBLEMS,
            overwrite=True,
            progress=progress,
        )
        assert isinstance(done, Predicted)
        if self.maps:
            write_zip(folder / self.file_name, files_by_name(output), progress)
        for finished in (output, folder / "uploads"):
            shutil.rmtree(finished, ignore_errors=True)
        first = list(map(str, done.problems[:LISTED_PROBLEMS]))
        return Report(
            rows=done.rows, problems=len(done.problems), first_problems=first, notes=done.notes
        )


class NewVersion(BaseModel):
    """The version that an import of predictions made, and the import's notes."""

    number: int
    notes: list[str]


class ImportPredictions(FilesJob[NewVersion], frozen=True):
    """Makes another model's predictions a version. See `Dataset.import_predictions`."""

    kind = "import-predictions"
    name: str
    threshold: float
    skip_bad_rows: bool

    def require(self, workspace: Workspace) -> None:
        super().require(workspace)
        self.dataset(workspace).require(Role.REVIEWER)

    def perform(self, workspace: Workspace, folder: Path, progress: Progress) -> NewVersion:
        dataset = self.dataset(workspace)
        version = dataset.import_predictions(
            self.path,
            self.name,
            threshold=self.threshold,
            skip_bad_rows=self.skip_bad_rows,
            problems=folder / PROBLEMS,
            overwrite=True,
            progress=progress,
        )
        shutil.rmtree(folder / "uploads", ignore_errors=True)
        return NewVersion(number=version.number, notes=dataset.import_notes)
