"""What a killed command leaves is private, and goes with the next erasure or prune."""

import signal
import subprocess
import sys
import tempfile
from unittest import mock

import pytest

from core.common.scratch import scratch_folder
from medrounds import Workspace
from medrounds.admin import pruning
from medrounds.store import schema
from tests.admin.test_backup_and_erasure import SECRETS, import_ward, traces
from tests.data.files import write_files, write_zip
from tests.support import cancel_waiting_runs

KILLED = """
import os, signal
from unittest import mock
from medrounds import Workspace

workspace = Workspace("workspace")
ward = workspace.dataset("ward")
with mock.patch({step!r}, side_effect=lambda *_, **__: os.kill(os.getpid(), signal.SIGKILL)):
    {work}
"""
WORK = {
    "export": ("medrounds.data.exporting.places.write_zip", "ward.export('disk/a.zip')"),
    "table": ("medrounds.data.exporting.places.sync", "ward.export('disk/a.csv')"),
    "backup": ("medrounds.data.exporting.places.sync", "workspace.backup('disk/a.zip')"),
    "restore": (
        "medrounds.data.exporting.places.make_private",
        "Workspace.restore('backup.zip', 'disk/new')",
    ),
    "import": (
        "core.common.files.sync",
        "workspace.import_dataset('patients', 'ward.zip', name='b')",
    ),
    "run": ("medrounds.jobs.runs.Runs._insert", "ward.runs.start('train')"),
}


def files_in(*folders):
    return [path for folder in folders for path in folder.rglob("*") if path.is_file()]


def add_version(dataset, number):
    run = dataset.runs.start("train")
    cancel_waiting_runs(dataset.workspace)
    version = {"dataset_id": dataset.id, "number": number, "run_id": run.id, "file_hashes": {}}
    with dataset.workspace.database.write() as connection:
        connection.execute(schema.model_version.insert(), version | {"measures": []})
    return write_files(dataset.models.version(number).folder, {"weights": "x"})


@pytest.mark.parametrize("name", WORK)
def test_an_erasure_removes_what_killed_work_left(workspace, tmp_path, monkeypatch, name):
    outside = [tmp_path / "disk", tmp_path / "temporary"]
    for folder in outside:
        folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(outside[1]))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    ward = import_ward(workspace, tmp_path / "ward")
    workspace.backup(tmp_path / "backup.zip")
    changed = {path.name: path.read_bytes() for path in (tmp_path / "ward").iterdir()}
    changed["sentence_pairs.csv"] += b"\nZebra.,Okapi.,contradiction"
    write_zip(tmp_path / "ward.zip", changed)
    before = set(files_in(workspace.folder))

    step, work = WORK[name]
    script = KILLED.format(step=step, work=work)
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert done.returncode == -signal.SIGKILL, done.stderr
    left = set(files_in(workspace.folder, *outside)) - before
    assert any(path.stat().st_size for path in left)

    ward.erase("PATIENT-77")
    assert not [path for path in left if path.exists()]
    assert not files_in(*outside, tmp_path / "state") and not traces(workspace, SECRETS)


def test_an_erasure_removes_the_leftovers_of_0_1_0_and_spares_living_work(workspace, tmp_path):
    ward = import_ward(workspace, tmp_path / "ward")
    old = [
        f"files/ab/.{'0' * 32}.png",
        f"cache/{'1' * 32}/.{'2' * 32}.npy",
        ".medrounds-backup-x/a",
    ]
    write_files(workspace.folder, dict.fromkeys(old, "zebra") | {"runs/0123456789ab/mine": ""})
    with scratch_folder() as living, scratch_folder(workspace.cache) as inside:
        assert living.parent.samefile(tempfile.gettempdir())
        ward.erase("PATIENT-77")
        assert living.exists() and inside.exists()
    assert not traces(workspace, SECRETS)
    assert (workspace.folder / "runs/0123456789ab/mine").exists()


def test_a_restore_that_was_killed_in_an_empty_folder_can_be_repeated(workspace, drugs, tmp_path):
    write_files(tmp_path / "new", {f".medrounds-{'0' * 32}/content/annotations.db": "half"})
    restored = Workspace.restore(workspace.backup(tmp_path / "backup.zip"), tmp_path / "new")
    assert restored.dataset("drugs").item_count() == 6
    assert not list(restored.folder.glob(".*"))


def test_a_prune_removes_the_weights_that_a_stopped_one_or_a_killed_run_left(workspace, drugs):
    old, new = add_version(drugs, 1), add_version(drugs, 2)
    stopped = mock.patch("shutil.rmtree", side_effect=KeyboardInterrupt)
    with stopped, pytest.raises(KeyboardInterrupt):
        pruning.prune_versions(drugs, keep=1)
    assert old.exists() and drugs.models.version(1).pruned
    assert pruning.prune_versions(drugs, keep=5) == 1
    assert not old.exists()

    ended = drugs.runs.start("train").job
    cancel_waiting_runs(workspace)
    resumed = drugs.runs.start("train").job
    unregistered = workspace.folder / "models" / ended.folder.name
    for folder in (ended.checkpoints, unregistered, resumed.checkpoints):
        write_files(folder, {"weights": "x"})
    pruning.prune_caches(workspace, 30)
    assert not ended.checkpoints.exists() and not unregistered.exists()
    assert new.exists() and resumed.checkpoints.exists()
