"""What serves every task: Home, Search, Review, Models, Team and queues."""

import random

from medrounds import joining
from medrounds.labelling import Decision
from medrounds.models import lineage
from medrounds.models.card import model_card
from pages.models.details import VIEWS as MODEL_VIEWS
from pages.review import VIEWS as REVIEW_VIEWS
from pages.tasks import view_of
from tests.support import choose

PEOPLE = ["first", "second"]
VOTED_ITEMS = 1_000
QUEUED_ITEMS = 20_000
SEARCHES = {
    "entities": [
        "warfarin",
        "acid",
        "syndrome",
        "heart failure",
        "ol",
        "tumour",
        "xyzzy",
        "aspirn",
    ],
    "qa": ["高血压", "的", "癫痫 儿童", "CT", "阿莫西林", "不存在的词语", "头痛", "医院 检查"],
    "patients": ["effusion", "pneumothorax", "heart size", "no", "nodule", "xyzzy", "lung", "rib"],
}


def teamwork(dataset):
    """The first question, once two simulated annotators have answered it and a queue asks it."""
    topic, workspace = view_of(dataset.task).topics(dataset)[0], dataset.workspace
    if dataset.queues.all():
        return topic, dataset.queues.all()[0]
    ids, draw = dataset.items("id")["id"], random.Random(0)
    values = [choice.values[0] for choice in topic.choices[:2]]
    for name in PEOPLE:
        if name not in set(workspace.people.table()["name"]):
            workspace.people.add(name)
        dataset.members.set_role(name, "annotator")
        own = workspace.acting_as(name).dataset(dataset.name)
        votes = [
            Decision(item, topic.question, values[draw.random() < 0.8])
            for item in ids[-min(VOTED_ITEMS, len(ids) // 4) :]
        ]
        own.record(votes[: len(votes) // 2])
        for vote in votes[len(votes) // 2 :]:
            own.record([vote])
    return topic, dataset.queues.create("timed", topic.question, ids[:QUEUED_ITEMS].tolist())


def in_python(bench, dataset):
    (topic, queue), words, review = teamwork(dataset), SEARCHES[dataset.task.name], dataset.review
    ids, live = dataset.items("id")["id"], dataset.models.live()
    decide = lambda item: Decision(item, topic.question, topic.choices[0].values[0])  # noqa: E731

    def next_item(_):
        dataset.record([decide(dataset.queues.claim(queue)[0])])

    def bulk_edit_undone(_):
        dataset.undo(dataset.record([decide(item) for item in ids[-100:]]))

    bench.python("search", lambda at: joining.search(bench.workspace, words[at]), len(words))
    bench.python("claim and answer", next_item)
    bench.python("a bulk edit of 100 and its undo", bulk_edit_undone, 5)
    bench.python("disputes", lambda _: review.cases(limit=20), 5)
    bench.python("agreement", lambda _: review.agreement(), 5)
    bench.python("people", lambda _: review.people(), 5)
    bench.python("an item's history", lambda at: dataset.history(ids.iloc[-1 - at]), 5)
    bench.python("a label's lineage", lambda at: lineage.label_lineage(dataset, ids.iloc[at]), 5)
    bench.python("model card", lambda _: model_card(dataset, live), 3)
    bench.python("roll back and promote", lambda _: (dataset.rollback(), dataset.promote(live)), 3)


def by_command(bench, dataset):
    bench.command("search", lambda at: ["search", SEARCHES[dataset.task.name][at]])
    bench.command("datasets", lambda _: ["datasets"], 2)
    bench.command("models", lambda _: ["models", dataset.name], 2)
    bench.command("card", lambda _: ["card", dataset.name, 1], 2)


def in_browser(bench, dataset):
    (_, queue), words, page = teamwork(dataset), SEARCHES[dataset.task.name], bench.page

    def search(at):
        page.get_by_label("Search everything").fill(words[at])
        page.get_by_label("Search everything").press("Enter")

    def views(title, labels):
        """Each in turn, twice over. The first round fills the caches."""
        bench.page_change(title, 4)
        for label in labels[1:]:
            bench.browser(
                f"{title}: {label}",
                lambda _, label=label: page.get_by_role("radio", name=label, exact=True).click(),
                3,
                lambda _: page.get_by_role("radio", name=labels[0], exact=True).click(),
            )

    bench.open(f"/review?dataset={dataset.id}")
    views("Review", [label for label, _ in REVIEW_VIEWS.values()])
    page.get_by_role("radio", name="History").click()
    bench.browser("history by person", lambda at: choose(page, "Person", PEOPLE[at % 2]), 3)
    views("Models", list(MODEL_VIEWS.values()))
    for title in ("Team", "Home", "Search"):
        bench.page_change(title, 4)
    bench.browser("search", search, len(words))
    bench.open(f"/work?queue={queue.id}")
    bench.page_change("Queue", 4)
    bench.keys("12", 21)
