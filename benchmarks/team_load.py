"""Simulated annotators on one queue, through a real server on loopback.

python -m benchmarks.team_load crowd sqlite       32 people, 10,000 decisions: is every one there?
python -m benchmarks.team_load latency postgresql  8 people without a pause: how long is the wait?
"""

import argparse
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from benchmarks.common import milliseconds, report, timed
from medrounds.store import schema
from tests.databases import database_for
from tests.support import MEDROUNDS, cancel_waiting_runs, eventually
from tests.team.crowd import Annotator, QuickServer, reckon, set_up, write_corpus

OVERLAP = 0.25


def work_at_once(people, most, until=lambda: False):
    """The waits of this stretch. The browser holds items ahead, so a person waits for neither."""
    before = [len(each.timings) for each in people]
    with ThreadPoolExecutor(len(people)) as pool:
        _, seconds = timed(lambda: list(pool.map(lambda each: each.work(most, until), people)))
    timings = [row for each, at in zip(people, before, strict=True) for row in each.timings[at:]]
    both = [save + claim for _, save, claim in timings]
    return {
        "seconds": round(seconds, 1),
        "next_item": milliseconds([claim for *_, claim in timings]),
        "save_and_next_item": milliseconds(both) | {"max_ms": round(1000 * max(both))},
    }


def crowd(folder, people=32, decisions=10_000):
    dataset, queue = set_up(folder, round(decisions / (1 + OVERLAP)), OVERLAP)
    with QuickServer(folder) as server:
        everyone = [Annotator(dataset, queue, f"sim-{at}", server.port) for at in range(people)]
        waits = work_at_once(everyone, decisions)
    progress = dataset.queues.progress(queue)
    return (
        reckon(dataset, queue, everyone) | {"left_undone": progress.wanted - progress.done} | waits
    )


@contextmanager
def command(folder, *arguments):
    line = [*MEDROUNDS, *map(str, arguments), "--workspace", str(folder)]
    with subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


def for_seconds(seconds, or_until=lambda: False):
    end = time.monotonic() + seconds
    return lambda: time.monotonic() > end or or_until()


def latency(folder, seconds, imported, train):
    size = 20_000
    dataset, queue = set_up(folder, size, OVERLAP)
    workspace, corpus = dataset.workspace, write_corpus(folder / "large", imported)
    [sample] = workspace.import_samples("entities")
    cancel_waiting_runs(workspace)
    with QuickServer(folder) as server:
        people = [Annotator(dataset, queue, f"sim-{at}", server.port) for at in range(8)]
        people[0].work(1)  # The first request reads the corpus.
        results = {"alone": work_at_once(people, size, for_seconds(seconds))}

        with command(folder, "import", "entities", corpus, "--name", "large") as importing:
            # Reading the files only competes for a core. Writing competes for the database too.
            large = schema.dataset.select().filter_by(is_hidden=True)
            eventually(lambda: workspace.database.rows(large), 120)
            until = for_seconds(120, lambda: importing.poll() is not None)
            results["during_an_import"] = work_at_once(people, size, until)
            assert importing.wait() == 0
        cancel_waiting_runs(workspace)

        if train:
            with command(folder, "train", sample.name) as training:
                eventually(lambda: any(run.job.curve() for run in sample.runs.active()), 300)
                until = for_seconds(seconds, lambda: training.poll() is not None)
                results["during_training"] = work_at_once(people, size, until)
    return reckon(dataset, queue, people) | results


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trial", choices=["crowd", "latency"])
    parser.add_argument("database", choices=["sqlite", "postgresql"])
    parser.add_argument("--decisions", type=int, default=10_000)
    parser.add_argument("--seconds", type=float, default=5, help="of each stretch of latency")
    parser.add_argument("--imported", type=int, default=100_000, help="items in the import")
    parser.add_argument("--no-training", action="store_true")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, database_for(Path(scratch), given.database):
        if given.trial == "crowd":
            found = crowd(Path(scratch), decisions=given.decisions)
        else:
            found = latency(Path(scratch), given.seconds, given.imported, not given.no_training)
    report({"database": given.database} | found)
