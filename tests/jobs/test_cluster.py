"""Ray Train, on a one-node cluster with no route out of its network namespace."""

import os
import shutil
import subprocess
import sys

import pytest
import torch
from safetensors.torch import load_file

from tests.support import ROOT, require

# The command, with a trainer that does not give way to the other tests: Ray gives up on a slow start.
NOT_NICED = """
from medrounds import cli
from medrounds.jobs import processes

start = processes.start_child
processes.start_child = lambda *arguments, niceness, **options: start(*arguments, **options)
cli.main()
"""


def isolated(*command, **environment):
    # Its own process namespace too, so that nothing of Ray's outlives the test.
    namespaces = ["unshare", "--net", "--pid", "--fork", "--mount-proc", "--kill-child"]
    has_tools = shutil.which("unshare") and shutil.which("ip")
    require(
        has_tools and subprocess.run([*namespaces, "true"]).returncode == 0,
        "A way to make network namespaces",
    )
    environment |= {
        "RAY_USAGE_STATS_ENABLED": "0",
        "GLOO_SOCKET_IFNAME": "lo",
        "HF_HUB_OFFLINE": "1",
    }
    done = subprocess.run(
        [*namespaces, "sh", "-c", 'ip link set lo up && "$@"', "-", *map(str, command)],
        env=os.environ | environment | {"PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
        timeout=1200,
    )
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]


def test_two_ranks_match_one_although_a_rank_is_lost(tmp_path):
    isolated(sys.executable, "-m", "tests.jobs.on_ray", tmp_path)
    one, two = (
        load_file(tmp_path / name / "model" / "weights.safetensors") for name in ("one", "two")
    )
    assert (tmp_path / "two" / "died").exists()
    assert (tmp_path / "two" / "epochs").read_text() == "xxxx"
    torch.testing.assert_close(two, one, atol=1e-4, rtol=1e-3)


def test_a_real_recipe_trains_on_two_ranks(entities):
    folder = entities.workspace.folder
    command = ["train", entities.name, "--workspace", folder]
    isolated(sys.executable, "-c", NOT_NICED, *command, MEDROUNDS_RAY_ADDRESS="local")
    assert "world_size=2" in entities.runs.all()[0].job.log()
    assert entities.models.version(2).measures[0].verdict("TF-IDF") == "better"


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA card")
def test_a_gpu_trains_as_good_a_model_as_the_cpu(entities, monkeypatch):
    on_gpu = entities.train(profile="compact", promote=False)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    on_cpu = entities.train(profile="compact", promote=False)
    scores = [version.measures[0].scores["model"].value for version in (on_gpu, on_cpu)]
    assert scores[0] == pytest.approx(scores[1], abs=0.03)
