"""Radiographs: lists, the viewer, every question to the model, corrections and retraining."""

from functools import partial

import psutil

from benchmarks.common import timed
from benchmarks.speed import patients_data
from benchmarks.speed.patients_data import FULL_SIZE_PATIENTS, FURTHER_FINDINGS, LONG_SERIES, build
from core.common.progress import silent
from medrounds import Workspace
from medrounds.tasks.patients.orders import ORDERS
from pages.tasks.patients import cards
from tests.support import choose, settled

__all__ = ["build", "by_command", "in_browser", "in_python"]

SEARCHES = ["P0012", "mediastinal", "114 mm", "has resolved", "no such words", "edema", "left"]
NEW_BOXES = 50
VIEWER = ".viewer"
# From a click, with no hover before it, to the first frame that shows its result.
CLICK = """async (viewer, [selector, wanted, kind]) => {
  const all = (selector) => [...viewer.querySelectorAll(selector)];
  const before = viewer.querySelector(".pane .heat");
  const loaded = (selector) => all(selector).length && all(selector).every((image) => image.complete);
  const done = {
    patient: () => viewer.querySelector(".header b").textContent === wanted && all(".series button").length
      && loaded(".pane:not([hidden]) .stage:not([hidden]) img, .thumbnail img"),
    map: () => ![null, before].includes(viewer.querySelector(".pane .heat")),
    Findings: () => all(".finding .muted").some((each) => each.textContent.startsWith("Model")),
    Alignment: () => all(".alignment").length,
    Similar: () => loaded(".similar img"),
    hiding: () => viewer.querySelector(".card").textContent.includes("hot region hidden"),
  }[kind];
  const target = all(selector).find((each, at) => at === wanted || each.firstChild.textContent === wanted);
  const start = performance.now();
  target.click();
  while (!done()) {
    if (performance.now() - start > 20_000) throw new Error(`${kind} never showed`);
    await new Promise((resume) => setTimeout(resume, 1));
  }
  await new Promise(requestAnimationFrame);
  return (performance.now() - start) / 1000;
}"""
FETCH = """async ([url, body]) => {
  const start = performance.now();
  const post = { method: "POST", body: JSON.stringify(body) };
  const response = await fetch(url, body ? post : { cache: "no-store" });
  const content = await response.blob();
  if (!response.ok) throw new Error(await content.text());
  return (performance.now() - start) / 1000;
}"""


def in_python(bench, dataset):
    patients = dataset.patients(least_visits=8)["patient"].tolist()
    frontals = dataset.items().query("view == 'frontal' and split == 'train'")
    ids = frontals["id"].sample(NEW_BOXES, random_state=0).tolist()
    paths = list(map(dataset.workspace.files.path, frontals["image"].unique()[:32]))
    bench.python("search patients", lambda at: dataset.patients(SEARCHES[at % len(SEARCHES)]))
    bench.python("filter by finding", lambda at: dataset.patients(finding=FURTHER_FINDINGS[at]), 10)
    bench.python("a patient's visits", lambda at: dataset.visits(patients[at]))
    bench.python("load the model", lambda _: dataset.live_model(), 1)
    bench.python("attention for a file", lambda at: dataset.attention(paths[at], "effusion"))
    bench.python("findings of 32 files", lambda _: dataset.findings(paths, progress=silent), 2)
    bench.python("judge a finding", lambda at: dataset.judge(ids[at], "edema", "present"))
    bench.python("correct a report", lambda at: dataset.correct_report(ids[at], f"Clear. {at}"))
    bench.python("undo", lambda _: dataset.undo())
    box = [100 + dataset.log_length % 50, 120, 60, 60]
    bench.python("draw a box", lambda at: dataset.draw(ids[at], "nodule", box), NEW_BOXES)
    for order in ORDERS:
        bench.python(
            f"what next: {order}",
            lambda _, order=order: dataset.what_next("nodule", order, progress=silent),
            2,
        )
    bench.python("doubted labels", lambda _: cards.suspects(dataset))
    bench.python("a queue's items", lambda _: cards.candidates(dataset, "finding:mass"), 3)
    bench.python("all boxes", lambda _: dataset.boxes(), 3)
    bench.quick_retrain(dataset)
    if bench.size == "small":
        _imports(bench)


def _imports(bench):
    visits = patients_data.pool(source := bench.scratch / "phantoms", 20)
    (large := bench.scratch / "full-size").mkdir()
    for at in range(4):
        patients_data.full_size(source / visits[at][0]["image"], large / f"{at}.png", at)
    empty = Workspace(bench.scratch / "empty")
    load = partial(empty.import_dataset, "patients", progress=silent)
    bench.python(f"import {sum(map(len, visits))} JPEGs", lambda _: load(source, name="small"), 1)
    bench.python("import 4 full-size PNGs", lambda _: load(large, name="large"), 1)


def by_command(bench, dataset):
    bench.command("models", lambda _: ["models", dataset.name])
    bench.command("export", lambda _: ["export", dataset.name, bench.scratch / "visits.csv"], 1)


def in_browser(bench, dataset):
    page = bench.page
    bench.open(f"/patients?dataset={dataset.id}")
    _, seconds = timed(page.locator(".series button").first.wait_for)
    bench.record("first scores, after the page", lambda _: seconds, 1)
    _viewer(bench, dataset)
    _routes(bench, dataset)
    _list(bench)
    bench.page_change("Patients")
    if bench.size == "large" and not bench.in_training:
        _memory(bench, dataset)


def _viewer(bench, dataset):
    page, budget = bench.page, 600 if bench.in_training else 300
    listed = dataset.patients().head(300).query("visits == 8")["patient"].tolist()
    # Others during training, since the server remembers whom it has seen.
    patients = listed[1 + 11 * bench.in_training :]

    def click(*what):
        settled(page)
        return page.locator(VIEWER).evaluate(CLICK, what)

    def open_patient(at):
        return click(".list button", patients[at], "patient")

    def hide(at):
        click(".word", at, "map")
        return click(".card button", "Test by hiding", "hiding")

    bench.record("open a patient with 8 visits", open_patient, 11, budget_ms=500)
    bench.record("a word's map", lambda at: click(".word", 2 * at, "map"), 16, budget_ms=50)
    if not bench.in_training:
        bench.record("test by hiding", hide, 2)
    for tab in ("Findings", "Alignment", "Similar"):

        def open_tab(at, tab=tab):
            page.get_by_role("button", name="Report", exact=True).click()
            open_patient(at)
            return click(".tabs button", tab, tab)

        bench.record(f"the {tab} tab", open_tab, 5, budget_ms=budget)


def _routes(bench, dataset):
    base, known = f"/api/patients/{dataset.id}", dataset.lookup()
    own = [known.records_of(f"full size {number}") for number in range(FULL_SIZE_PATIENTS)]
    images = [record["image"] for records in own for record in records]
    chart = f"{base}/charts/{known.handle('P00010')}"

    def fetch(feature, url, body=lambda _: None):
        bench.record(feature, lambda at: bench.page.evaluate(FETCH, [url(at), body(at)]), 11)

    fetch("a full-size image", lambda at: f"{base}/images/{images[at]}")
    fetch("its thumbnail", lambda at: f"{base}/thumbnails/{images[at]}")
    fetch("a patch's words", lambda _: f"{chart}/patch", lambda at: {"x": 30 * at + 40, "y": 200})
    fetch("a typed phrase's map", lambda _: f"{chart}/map", lambda at: {"phrase": f"left rib {at}"})
    bench.record(
        f"chart and scores of {patients_data.LONG_SERIES_VISITS} visits",
        lambda _: _opened(bench, dataset, known.handle(LONG_SERIES)),
        4,
    )


def _opened(bench, dataset, handle):
    """The seconds of what the viewer asks for when it opens a patient."""
    chart = f"/api/patients/{dataset.id}/charts/{handle}"
    asked = [chart, None], [f"{chart}/overview", {}], [f"{chart}/details", {}]
    return sum(bench.page.evaluate(FETCH, each) for each in asked)


def _list(bench):
    page = bench.page

    def search(text):
        page.get_by_label("Search patients").fill(text)
        page.keyboard.press("Enter")

    bench.browser("search patients", lambda at: search(SEARCHES[at]))
    search("")
    settled(page)
    page.get_by_role("button", name="Filters").click()
    bench.browser(
        "filter by finding", lambda at: choose(page, "Labelled with", FURTHER_FINDINGS[at])
    )
    bench.browser("filter by view", lambda _: page.get_by_text("Has a lateral view").click())
    page.keyboard.press("Escape")


def _memory(bench, dataset):
    """The first hundred patients fill the server's caches, and the next should add nothing."""
    handles = list(map(dataset.lookup().handle, dataset.patients()["patient"][300:600]))
    server, held = psutil.Process(bench.server.process.pid), {}
    for count, handle in enumerate(handles, 1):
        _opened(bench, dataset, handle)
        if count % 100 == 0:
            held[f"after_{count}_mb"] = round(server.memory_info().rss / 1e6)
    bench.note("memory over opening patients", **held)
