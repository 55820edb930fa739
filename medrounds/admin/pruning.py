"""Frees the disk that old versions and caches take. Labels, snapshots and scores all stay."""

import re
import shutil
import time
from pathlib import Path
from typing import TYPE_CHECKING

from core.common.errors import UserError
from core.common.language import tr
from medrounds.admin import leftovers
from medrounds.jobs.states import State

if TYPE_CHECKING:
    from medrounds.dataset import Dataset
    from medrounds.workspace import Workspace

OWN_CACHE = re.compile(r"[0-9a-f]{32}|spaces|items")


def prune_versions(dataset: "Dataset", keep: int) -> int:
    """Remove the weights of old versions, and return the bytes freed.

    The `keep` newest stay, with the live one, the one before it, and those that a run reads.
    """
    in_use = [number for run in dataset.runs.active() for number in run.versions_read]
    dataset.models.mark_pruned(keep, in_use)
    return remove_pruned(dataset)


def prune_version(dataset: "Dataset", number: int) -> int:
    """Remove one version's weights, and return the bytes freed."""
    for run in dataset.runs.active():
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
    return remove_pruned(dataset)


def remove_pruned(dataset: "Dataset") -> int:
    """Remove the folder of every version marked as pruned, also by a prune that was stopped."""
    return sum(_remove(version.folder) for version in dataset.models.versions() if version.pruned)


def prune_caches(workspace: "Workspace", unused_days: float) -> int:
    """Remove caches that nothing has used for so long, and what killed processes left.

    What is needed again is computed again.
    """
    workspace.require_admin()
    running = (run for dataset in workspace.datasets() for run in dataset.runs.active())
    if any(run.state == State.RUNNING for run in running):
        raise UserError(tr("A run may be reading the caches. Prune when it has ended."))
    leftovers.remove(workspace)
    folders = [path for path in own_caches(workspace.cache) if path.name != "spaces"]
    folders += workspace.cache.glob("spaces/*/")
    cutoff = time.time() - unused_days * 86_400
    return sum(_remove(folder) for folder in folders if folder.stat().st_mtime < cutoff)


def own_caches(cache: Path) -> list[Path]:
    """The workspace may be a folder in which its user keeps a cache/ of their own."""
    return [each for each in cache.glob("*/") if OWN_CACHE.fullmatch(each.name)]


def _remove(folder: Path) -> int:
    size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    shutil.rmtree(folder, ignore_errors=True)
    return size
