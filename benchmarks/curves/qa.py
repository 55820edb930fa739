"""QA: a simulated annotator judges the model's confusions, or random pairs, between quick retrains.

The start is Toyhom's 8,000 pairs, as `qa_quality` trains them. The annotator calls a pair a match if
the source has it, so a fair reply from elsewhere counts as wrong. Only training pairs are judged.

The measure takes 150 test questions among the 1,000 test answers. Each one's first ten by the
starting model make a fixed set of pairs, on which every later version is scored.
"""

import shutil
import sys
from functools import cache
from typing import Literal

import numpy as np
import pandas as pd

from benchmarks.common import report, timed
from benchmarks.qa_quality import f1, pairs_of, trained
from core.common.progress import silent
from core.common.scratch import scratch_folder
from core.kkbert.injection import SIDES
from core.kkbert.retrieval import AnswerPool
from medrounds import Workspace

MEASURE = "F1 among each test question's first ten answers"
NAME = "toyhom_pairs"
POINTS = (0, 25, 50, 100, 200)
ASKED = 150


def matches(file: str) -> list[tuple[str, str]]:
    return list(
        pairs_of(NAME, file).query("label == 1")[list(SIDES)].itertuples(index=False, name=None)
    )


@cache
def first_tens(dataset) -> pd.DataFrame:
    questions, answers = map(list, zip(*(true := matches("test_6000")), strict=True))
    found = (
        AnswerPool(dataset.matcher(), answers)
        .ranked(questions[:ASKED])
        .groupby("question")
        .head(10)
    )
    return found.assign(label=found.set_index(list(SIDES)).index.isin(true))


def next_pairs(dataset, order, count, random):
    """The ids of `count` unjudged training pairs."""
    if order == "random":
        train = dataset.find().query("split == 'train'")
        sides = (random.choice(train[side].unique(), count) for side in SIDES)
        return list(map(dataset.add_pair, *sides))
    while len(queue := dataset.find("confusions").query("split == 'train'")) < count:
        dataset.mine(most_questions=max(10, count - len(queue)), progress=silent)
    # The queue has a fixed order, so a seed shuffles the questions that are waiting in it.
    turns = dict(zip(queue["question"].unique(), random.random(len(queue)), strict=False))
    queue = queue.assign(turn=queue["question"].map(turns)).sort_values(["predicted", "turn"])
    return queue["id"][:count].tolist()


def steps(workspace, order, seed, points):
    """For each point: the corrections, the first tens with the model's verdicts, and the data set."""
    start, _ = trained(workspace, NAME, f"{NAME} 8000")
    test, true = first_tens(start), set(matches("train_36426"))
    random, done = np.random.default_rng(seed), 0
    with scratch_folder() as scratch:
        copy = shutil.copytree(workspace.folder, scratch / "copy", ignore=lambda *_: ["cache"])
        (copy / "cache").symlink_to(workspace.cache.resolve())
        dataset, seconds = Workspace(copy).dataset(start.name), 0.0
        for point in points:
            if point:
                for item in next_pairs(dataset, order, point - done, random):
                    wrong = "hard_negative" if order == "queue" else "no_match"
                    dataset.judge(item, "match" if dataset.texts(item) in true else wrong)
                _, seconds = timed(lambda: dataset.train(quick=True, seed=seed, progress=silent))
            done, scores = point, dataset.score(test[list(SIDES)].to_numpy(), progress=silent)
            yield point, test.assign(called=scores["match"].to_numpy()), dataset, seconds


def curve(
    workspace: Workspace, order: Literal["queue", "random"], seed: int
) -> list[tuple[int, float]]:
    """The corrections so far and the `MEASURE`, at each of `POINTS`."""
    return [
        (point, f1(test, test["called"].to_numpy()) / 100)
        for point, test, *_ in steps(workspace, order, seed, POINTS)
    ]


if __name__ == "__main__":  # python -m benchmarks.curves.qa WORKSPACE: one retrain after 200.
    usual = pairs_of(NAME, "test_1000")
    for order in ("queue", "random"):
        for point, test, dataset, seconds in steps(Workspace(sys.argv[1]), order, 0, (0, 200)):
            called = dataset.score(usual[list(SIDES)].to_numpy(), progress=silent)["match"]
            counts = test.groupby("label")["called"].sum()
            report(
                {
                    "order": order,
                    "corrections": point,
                    "true_called_a_match": counts[True],
                    "wrong_called_a_match": counts[False],
                    "F1_test_1000": f1(usual, called.to_numpy()),
                    "retrain_seconds": round(seconds),
                }
            )
