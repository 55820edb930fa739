"""Corpora made in one step, and what expands in them.

    python -m benchmarks.joining WORKSPACE [--step build|expand]...

Drugs: the names of China's insurance list over the Toyhom answers. The list's classes are never
imported, and only score the expansions. Findings: terms discovered in the Open-i reports, which
come without their images here, so each gets a few pixels of noise in place of one.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from sklearn.feature_extraction.text import TfidfVectorizer

from benchmarks.common import report, timed
from core.common.progress import silent
from core.metrics import average_precision
from medrounds import Workspace, joining
from tests.support import DATA, cancel_waiting_runs

FEWEST_MEMBERS = 6
QUERIES_PER_CLASS = 5
SEEDS = {
    "drugs": [["拉米夫定", "恩替卡韦", "阿德福韦酯"], ["卡马西平", "丙戊酸钠", "苯妥英钠"]],
    "findings": [
        ["effusion", "pneumothorax", "consolidation"],
        ["granuloma", "nodule", "calcified granuloma"],
        ["scoliosis", "spondylosis", "osteophytes"],
    ],
}


def drug_list():
    return pd.read_csv(DATA / "qa/terms/drug_class.tsv", sep="\t")


def write_open_i(folder):
    reports = pd.read_csv(DATA / "xray/openi/all_reports_text_only.csv")
    reports.to_csv(folder / "indiana_reports.csv", index=False)
    names = reports["uid"].astype(str) + ".png"
    listing = {"uid": reports["uid"], "filename": names, "projection": "Frontal"}
    pd.DataFrame(listing).to_csv(folder / "indiana_projections.csv", index=False)
    random = np.random.default_rng(0)
    for name in names:
        Image.fromarray(random.integers(256, size=(32, 32), dtype=np.uint8)).save(folder / name)


def build(workspace):
    present = {dataset.name for dataset in workspace.datasets()}
    with tempfile.TemporaryDirectory() as scratch:
        if "toyhom" not in present:
            [path] = (DATA / "qa/toyhom").glob("*.csv")
            graph = DATA / "qa/kg/Medical.spo"
            workspace.import_dataset("qa", path, name="toyhom", graph=graph, progress=silent)
        if "open-i" not in present:
            write_open_i(Path(scratch))
            workspace.import_dataset("patients", scratch, name="open-i", progress=silent)
        drug_list()[["term"]].drop_duplicates().to_csv(terms := f"{scratch}/terms.csv", index=False)
        orders = {
            "drugs": ("toyhom", {"terms": terms, "texts": "answers"}),
            "findings": ("open-i", {}),
        }

        def make(name):
            source, options = orders[name]
            corpus, seconds = timed(
                lambda: joining.make_corpus(
                    workspace.dataset(source), name, progress=silent, **options
                )
            )
            return {"seconds": round(seconds, 1), "notes": corpus.import_notes}

        results = {name: make(name) for name in orders}
    cancel_waiting_runs(workspace)
    return results


def expand(workspace):
    results = {}
    for name, queries in SEEDS.items():
        corpus = workspace.dataset(name)
        corpus.prepare(progress=silent)
        results[name] = {
            " ".join(seeds): corpus.expand(seeds, top=10)["name"].tolist() for seeds in queries
        }
    return results | {"drug classes": drug_classes(workspace.dataset("drugs"))}


def drug_classes(corpus):
    """MAP@10 from three seeds, over the list's classes of the second and third level."""
    names, listed = corpus.items()["name"].tolist(), drug_list()
    listed = listed[listed["term"].isin(names) & listed["class_code"].str.len().between(4, 5)]
    classes = {frozenset(own) for _, own in listed.groupby("class_code")["term"]}
    classes = sorted(sorted(own) for own in classes if len(own) >= FEWEST_MEMBERS)
    spelling = TfidfVectorizer(analyzer="char", ngram_range=(1, 2)).fit_transform(names)
    random = np.random.default_rng(0)

    def by_spelling(seeds):
        alike = (spelling @ spelling[list(map(names.index, seeds))].T).sum(axis=1)
        return [names[at] for at in np.argsort(-np.ravel(alike), kind="stable")]

    rankers = {
        "MedRounds, no training": lambda seeds: corpus.expand(seeds, top=10)["name"].tolist(),
        "shared characters": by_spelling,
        "chance": lambda _: random.permutation(names).tolist(),
    }
    scores = {name: [] for name in rankers}
    for members in classes:
        for _ in range(QUERIES_PER_CLASS):
            seeds = random.choice(members, 3, replace=False).tolist()
            wanted = {names.index(name) for name in members if name not in seeds}
            for method, rank in rankers.items():
                ranked = [names.index(name) for name in rank(seeds)[:13] if name not in seeds]
                scores[method].append(average_precision(ranked, wanted, 10))
    means = {method: round(100 * np.mean(own), 1) for method, own in scores.items()}
    return {"classes": len(classes), "MAP@10": means}


if __name__ == "__main__":
    steps = {"build": build, "expand": expand}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspace")
    parser.add_argument("--step", action="append", choices=steps)
    arguments = parser.parse_args()
    opened = Workspace(arguments.workspace)
    report({step: steps[step](opened) for step in arguments.step or steps})
