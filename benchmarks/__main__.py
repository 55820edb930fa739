"""Times every feature in Python, on the command line and in a browser, at two sizes.

python -m benchmarks --folder FOLDER [--label-studio PROGRAM]

FOLDER keeps the workspaces, which are built once and take about 12 GB, and gets results.json.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

import psutil

from benchmarks.speed.bench import STOPWATCH, Bench
from medrounds import Workspace
from medrounds.tasks import TASKS
from tests.support import Server, cancel_waiting_runs, chromium, eventually, signed_in

ACROSS_TASKS = ["stories", "shared"]
"""Timed on each task's data set. A task's own module builds that, as does `data`."""
AREAS = [*TASKS, *ACROSS_TASKS, "data"]
UNSIZED = ["first_start", "versus"]
INTERFACES = ["python", "command", "browser", "training"]
ENTRIES = {"python": "in_python", "command": "by_command"}
RETRAIN = """
import sys, medrounds
dataset = medrounds.Workspace(sys.argv[1]).dataset("sample-patients")
while True:
    dataset.train(promote=False)
"""


def module(area):
    return import_module(f"benchmarks.speed.{area}")


def built(workspace, area, size):
    """The area's data set, which an earlier run may have left."""
    done = workspace.folder / f"{area}.built"
    if not done.exists():
        done.write_text(module(area).build(workspace, size).name, "utf-8")
    cancel_waiting_runs(workspace)
    return workspace.dataset(done.read_text("utf-8"))


@contextmanager
def training(bench, folder):
    """One training after another, in a workspace of its own so that the timed ones stay as built."""
    busy = Workspace(folder)
    [dataset] = busy.datasets() or busy.import_samples("patients")
    cancel_waiting_runs(busy)
    with subprocess.Popen([sys.executable, "-c", RETRAIN, folder]) as trainer:
        try:
            eventually(lambda: any(run.started_at for run in dataset.runs.active()))
            bench.in_training = True
            yield
            assert trainer.poll() is None, "the training stopped"
        finally:
            bench.in_training = False
            trainer.kill()


@contextmanager
def browsing(bench):
    with (
        Server(bench.workspace.folder) as server,
        chromium() as browser,
        signed_in(browser, server, "/search") as page,
    ):
        page.add_init_script(STOPWATCH)
        if bench.size == "small":
            page.set_default_timeout(20_000)
        bench.server, bench.page = server, page
        yield
        memory = psutil.Process(server.process.pid).memory_info()
        bench.labels = {"size": bench.size, "area": "server"}
        own, mapped = (round(part / 1e6) for part in (memory.rss - memory.shared, memory.shared))
        bench.note("memory", own_mb=own, mapped_files_mb=mapped)
    bench.server = bench.page = None


def measure(bench, subjects, interface):
    for area, dataset in subjects:
        name = f"{area} ({dataset.task.name})" if area in ACROSS_TASKS else area
        bench.labels = {"size": bench.size, "interface": interface, "area": name}
        with bench.surviving("set-up"):
            getattr(module(area), ENTRIES.get(interface, "in_browser"))(bench, dataset)
        cancel_waiting_runs(bench.workspace)


def at_size(folder, size, options):
    workspace = Workspace(folder / size)
    subjects = [
        (area, built(workspace, source, size))
        for area in options.only
        if area in AREAS
        for source in (options.tasks if area in ACROSS_TASKS else [area])
    ]
    if not subjects:
        return []
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        bench = Bench(workspace, size, scratch)
        for interface in ENTRIES:
            if interface in options.interfaces:
                measure(bench, subjects, interface)
        if {"browser", "training"} & {*options.interfaces}:
            with browsing(bench):
                if "browser" in options.interfaces:
                    measure(bench, subjects, "browser")
                if "training" in options.interfaces and size == "large":
                    with training(bench, folder / "training"):
                        measure(bench, [each for each in subjects if each[0] != "data"], "training")
    return bench.results


def unsized(folder, options):
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        bench = Bench(None, None, scratch)
        for area, arguments in {"first_start": [], "versus": [options.label_studio]}.items():
            bench.labels = {"area": area}
            if area in options.only:
                with bench.surviving("set-up"):
                    module(area).measure(bench, *arguments)
    return bench.results


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, required=True)
    parser.add_argument(
        "--sizes", nargs="*", choices=["small", "large"], default=["small", "large"]
    )
    parser.add_argument("--only", nargs="*", choices=AREAS + UNSIZED, default=AREAS + UNSIZED)
    parser.add_argument("--tasks", nargs="*", choices=TASKS, default=list(TASKS))
    parser.add_argument("--interfaces", nargs="*", choices=INTERFACES, default=INTERFACES)
    parser.add_argument("--label-studio", metavar="PROGRAM", help="to time it in the same run")
    options = parser.parse_args()
    os.environ["MEDROUNDS_START_WORKER"] = "false"
    folder = options.folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    results = [row for size in options.sizes for row in at_size(folder, size, options)]
    results += unsized(folder, options)
    (folder / "results.json").write_text(json.dumps(results, indent=1, ensure_ascii=False), "utf-8")
    sys.exit(any("failed" in row for row in results))


if __name__ == "__main__":
    main()
