"""What a GPU, macOS or Windows would meet, as far as a CPU under Linux can show it."""

import os
import subprocess
import sys

import pytest
import torch

from core.common import hardware
from core.multiexpan.settings import PROFILES
from medrounds.admin.doctor import examine
from medrounds.background import worker
from tests.support import ROOT, cancel_waiting_runs
from training.job import CurvePoint

NO_KERNEL = "CUDA error: no kernel image is available for execution on the device"


def python(*arguments, **options):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, **options)


def use(monkeypatch, kind):
    monkeypatch.setattr(hardware, "device", lambda: torch.device(kind))


def test_every_recipe_and_predictor_works_where_a_move_is_a_copy(workspace, trained_samples):
    workspace.cache.symlink_to(trained_samples.fill_cache("entities", "patients"))
    workspace.import_samples()
    no_card = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    done = python("-m", "tests.on_another_device", workspace.folder, env=no_card)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-6000:]


@pytest.fixture
def card_without_kernels(monkeypatch):
    def ones(*_, **__):
        raise torch.AcceleratorError(f"{NO_KERNEL}\nCUDA kernel errors might be reported later.")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", ones)
    for function in (cached := (hardware.gpu_fault, hardware.device, hardware.fast_dtype)):
        function.cache_clear()
    yield
    for function in cached:
        function.cache_clear()


def test_a_card_without_kernels_is_left_alone_and_doctor_says_why(workspace, card_without_kernels):
    assert hardware.device() == torch.device("cpu")
    findings = examine(workspace)
    assert findings["gpu"].endswith(NO_KERNEL)
    assert "advice" not in findings


def test_a_worker_offers_no_card_that_torch_cannot_use(tmp_path, monkeypatch):
    (tool := tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 'GPU 0: Tesla P40'")
    tool.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert not worker._has_gpu()


def test_on_a_gpu_only_a_sample_keeps_the_compact_profile(drugs, monkeypatch):
    use(monkeypatch, "cuda")
    [sample] = drugs.workspace.import_samples("entities")
    runs = [*sample.runs.all(), sample.runs.start("train")]
    assert [run.job.settings(PROFILES) for run in runs] == [PROFILES["compact"]] * 3
    for run in (drugs.runs.start("train"), sample.runs.start("train", profile="paper")):
        assert run.job.settings(PROFILES) == PROFILES["paper"]
    cancel_waiting_runs(drugs.workspace)


def test_a_run_that_leaves_its_gpu_starts_over_with_the_cpus_profile(drugs, monkeypatch):
    job = drugs.runs.start("train").job
    use(monkeypatch, "cuda")
    job.start_over_if_profile_changed()
    job.checkpoints.mkdir()
    job.add_point(CurvePoint(phase="first", epoch=1, values={}))
    job.start_over_if_profile_changed()
    assert job.checkpoints.exists() and job.curve()
    use(monkeypatch, "cpu")
    job.start_over_if_profile_changed()
    assert not job.checkpoints.exists() and not job.curve()


def test_a_child_hears_its_parent_without_waiting_on_the_standard_input():
    script = (
        "import os, sys, time; from core.common.processes import exit_with_parent\n"
        "calls = exit_with_parent()\n"
        "print(os.path.samestat(os.fstat(0), os.stat(os.devnull)), calls.acquire(), flush=True)\n"
        "time.sleep(600)"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([sys.executable, "-c", script], cwd=ROOT, **pipes) as child:
        child.stdin.write(b"x")
        assert child.stdout.readline().split() == [b"True", b"True"]
        child.stdin.close()
        assert child.wait(30) == 1


def test_on_macos_two_openmp_libraries_may_load_and_start_no_threads(monkeypatch):
    for name in (names := ("KMP_DUPLICATE_LIB_OK", "OMP_NUM_THREADS")):
        monkeypatch.delenv(name, raising=False)
    script = (
        f"import os, sys; sys.platform = 'darwin'; import core; print(*map(os.getenv, {names}))"
    )
    assert python("-c", script).stdout.split() == ["TRUE", "1"]
