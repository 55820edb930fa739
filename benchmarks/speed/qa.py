"""The QA workspace, with the 274,536-triple graph.

Small is Toyhom's 10,000 pairs, really trained. Any other size is made-up pairs of Toyhom's clauses,
of Toyhom's lengths, with no answer twice. Their model has a few steps of training on 1,000 pairs, and
the other pairs' predictions are made up.
"""

import tempfile
from functools import reduce
from operator import add
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.qa_quality import KNOWLEDGE, QA, files, imported
from core.common.progress import silent
from core.kkbert import predictions
from core.kkbert.settings import COMPACT, Settings
from medrounds.jobs.supervisor import supervise
from medrounds.tasks.qa import asking
from tests.support import choose, settled

LARGE = 1_000_000
REALLY_TRAINED = 1000
CLAUSE = r"[^，。？]{4,40}[，。？]"
DEPARTMENTS = ["内科", "外科", "儿科", "妇产科", "肿瘤科", "男科"]
WORDS = ["高血压", "肝硬化 腹水", "失眠", "的", "阿司匹林", "胃 疼", "乙肝 传染", "不存在的词语"]
HEADS = ["感冒", "高血压", "糖尿病", "肝硬化", "胃炎", "肺炎", "哮喘", "痛风"]


def public_texts(side):
    return pd.read_csv(QA / "toyhom_pairs" / f"{side}.csv")["content"].dropna()


def made_up(count, seed=0):
    """Two pairs a question, of which the match repeats a clause of it. A fifth have no label."""
    random, question = np.random.default_rng(seed), np.arange(count) // 2
    asked, answered = (
        public_texts(side).str.findall(CLAUSE).explode().dropna().astype("str").unique()
        for side in ("question", "answer")
    )
    parts = random.integers(len(asked), size=(5, count))[:, question]
    is_match = np.arange(count) % 2 == 0
    echo = np.where(is_match, parts[0], random.integers(len(asked), size=count))
    replies = map(answered.take, random.integers(len(answered), size=(10, count)))
    return pd.DataFrame(
        {
            "id": pd.Series(np.arange(count)).astype("str"),
            "question": reduce(add, map(asked.take, parts)),
            "answer": reduce(add, replies, asked.take(echo)),
            "label": pd.Series(is_match, dtype="Int8").mask(question % 5 == 4),
            "department": pd.Categorical.from_codes(question % len(DEPARTMENTS), DEPARTMENTS),
        }
    )


def build(workspace, size):
    """`size` is small, large, or a number of pairs."""
    if size == "small":
        path, options = files("toyhom_pairs")
        dataset = imported(workspace, path, "toyhom", options)
        dataset.train(profile="compact", progress=silent)
        return dataset
    count = LARGE if size == "large" else int(size)
    with tempfile.TemporaryDirectory(dir=workspace.folder) as scratch:
        made_up(count).to_parquet(path := Path(scratch) / "pairs.parquet")
        dataset = imported(workspace, path, f"pairs-{count}", KNOWLEDGE)
    options = {"training_pairs": REALLY_TRAINED}
    run = dataset.runs.start("train", quick=True, promote=True, profile="compact", options=options)
    make_up_model(run.job)
    supervise(workspace, run.id)
    asking.build_index(dataset, silent)
    return dataset


def make_up_model(job):
    from training.qa import recipe
    from training.qa.data import QAData

    random, folder = np.random.default_rng(0), job.model_folder
    folder.mkdir()
    recipe.train(job, folder)

    # As if it had learned from as many pairs as the profile allows, and a worker had scored the rest.
    data = QAData(job.snapshot)
    train = data.train_and_dev[0]
    limit = {"training_pairs": COMPACT.training_pairs}
    Settings.load(folder).model_copy(update=limit).save(folder)
    predictions.Coverage(learned=len(train), left_out=data.left_out).save(folder)
    log_odds = random.normal(np.where(np.arange(len(data.keys)) % 2, -3, 3), 2.5)
    rest = predictions.table(data.keys, 1 / (1 + np.exp(-log_odds)))
    path = folder / predictions.FILE
    predictions.save(path, predictions.merged(predictions.load(path).dropna(), rest))


def new_pairs(count):
    """Texts that no cache holds and no earlier run has asked about."""
    return made_up(2 * count, seed=None)[["question", "answer"]][::2].to_numpy().tolist()


def in_python(bench, dataset):
    pairs, ids = new_pairs(240), dataset.find("all", limit=2000)["id"].tolist()
    bench.python("explain a new pair", lambda at: dataset.explain(*pairs[at]), 21)
    explained = [dataset.explain(*pair) for pair in pairs[:6]]
    bench.python("rank removals", lambda at: dataset.effects(explained[at]), 6)
    bench.python(
        "score 100 new pairs",
        lambda at: dataset.score(pairs[40 + 100 * at :][:100], progress=silent),
        2,
    )
    bench.python("ask", lambda at: dataset.ask(pairs[21 + at][0], progress=silent))
    for queue in ("all", "unlabelled", "uncertain", "suspect"):
        bench.python(f"find {queue}", lambda _, queue=queue: dataset.find(queue, limit=200))
    bench.python("search", lambda at: dataset.find(text=WORDS[at], limit=200), len(WORDS))
    bench.python("filter errors", lambda _: dataset.find(errors=True, limit=200))
    bench.python("filter has knowledge", lambda _: dataset.find(has_knowledge=True, limit=30))
    bench.python(
        "judge", lambda at: dataset.judge(ids[at * 19], ["match", "no_match"][at % 2]), 100
    )
    bench.quick_retrain(dataset)
    bench.python("undo", lambda _: dataset.undo(), 100)

    def edit_graph(at):
        dataset.add_triple(("感冒", "宜吃", f"新词{at}"))
        dataset.explain(*pairs[0])

    bench.python("add a triple, and explain", edit_graph, 6)
    for _ in range(6):
        dataset.undo()
    bench.python(
        "add a pair, and judge it",
        lambda at: dataset.judge(dataset.add_pair(*pairs[at]), "match"),
        3,
    )


def by_command(bench, dataset):
    [[question, answer]] = new_pairs(1)
    texts = "--question", question, "--answer", answer
    bench.command("explain", lambda _: ["explain", dataset.name, *texts], 1)
    bench.command("ask", lambda _: ["ask", dataset.name, question], 1)


def in_browser(bench, dataset):
    page, questions = bench.page, [question for question, _ in new_pairs(7)]

    def click(name):
        page.get_by_role("radio", name=name, exact=True).click()

    def enter(label, text):
        page.get_by_role("textbox", name=label, exact=True).fill(text)
        page.keyboard.press("Enter")

    def switch(name):
        page.get_by_test_id("stPopoverBody").get_by_text(name, exact=True).click()

    address = f"/qa?dataset={dataset.id}"
    bench.python("load the page (the first loads the model)", lambda _: bench.open(address), 3)
    bench.page_change("QA")
    bench.browser("inspect the next pair", lambda _: page.keyboard.press("ArrowDown"), 11)
    bench.keys("12")
    keyword = page.locator(".keywords input[type=checkbox]").first
    bench.browser("what if", lambda _: keyword.click())
    for panel in ("Rejected triples", "Local graph", "Attention"):
        bench.browser(panel, lambda _, panel=panel: click(panel), 4, lambda _: click("History"))
    click("Attention")  # Closes it.
    settled(page)

    queues = ["To label", "Least certain", "Likely label errors", "All pairs"]
    bench.browser("change the queue", lambda at: choose(page, "Queue", queues[at % 4]), 8)
    bench.browser("search", lambda at: enter("Search", [*WORDS, ""][at]), len(WORDS) + 1)
    page.get_by_role("button", name="Filters").click()
    for name in ("Model errors", "Has knowledge"):
        bench.browser(f"filter: {name}", lambda _, name=name: switch(name), 4)
    page.keyboard.press("Escape")

    views = ["Graph", "Pairs", "Ask"]
    bench.browser("change the view", lambda at: click(views[at % 3]), 6)
    bench.browser("ask", lambda at: enter("Question", questions[at]))
    click("Graph")
    settled(page)
    click("Look up and add")
    settled(page)
    bench.browser("look up a head", lambda at: enter("Look up a head or a synonym", HEADS[at]))

    def fill_triple(at):
        for label, text in {"Head": "感冒", "Relation": "宜吃", "Tail": f"新词{at}"}.items():
            page.get_by_role("textbox", name=label, exact=True).fill(text)

    add = page.get_by_role("button", name="Add the triple")
    bench.browser("add a triple", lambda _: add.click(), 4, fill_triple)
    click("Edits")
    settled(page)
    withdraw = page.get_by_role("button", name="Withdraw").first
    bench.browser("withdraw an edit", lambda _: withdraw.click(), 4)
