"""`medrounds demo` from nothing, with the backbones on disk, and then a long day's work in it.

python -m benchmarks.speed.first_start NEW_WORKSPACE docs/images    takes the README's pictures
"""

import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import psutil

from benchmarks.speed.bench import Bench
from medrounds import Workspace
from medrounds.stories.story import Stories
from tests.support import MEDROUNDS, Server, chromium, eventually, settled, signed_in

READY = {"entities": ".row", "qa": "text=Words that met", "patients": ".series button"}
DECISIONS = 5_000
UNSENT = "Object.keys(localStorage).some((key) => key.startsWith('medrounds-outbox:'))"


@contextmanager
def demo(bench, folder):
    folder.mkdir()
    command = [*MEDROUNDS, "demo", "--no-browser", "--port", "0"]
    with chromium() as browser:
        start = time.perf_counter()
        with Server(folder, command, worker=True) as server, signed_in(browser, server) as page:
            workspace = Workspace(folder)
            while not all(dataset.models.live_number() for dataset in workspace.datasets()):
                assert time.perf_counter() - start < 900, "the samples were not trained"
                time.sleep(1)
            bench.note("every sample trained", seconds=round(time.perf_counter() - start))
            eventually(Stories(workspace).all, 300)
            yield workspace, server, page


def visit(page, server, task):
    """With the task's model loaded."""
    page.goto(f"{server.url}/{task}")
    page.locator(READY[task]).first.wait_for()
    if task == "patients":
        page.locator(".word").filter(has_text="consolidation").first.click()
    page.wait_for_timeout(2000)
    settled(page)


def decide(page, count):
    """The samples are small, so every other key takes a decision back."""
    for at in range(count):
        page.keyboard.press(["1", "z", "2", "z"][at % 4])
        page.wait_for_timeout(15)
        page.wait_for_function(f"!{UNSENT}")


def measure(bench):
    bench.python("--help", lambda _: subprocess.check_output([*MEDROUNDS, "--help"]))
    with demo(bench, bench.scratch / "first-start") as (workspace, server, page):
        memory = psutil.Process(server.process.pid).memory_info
        for task in READY:
            visit(page, server, task)
        bench.note("server with three models", mb=round(memory().rss / 1e6))
        before = sum(dataset.log_length for dataset in workspace.datasets())
        for task in ["entities", "qa"] * 2:
            visit(page, server, task)
            decide(page, DECISIONS // 4)
            made = sum(dataset.log_length for dataset in workspace.datasets()) - before
            bench.note(f"server after {made:,} decisions", mb=round(memory().rss / 1e6))


def take_pictures(folder, pictures):
    with demo(Bench(None, "sample", folder), folder) as (_, server, page):
        for task in READY:
            visit(page, server, task)
            page.screenshot(path=pictures / f"{task}.png")


if __name__ == "__main__":
    take_pictures(*map(Path, sys.argv[1:]))
