"""The compact profile on the frozen splits of a public QA set.

python -m benchmarks.qa_quality WORKSPACE toyhom_pairs                  scores, and the time to train
python -m benchmarks.qa_quality WORKSPACE toyhom_pairs --matches 300    from the first 300 matches
python -m benchmarks.qa_quality WORKSPACE toyhom_pairs --set knowledge=none    an ablation
python -m benchmarks.qa_quality WORKSPACE toyhom_pairs --flipped        the queue of suspect labels

A data set that is already trained in the workspace is only scored.
"""

import argparse
import copy
import resource
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import report, timed
from core.common.progress import silent
from core.formats.qa.reader import read_qa
from core.formats.reading import Reading
from core.kkbert.calibration import Blend, Calibration
from core.kkbert.injection import SIDES
from core.kkbert.preprocessing import Pair, Preprocessor
from core.kkbert.retrieval import AnswerPool
from core.metrics import F1, f1_rows
from medrounds import Workspace
from medrounds.contract.commands import overrides
from tests.support import DATA, cancel_waiting_runs
from training.qa.trainer import NETWORK_PRIOR, PRIOR

QA = DATA / "qa"
KNOWLEDGE = {"graph": QA / "kg/disease_kg.spo", "aliases": QA / "aliases/disease_aliases.tsv"}
SUSPECTS, ASKED = 200, 300
HIDDEN_WORDS, HIDDEN_PAIRS = 3, 100


def pairs_of(name, file):
    """`id`, `question`, `answer` and `label` of one of the frozen files, in its order."""
    read = Reading().run(read_qa, QA / name / f"pairs_{file}.txt")
    is_match = read.items["id"].map(read.labels.set_index("item")["value"]) == "match"
    return read.items[["id", *SIDES]].assign(label=is_match.astype(int))


def files(name, test="test_1000"):
    held_out = {"dev": QA / name / "pairs_dev_1000.txt", "test": QA / name / f"pairs_{test}.txt"}
    return QA / name / "pairs_train_8000.txt", held_out | KNOWLEDGE


def imported(workspace, path, name, options):
    dataset = workspace.import_dataset("qa", path, name=name, progress=silent, **options)
    cancel_waiting_runs(workspace)
    return dataset


def trained(workspace, name, title, train=None, test="test_6000", **settings):
    """The data set `title` with a live version, and its training's seconds if that was needed."""
    if (dataset := workspace.find_dataset(title)) is None:
        path, options = files(name, test)
        with tempfile.TemporaryDirectory() as scratch:
            if train is not None:
                train.to_csv(path := Path(scratch) / "pairs.csv", index=False)
            dataset = imported(workspace, path, title, options)
    if dataset.models.live():
        return dataset, {}
    _, seconds = timed(lambda: dataset.train(profile="compact", progress=silent, **settings))
    cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    return dataset, {"train_seconds": round(seconds), "train_cpu_seconds": round(cpu)}


def f1(pairs, is_called):
    return round(100 * F1(f1_rows(pairs["label"].to_numpy() == 1, is_called)), 1)


def features_of(matcher, pairs):
    given = list(map(Pair, pairs["question"], pairs["answer"]))
    return matcher.map_pairs(given, matcher.features, "", silent)


def refitted_f1(matcher, dev, test, prior):
    """F1 with the features that `prior` covers, blended and calibrated anew on `dev`."""
    held_out, features = (features_of(matcher, rows)[:, : len(prior)] for rows in (dev, test))
    is_match = dev["label"].to_numpy() == 1
    weights = Blend.fit(held_out, is_match, np.ones(len(dev)), np.array(prior)).weights
    line = Calibration.fit(held_out @ weights, is_match)
    return f1(test, line.probability(features @ weights) >= line.threshold)


def matches(name, file):
    return list(
        pairs_of(name, file).query("label == 1")[list(SIDES)].itertuples(index=False, name=None)
    )


def first_tens(dataset, name, asked):
    """Ask's first ten of all right test answers, for the first `asked` test questions."""
    questions, answers = map(list, zip(*(true := matches(name, "test_6000")), strict=True))
    found = AnswerPool(dataset.matcher(), list(dict.fromkeys(answers))).ranked(questions[:asked])
    found = found.groupby("question").head(10)
    return found.assign(label=found.set_index(list(SIDES)).index.isin(true))


def quality(dataset, name):
    matcher, dev, test = dataset.matcher(), pairs_of(name, "dev_1000"), pairs_of(name, "test_1000")
    measures = [each for each in dataset.models.live().measures if each.part is None]
    called = matcher.probability(features_of(matcher, test)) >= matcher.calibration.threshold
    found = first_tens(dataset, name, ASKED).groupby("question")["label"]
    return {
        "first_and_in_ten": [round(100 * hits.mean(), 1) for hits in (found.first(), found.any())],
        "scores": {m.metric: {system: f"{s}" for system, s in m.scores.items()} for m in measures},
        "F1_test_1000": f1(test, called),
        "F1_test_1000_network_alone": refitted_f1(matcher, dev, test, NETWORK_PRIOR),
        "hiding_words": hiding(dataset, test[test["label"] == 1][:HIDDEN_PAIRS]),
    }


def switched_off(dataset, name):
    """F1 on 6,000 pairs when the same trained network is given no triples, or no keywords."""
    dev, test, found = pairs_of(name, "dev_1000"), pairs_of(name, "test_6000"), {}
    for setting in ("knowledge", "keywords"):
        matcher = copy.copy(whole := dataset.matcher())
        settings, reader = whole.settings.model_copy(update={setting: "none"}), whole.preprocessor
        matcher.preprocessor = Preprocessor(settings, reader.knowledge, reader.statistics)
        found[f"F1_without_{setting}"] = refitted_f1(matcher, dev, test, PRIOR)
    return found


def hiding(dataset, matches):
    """The mean move of the score when the most important words are deleted, and random ones."""
    random, moves = np.random.default_rng(0), {"important": [], "random": []}
    for pair in matches[list(SIDES)].to_numpy():
        explained = dataset.explain(*pair)
        words = explained.meetings.words().query("not injected")
        words = words[words["word"].str.isalnum()]
        for kind, some in {
            "important": words,
            "random": words.sample(frac=1, random_state=random),
        }.items():
            texts = dict(zip(SIDES, pair, strict=True))
            for side, word in some[["side", "word"]][:HIDDEN_WORDS].to_numpy():
                texts[side] = texts[side].replace(word, "")
            after = dataset.explain(*texts.values())
            odds = sum(after.shares.values()) - sum(explained.shares.values())
            moves[kind].append((odds, after.probability - explained.probability))
    means = pd.DataFrame(
        {kind: np.abs(own).mean(0) for kind, own in moves.items()}, ["log_odds", "probability"]
    )
    return means.assign(ratio=means["important"] / means["random"]).round(3).to_dict("index")


def flipped(workspace, name, **settings):
    """Flip a tenth of the training labels, train, and look at the first suspects."""
    train = pairs_of(name, "train_8000")
    flips = train.sample(frac=0.1, random_state=0)
    train.loc[flips.index, "label"] = 1 - flips["label"]
    dataset, _ = trained(workspace, name, f"{name}-flipped", train, "test_1000", **settings)
    suspects = dataset.find("suspect", limit=SUSPECTS)["id"]
    return {"real_flips_in_first_200": suspects.isin(flips["id"]).mean(), "by_chance": 0.1}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("workspace", type=Workspace)
    parser.add_argument("name", choices=["toyhom_pairs", "cepilepsyqa"])
    parser.add_argument("--train", default="train_8000", help="or train_36426, train_20418")
    parser.add_argument("--test", default="test_6000", help="or test_1000, which is quicker")
    parser.add_argument("--matches", type=int)
    parser.add_argument("--set", action="append", default=[])
    parser.add_argument("--flipped", action="store_true")
    parser.add_argument(
        "--switched-off", action="store_true", help="an ablation with no retraining"
    )
    given = parser.parse_args()
    settings = overrides(given.set)
    if given.flipped:
        report(flipped(given.workspace, given.name, **settings))
    else:
        pairs = pairs_of(given.name, given.train)[: given.matches and 6 * given.matches]
        title = " ".join([given.name, str(len(pairs)), *given.set])
        dataset, times = trained(given.workspace, given.name, title, pairs, given.test, **settings)
        report(times | (switched_off if given.switched_off else quality)(dataset, given.name))
