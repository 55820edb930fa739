"""`Dataset`, the public face of a data set. No service imports it."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from core.common.progress import Progress
from core.metrics import Measure
from medrounds.data import exporting
from medrounds.jobs.runs import Runs
from medrounds.models import comparison, predicting
from medrounds.models.predicting import Predicted, Source
from medrounds.roles import Role
from medrounds.task import Task
from medrounds.task_scope import TaskDataset, TaskWorkspace
from medrounds.team import people
from medrounds.team.notes import Notes
from medrounds.team.queues import Queues
from medrounds.team.review import Review
from medrounds.versions import Version

if TYPE_CHECKING:
    from medrounds.admin.erasure.erase import Erased
    from medrounds.admin.erasure.unlearning import Unlearned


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
        """The trainings and scorings, past and under way."""
        self.require(Role.VIEWER)
        return Runs(self)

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
        version: Version | int | str | None = None,
        *,
        against: Version | int | str | None = None,
        progress: Progress | None = None,
    ) -> list[Measure]:
        """Score a version, by default the live one, on today's held-out labels."""
        return comparison.evaluate(self, version, against, progress)

    def promote(self, version: Version | int | str, reason: str = "") -> Version:
        """Make this version the live one, which pages and methods then use."""
        return self.models.promote(version, reason)

    def rollback(self, reason: str = "") -> Version | None:
        """Return to the version that was live before this one; None if that was no model."""
        return self.models.rollback(reason)

    def export(
        self,
        path: str | Path,
        *,
        history: bool = False,
        layout: str | None = None,
        predictions: bool = False,
        overwrite: bool = False,
        progress: Progress | None = None,
    ) -> Path:
        """Write the labelled items, or with `history` every change, in the extension's format.

        A .zip file or a new folder gets the whole data set, in one of its task's layouts.
        `predictions` adds the live model's answers to a table, in columns named `predicted_…`.
        """
        given = {"history": history, "layout": layout, "overwrite": overwrite}
        given["predictions"] = predictions
        options = [name for name, value in given.items() if value]
        self.audit(Role.REVIEWER, "export", format=Path(path).suffix, options=options)
        extend = (
            partial(predicting.with_predictions, self, progress=progress) if predictions else None
        )
        return exporting.export(
            self, Path(path), history=history, layout=layout, overwrite=overwrite, extend=extend
        )

    def predict(
        self,
        source: Source,
        out: str | Path | None = None,
        *,
        maps: str | Path | None = None,
        columns: Mapping[str, str] | None = None,
        problems: str | Path | None = None,
        overwrite: bool = False,
        progress: Progress | None = None,
    ) -> Predicted | pd.DataFrame:
        """Apply the live model to a file, a folder, a list of files, or a list of rows.

        The predictions are streamed to the table file `out`, or without it returned as a table.
        Each row names its `version`. Bad rows are left out and listed; with `out`, also in the file
        `problems`. `maps` is a new folder for images' attention maps. `columns` says which header
        to read a column from.
        """
        maps, out, problems = (Path(p).expanduser() if p else None for p in (maps, out, problems))
        shared: dict[str, Any] = {"maps": maps, "columns": columns, "progress": progress}
        if out is None:
            return predicting.predict_to_table(self, source, **shared)
        return predicting.predict_to_file(
            self, source, out, problems=problems, overwrite=overwrite, **shared
        )

    def import_predictions(
        self,
        path: str | Path,
        name: str,
        *,
        threshold: float = 0.5,
        promote: bool = False,
        columns: Mapping[str, str] | None = None,
        skip_bad_rows: bool = False,
        problems: str | Path | None = None,
        overwrite: bool = False,
        progress: Progress | None = None,
    ) -> Version:
        """Make another model's predictions a version called `name`. They never become labels.

        They say “yes” from `threshold` on. Once promoted, they drive queues, doubted labels and
        stories. Nobody can tell what that model was trained on, so its scores may be too high.
        """
        from medrounds.models.importing import import_predictions

        return import_predictions(
            self,
            Path(path).expanduser(),
            name,
            threshold=threshold,
            promote=promote,
            columns=columns,
            skip_bad_rows=skip_bad_rows,
            problems=Path(problems).expanduser() if problems else None,
            overwrite=overwrite,
            progress=progress,
        )

    def export_model(
        self,
        folder: str | Path,
        version: Version | int | None = None,
        *,
        overwrite: bool = False,
        keep_rare: bool = False,
        progress: Progress | None = None,
    ) -> Path:
        """Write a version, by default the live one, as a folder or zip that needs no workspace.

        Pass `keep_rare` only for public data: it keeps entities that few texts mention.
        """
        from medrounds.models.export import export_model

        return export_model(
            self, Path(folder), version, overwrite, keep_rare=keep_rare, progress=progress
        )

    def erase(
        self,
        patient: str | None = None,
        *,
        models: bool = False,
        retrain: bool = False,
        wait: bool = True,
        progress: Progress | None = None,
    ) -> "Erased":
        """Remove one patient or, without a `patient`, the whole data set. There is no undo.

        Versions that learned from the patient stay, unless `models` removes them at once or
        `retrain` replaces them. Without `wait`, a worker does that training.
        """
        from medrounds.admin.erasure.erase import erase

        return erase(self, patient, models=models, retrain=retrain, wait=wait, progress=progress)

    def unlearn(self, *, wait: bool = True, progress: Progress | None = None) -> "list[Unlearned]":
        """Retrain without the erased patients, and remove the versions that learned from them."""
        from medrounds.admin.erasure.unlearning import unlearn

        return unlearn(self, wait=wait, progress=progress)
