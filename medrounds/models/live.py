"""Loads a data set's live version, once for all sessions."""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from core.common.errors import UserError
from core.common.language import tr
from core.common.predictor import Predictor
from medrounds.cache import cached_until
from medrounds.roles import Role
from medrounds.task_scope import TaskDataset
from medrounds.versions import Registry, Version

MOST_LOADED = 8
"""The data sets, of all tasks together, whose live models stay in memory."""

Model = TypeVar("Model", bound=Predictor)


@dataclass(frozen=True, eq=False)
class LiveModel(Generic[Model]):
    """A version and its loaded model. They stay together even if another version goes live."""

    version: Version
    model: Model


def _live_version(dataset: TaskDataset) -> Version | None:
    dataset.require(Role.VIEWER)
    return Registry(dataset).live()


@cached_until(_live_version, maxsize=MOST_LOADED)
def live_model(dataset: TaskDataset) -> LiveModel[Any] | None:
    """The live version, loaded by the task's `predictor`, or None if no version is live.

    Every session gets the same object, so do not change it.
    """
    version = _live_version(dataset)
    if version is None or (load := dataset.task.predictor()) is None:
        return None
    return LiveModel(version, load(version.folder, dataset.workspace.cache))


def no_live_model(dataset: TaskDataset) -> UserError:
    """The error to raise when something needs a live model, and there is none."""
    return UserError(
        tr(
            "“{name}” has no live model. Train one: medrounds train {name} --promote",
            name=dataset.name,
        )
    )
