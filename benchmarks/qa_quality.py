"""The compact profile on the frozen splits of a public QA set.

python -m benchmarks.qa_quality WORKSPACE toyhom_pairs            scores, and the time to train
python -m benchmarks.qa_quality WORKSPACE cepilepsyqa --flipped   the suspect queue, and a quick retrain
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.common import report, timed
from core.common.progress import silent
from core.formats.qa.reader import read_qa
from core.formats.reading import Reading
from core.kkbert.settings import Settings
from medrounds import Workspace
from tests.support import DATA, cancel_waiting_runs

QA = DATA / "qa"
KNOWLEDGE = {"graph": QA / "kg/disease_kg.spo", "aliases": QA / "aliases/disease_aliases.tsv"}
SUSPECTS = 200
CORRECTIONS = 100


def files(name):
    held_out = {split: QA / name / f"pairs_{split}_1000.txt" for split in ("dev", "test")}
    return QA / name / "pairs_train_8000.txt", held_out | KNOWLEDGE


def imported(workspace, path, name, options):
    dataset = workspace.import_dataset("qa", path, name=name, progress=silent, **options)
    cancel_waiting_runs(workspace)
    return dataset


def scores(version):
    return {m.metric: {name: f"{s}" for name, s in m.scores.items()} for m in version.measures}


def quality(workspace, name):
    path, options = files(name)
    dataset = imported(workspace, path, name, options)
    version, seconds = timed(lambda: dataset.train(profile="compact", progress=silent))
    test = dataset.find().query("split == 'test'")
    truth, bins = test["label"] == "match", (10 * test["probability"]).astype(int)
    return {
        "train_seconds": round(seconds),
        "segmenter": Settings.load(version.folder).segmenter,
        "scores": scores(version),
        "F1_gain_over_TF-IDF": f"{version.measures[0].gains['TF-IDF']:+}",
        "calibration_error": (truth - test["probability"]).groupby(bins).sum().abs().sum()
        / len(test),
        "own_answer_among_the_first": {top: asked(dataset, top) for top in (5, 10)},
    }


def asked(dataset, top):
    """How often a held-out question finds its own answer among all of the data set's."""
    matches = dataset.find().query("split == 'dev' and label == 'match'")
    pairs = matches[["question", "answer"]].to_numpy()
    return np.mean([a in set(dataset.ask(q, top, progress=silent)["answer"]) for q, a in pairs])


def flipped(workspace, name):
    """Flip a tenth of the training labels, train, then correct the first suspects and retrain."""
    path, options = files(name)
    clean = Reading().run(read_qa, path, dev=options["dev"], test=options["test"])
    table = clean.items.assign(label=clean.items["id"].map(clean.labels.set_index("item")["value"]))
    truth = table.set_index("id")["label"].copy()
    flips = table[table["split"] == "train"].sample(frac=0.1, random_state=0)
    table.loc[flips.index, "label"] = np.where(flips["label"] == "match", "no_match", "match")
    with tempfile.TemporaryDirectory() as scratch:
        table.to_csv(path := Path(scratch) / "pairs.csv", index=False)
        dataset = imported(workspace, path, f"{name}-flipped", KNOWLEDGE)
    first = dataset.models.live() or dataset.train(profile="compact", progress=silent)

    suspects = dataset.find("suspect", limit=SUSPECTS)["id"]
    for item in suspects[:CORRECTIONS]:
        dataset.judge(item, truth[item])
    quick, seconds = timed(lambda: dataset.train(quick=True, promote=False, progress=silent))
    for _ in range(CORRECTIONS):  # So that the benchmark can be run again in this workspace.
        dataset.undo()
    return {
        "real_flips_in_first_200": suspects.isin(flips["id"]).mean(),
        "real_flips_by_chance": 0.1,
        "F1_with_flips": scores(first)["F1"],
        "quick_retrain_seconds": round(seconds, 1),
        "F1_after_100_corrections": scores(quick)["F1"],
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("workspace")
    parser.add_argument("name", choices=["toyhom_pairs", "cepilepsyqa"])
    parser.add_argument("--flipped", action="store_true")
    arguments = parser.parse_args()
    report(
        (flipped if arguments.flipped else quality)(Workspace(arguments.workspace), arguments.name)
    )
