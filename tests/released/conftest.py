"""Release 0.1.0, taken from the git history, and a workspace that it has written."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from core.common.backbone_files import fetch
from medrounds import Workspace
from medrounds.jobs import supervisor
from tests.support import ROOT

RELEASE = "ad5b780f5ded1235576693c835495b81c5d7b09f"
BACKBONES = [
    "sentence-transformers/all-MiniLM-L6-v2",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
]


@pytest.fixture(scope="package")
def release(tmp_path_factory):
    """The folder of the release's code and docs."""
    command = ["git", "-C", ROOT, "archive", RELEASE]
    archive = shutil.which("git") and subprocess.run(command, capture_output=True).stdout
    if not archive:
        pytest.skip(f"There is no git history with the release's commit, {RELEASE[:7]}")
    folder = tmp_path_factory.mktemp("release")
    subprocess.run(["tar", "-xC", folder], input=archive, check=True)
    return folder


@pytest.fixture(scope="package")
def trained_folder(release, tmp_path_factory):
    """What `write_workspace.py` leaves. Today's code opens only copies of it."""
    for name in BACKBONES:
        fetch(name)  # The release could download one without its vocabulary.
    folder, script = (
        tmp_path_factory.mktemp("written"),
        Path(__file__).with_name("write_workspace.py"),
    )
    environment = os.environ | {"PYTHONPATH": str(release)}
    done = subprocess.run(
        [sys.executable, script, folder],
        cwd=release,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return folder


@pytest.fixture(scope="package")
def held(trained_folder):
    return json.loads((trained_folder / "held.json").read_text("utf-8"))


@pytest.fixture(scope="package")
def upgraded_folder(trained_folder, tmp_path_factory):
    """The workspace after today's code has opened it, and trained the successors that it queued."""
    folder = shutil.copytree(trained_folder / "workspace", tmp_path_factory.mktemp("up") / "study")
    workspace = Workspace(folder)
    for dataset in workspace.datasets():
        for run in dataset.runs.active()[::-1]:
            supervisor.supervise(workspace, run.id)
    return folder
