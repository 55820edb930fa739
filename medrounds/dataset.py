"""What every task's data set can do."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, ClassVar

import pandas as pd
import sqlalchemy as sa

from core.common.progress import Progress
from core.formats.imported import WHOLE_DATASET, Imported
from core.metrics import Measure
from medrounds import labelling
from medrounds.contents import Contents
from medrounds.data import exporting
from medrounds.jobs.runs import Runs
from medrounds.labelling import Decision
from medrounds.models.registry import Registry, Version
from medrounds.store import log, schema
from medrounds.store.database import Database
from medrounds.team import people
from medrounds.team.notes import Notes
from medrounds.team.queues import Queues
from medrounds.team.review import Review
from medrounds.team.roles import Role

if TYPE_CHECKING:
    from medrounds.workspace import Workspace


class Dataset(Contents, ABC):
    task: ClassVar[str]
    item_noun: ClassVar[str]
    """What the items are called, in the plural."""
    identity: ClassVar[tuple[str, ...]]
    """The columns that say which item this is, whatever id a file gives it."""
    read: ClassVar[Callable[..., Imported]]
    """Reads a path. Its keyword arguments are the task's import options."""

    def __init__(self, workspace: "Workspace", id: int, name: str, is_sample: bool) -> None:
        self.workspace = workspace
        self.id = id
        self.name = name
        self.is_sample = is_sample
        self.import_notes: list[str] = []
        self.queues = Queues(self)
        self.notes = Notes(self)
        self.review = Review(self)
        self.members = people.Members(self)

    def __eq__(self, other: object) -> bool:
        """Equal whoever holds it, so that caches keyed by a data set serve every user."""
        return isinstance(other, Dataset) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    @property
    def _identity(self) -> tuple[Database, int]:
        return self.workspace.database, self.id

    @staticmethod
    @abstractmethod
    def write_sample(folder: Path) -> tuple[Path, dict[str, Any]]:
        """Write the built-in sample into `folder`; return the path and options that import it."""

    @abstractmethod
    def check_decision(self, decision: Decision) -> None:
        """Raise a `UserError` unless the task asks this question and allows this value."""

    def as_logged(self, decisions: Sequence[Decision]) -> list[Decision]:
        """The same decisions, each under the one item and question that stand for what it judges."""
        return list(decisions)

    def live_answer(self, item: str, question: str) -> Any:
        """What the live model would answer, or None."""
        return None

    def trains_on(self, item: str) -> bool:
        split = sa.select(schema.item.c.split).filter_by(dataset_id=self.id, key=item)
        return self._scalar(split) == "train"

    @property
    def runs(self) -> Runs:
        self.require(Role.VIEWER)
        return Runs(self)

    @property
    def models(self) -> Registry:
        self.require(Role.VIEWER)
        return Registry(self)

    def lane(self, item: str, question: str) -> str:
        """Opinions on items are votes. Edits to the data set's structure hold for everyone."""
        return log.RULING if item == WHOLE_DATASET else log.personal_lane(self.workspace.user.id)

    def record(
        self,
        decisions: Sequence[Decision],
        *,
        request_id: str | None = None,
        version_shown: int | None = None,
    ) -> str:
        """Log all the decisions or none, as one undoable request, and return its id."""
        return labelling.record(self, decisions, request_id, version_shown)

    def undo(self, request: str | None = None, *, request_id: str | None = None) -> str:
        """Undo one of your requests, by default the latest that still stands."""
        return labelling.undo(self, request, request_id)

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

    def labelled_items(self) -> pd.DataFrame:
        """The table that `export` writes: the items, with a column for each question."""
        answers = self.labels().pivot(index="item", columns="question", values="value")
        return self.items().join(answers, on="id", lsuffix="_in_file")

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
