"""Scoring and indexing beside sentence-transformers, with a model that `qa_quality` has trained.

python -m benchmarks.qa_batch WORKSPACE "toyhom_pairs 8000"

No text has been read before, and nothing comes from a cache. sentence-transformers runs the same
backbone as it comes, with all of its layers, and encodes each distinct text once. Times are the
process's CPU seconds.
"""

import argparse
import time

import numpy as np
from sentence_transformers import SentenceTransformer

from benchmarks.common import milliseconds, report
from core.common.backbone_files import fetch
from core.kkbert.predictor import Matcher
from core.kkbert.retrieval import AnswerPool
from medrounds import Workspace

EXPLAINED = 20
LONG_TEXT = 20_000


def seconds(action):
    start = time.process_time()
    action()
    return time.process_time() - start


def main(dataset, size):
    test = dataset.find().query("split == 'test' and label == 'match'")
    pairs = test[["question", "answer"]].to_numpy().tolist()
    # No text comes twice, which is the slowest case for us.
    scored, indexed = pairs[:size], [answer for _, answer in pairs[size : 2 * size]]
    ours = Matcher.load(dataset.models.live().folder)
    theirs = SentenceTransformer(str(fetch(ours.settings.backbone).folder), device="cpu")
    ours.score([("预热", "预热")]), theirs.encode(["预热"])
    runs = {
        "scoring": (lambda: ours.score(scored), lambda: theirs.encode(np.ravel(scored).tolist())),
        "indexing": (lambda: AnswerPool(ours, indexed), lambda: theirs.encode(indexed)),
    }
    found = {}
    for name, actions in runs.items():
        own, other = map(seconds, actions)
        found[name] = {
            "seconds": round(own, 2),
            "theirs": round(other, 2),
            "speed_up": round(other / own, 2),
        }

    dataset.explain("预热", "预热")
    new = [(f"请问{question}", f"你好{answer}") for question, answer in pairs[-EXPLAINED:]]
    found["explain"] = milliseconds([seconds(lambda p=p: dataset.explain(*p)) for p in new])
    terms = "，".join(dataset.knowledge_tables()["graph"][["head", "tail"]].stack().unique())
    long = dataset.explain(terms[:LONG_TEXT], terms[LONG_TEXT : 2 * LONG_TEXT])
    return found | {
        "effects_on_long_texts_seconds": round(seconds(lambda: dataset.effects(long)), 2)
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("workspace")
    parser.add_argument("name")
    parser.add_argument("--pairs", type=int, default=200)
    arguments = parser.parse_args()
    report(main(Workspace(arguments.workspace).dataset(arguments.name), arguments.pairs))
