"""Runs under killed processes, cancellation and failures."""

import re
import subprocess
import threading
from contextlib import contextmanager

import psutil
import pytest

from medrounds import UserError
from medrounds.jobs import heartbeats
from medrounds.store.schema import now, worker
from pages.web.language import CHINESE, catalogue
from tests.support import MEDROUNDS, cancel_waiting_runs, cli, eventually, require

LONG = {"epochs": 30, "rounds": 0, "batch_size": 32, "samples_per_entity": 16}
# A trainer gives way to every other process, so beside other tests it can be ten times slower.
PATIENCE = 600


@pytest.fixture
def small(drugs, shared_cache):
    drugs.workspace.cache.symlink_to(shared_cache)
    cancel_waiting_runs(drugs.workspace)
    return drugs


@contextmanager
def working(workspace, *options):
    process = psutil.Popen([*MEDROUNDS, "worker", "--workspace", workspace.folder, *options])
    try:
        yield process
    finally:
        if process.poll() is None:
            process.kill()
        process.wait()


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def trainer_under_way(parent, run):
    """Its process, once it has checkpointed some epochs."""
    eventually(lambda: "epoch 2 of" in run.job.log(), PATIENCE)
    return next(
        child
        for child in parent.children()
        if not is_gone(child) and str(run.job.folder) in child.cmdline()
    )


def epochs_logged(run):
    return list(map(int, re.findall(r"epoch (\d+) of", run.job.log())))


def assert_resumed(run):
    """A kill between a checkpoint and its line in the log can lose the line, never repeat it."""
    epochs = epochs_logged(run)
    assert epochs == sorted(set(epochs))
    assert len(epochs) >= LONG["epochs"] - 1
    assert [point.epoch for point in run.job.curve()] == list(range(1, LONG["epochs"] + 1))


def test_a_killed_workers_run_resumes_with_no_orphan_and_no_epoch_twice(both_databases, small):
    """On SQLite the same worker comes back. On PostgreSQL another machine's takes over."""
    run = small.runs.start("train", options=LONG)
    with working(small.workspace, "--id", "first") as first:
        trainer = trainer_under_way(first, run)
        first.kill()
        eventually(lambda: is_gone(trainer), 10)
    assert len(epochs_logged(run)) < LONG["epochs"]
    successor = ["--id", "first"]
    if both_databases == "postgresql":
        successor = ["--id", "second", "--adopt", "first"]
        heartbeats.beat(small.workspace.database, "first", ["cpu"])
        assert (
            "alive moments ago"
            in cli(small.workspace.folder, "worker", *successor, timeout=60).stderr
        )
        with small.workspace.database.write() as connection:
            connection.execute(worker.update().values(seen_at=now() - 2 * heartbeats.PRESUMED_DEAD))
    with working(small.workspace, *successor):
        eventually(lambda: not small.runs.get(run.id).active, PATIENCE)
    assert small.runs.get(run.id).state == "done"
    assert_resumed(run)
    assert [version.number for version in small.models.versions()] == [1]
    assert small.models.live() is None


@pytest.mark.usefixtures("new_processes")
def test_a_killed_trainer_resumes_to_the_very_same_model(small):
    whole = small.train(**LONG)
    training = threading.Thread(target=small.train, kwargs=LONG)
    training.start()
    [run] = eventually(small.runs.active)
    trainer_under_way(psutil.Process(), run).kill()
    training.join()
    assert_resumed(run)
    resumed = small.models.version(2)
    for name in ("weights.safetensors", "space.faiss"):
        assert (resumed.folder / name).read_bytes() == (whole.folder / name).read_bytes()


def test_cancel_stops_the_trainer_and_a_worker_keeps_to_its_queue(small):
    database = small.workspace.database
    assert not heartbeats.is_served(database, "cpu")
    heartbeats.beat(database, "elsewhere", ["gpu"])
    for_gpu = small.runs.start("train")
    run = small.runs.start(
        "train", quick=True, options={"quick_steps": 10**6, "samples_per_entity": 10**6}
    )
    with working(small.workspace, "--queue", "cpu") as process:
        [trainer] = eventually(process.children)
        eventually(lambda: run.job.last_progress()[0] == "Learning the corrections", PATIENCE)
        small.runs.cancel(run.id)
        eventually(lambda: is_gone(trainer), 10)
    assert small.runs.get(run.id).state == "cancelled"
    assert small.runs.get(for_gpu.id).state == "waiting"
    assert small.models.versions() == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"learning_rate": 1e30}, "lower learning_rate"),
        ({"batch_size": 10**14}, "ran out of memory"),
        ({"text_backbone": "nobody/nothing"}, "“nobody/nothing” is not on this machine"),
        ({"epoch": 3}, "no setting “epoch”"),
    ],
)
def test_a_failure_says_what_to_do_and_leaves_the_live_model(
    entities, monkeypatch, options, message
):
    if "text_backbone" in options:
        monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    before = entities.expand(["warfarin"])
    with pytest.raises(UserError, match=message):
        entities.train(quick=True, **options)
    assert [version.number for version in entities.models.versions()] == [1]
    assert entities.expand(["warfarin"]).equals(before)


def test_a_full_disk_fails_the_run_and_says_so(entities):
    runs = entities.workspace.folder / "runs"
    mounted = subprocess.run(["mount", "-t", "tmpfs", "-o", "size=3m", "tmpfs", runs])
    require(mounted.returncode == 0, "The right to mount a small filesystem")
    try:
        with pytest.raises(UserError, match="disk is full"):
            entities.train(quick=True)
    finally:
        subprocess.run(["umount", "--lazy", runs], check=True)
    assert entities.models.live_number() == 1


def test_a_trainers_message_is_read_in_the_readers_language(drugs, monkeypatch):
    with pytest.raises(UserError, match="There is no profile “huge”"):
        drugs.train(profile="huge")
    monkeypatch.setattr("core.common.language._catalogue", lambda: catalogue(CHINESE))
    assert drugs.runs.all()[0].error == "没有名为“huge”的配置。可选：compact, paper。"
