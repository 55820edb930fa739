"""What this installation can use, and whether a workspace is intact."""

import shutil
from contextlib import suppress
from importlib.metadata import packages_distributions

import faiss
import torch

from core.common.cache_files import discard
from core.common.hardware import device, fast_dtype, gpu_fault
from core.search import gpu_card
from medrounds.admin import damage
from medrounds.jobs import heartbeats
from medrounds.task_scope import TaskWorkspace
from medrounds.terminal import progress_bar
from training.cluster import Cluster
from training.provenance import code_version


def _cards() -> str:
    return ", ".join(map(torch.cuda.get_device_name, range(torch.cuda.device_count())))


def examine(workspace: TaskWorkspace | None) -> dict[str, str]:
    """What was found, by subject. `advice` and `damage` are there only if there is any."""
    fault = gpu_fault()
    gpu = f"none is used, so models run on the CPU. {fault}" if fault else _cards()
    builds = sorted(set(packages_distributions().get("faiss", [])))
    findings = {
        "software": code_version(),
        "torch": f"{device()}; {torch.get_num_threads()} CPU threads; {fast_dtype()}",
        "gpu": gpu,
        "faiss": f"{' and '.join(builds)} {faiss.__version__}; {faiss.get_num_gpus()} GPUs",
        "ray": Cluster().address or "no address set",
    }
    if len(builds) > 1 or (not fault and gpu_card() is None):
        findings["advice"] = "Run `make install-gpu`, which leaves faiss-gpu as the only FAISS."
    return findings | (_of_workspace(workspace) if workspace else {"workspace": "none here"})


def _of_workspace(workspace: TaskWorkspace) -> dict[str, str]:
    findings = {
        "workspace": str(workspace.folder),
        "database": workspace.database.url.render_as_string(hide_password=True),
        "free disk": f"{shutil.disk_usage(workspace.folder).free / 1e9:.1f} GB",
    }
    if fault := damage.database_fault(workspace.database):
        return findings | {"damage": f"The database is damaged ({fault}). Restore a backup."}
    workers = heartbeats.alive(workspace.database)
    findings["workers"] = (
        "; ".join(f"{name} ({', '.join(queues)})" for name, queues in workers.items()) or "none"
    )
    if caches := damage.damaged_caches(workspace.cache):
        with suppress(OSError):  # A read-only workspace is still examined.
            for path in caches:
                discard(path)
        findings["caches"] = f"{len(caches):,} damaged; they are computed again when needed"
    with progress_bar() as report:
        damaged = damage.find(workspace, report)
    if damaged:
        return findings | {"damage": "\n" + damage.describe(damaged, most=None)}
    return findings | {"files": "all match their hashes"}
