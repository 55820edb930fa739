"""Run by test_cluster.py in a network namespace of its own: `python -m tests.jobs.on_ray DIR`."""

import os
import signal
import sys
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file

from core.common.distributed import gathered, own_share, rank_and_count
from core.multiexpan.losses import contrastive_loss
from training.cluster import Cluster, train_on_cluster
from training.job import Job, Request
from training.loop import Phase, fit

PAIRS = np.random.default_rng(0).normal(size=(64, 2, 8)).astype(np.float32)


class Contrast(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.encoder = torch.nn.Linear(8, 4)

    def forward(self, pairs):
        with torch.autocast("cpu", enabled=False):
            vectors = gathered(torch.nn.functional.normalize(self.encoder(pairs), dim=-1))
        return {"contrastive": contrastive_loss(vectors[:, 0], vectors[:, 1])}


def train(job, output):
    """Batches of 9, so that two ranks' shares differ in size. The second rank dies once, in epoch 3."""
    torch.manual_seed(0)
    model = Contrast()

    def batches(random):
        if (
            rank_and_count()[0] == 1
            and len(job.curve()) == 2
            and not (job.folder / "died").exists()
        ):
            (job.folder / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        for _ in range(5):
            yield torch.from_numpy(PAIRS[own_share(random.permutation(64)[:9])])
        if job.reports:
            with (job.folder / "epochs").open("a") as record:
                record.write("x")

    fit(job, Phase("toy", 4, 5, 0.05), model, batches)
    save_file(model.state_dict(), output / "weights.safetensors")


if __name__ == "__main__":
    from tests.jobs import on_ray  # By its importable name, which is how the ranks find `train`.

    for name in ("one", "two"):
        job = Job(Path(sys.argv[1]) / name)
        job.submit(Request(task="toy", kind="train", files=job.folder, cache=job.folder))
        job.model_folder.mkdir()
        if name == "one":
            on_ray.train(job, job.model_folder)
        else:
            train_on_cluster(
                Cluster(address="local", workers=2), on_ray.train, job, job.model_folder
            )
