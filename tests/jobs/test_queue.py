"""No run is left where nothing will end it. Real workers, whose supervisor is a few lines."""

import subprocess
import sys
from contextlib import contextmanager

import pytest

from medrounds.jobs import heartbeats
from medrounds.store.schema import worker
from tests.support import ROOT, cancel_waiting_runs, eventually

pytestmark = pytest.mark.usefixtures("both_databases")

WORKER = """
import sys, time
import sqlalchemy as sa
from medrounds import Workspace
from medrounds.background import worker
from medrounds.jobs import queue, records, supervisor
from medrounds.store.schema import run

def supervise(workspace, run_id, worker_id):
    def become(state):
        with workspace.database.write() as connection:
            records.update(connection, run.c.id == run_id, state=state, worker_id=worker_id)

    become("running")
    {then}

queue.ATTEMPTS, supervisor.supervise = 2, supervise
worker.work(Workspace(sys.argv[1]), **{options})
"""


@contextmanager
def working(workspace, then, **options):
    script = WORKER.format(then=then, options=options)
    with subprocess.Popen([sys.executable, "-c", script, workspace.folder], cwd=ROOT) as process:
        try:
            yield
        finally:
            process.kill()


def test_a_worker_without_a_gpu_adopts_the_runs_of_the_last_one_that_had_one(drugs):
    workspace = drugs.workspace
    cancel_waiting_runs(workspace)
    with working(workspace, "time.sleep(600)", worker_id="first", queues=["gpu"]):
        eventually(lambda: heartbeats.is_served(workspace.database, "gpu"))
        runs = [drugs.runs.start("train") for _ in range(2)]
        assert [run.settings["queue"] for run in runs] == ["gpu", "gpu"]
        eventually(lambda: drugs.runs.get(runs[0].id).state == "running")
    with workspace.database.write() as connection:
        connection.execute(worker.delete())
    with working(workspace, "become('done')", worker_id="second", queues=["cpu"], adopt=["first"]):
        eventually(lambda: not drugs.runs.active())
    ended = [drugs.runs.get(run.id) for run in runs]
    assert [(run.state, run.worker_id) for run in ended] == [("done", "second")] * 2


def test_a_run_fails_with_a_cause_once_the_queue_stops_trying(drugs):
    cancel_waiting_runs(drugs.workspace)
    run = drugs.runs.start("train")
    with working(drugs.workspace, "raise sa.exc.OperationalError('', None, OSError('away'))"):
        eventually(lambda: not drugs.runs.get(run.id).active)
    assert drugs.runs.get(run.id).state == "failed"
    assert "gave up on this run" in drugs.runs.get(run.id).error
