"""Damaged files and caches, and disks that are full or read-only."""

import json
import os
import shutil
import sqlite3
import subprocess
import zipfile
from contextlib import closing, suppress

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from core.common.cache import FrozenCache
from core.common.cache_files import is_intact, made_once
from core.common.files import file_digest
from core.kkbert import predictions
from medrounds import UserError, Workspace
from medrounds.admin import damage
from medrounds.store import schema
from medrounds.store.database import Database, Unavailable
from medrounds.store.upgrade import migrate
from medrounds.tasks.entities.state import current_state
from medrounds.tasks.qa import asking
from medrounds.tasks.qa.lookup import lookup
from tests.admin.test_backup_and_erasure import SECRETS, cache_for, import_ward, traces
from tests.admin.test_leftovers import add_version, files_in
from tests.data.files import held_labels, png, write_files
from tests.store.test_schema import FIRST_RELEASE
from tests.support import cli, require


def truncate(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def flip(path):
    """Changes one byte in the middle, and keeps the size."""
    content, written = bytearray(path.read_bytes()), path.stat().st_mtime_ns
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    os.utime(path, ns=(written, written + 10**9))


def damaged(workspace):
    return {each.file: each for each in damage.find(workspace)}


def import_pairs(workspace, folder):
    rows = "\n".join(f"头痛{at}天怎么办,休息{at}天,{at % 2}" for at in range(8))
    write_files(folder, {"pairs.csv": f"question,answer,label\n{rows}"})
    return workspace.import_dataset("qa", folder / "pairs.csv", name="pairs")


@pytest.mark.parametrize("harm", [truncate, flip, os.remove])
def test_damaged_stored_files_are_named_and_an_import_repairs_them(workspace, tmp_path, harm):
    ward = import_ward(workspace, tmp_path / "ward")
    files = {
        "terms.csv": "name\nzebra\nokapi",
        "a.txt": "An okapi is no zebra.",
        "zebra.png": png(7),
    }
    zoo = write_files(tmp_path / "zoo", files)
    workspace.import_dataset("entities", zoo, name="zoo")
    assert not damaged(workspace)
    stored = files_in(workspace.files.root)
    assert {path.suffix for path in stored} == {".png", ".parquet", ".txt"}
    for path in stored:
        harm(path)

    found = damaged(workspace)
    assert {workspace.folder / file for file in found} == set(stored)
    assert {each.part_of for each in found.values()} == {"data set ward", "data set zoo"}
    assert {each.is_missing for each in found.values()} == {harm is os.remove}
    for name in ("export.zip", "export"):
        with pytest.raises(UserError, match="missing or damaged"):
            ward.export(tmp_path / name)
        assert not (tmp_path / name).exists()

    import_ward(workspace, tmp_path / "ward")
    workspace.import_dataset("entities", zoo, name="zoo")
    assert not damaged(workspace)
    assert ward.export(tmp_path / "export.zip").exists()


def test_a_copy_for_screens_and_a_file_named_like_a_hash_are_no_damage(workspace, tmp_path):
    (folder := tmp_path / "films").mkdir()
    Image.linear_gradient("L").resize((2500, 2500)).save(folder / f"{'a' * 64}.png")
    workspace.import_dataset("patients", folder, name="films")
    assert not damaged(workspace)
    truncate(copy := next(workspace.files.root.glob("*/*.jpg")))
    assert [workspace.folder / file for file in damaged(workspace)] == [copy]
    workspace.import_dataset("patients", folder, name="films")
    assert not damaged(workspace)


@pytest.mark.usefixtures("both_databases")
def test_a_damaged_workspace_is_saved_beside_the_good_backup(workspace, tmp_path, monkeypatch):
    ward = import_ward(workspace, tmp_path / "ward")
    weights = add_version(ward, 1) / "weights"
    with workspace.database.write() as connection:
        hashes = {"weights": file_digest(weights)}
        connection.execute(schema.model_version.update().values(file_hashes=hashes))
    good = (archive := workspace.backup(tmp_path / "study.zip")).read_bytes()
    truncate(image := workspace.files.path(ward.items()["image"][0]))
    weights.unlink()
    both = rf"{image.name} is damaged \(data set ward\)\n.*weights is missing \(version 1 of ward\)"
    assert len(damaged(workspace)) == 2

    with pytest.raises(UserError, match=rf"study-incomplete\.zip.\n.*{both}"):
        workspace.backup(archive, overwrite=True)
    assert archive.read_bytes() == good
    monkeypatch.delenv("MEDROUNDS_DATABASE_URL", raising=False)
    with pytest.raises(UserError, match=rf"is incomplete.\n.*{both}"):
        Workspace.restore(tmp_path / "study-incomplete.zip", tmp_path / "new")
    assert held_labels(Workspace(tmp_path / "new").dataset("ward")) == held_labels(ward)


def test_doctor_names_damage_in_its_exit_status(workspace, tmp_path):
    from medrounds.admin.doctor import examine

    ward = import_ward(workspace, tmp_path / "ward")
    assert "damage" not in examine(workspace) and "damage" not in examine(None)
    truncate(image := workspace.files.path(ward.items()["image"][0]))
    done = cli(workspace.folder, "doctor", "--json")
    assert done.returncode == 1 and image.name in json.loads(done.stdout)["damage"]

    with workspace.database.read() as connection:
        connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
        page = connection.exec_driver_sql("SELECT rootpage FROM sqlite_master WHERE name = 'item'")
        start = (page.scalar() - 1) * connection.exec_driver_sql("PRAGMA page_size").scalar()
    workspace.database.engine.dispose()
    with (workspace.folder / "annotations.db").open("r+b") as stream:
        stream.seek(start)
        stream.write(bytes(100))
    assert "The database is damaged" in examine(workspace)["damage"]
    with pytest.raises(UserError, match="could not be copied"):
        workspace.backup(tmp_path / "backup.zip")


@pytest.mark.parametrize("harm", [truncate, flip, os.remove])
@pytest.mark.parametrize("part", ["*.npy", "*.json", "*.checksum"])
def test_damaged_frozen_outputs_are_computed_again(tmp_path, harm, part):
    def get():
        rows = FrozenCache(tmp_path, "backbone").get(
            ["a", "b"], lambda positions: [np.full((99, 2), at + 1) for at in positions], stage=""
        )
        return [set(each.flat) for each in rows]

    get()
    # As after a restart, since a process remembers the listings that it has read.
    copy = shutil.copytree(tmp_path, tmp_path.with_name(tmp_path.name + "-copy"))
    tmp_path = copy
    for path in copy.glob(f"*/{part}"):
        harm(path)
    assert get() == [{1}, {2}]


def test_only_a_thorough_check_reads_a_cache_that_looks_unchanged(tmp_path):
    path = made_once(tmp_path / "kind" / "a", lambda scratch: scratch.write_bytes(bytes(9)))
    assert not damage.damaged_caches(tmp_path)
    written = path.stat().st_mtime_ns
    flip(path)
    assert not is_intact(path)
    os.utime(path, ns=(written, written))
    assert is_intact(path) and damage.damaged_caches(tmp_path) == [path]


@pytest.mark.parametrize("harm", [truncate, flip])
def test_damaged_tables_and_indexes_in_the_cache_are_made_again(workspace, drugs, tmp_path, harm):
    import_pairs(workspace, tmp_path / "pairs")

    def read(opened):
        pairs, corpus = opened.dataset("pairs"), opened.dataset("drugs")
        asking.build_index(pairs, lambda *_: None)
        return (
            pairs.items().to_csv(),
            lookup(pairs).keys.tolist(),
            asking.index(pairs).shortlist("休息3天", 1).tolist(),
            corpus.labelled_items().to_csv(),
            list(current_state(corpus).lookup.corpus.sentences),
        )

    expected = read(workspace)
    for path in files_in(workspace.cache):
        if path.suffix not in (".lock", ".checksum"):
            # A new file, since the first reader still has the old one mapped.
            shutil.copy2(path, tmp_path / "copy").replace(path)
            harm(path)
    assert read(Workspace(workspace.folder)) == expected


def test_damaged_scores_give_way_to_those_of_the_version(tmp_path):
    model, cache = tmp_path / "model", tmp_path / "cache"
    grown = made_once(predictions.cache_file(model, cache), pd.DataFrame({"a": [1]}).to_parquet)
    assert predictions.latest_file(model, cache) == grown
    truncate(grown)
    assert predictions.latest_file(model, cache) == model / predictions.FILE


def test_damaged_caches_do_not_stop_an_erasure(workspace, tmp_path):
    ward = import_ward(workspace, tmp_path / "ward")
    cache_for(workspace, ward.items()["image"].tolist())
    for path in files_in(workspace.cache):
        if path.suffix in (".json", ".arrow"):
            shutil.copy2(path, tmp_path / "copy").replace(path)
            truncate(path)
    assert Workspace(workspace.folder).dataset("ward").erase("PATIENT-77").items == 2
    assert not traces(workspace, SECRETS) and not list(workspace.cache.glob("*/shard-*"))


@pytest.fixture
def small_disk(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    mounted = subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", disk])
    require(mounted.returncode == 0, "The right to mount a small filesystem")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def fill(disk, leaving=0):
    with suppress(OSError), (disk / "filler").open("wb", buffering=0) as stream:
        while True:
            stream.write(bytes(4096))
    os.truncate(disk / "filler", (disk / "filler").stat().st_size - leaving)


def stop_writes(disk, state):
    if state == "full":
        fill(disk)
    else:
        subprocess.run(["mount", "-o", "remount,ro", disk], check=True)


@pytest.mark.parametrize("was_killed", [False, True])
@pytest.mark.parametrize("state", ["full", "read-only"])
def test_a_workspace_that_cannot_be_written_is_exported_and_backed_up(
    workspace, drugs, tmp_path, small_disk, state, was_killed
):
    import_ward(workspace, tmp_path / "ward")
    import_pairs(workspace, tmp_path / "pairs")
    drugs.judge("first", "aspirin", "member")
    labels = held_labels(drugs)
    if not was_killed:  # Otherwise the last labels are in SQLite's log alone.
        with workspace.database.read() as connection:
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
    left_out = ["cache", "*-shm", *([] if was_killed else ["*-wal"])]
    # Another process copies, since closing the database's file here would give up its locks.
    subprocess.run(["cp", "-a", workspace.folder, small_disk], check=True)
    for path in [path for name in left_out for path in small_disk.glob(f"workspace/{name}")]:
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    stop_writes(small_disk, state)

    stuck = Workspace(small_disk / "workspace", create=False)
    for dataset in stuck.datasets():
        table = dataset.export(tmp_path / f"{dataset.name}.csv")
        assert len(pd.read_csv(table)) == dataset.item_count()
        dataset.export(tmp_path / f"{dataset.name}.zip")
    restored = Workspace.restore(stuck.backup(tmp_path / "backup.zip"), tmp_path / "restored")
    assert held_labels(restored.dataset("drugs")) == labels
    with pytest.raises(UserError, match="disk is full, or cannot be written"):
        stuck.dataset("drugs").train()

    if state == "full":
        (small_disk / "filler").unlink()
        stuck.dataset("drugs").judge("first", "heparin", "member")
        assert len(held_labels(stuck.dataset("drugs"))) > len(labels)


@pytest.mark.parametrize("state", ["full", "read-only"])
def test_so_is_one_that_has_no_room_for_its_upgrade(tmp_path, small_disk, state):
    database = Database(f"sqlite:///{small_disk / 'annotations.db'}")
    migrate(database, "0001")
    with closing(sqlite3.connect(small_disk / "annotations.db")) as connection:
        connection.executescript(FIRST_RELEASE.read_text("utf-8"))
    migrate(database, "0004")
    database.engine.dispose()
    expected = Workspace(shutil.copytree(small_disk, tmp_path / "roomy")).datasets()[0]
    stop_writes(small_disk, state)

    stuck = Workspace(small_disk)
    dataset = stuck.dataset(expected.name)
    assert len(pd.read_csv(dataset.export(tmp_path / "a.csv", history=True))) == len(
        expected.history()
    )
    with zipfile.ZipFile(stuck.backup(tmp_path / "backup.zip")) as archive:
        archive.extract("annotations.db", tmp_path / "unpacked")
    assert held_labels(Workspace(tmp_path / "unpacked").datasets()[0]) == held_labels(expected)
    with pytest.raises(Unavailable, match="readonly"):
        stuck.people.add("mei")


@pytest.mark.parametrize("free", [0, 4096, 12_288, 32_768])
def test_training_on_a_nearly_full_disk_says_so(small_disk, write_corpus, free):
    drugs = Workspace(small_disk).import_dataset("entities", write_corpus(), name="drugs")
    fill(small_disk, leaving=free)
    with pytest.raises(UserError, match="disk is full"):
        drugs.train()
