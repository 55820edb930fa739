"""What this installation can use."""

import shutil
from importlib.metadata import packages_distributions

import faiss
import torch

from core.hardware import device, fast_dtype, gpu_fault
from core.search import gpu_card
from medrounds.jobs import presence
from medrounds.workspace import Workspace
from training.cluster import Cluster
from training.provenance import code_version


def _cards() -> str:
    return ", ".join(map(torch.cuda.get_device_name, range(torch.cuda.device_count())))


def examine(workspace: Workspace) -> dict[str, str]:
    """What was found, by subject. `advice` is there only if something should be done."""
    fault = gpu_fault()
    gpu = f"none is used, so models run on the CPU. {fault}" if fault else _cards()
    builds = sorted(set(packages_distributions().get("faiss", [])))
    workers = presence.alive(workspace.database)
    findings = {
        "software": code_version(),
        "torch": f"{device()}; {torch.get_num_threads()} CPU threads; {fast_dtype()}",
        "gpu": gpu,
        "faiss": f"{' and '.join(builds)} {faiss.__version__}; {faiss.get_num_gpus()} GPUs",
        "database": workspace.database.url.render_as_string(hide_password=True),
        "free disk": f"{shutil.disk_usage(workspace.folder).free / 1e9:.1f} GB",
        "workers": "; ".join(f"{name} ({', '.join(queues)})" for name, queues in workers.items())
        or "none",
        "ray": Cluster().address or "no address set",
    }
    if len(builds) > 1 or (not fault and gpu_card() is None):
        findings["advice"] = "Run `make install-gpu`, which leaves faiss-gpu as the only FAISS."
    return findings
