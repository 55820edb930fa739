"""MAP@10 from three seeds with no class labels in training, and what each part adds to it.

    python -m benchmarks.entities_quality WORKSPACE [--ablate | --untrained] [--corpus NAME]...

Settings were chosen on every other class of each corpus, starting with the first ("tuning").
"""

import argparse
import json

import numpy as np

from benchmarks.common import report, timed
from core.common.progress import silent
from core.metrics import average_precision
from core.multiexpan.space_cache import SpaceCache
from core.multiexpan.vectors import unit
from medrounds import Workspace
from tests.support import DATA
from training.entities.evaluation import rankings, tfidf_scorer

CORPORA = ["medical_mesh", "wiki_schools", "wildlife"]
ABLATIONS = {
    "without the masked-entity loss": {"masked_weight": 0},
    "without the contrastive loss": {"contrastive_weight": 0},
    "without the clustering loss": {"clustering_weight": 0},
    "without distillation": {"distillation_weight": 0},
    "without images": {"use_images": False},
}


def truth(corpus):
    """Each class's members, in the file's order, and the queries of three seeds."""

    def lines(name):
        return map(
            json.loads, (DATA / "entities" / corpus / f"{name}.jsonl").read_text().splitlines()
        )

    classes = {each["id"]: set(map(str, each["members"])) for each in lines("classes")}
    queries = [(each["class"], list(map(str, each["seeds"]))) for each in lines("queries")]
    return classes, [query for query in queries if len(query[1]) == 3]


def by_half(classes, scores):
    """`scores` holds (class, score) pairs."""
    tuning = set(list(classes)[::2])
    halves = {"tuning": tuning, "other": classes.keys() - tuning, "all": classes}
    return {
        half: round(100 * np.mean([score for key, score in scores if key in keys]), 1)
        for half, keys in halves.items()
    }


def measure(workspace, corpus, ablate, untrained):
    classes, queries = truth(corpus)
    dataset = workspace.import_dataset(
        "entities", DATA / "entities" / corpus, name=corpus, reference=True
    )
    while dataset.models.live():
        dataset.rollback()
    entities = dataset.lookup().corpus

    def score(rank):
        return by_half(
            classes, [(c, average_precision(rank(s), classes[c] - set(s), 10)) for c, s in queries]
        )

    def score_by(scorer):
        seed_rows = [entities.rows.find(seeds).tolist() for _, seeds in queries]
        ranked = iter(rankings(scorer, seed_rows, np.arange(len(entities))))
        return score(lambda _: entities.ids.take(next(ranked)))

    def score_vectors(vectors):
        def scorer(seed_sets):
            centroids = np.stack([vectors[seeds].mean(0) for seeds in seed_sets])
            return lambda rows: centroids @ vectors[rows].T

        return score_by(scorer)

    def score_method(method):
        return score(lambda seeds: dataset.expand(seeds, top=10, method=method)["id"].tolist())

    def trained(**options):
        _, seconds = timed(lambda: dataset.train(progress=silent, **options))
        own = unit(dataset.ranker().space.signals["multiexpan"])
        return {
            "blend": score_method("blend"),
            "encoder alone": score_vectors(own),
            "paper's ranking": score_method("paper"),
            "training_s": round(seconds),
        }

    results = {"TF-IDF": score_by(tfidf_scorer(entities))}
    results["prepare_s"] = round(timed(lambda: dataset.prepare(progress=silent))[1])
    results["no training"] = score_method("blend")
    space = dataset.ranker().space
    for modalities in (
        ["name"],
        ["context"],
        ["name", "context"],
        *[["image"]] * any(entities.images),
    ):
        only = SpaceCache(entities, workspace.cache).restricted(space, modalities)
        vectors = only.vectors(np.arange(len(entities)))
        results[f"no training, {' and '.join(modalities)} only"] = score_vectors(vectors)
    for name, options in ABLATIONS.items() if ablate else ():
        if any(entities.images) or "use_images" not in options:
            results[name] = trained(**options)
    return results if untrained else results | {"default": trained()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspace")
    parser.add_argument("--corpus", action="append", choices=CORPORA)
    parser.add_argument("--ablate", action="store_true")
    parser.add_argument("--untrained", action="store_true", help="Stop before any training.")
    options = parser.parse_args()
    opened = Workspace(options.workspace)
    corpora = options.corpus or CORPORA
    report({each: measure(opened, each, options.ablate, options.untrained) for each in corpora})
