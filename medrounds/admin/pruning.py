"""Frees the disk that old versions and caches take. Labels, snapshots and scores all stay."""

import re
import time
from pathlib import Path

from core.common.errors import UserError
from core.common.language import tr
from medrounds.admin import leftovers
from medrounds.jobs.runs import Runs
from medrounds.jobs.states import State
from medrounds.store.files import remove_folder
from medrounds.task_scope import TaskDataset, TaskWorkspace

OWN_CACHE = re.compile(r"[0-9a-f]{32}|spaces|items")


def prune_versions(dataset: TaskDataset, keep: int) -> int:
    """Remove the weights of old versions, and return the bytes freed.

    The `keep` newest stay, with the live one, the one before it, and those that a run reads.
    """
    in_use = [number for run in Runs(dataset).active() for number in run.versions_read]
    dataset.models.mark_pruned(keep, in_use)
    return dataset.models.remove_pruned()


def prune_version(dataset: TaskDataset, number: int) -> int:
    """Remove one version's weights, and return the bytes freed."""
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
    dataset.models.mark_one_pruned(number)
    return dataset.models.remove_pruned()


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
