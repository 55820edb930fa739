"""MedRounds and Label Studio in turn, on one file of 100,000 pairs and in one browser."""

import shutil
import time
from statistics import median

import numpy as np

from benchmarks.common import timed
from benchmarks.speed.bench import Bench, wait_for_text
from benchmarks.speed.data import write_pairs
from benchmarks.speed.label_studio import LabelStudio
from core.common.progress import silent
from medrounds import Workspace
from tests.support import MEDROUNDS, Server, cancel_waiting_runs, chromium, cli, settled, signed_in

PAIRS = 100_000
FIRST_TEXT = "第0000000号"
KEYS = 40
LIST_LOADS = 5
# Each is timed against Label Studio's one way of doing it.
COMPARED = {
    "key to next item, median": ("key, median", 15),
    "key to committed, p95": ("key, p95", 4),
    "open a list page, cold": ("list", 2.5),
    "import in Python": ("import", 5),
    "import by a cold command": ("import", 5),
    "export in Python": ("export", 50),
    "export by a cold command": ("export", 50),
    "first start to a usable page": ("start", 3),
    "first start to a model's first answer": ("start", 3),
}


def theirs(program, scratch, browser, path):
    peer = LabelStudio(program, scratch / "label-studio", browser)
    with peer.started() as start:
        imported, importing = peer.bring_in(path)
        listing = median(peer.open_list(FIRST_TEXT) for _ in range(LIST_LOADS))
        keys = list(peer.keys(FIRST_TEXT, KEYS + 1))[1:]
        exported, exporting = peer.take_out()
    assert imported == exported == PAIRS
    figures = {"key, median": median(keys), "key, p95": np.percentile(keys, 95), "list": listing}
    return figures | {"start": start, "import": importing, "export": exporting}


def ours(scratch, browser, path):
    workspace, by_command = Workspace(scratch / "pairs"), scratch / "by-command"
    # As in their running server, the libraries are loaded before the clock starts.
    few = write_pairs(scratch / "few.csv", 10)
    Workspace(scratch / "few").import_dataset("qa", few, name="few", progress=silent)
    dataset, importing = timed(
        lambda: workspace.import_dataset("qa", path, name="pairs", progress=silent)
    )
    cancel_waiting_runs(workspace)
    bench = Bench(workspace, "versus", scratch)

    def open_list(page, server):
        page.goto(f"{server.url}/qa?queue=all", wait_until="commit")
        wait_for_text(page, FIRST_TEXT)

    with Server(workspace.folder) as server:
        loads = []
        for _ in range(LIST_LOADS):
            with signed_in(browser, server, "/health") as page:
                loads.append(timed(lambda page=page: open_list(page, server))[1])
        with signed_in(browser, server, "/health") as bench.page:
            open_list(bench.page, server)
            settled(bench.page)
            bench.keys("12", KEYS + 1)
    shown, committed = bench.results
    assert len(dataset.labels(by_people=True)) == KEYS + 1
    out = scratch / "out.jsonl"
    return {
        "key to next item, median": shown["median_ms"] / 1000,
        "key to committed, p95": committed["p95_ms"] / 1000,
        "open a list page, cold": median(loads),
        "import in Python": importing,
        "import by a cold command": timed(
            lambda: cli(by_command, "import", "qa", path, "--name", "pairs", check=True)
        )[1],
        "export in Python": timed(lambda: dataset.export(scratch / "pairs.jsonl"))[1],
        "export by a cold command": timed(
            lambda: cli(by_command, "export", "pairs", out, check=True)
        )[1],
    }


def first_start(folder, browser):
    folder.mkdir()
    demo, start = [*MEDROUNDS, "demo", "--no-browser", "--port", "0"], time.perf_counter()
    with Server(folder, demo, worker=True) as server, signed_in(browser, server) as page:
        page.get_by_role("combobox").first.wait_for()
        usable = time.perf_counter() - start
        page.locator(".labeler .row").first.wait_for()
        answered = time.perf_counter() - start
    return {
        "first start to a usable page": usable,
        "first start to a model's first answer": answered,
    }


def measure(bench, program):
    """Without `program`, only our own times."""
    path = write_pairs(bench.scratch / "pairs.csv", PAIRS)
    with chromium() as browser:
        peer = theirs(shutil.which(program), bench.scratch, browser, path) if program else {}
        own = ours(bench.scratch, browser, path) | first_start(bench.scratch / "demo", browser)
    for feature, (counterpart, target) in COMPARED.items():
        figures = {"ours_s": round(own[feature], 4)}
        if other := peer.get(counterpart):
            figures |= {"label_studio_s": round(other, 3), "ratio": round(other / own[feature], 1)}
        bench.note(feature, **figures, target_ratio=target)
