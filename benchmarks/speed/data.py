"""Data in and out, at 100,000 (small) and 1,000,000 (large) labelled pairs.

Each interface imports into a workspace of its own that exists already, as Label Studio's does.
`python -m benchmarks.speed.data` imports 5,000,000 cMedQA candidates, the stated limit.
"""

import random
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from benchmarks.common import milliseconds, report, timed
from core.common.progress import silent
from medrounds import Workspace
from tests.support import MEDROUNDS, Server, settled, signed_in

ROWS = {"small": 100_000, "large": 1_000_000}
COMPLAINTS = ["头痛", "胃痛", "腰酸", "耳鸣", "便秘", "水肿", "盗汗", "眼干", "鼻塞", "牙痛"]
ADVICE = ["多休息，多喝水", "建议到医院检查", "饮食要清淡", "按时服药，定期复查"]
# A process starts with its parent's peak memory as its own, so a small one stands between.
MEASURED = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024)
"""


def write_pairs(path, rows, first=0):
    """Made-up labelled pairs, each with a question of its own."""
    draw = random.Random(first)
    with path.open("w", encoding="utf-8") as stream:
        stream.write("id,question,answer,label\n")
        for at in range(first, first + rows):
            asked = "和".join(draw.sample(COMPLAINTS, 2))
            age, days = draw.randint(18, 90), draw.randint(1, 30)
            question = f"第{at:07}号：今年{age}岁，{asked}已经{days}天，该怎么办？"
            stream.write(f"{at:07},{question},{draw.choice(ADVICE)},{at % 2}\n")
    return path


def build(workspace, size):
    """A few pairs, to label during an import and to show on the Data page."""
    with tempfile.TemporaryDirectory() as scratch:
        path = write_pairs(Path(scratch) / "few.csv", 1000)
        return workspace.import_dataset("qa", path, name="few-pairs", progress=silent)


def _prepared(bench, interface):
    """A workspace, the file to import, and how many times."""
    build(workspace := Workspace(bench.scratch / interface), bench.size)
    if not (path := bench.scratch / "pairs.csv").exists():
        write_pairs(path, ROWS[bench.size])
    return workspace, path, 3 if bench.size == "small" else 1


def in_python(bench, _dataset):
    workspace, path, repeats = _prepared(bench, "python")

    def bring_in(at):
        workspace.import_dataset("qa", path, name=f"pairs{at}", progress=silent)

    def take_out(at, suffix):
        workspace.dataset(f"pairs{at}").export(bench.scratch / f"out.{suffix}", overwrite=True)

    bench.python("import", bring_in, repeats)
    bench.python("import again", bring_in, 1)
    bench.python("first export, csv", partial(take_out, suffix="csv"), repeats)
    for suffix in ("csv", "jsonl", "parquet", *["xlsx"] * (bench.size == "small")):
        bench.python(f"export, {suffix}", partial(take_out, suffix=suffix), 1)
    if bench.size == "small":
        bench.python(
            "erase a data set", lambda _: workspace.dataset("pairs1").erase(progress=silent), 1
        )
        _labelling_during_imports(bench)


def _labelling_during_imports(bench):
    """How long one person's decisions take to commit, at ten a second."""
    workspace, path, _ = _prepared(bench, "labelling")
    few, rows = workspace.dataset("few-pairs"), ROWS[bench.size]

    def during(feature, path):
        waits = []
        with _started(workspace, "import", "qa", path, "--name", "pairs", "--replace") as importer:
            while importer.poll() is None:
                answer = random.choice(["match", "no_match"])
                waits.append(timed(partial(few.judge, f"{len(waits) % 1000:07}", answer))[1])
                time.sleep(0.1)
        assert importer.returncode == 0
        bench.note(
            f"a decision, while {feature}", **milliseconds(waits), max_ms=round(1000 * max(waits))
        )

    during("a data set is imported", path)
    during("as many rows are added", write_pairs(bench.scratch / "more.csv", rows, rows))
    # One is left, since a file in which every pair matches would get sampled negatives.
    flipped = path.read_bytes().replace(b",0\n", b",1\n", rows // 2 - 1)
    (changed := bench.scratch / "changed.csv").write_bytes(flipped)
    during("half the labels change", changed)


def _started(workspace, *arguments):
    command = [
        sys.executable,
        "-c",
        MEASURED,
        *MEDROUNDS,
        *arguments,
        "--workspace",
        workspace.folder,
    ]
    return subprocess.Popen(command, stdout=subprocess.PIPE)


def _command(workspace, *arguments):
    """Its seconds, and its peak memory in MB."""
    seconds, peak = _started(workspace, *arguments).communicate()[0].split()
    return float(seconds), int(peak)


def by_command(bench, _dataset):
    workspace, path, repeats = _prepared(bench, "command")

    def run(feature, arguments, repeats=1, workspace=workspace):
        with bench.surviving(feature):
            runs = (_command(workspace, *arguments(at)) for at in range(repeats))
            seconds, peaks = zip(*runs, strict=True)
            bench.record(feature, seconds.__getitem__, repeats, peak_mb=max(peaks))

    run("datasets", lambda _: ["datasets"], 3)
    run("import", lambda at: ["import", "qa", path, "--name", f"pairs{at}"], repeats)
    run(
        "first export, csv",
        lambda at: ["export", f"pairs{at}", bench.scratch / "out.csv", "--overwrite"],
        repeats,
    )
    run("backup", lambda _: ["backup", bench.scratch / "backup.zip"])
    run("restore", lambda _: ["restore", bench.scratch / "backup.zip", bench.scratch / "restored"])


def in_browser(bench, dataset):
    bench.open(f"/data?dataset={dataset.id}")
    bench.page_change("Data")
    views = ["Public data", "Export", "Back up and erase", "Import"]
    bench.browser(
        "change the view",
        lambda at: bench.page.get_by_role("radio", name=views[at % 4], exact=True).click(),
        9,
    )

    workspace, path, repeats = _prepared(bench, "browser")
    browser = bench.page.context.browser
    with Server(workspace.folder) as server, signed_in(browser, server, "/data") as page:

        def bring_in(at):
            page.goto(f"{server.url}/data")
            page.get_by_text("Questions and answers").click()
            page.get_by_role("textbox", name="Name").fill(f"pairs{at}")
            page.keyboard.press("Enter")
            settled(page)
            time.sleep(3)  # A person finds the file.
            start = time.perf_counter()
            page.locator("input[type=file]").first.set_input_files(path)
            for name in ("Check the files", "Import"):
                _press_once_enabled(page, name)
            page.wait_for_function("document.body.innerText.includes('now holds')")
            taken = time.perf_counter() - start
            page.get_by_role("button", name="Import more").click()
            settled(page)
            return taken

        def take_out(at):
            page.goto(f"{server.url}/data?view=export&dataset={workspace.dataset(f'pairs{at}').id}")
            (link := page.get_by_role("link", name="Download the table")).wait_for()
            start = time.perf_counter()
            with page.expect_download() as download:
                link.click()
            assert download.value.path().stat().st_size > path.stat().st_size
            return time.perf_counter() - start

        bench.record("upload, check and import", bring_in, repeats)
        bench.record("first export, csv", take_out, repeats)


def _press_once_enabled(page, name):
    """On the next frame. Playwright's own click tries again only every half second."""
    button = "document.querySelector('[data-testid=stBaseButton-primary]:enabled')"
    page.wait_for_function(f"name => {button}?.innerText === name && !{button}.click()", arg=name)


def _candidates(scratch, rows):
    """cMedQA2's training file: each question has one right answer, and 50 rows of wrong ones."""
    questions, draw = rows // 50, random.Random(0)
    for name, key in {"question": "question_id", "answer": "ans_id"}.items():
        texts = (
            f"{at},{name} {at} {'，'.join(draw.sample(ADVICE, 3))}\n" for at in range(questions)
        )
        (scratch / f"{name}.csv").write_text(f"{key},content\n{''.join(texts)}", "utf-8")
    with (path := scratch / "train_candidates.txt").open("w") as stream:
        stream.write("question_id,pos_ans_id,neg_ans_id\n")
        for at in range(rows):
            stream.write(
                f"{at // 50},{at // 50},{(at // 50 + draw.randrange(1, questions)) % questions}\n"
            )
    workspace = Workspace(scratch / "workspace")
    seconds, peak = _command(workspace, "import", "qa", path, "--name", "pairs")
    return {"seconds": seconds, "peak_mb": peak, "items": workspace.dataset("pairs").item_count()}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        report(_candidates(Path(folder), 5_000_000))
