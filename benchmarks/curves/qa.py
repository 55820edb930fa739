"""QA: a simulated annotator judges the model's confusions, or random pairs, between quick retrains.

The start is Toyhom's 8,000 pairs, as `qa_quality` trains them. The annotator calls a pair a match if
the source has it, so a fair reply from elsewhere counts as wrong. Only training pairs are judged.

The measure asks 200 test questions among the 1,000 test answers, and looks at each one's first ten.
"""

import shutil
from functools import cache
from itertools import pairwise
from typing import Literal

import numpy as np

from benchmarks.common import report, timed
from benchmarks.qa_quality import f1, first_tens, matches, trained
from core.common.progress import silent
from core.common.scratch import scratch_folder
from core.kkbert.injection import SIDES
from medrounds import Workspace

MEASURE = "F1 among each test question's first ten answers"
NAME = "toyhom_pairs"
POINTS = (0, 50, 200)
ASKED = 200


@cache
def start(workspace):
    dataset, _ = trained(workspace, NAME, f"{NAME} 8000")
    return dataset, first_tens(dataset, NAME, ASKED)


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


def quality(ten, **facts):
    """The `MEASURE`. The counts behind it are printed."""
    called = ten.groupby("label")["match"].sum()
    report(facts | {"true_called_a_match": called[True], "wrong_called_a_match": called[False]})
    return f1(ten, ten["match"].to_numpy()) / 100


def curve(
    workspace: Workspace, order: Literal["queue", "random"], seed: int
) -> list[tuple[int, float]]:
    """The corrections so far and the `MEASURE`, at each of `POINTS`."""
    (first, ten), true = start(workspace), set(matches(NAME, "train_36426"))
    random, points = np.random.default_rng(seed), [(0, quality(ten, corrections=0))]
    with scratch_folder() as scratch:
        copy = shutil.copytree(workspace.folder, scratch / "copy", ignore=lambda *_: ["cache"])
        (copy / "cache").symlink_to(workspace.cache.resolve())
        dataset = Workspace(copy).dataset(first.name)
        for done, point in pairwise(POINTS):
            for item in next_pairs(dataset, order, point - done, random):
                wrong = "hard_negative" if order == "queue" else "no_match"
                dataset.judge(item, "match" if dataset.texts(item) in true else wrong)
            version, seconds = timed(
                lambda: dataset.train(quick=True, seed=seed, promote=True, progress=silent)
            )
            usual = next(each for each in version.measures if each.metric == "F1")
            facts = {"order": order, "corrections": point, "retrain_seconds": round(seconds)}
            facts["F1_with_random_wrong_answers"] = {s: f"{v}" for s, v in usual.scores.items()}
            points.append((point, quality(first_tens(dataset, NAME, ASKED), **facts)))
    return points
