"""Frees the disk that old versions and caches take. Labels, snapshots and scores all stay."""

import re
import time
from collections.abc import Collection
from pathlib import Path

from core.common.errors import UserError
from core.common.language import tr
from medrounds.admin import leftovers
from medrounds.jobs.runs import Runs
from medrounds.jobs.states import State
from medrounds.roles import Role
from medrounds.store import promotions
from medrounds.store.files import remove_folder
from medrounds.task_scope import TaskDataset, TaskWorkspace

OWN_CACHE = re.compile(r"[0-9a-f]{32}|spaces|items")


def prune_versions(dataset: TaskDataset, keep: int) -> int:
    """Remove the weights of old versions, and return the bytes freed.

    The `keep` newest stay, with the live one, the one before it, and those that a run reads.
    Imported versions stay too, since no training could make them again.
    """
    in_use = {number for run in Runs(dataset).active() for number in run.versions_read}
    with dataset.write(Role.OWNER) as connection:
        promotions.lock(connection, dataset.id)
        trained = [each.number for each in dataset.models.versions() if each.imported_as is None]
        needed = in_use.union(*promotions.states(connection, dataset.id)[-2:])
        old = set(trained[: max(0, len(trained) - keep)]) - needed
        promotions.record_pruning(connection, dataset.id, old)
    return _remove_pruned(dataset)


def prune_version(dataset: TaskDataset, number: int) -> int:
    """Remove one version's weights, and return the bytes freed. Only the live one is refused."""
    for run in Runs(dataset).active():
        if number in run.versions_read and number != dataset.models.live_number():
            raise UserError(
                tr(
                    "Run {run} needs version {version}. Let it end, or stop it with "
                    "`medrounds cancel`.",
                    run=run.id,
                    version=number,
                )
            )
    with dataset.write(Role.OWNER) as connection:
        promotions.lock(connection, dataset.id)
        if dataset.models.version(number).number in promotions.states(connection, dataset.id)[-1]:
            raise UserError(
                tr("Version {version} is live. Promote another or roll back first.", version=number)
            )
        promotions.record_pruning(connection, dataset.id, [number])
    return _remove_pruned(dataset)


def withdraw(dataset: TaskDataset, numbers: Collection[int], reason: str) -> None:
    """Mark these as pruned, having rolled back past them to a version that has its weights."""
    with dataset.write(Role.OWNER) as connection:
        promotions.lock(connection, dataset.id)
        gone = {*numbers, *(v.number for v in dataset.models.versions() if not v.is_usable)}
        promotions.roll_back_past(connection, dataset.id, gone, dataset.workspace.user.id, reason)
        promotions.record_pruning(connection, dataset.id, numbers)


def _remove_pruned(dataset: TaskDataset) -> int:
    return sum(remove_folder(each.folder) for each in dataset.models.versions() if each.pruned)


def prune_caches(workspace: TaskWorkspace, unused_days: float) -> int:
    """Remove caches that nothing has used for so long, and what killed processes left.

    What is needed again is computed again.
    """
    workspace.require_admin()
    running = (run for dataset in workspace.datasets() for run in Runs(dataset).active())
    if any(run.state == State.RUNNING for run in running):
        raise UserError(tr("A run may be reading the caches. Prune when it has ended."))
    leftovers.remove(workspace)
    folders = [path for path in own_caches(workspace.cache) if path.name != "spaces"]
    folders += workspace.cache.glob("spaces/*/")
    cutoff = time.time() - unused_days * 86_400
    return sum(remove_folder(folder) for folder in folders if folder.stat().st_mtime < cutoff)


def own_caches(cache: Path) -> list[Path]:
    """The workspace may be a folder in which its user keeps a cache/ of their own."""
    return [each for each in cache.glob("*/") if OWN_CACHE.fullmatch(each.name)]
