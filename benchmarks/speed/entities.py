"""The entities workspace: medical_mesh, and a million made-up entities with 20,000 labels."""

import tempfile
import uuid
from pathlib import Path

import numpy as np
from playwright.sync_api import expect

from benchmarks.speed import million_entities
from benchmarks.speed.million_entities import MESH
from core.common.progress import silent
from medrounds import UserError, Workspace
from medrounds.tasks.entities import hard_cases
from pages.tasks.entities.page import VIEWS
from tests.end_to_end.test_workbench import choose_view
from tests.support import cli, settled

# From the last letter to the frame that shows the options for it.
OPTIONS_SHOWN = """input => { window.measured = new Promise((done) =>
  new MutationObserver(() => requestAnimationFrame(() => done(performance.now() - stopwatch.input)))
    .observe(input.getRootNode().getElementById('options'), { childList: true })); }"""


def build(workspace, size):
    if size == "small":
        dataset = workspace.import_dataset("entities", MESH, name="mesh", progress=silent)
    else:
        with tempfile.TemporaryDirectory(dir=workspace.folder) as folder:
            million_entities.write_corpus(Path(folder), 1_000_000)
            dataset = workspace.import_dataset("entities", folder, name="million", progress=silent)
        million_entities.write_signals(dataset)
        dataset.lookup().terms()
    dataset.train(quick=True, progress=silent)
    return dataset


class Asking:
    """A new class, set of seeds or name for each repeat."""

    def __init__(self, dataset):
        self.known, tree = dataset.lookup(), dataset.classes
        self.classes = [each for each, _ in tree.walk() if len(each.members) > 9]
        np.random.default_rng(0).shuffle(self.classes)

    def key(self, at):
        return self.classes[at].key

    def seeds(self, at):
        return self.classes[at].members[:3]

    def name(self, at):
        return self.known.name(max(self.classes[at].members[:9], key=self.length))

    def length(self, entity):
        return len(self.known.name(entity))

    def misspelt(self, at):
        name = self.name(at)
        place = (2 + 5 * at) % len(name)
        return f"{name[:place]}q{name[place + 1 :]}"


def in_python(bench, dataset):
    ask, ranker, tree = Asking(dataset), dataset.ranker(), dataset.classes
    known, scratch = ask.known, f"timed {uuid.uuid4().hex[:6]}"

    def judged(at):
        return tree.judgements(ask.key(at))

    def unknown(at):
        try:
            dataset.expand([ask.misspelt(at)])
        except UserError as error:
            assert ask.name(at) in str(error), error

    def judge_and_expand(at):
        dataset.judge(scratch, ask.seeds(0)[at % 3] if at < 3 else ask.seeds(at)[0], "member")
        dataset.expand_class(scratch)

    def explained(at):
        ranker.explain(ask.seeds(at), dataset.expand(ask.seeds(at), top=40)["id"].tolist())

    def undone(action):
        return lambda at: (action(at), dataset.expand(ask.seeds(0)), dataset.undo())

    def split(at):
        entity = hard_cases.ambiguous(ranker)[at]
        table = hard_cases.senses(ranker, dataset.workspace.cache, entity, silent)
        dataset.split_entity(entity, f"{scratch} {at}", table["sentence"][:2].tolist())

    features = {
        "expand": lambda at: dataset.expand(ask.seeds(at)),
        "expand a class": lambda at: dataset.expand_class(ask.key(at)),
        "expand, classes competing": lambda at: dataset.expand_class(ask.key(at), exclusive=True),
        "expand with evidence": explained,
        "judge and expand again": judge_and_expand,
        "suggestions for an unknown name": unknown,
        "complete a name": lambda at: known.complete(ask.name(at)[: 1 + at], 8),
        "names that hold a word": lambda at: known.holding([ask.name(at)[-3 - at :]], 20),
        "entities in a text": lambda at: known.mentioned_in(
            " ".join(known.corpus.sentences[at : at + 5])
        ),
        "doubtful members": lambda at: hard_cases.member_fit(ranker, judged(at)),
        "hard negatives": lambda at: hard_cases.mined_negatives(ranker, tree, ask.key(at), 40),
        "boundary": lambda at: hard_cases.boundary(ranker, judged(at), judged(at + 1), 40),
        "synonyms": lambda _: hard_cases.synonyms(ranker, dataset.facts(), 40),
        "map": lambda at: hard_cases.neighbourhood(ranker, judged(at)),
        "class table": lambda _: dataset.classes.table(),
        "term list": lambda at: dataset.terms(ask.key(at)),
        "triplets": lambda _: dataset.triplets(),
        "merge classes, expand, undo": undone(
            lambda at: dataset.classes.merge(ask.key(at), ask.key(at + 1))
        ),
        "merge entities, expand, undo": undone(
            lambda at: dataset.merge_entities(*ask.seeds(at + 1)[:2])
        ),
    }
    for method in ranker.methods[1:]:
        pictured = [known.corpus.ids[row] for row in np.flatnonzero(known.corpus.is_pictured)[:11]]
        features[f"expand by {method}"] = lambda at, method=method, pictured=pictured: (
            dataset.expand([*ask.seeds(at), *pictured[at : at + 1]], method=method)
        )
    for feature, action in features.items():
        bench.python(feature, action)
    bench.python("split a sense, expand, undo", undone(split), 3)
    dataset.classes.archive(scratch)
    bench.quick_retrain(dataset)


def by_command(bench, dataset):
    ask = Asking(dataset)
    bench.command("expand", lambda at: ["expand", dataset.name, *ask.seeds(at)], 4)
    bench.command("terms", lambda at: ["terms", dataset.name, ask.key(at)], 2)
    bench.command("triplets", lambda _: ["triplets", dataset.name, bench.scratch / "t.jsonl"], 1)
    if bench.size == "small":
        folder = bench.scratch / "first"
        Workspace(folder).import_dataset("entities", MESH, name="mesh", progress=silent)
        bench.python(
            "first expansion after an import",
            lambda _: cli(folder, "expand", "mesh", "warfarin", "heparin", check=True),
            1,
        )


def in_browser(bench, dataset):
    ask, page, address = Asking(dataset), bench.page, f"/entities?dataset={dataset.id}"
    box = page.get_by_role("combobox", name="Seeds")

    def view(label):
        choose_view(page, label)

    def pick_class(at):
        chooser, title = page.get_by_role("combobox", name="Class").first, ask.classes[at].name
        chooser.click()
        chooser.fill(title)
        page.get_by_role("option", name=title, exact=True).click()

    def options_for(text):
        box.evaluate(OPTIONS_SHOWN)
        box.fill(text)
        return page.evaluate("window.measured") / 1000

    def add_seed(_):
        page.get_by_role("option").first.click()

    bench.open(f"{address}&set={ask.key(0)}")
    bench.browser("another class", lambda at: pick_class(at + 1))
    for number, (label, _) in enumerate([*VIEWS.values()][1:]):

        def before(at, number=number):
            view("Expand")
            settled(page)
            pick_class(8 + (5 * number + at) % 20)

        bench.browser(f"view {label}", lambda _, label=label: view(label), 5, before)
    view("Expand")
    settled(page)
    bench.page_change("Entities")

    bench.open(f"{address}&set={uuid.uuid4().hex}")
    bench.record("type-ahead", lambda at: options_for(ask.name(at)[: 1 + at]), 11)
    bench.record("type-ahead, misspelt", lambda at: options_for(ask.misspelt(at)), 11)
    members = ask.known.names(ask.classes[0].members)
    bench.browser("add a seed", add_seed, before=lambda at: options_for(members[at]))
    page.keyboard.press("Escape")
    bench.keys("123")
    bench.browser("key to the new ranking", lambda at: reranked(page, "123"[at % 3]), 11)


def reranked(page, key):
    summary = page.locator(".labeler .hint").inner_text()
    page.keyboard.press(key)
    expect(page.locator(".labeler .hint")).not_to_have_text(summary)
