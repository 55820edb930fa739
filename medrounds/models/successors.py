"""Takes versions that can no longer answer out of use, and trains their successors.

These are versions of the first release that were trained without a vocabulary, or whose network has
been replaced. Each keeps its record, scores, snapshot and files.
"""

import logging
from functools import cache
from typing import NamedTuple

import sqlalchemy as sa
from filelock import FileLock
from safetensors import SafetensorError

from core.common.errors import UserError
from core.common.vocabulary_check import has_vocabulary
from medrounds.jobs.runs import Runs
from medrounds.roles import Role
from medrounds.store import promotions
from medrounds.store.database import is_unwritable
from medrounds.store.schema import model_version
from medrounds.task_scope import TaskDataset, TaskWorkspace
from medrounds.versions import Version

_UNCHECKED = (
    sa.select(*model_version.c["dataset_id", "number"])
    .filter_by(has_vocabulary=None, is_outdated=None, pruned_at=None)
    .order_by(model_version.c.number.desc())
)


class Finding(NamedTuple):
    """What the check of an earlier release's version found, as its columns hold it."""

    has_vocabulary: bool | None
    is_outdated: bool


SOUND, NO_VOCABULARY, OUTDATED = Finding(True, False), Finding(False, False), Finding(None, True)


def check_versions(workspace: TaskWorkspace) -> None:
    """Check each version that has not been checked yet. Normally there is none.

    A version whose text backbone is not on this machine waits for a later call. Until then it
    cannot answer either, because loading it makes the same check.
    """
    if not workspace.database.rows(_UNCHECKED):
        return
    try:
        with FileLock(workspace.folder / "successors.lock"):
            unchecked = workspace.database.rows(_UNCHECKED)
            for dataset in workspace.datasets():
                numbers = [number for owner, number in unchecked if owner == dataset.id]
                _check(dataset, list(map(dataset.models.version, numbers)))
    except Exception as error:
        # A full or read-only workspace must still open, to be exported. Its versions wait too.
        if not is_unwritable(error.__cause__ if isinstance(error, UserError) else error):
            raise


def _check(dataset: TaskDataset, versions: list[Version]) -> None:
    live = dataset.models.live_number()
    versions.sort(key=lambda version: version.number != live)  # Its successor is needed first.
    found = {version.number: _finding(dataset, version) for version in versions}
    # The runs are queued before the findings are saved, so that a crash in between loses neither.
    succeeded = {run.settings.get("succeeds") for run in Runs(dataset).all()}
    for version in versions:
        if found[version.number] in (OUTDATED, NO_VOCABULARY) and version.number not in succeeded:
            Runs(dataset).start_successor(version, promote=version.number == live)
    if known := {number: finding for number, finding in found.items() if finding}:
        _record(dataset, known)


def _record(dataset: TaskDataset, found: dict[int, Finding]) -> None:
    """Save what was found of each version, and roll back past a live one that cannot answer."""
    with dataset.write(Role.OWNER) as connection:
        promotions.lock(connection, dataset.id)
        unusable = {each.number for each in dataset.models.versions() if not each.is_usable}
        unusable |= {number for number, finding in found.items() if finding != SOUND}
        author = dataset.workspace.user.id
        promotions.roll_back_past(
            connection, dataset.id, unusable, author, "Replaced at an upgrade"
        )
        for number, finding in found.items():
            own = model_version.update().filter_by(dataset_id=dataset.id, number=number)
            connection.execute(own.values(**finding._asdict()))


def _finding(dataset: TaskDataset, version: Version) -> Finding | None:
    if not version.folder.exists():
        return None
    try:
        if dataset.task.is_outdated(version.folder):
            return OUTDATED
        return {True: SOUND, False: NO_VOCABULARY, None: None}[has_vocabulary(version.folder)]
    except (OSError, ValueError, KeyError, SafetensorError, UserError) as error:
        # One damaged folder must not keep the whole workspace closed.
        _warn_once(version.folder.name, type(error).__name__)
        return None


@cache
def _warn_once(folder: str, cause: str) -> None:
    logging.warning("The model in models/%s could not be checked: %s", folder, cause)
