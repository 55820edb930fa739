"""Backups, erasure, and models that leave the workspace."""

import ast
import json
import shutil
import subprocess
import sys
import threading
import zipfile
from unittest import mock

import numpy as np
import pandas as pd
import pytest
import sqlalchemy as sa

from core.common.cache import FrozenCache
from medrounds import UserError, Workspace
from medrounds.labelling import Decision
from medrounds.store import schema
from medrounds.workspace import ForbiddenError
from tests.data.files import held_labels, png, write_files, write_zip
from tests.support import cancel_waiting_runs, cli, eventually
from tests.team.people import join, session_for

on_both = pytest.mark.usefixtures("both_databases")
SECRETS = ["PATIENT-77", "zebra", "okapi", "quagga"]


def import_ward(workspace, folder, report="Zebra zebra sign.", name="ward", **options):
    rows = [f"PATIENT-77_{at}.png,PATIENT-77,2021-01-0{at},{report},effusion" for at in (1, 2)]
    rows += ["other.png,P2,2021-01-01,Clear.,edema"]
    files = {row.split(",")[0]: png(at + 1) for at, row in enumerate(rows)}
    files["manifest.csv"] = "\n".join(["image,patient,date,report,findings", *rows])
    files["boxes.csv"] = "image,phrase,x,y,width,height\nPATIENT-77_1.png,quagga spot,1,1,9,9"
    files["sentence_pairs.csv"] = "sentence_1,sentence_2,category\nWorse.,Better.,contradiction"
    return workspace.import_dataset("patients", write_files(folder, files), name=name, **options)


def traces(workspace, words):
    """Where any of these words is, in the workspace's files and in its database's rows."""
    contents = {
        str(table): str(workspace.database.rows(table.select())).encode()
        for table in schema.metadata.sorted_tables
    }
    for path in filter(lambda path: path.is_file(), workspace.folder.rglob("*")):
        content = (
            pd.read_parquet(path).to_csv().encode()
            if path.suffix == ".parquet"
            else path.read_bytes()
        )
        contents[str(path.relative_to(workspace.folder))] = path.name.encode() + content
    return {
        (place, word)
        for place, content in contents.items()
        for word in words
        if word.encode() in content
    }


def cache_for(workspace, keys, identity="images"):
    """The keys that had to be computed."""
    computed = []

    def compute(positions):
        computed.extend(keys[at] for at in positions)
        return [np.ones((1, 2))] * len(positions)

    FrozenCache(workspace.cache, identity).get(keys, compute, stage="", shard_size=1)
    return computed


@on_both
def test_an_erased_patient_leaves_no_trace_and_the_others_stay(workspace, tmp_path):
    ward = import_ward(workspace, tmp_path / "first", "Old okapi report.", reference=True)
    ward.runs.start("train")
    import_ward(workspace, tmp_path / "second", replace=True)
    ward.record([Decision("PATIENT-77_1.png", "finding:edema", "present")])
    ward.runs.start("train")
    write_files(workspace.folder, {"backups/annotations-0001.db": "PATIENT-77"})
    *theirs, other = ward.items()["image"]
    cache_for(workspace, [*theirs, other])
    cache_for(workspace, ["some text's key"], "texts")
    words = [*SECRETS, *(name[:64] for name in theirs)]
    assert {word for _, word in traces(workspace, words)} == {*words}

    erased = ward.erase("PATIENT-77")
    assert erased.items == 2
    assert not traces(workspace, words)
    assert ward.items()["id"].tolist() == ["other.png"]
    assert held_labels(ward)["other.png", "finding:edema"] == "present"
    assert workspace.files.path(other).exists()
    assert set(ward.table("reference")["item"]) == {"other.png"}
    assert len(ward.table("sentence_pairs")) == 1
    assert cache_for(workspace, [*theirs, other]) == theirs
    assert not cache_for(workspace, ["some text's key"], "texts")
    assert (
        workspace.database.scalar(sa.select(schema.audit.c.detail).filter_by(action="erasure"))[
            "items"
        ]
        == 2
    )


@on_both
def test_an_erased_data_set_leaves_no_trace_and_frees_its_name(workspace, drugs, tmp_path):
    files = {
        "terms.csv": "name,class\nzebra,quagga",
        "a.txt": "An okapi is no zebra.",
        "zebra.png": png(3),
    }
    doomed = workspace.import_dataset("entities", write_files(tmp_path / "zoo", files), name="zoo")
    ward = import_ward(workspace, tmp_path / "ward", "Clear.")
    images = ward.items()["image"].tolist()
    cache_for(workspace, images)
    cache_for(workspace, ["okapi"], "texts")
    write_files(workspace.cache, {"spaces/abc/space.json": "zebra", "mine/own.txt": ""})
    join(doomed, "ann").judge("quagga", "zebra", "not_member")

    doomed.erase()
    assert not traces(workspace, ["zebra", "okapi"])
    assert [each.name for each in workspace.datasets()] == ["drugs", "ward"]
    assert len(drugs.table("sentences")) == 6
    assert all(workspace.files.path(name).exists() for name in images)  # One was the zebra's too.
    assert not cache_for(workspace, images) and (workspace.cache / "mine/own.txt").exists()
    ward.erase()
    assert workspace.import_dataset("entities", tmp_path / "zoo", name="zoo").id > ward.id


def test_the_database_that_a_move_left_goes_and_a_live_one_does_not(
    workspace, drugs, postgres, tmp_path
):
    other = Workspace(tmp_path / "other")
    (other.folder / "database.url").write_text(postgres.new_database())
    ward = import_ward(Workspace(other.folder), tmp_path / "ward")
    with pytest.raises(UserError, match="is not the database in use"):
        ward.erase()
    cancel_waiting_runs(workspace)
    assert cli(workspace.folder, "move-database", postgres.new_database()).returncode == 0
    Workspace(workspace.folder).dataset("drugs").erase()
    assert not traces(Workspace(workspace.folder), ["warfarin"])


def test_an_erasure_that_is_asked_for_again_still_finds_the_versions(workspace, tmp_path):
    ward = import_ward(workspace, tmp_path / "ward")
    run = ward.runs.start("train")
    weights = write_files(workspace.folder / "models" / run.job.folder.name, {"weights": "x"})
    version = {"dataset_id": ward.id, "number": 1, "run_id": run.id, "file_hashes": {}}
    with workspace.database.write() as connection:
        connection.execute(schema.model_version.insert(), version | {"measures": []})
    ward.promote(1)
    for step in (
        "medrounds.admin.pruning.withdraw",
        "medrounds.admin.erasure.traces.sweep",
    ):
        with mock.patch(step, side_effect=KeyboardInterrupt), pytest.raises(KeyboardInterrupt):
            ward.erase("PATIENT-77", models="withdraw" in step)
    assert "PATIENT-77" not in set(run.job.snapshot.items["group"]) and weights.exists()
    assert ward.erase("PATIENT-77", models=True).trained_versions == [1]
    assert not weights.exists() and ward.models.live() is None
    assert not list(workspace.folder.glob("runs/*/erasing-*"))


def test_an_erasure_that_stopped_after_its_commit_is_finished_by_the_next(workspace, tmp_path):
    ward = import_ward(workspace, tmp_path / "ward")
    stopped = mock.patch("medrounds.admin.erasure.erase._rewrite", side_effect=KeyboardInterrupt)
    with stopped, pytest.raises(KeyboardInterrupt):
        ward.erase("PATIENT-77")
    assert traces(workspace, SECRETS)
    with pytest.raises(UserError, match="no patient with the id"):
        ward.erase("PATIENT-77")
    assert not traces(workspace, SECRETS)


def test_erasure_is_deliberate_and_an_owners(workspace, tmp_path):
    ward = import_ward(workspace, tmp_path / "ward")
    import_ward(workspace, tmp_path / "ward", name="copy")
    assert "add --yes" in cli(workspace.folder, "erase", "ward", input="").stderr
    with pytest.raises(ForbiddenError):
        join(ward, "rita", "reviewer").erase("P2")
    for typo in ("77", ""):
        with pytest.raises(UserError, match="no patient with the id"):
            ward.erase(typo)
    assert ward.item_count() == 3
    done = cli(workspace.folder, "erase", "ward", "--patient", "P2", "--yes", "--json")
    assert json.loads(done.stdout)["also_in"] == ["copy"]
    assert ward.item_count() == 2


@on_both
def test_a_backup_made_during_labelling_restores_one_moment(
    workspace, drugs, tmp_path, monkeypatch
):
    ward = import_ward(workspace, tmp_path / "ward")
    token = session_for(workspace, join(drugs, "ann").workspace.user.name)
    drugs.judge("first", "aspirin", "member")
    drugs.undo()
    stop, labeller = threading.Event(), Workspace(workspace.folder).dataset("drugs")

    def label():
        while not stop.is_set():
            labeller.record(
                [Decision(item, f"class:{len(labeller.history())}", "member") for item in "01"]
            )

    (thread := threading.Thread(target=label)).start()
    try:
        eventually(lambda: len(drugs.history()) > 4)
        archive = workspace.backup(tmp_path / "backup.zip")
    finally:
        stop.set()
        thread.join()
    monkeypatch.delenv("MEDROUNDS_DATABASE_URL", raising=False)
    restored = Workspace.restore(archive, tmp_path / "restored")

    copy = restored.dataset("drugs")
    history = copy.history()
    assert history.equals(drugs.history().head(len(history))) and len(history) > 4
    assert copy.labels().groupby("question").size().eq(2).all()
    assert held_labels(restored.dataset("ward")) == held_labels(ward)
    for name in ward.items()["image"]:
        assert restored.files.path(name).read_bytes() == workspace.files.path(name).read_bytes()
    with pytest.raises(UserError, match="signed out"):
        restored.signed_in(token)
    restored.acting_as("ann").dataset("drugs").judge("after", "heparin", "member")
    assert archive.stat().st_mode & 0o077 == 0


def test_restore_refuses_a_used_folder_and_a_damaged_backup(workspace, drugs, tmp_path):
    archive = workspace.backup(tmp_path / "backup.zip")
    with pytest.raises(UserError, match="not an empty folder"):
        Workspace.restore(archive, workspace.folder)
    with pytest.raises(ForbiddenError):
        join(drugs, "olga", "owner").workspace.backup(tmp_path / "theirs.zip")
    content = archive.read_bytes()
    flipped = content[:2000] + bytes(20) + content[2020:]
    write_files(tmp_path, {"cut.zip": content[:-100], "flipped.zip": flipped})
    write_zip(tmp_path / "other.zip", {"a": ""})
    with zipfile.ZipFile(archive) as whole:
        write_zip(
            tmp_path / "short.zip", {name: whole.read(name) for name in whole.namelist()[:-1]}
        )
    for name in ("cut.zip", "flipped.zip", "other.zip", "short.zip", "absent.zip"):
        with pytest.raises(UserError, match=name):
            Workspace.restore(tmp_path / name, tmp_path / "new")
        assert not (tmp_path / "new").exists()


def test_a_restored_workspace_has_its_model(entities, tmp_path):
    expected = entities.expand(["warfarin"], top=5)["name"].tolist()
    folder, cache = entities.workspace.folder, entities.workspace.cache.resolve()
    assert cli(folder, "backup", tmp_path / "backup.zip").returncode == 0
    shutil.rmtree(folder)
    assert cli(tmp_path / "new", "restore", tmp_path / "backup.zip").returncode == 0
    (tmp_path / "new" / "cache").symlink_to(cache)
    restored = Workspace(tmp_path / "new").dataset(entities.name)
    assert restored.models.live_number() == 1
    assert restored.expand(["warfarin"], top=5)["name"].tolist() == expected


def test_an_exported_model_runs_with_no_database(entities, tmp_path):
    expected = entities.expand(entities.items()["id"][:3].tolist(), top=10)["name"].tolist()
    folder = entities.export_model(tmp_path / "model")
    weights = next(entities.models.live().folder.rglob("*.safetensors"))
    weights.write_bytes(weights.read_bytes()[:-1])
    with pytest.raises(UserError, match="has changed since it was trained"):
        entities.export_model(tmp_path / "damaged")
    shutil.rmtree(entities.workspace.folder)
    script = (
        "import runpy, sys; sys.modules.update(sqlalchemy=None, training=None);"
        f"runpy.run_path({str(folder / 'example.py')!r})"
    )
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert [name for name, _ in ast.literal_eval(printed.stdout)] == expected, printed.stderr
    assert entities.name in (folder / "model-card.txt").read_text("utf-8")
