"""Runs a recipe on several GPUs or machines, through Ray Train.

Every rank runs the whole recipe on the same draws, and `fit` averages their gradients. The job's
folder must be at the same path on every machine: a lost rank resumes from the checkpoints there.
"""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

from pydantic import PositiveInt
from pydantic_settings import BaseSettings, SettingsConfigDict

from core.common.errors import UserError
from core.common.language import tr, tr_noop
from core.common.scratch import scratch_folder
from training.job import Job

RESTARTS = 3


class Cluster(BaseSettings):
    """Where to train, from `MEDROUNDS_RAY_*`. Without an address, training stays in this process."""

    model_config = SettingsConfigDict(env_prefix="MEDROUNDS_RAY_")

    address: str | None = None
    workers: PositiveInt = 2


def train_on_cluster(
    cluster: Cluster, train: Callable[[Job, Path], None], job: Job, output: Path
) -> None:
    """Run `train` on each Ray worker, and copy the first worker's model into `output`."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    try:
        import ray
        from ray.train import FailureConfig, RunConfig, ScalingConfig
        from ray.train.torch import TorchTrainer
    except ImportError as error:
        raise UserError(
            tr('A Ray address is set, but Ray is missing: pip install ".[ray]".')
        ) from error

    job.progress(tr_noop("Waiting for the cluster"), 0, 1)
    try:
        # At the address "local" Ray starts a node of its own. To a cluster it only connects.
        ray.init(cluster.address, include_dashboard=False if cluster.address == "local" else None)
    except ConnectionError as error:
        raise UserError(
            tr("No Ray cluster answers at {address}.", address=cluster.address)
        ) from error
    try:
        resources = ray.cluster_resources()
        kind = "GPU" if resources.get("GPU") else "CPU"
        if resources.get(kind, 0) < cluster.workers:
            raise UserError(
                tr(
                    "The Ray cluster has {count:.0f} {kind}s, too few for {workers} workers.",
                    count=resources.get(kind, 0),
                    kind=kind,
                    workers=cluster.workers,
                )
            )
        TorchTrainer(
            lambda: _rank(train, job.folder, output),
            scaling_config=ScalingConfig(num_workers=cluster.workers, use_gpu=kind == "GPU"),
            run_config=RunConfig(
                name="ray",
                storage_path=str(job.checkpoints),
                failure_config=FailureConfig(RESTARTS),
            ),
        ).fit()
    except ray.train.TrainingFailedError as error:
        causes = getattr(error, "worker_failures", {}).values()
        first = next(iter(causes), error)
        raise next((cause for cause in causes if isinstance(cause, UserError)), first) from None
    finally:
        ray.shutdown()


def _rank(train: Callable[[Job, Path], None], folder: Path, output: Path) -> None:
    from core.common.distributed import rank_and_count

    leads = rank_and_count()[0] == 0
    with scratch_folder() as scratch:
        train(Job(folder, reports=leads), scratch)
        if leads:
            shutil.copytree(scratch, output, dirs_exist_ok=True)
