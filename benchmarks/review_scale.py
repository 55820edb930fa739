"""Review's tables at 100,000 people's labels, each label one key press, in CPU time.

python -m benchmarks.review_scale FOLDER [--classes 500]

Each table is timed at its first use in the process, then after each of three further labels, then
after 1,000 of them, and then with no label in between.
"""

import argparse
import time
from datetime import timedelta
from itertools import islice
from pathlib import Path

import numpy as np

from benchmarks.common import report
from medrounds import Workspace
from medrounds.labelling import Decision
from medrounds.store import log, schema
from tests.support import cancel_waiting_runs
from tests.team.crowd import write_corpus
from tests.team.people import join

LABELS, PEOPLE, ITEMS = 100_000, 10, 40_000
ANSWERS = "member", "not_member", "hard_negative"


def build(workspace, classes):
    """Two people answer each question. The log is written in bulk, then cut into key presses."""
    corpus = write_corpus(workspace.folder / "corpus", ITEMS)
    dataset = workspace.import_dataset("entities", corpus, name="crowd", progress=lambda *_: None)
    cancel_waiting_runs(workspace)
    random, ids = np.random.default_rng(0), dataset.items()["id"].tolist()
    asked = [
        (ids[at % ITEMS], f"class:{(at + at // ITEMS) % classes}") for at in range(LABELS // 2)
    ]
    for number in range(PEOPLE):
        own = asked[number::PEOPLE] + asked[(number + 1) % PEOPLE :: PEOPLE]
        values = random.choice(ANSWERS, len(own), p=[0.8, 0.15, 0.05]).tolist()
        join(dataset, f"person {number}").record(
            [Decision(*place, value) for place, value in zip(own, values, strict=True)]
        )
    event, start = schema.label_event, schema.now() - timedelta(days=30)
    with workspace.write() as connection:
        votes = connection.execute(event.select().where(event.c.lane != log.IMPORT)).all()
        presses = [
            {"id": str(vote.id), "dataset_id": dataset.id, "author_id": log.lane_holder(vote.lane)}
            | {"created_at": start + timedelta(seconds=3 * vote.id)}
            for vote in votes
        ]
        connection.execute(schema.label_request.insert(), presses)
        own_id = event.c.id.cast(schema.label_request.c.id.type)
        connection.execute(
            event.update().where(event.c.lane != log.IMPORT).values(request_id=own_id)
        )


def cpu_seconds(action):
    start = time.process_time()
    action()
    return time.process_time() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--classes", type=int, default=500)
    given = parser.parse_args()
    workspace = Workspace(given.folder)
    if not workspace.datasets():
        build(workspace, given.classes)
    dataset = workspace.dataset("crowd")
    review, yes = dataset.review, {f"class:{at}": "member" for at in range(given.classes)}
    tabs = {
        "People": review.people,
        "Agreement": lambda: [
            review.agreement(),
            review.class_confusion(yes),
            review.confusion("class:0"),
            review.pairwise("class:0"),
        ],
        "Undo": lambda: review.changes(at_least=2),
    }
    ids, seconds = iter(dataset.items()["id"]), {name: [] for name in tabs}

    def press_keys(count):
        for item in islice(ids, count):
            value = ANSWERS[dataset.own_answers("class:0", [item]).get(item) == ANSWERS[0]]
            dataset.record([Decision(item, "class:0", value)])

    for count in (1, 1, 1, 1, 1000):
        for name, tab in tabs.items():
            press_keys(count)
            seconds[name].append(cpu_seconds(tab))
    report(
        {
            name: {
                "first_ms": round(1000 * first),
                "after_a_label_ms": round(1000 * np.median(later)),
                "after_1000_ms": round(1000 * last),
                "unchanged_ms": round(
                    1000 * np.median([cpu_seconds(tabs[name]) for _ in range(3)])
                ),
            }
            for name, (first, *later, last) in seconds.items()
        }
    )


if __name__ == "__main__":
    main()
