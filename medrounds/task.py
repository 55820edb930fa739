"""The task contract: all that shared code may know about a task.

A task subclasses `Task` in `medrounds/tasks/<name>/task.py`, and is registered in
`medrounds/tasks/__init__.py`. Every command and process loads every declaration, so a declaration
imports nothing heavy at its top: each method imports what it needs when it is called.
"""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic

from typing_extensions import TypeVar

from core.common.predictor import Predictor
from core.common.progress import Progress

if TYPE_CHECKING:
    import typer

    from core.formats.imported import Imported
    from medrounds.contents import Contents
    from medrounds.contract.cases import Case
    from medrounds.contract.import_rules import Rules
    from medrounds.contract.inference import Inference
    from medrounds.contract.layouts import Layout
    from medrounds.contract.predictions import PredictionFormat
    from medrounds.contract.questions import MultipleChoice
    from medrounds.contract.search import Terms, Texts
    from training.export import Exported, Source
    from training.recipe import Recipe

D = TypeVar("D", bound="Contents", default=Any)
"""The task's own data set class, which the methods that take a `dataset` are given."""

ModelLoader = Callable[[Path, Path], Predictor]
"""Loads a model, given its folder and the workspace's cache folder, as `Predictor.load` does."""
SampleWriter = Callable[[Path], tuple[Path, dict[str, Any]]]
"""Writes files into a folder, and returns the path and the options that import them."""


class Task(ABC, Generic[D]):
    """One kind of data and the model that learns from it. Only abstract methods are required."""

    name: str
    """Stored with each data set, and typed in commands. It never changes."""
    title: str
    """What pages call this kind of data. Mark it, like `item_noun`, with `tr_noop`."""
    item_noun: str
    """What the items are called, in the plural."""
    identity: tuple[str, ...]
    """The columns that say which item this is, whatever id a file gives it."""

    questions: Sequence[MultipleChoice] = ()
    """What people are asked. Decisions are checked against it, and the generic page offers it.

    A task whose questions depend on its data, such as one for each class, leaves it empty and
    overrides `check_decision` in its `dataset_class`.
    """
    has_patients = False
    """Whether an item's `group` is a patient's id, so that one patient can be erased."""
    reads_dicom = False
    """Whether its reader takes a folder of DICOM files, and gives each item its file's UID as id."""
    free_text: str | None = None
    """The column whose text may name other patients. An erased patient's id is masked in it.

    If people can correct that text, the question has the same name and a stored text as its value.
    """
    caches_text = True
    """Whether the cache may hold what was computed from texts. An erasure then removes it all."""
    model_example = ""
    """Imports, a blank line, and code that uses a model exported to `folder`.

    Leave it empty if the task has no `export_model`: its models then never leave the workspace.
    """
    has_backlog = False
    """Whether training may leave items unscored, for `score_backlog` to finish between runs."""
    omits_rare_items = False
    """Whether `export_model` leaves out what few texts mention, unless told to `keep_rare`."""

    @abstractmethod
    def reader(self) -> Callable[..., Imported]:
        """The function that reads a user's path. Its keyword arguments are the import options."""

    @abstractmethod
    def recipe(self) -> Recipe:
        """What trains and scores a model. Only the trainer's process asks for it."""

    def predictor(self) -> ModelLoader | None:
        """What loads a version for `medrounds.models.live`, or None if only the trainer does."""
        return None

    def inference(self) -> Inference[D] | None:
        """What applies the live model to new input, or None if that cannot be done."""
        return None

    def prediction_format(self) -> PredictionFormat[D]:
        """What reads and uses predictions that were made by another model."""
        from medrounds.contract.predictions import PredictionFormat

        return PredictionFormat(self.questions)

    def dataset_class(self) -> type[D] | None:
        """A subclass of `Dataset` with the task's own methods, or None for a plain `Dataset`."""
        return None

    def texts(self) -> type[Texts] | None:
        """What search and corpora read of its items, or None if they hold no running text."""
        from medrounds.contract.search import Texts

        return Texts

    def terms(self) -> type[Terms] | None:
        """For a task whose items are named entities: what finds them, and reads their classes."""
        return None

    def story_case(self) -> type[Case] | None:
        """The subclass of `Case` that shows this task in a story, or None if it has no stories."""
        return None

    def import_rules(self, dataset: D) -> Rules[D]:
        """How files are compared with the data set when they are imported into it again."""
        from medrounds.contract.import_rules import Rules

        return Rules(dataset, self.identity)

    def layouts(self) -> dict[str, Layout[D]]:
        """The layouts of export by name, besides the tables that every task has."""
        return {}

    def export_model(self, source: Source, output: Path) -> Exported:
        """Write into the empty folder `output` only what may leave the workspace, and describe it.

        Do not copy the version's folder: it may hold records of single texts and patients.
        """
        raise NotImplementedError

    def score_backlog(self, dataset: D, progress: Progress) -> None:
        """Score the items that the live version has not. Save as you go: it may be stopped."""
        raise NotImplementedError

    def is_outdated(self, model: Path) -> bool:
        """Whether the model in this folder has a network that the task has since replaced."""
        return False

    def successor_settings(self, model: Path) -> dict[str, Any]:
        """All the settings with which to train the model in this folder again."""
        return json.loads((model / "settings.json").read_bytes())

    def forget_items(self, model: Path, items: Collection[str]) -> bool:
        """Remove these items' records from a model's folder. Return whether any file changed.

        The folder may be missing, if the version was pruned. The weights are not meant.
        """
        return False

    def commands(self) -> typer.Typer | None:
        """The task's own commands. See `medrounds.contract.commands`."""
        return None

    def sample(self) -> SampleWriter | None:
        """The function that writes the built-in sample, or None if there is no sample."""
        return None
