"""Code linking and synonym suggestions, scored on aliases that were taken from their entities.

    python -m benchmarks.entities_aliases WORKSPACE {codes,synonyms}

codes: each name is a code, and an alias that is not the name itself should be linked to it.
Settings were chosen on every other alias ("tuning").
synonyms: each wording that is used twice becomes an entity of its own, and a suggestion is right
if both mostly stand for the same one. The corpus is halved by entity, likewise.
"""

import argparse
import gzip
import json
import random
from collections import Counter, defaultdict
from functools import partial
from statistics import mode

import numpy as np
import pandas as pd

from benchmarks.common import report
from benchmarks.entities_from_text import MESH, WithoutContexts, imported
from core.common.scratch import scratch_folder
from core.formats.entities.prose import folded
from core.multiexpan.backbone import FeatureExtractor
from core.multiexpan.linking import MEANING, Linker
from core.multiexpan.settings import COMPACT
from core.multiexpan.signals import pretrained_space
from core.multiexpan.synonymy import likeliest_first
from medrounds import Workspace
from medrounds.tasks.entities.tagged import write_lines
from tests.support import DATA

ALIASES = 1_000


def mesh_entities():
    return list(map(json.loads, (MESH / "entities.jsonl").read_text().splitlines()))


def linking(workspace, names, pairs, chinese, weights):
    """`pairs` has an alias and its name."""
    taken = set(map(folded, names))
    counts = Counter(folded(alias) for alias, _ in set(pairs))
    fair = sorted({p for p in pairs if folded(p[0]) not in taken and counts[folded(p[0])] == 1})
    aliases, right = zip(*random.Random(0).sample(fair, ALIASES), strict=True)
    encode = partial(
        FeatureExtractor(None, workspace.cache).phrases, backbone=COMPACT.for_contexts(chinese)
    )
    linker, results = Linker(pd.DataFrame({"code": names, "name": names}), encode, chinese), {}
    for title, weight in weights.items():
        proposed = linker.propose([[alias] for alias in aliases], weight)
        hits = np.array(
            [[p.code == name for p in own] for own, name in zip(proposed, right, strict=True)]
        )
        results[title] = {
            half: {
                "top-1": round(100 * own[:, 0].mean(), 1),
                "top-5": round(100 * own.any(1).mean(), 1),
            }
            for half, own in {"tuning": hits[::2], "other": hits[1::2]}.items()
        }
    return results | {"codes": len(names)}


def codes(workspace, weights=None):
    weights = weights or {"ours": MEANING, "character TF-IDF": 0}
    entities = mesh_entities()
    english = [(alias, each["name"]) for each in entities for alias in each["aliases"]]
    chinese = pd.read_csv(DATA / "qa/aliases/disease_aliases.tsv", sep="\t", dtype=str).dropna()
    tables = {
        "MeSH": ([each["name"] for each in entities], english, False),
        "Chinese diseases": (
            sorted({*chinese["name"]}),
            [*zip(chinese["alias"], chinese["name"], strict=True)],
            True,
        ),
    }
    return {title: linking(workspace, *table, weights) for title, table in tables.items()}


def split_corpus(folder):
    """Write medical_mesh with an entity for each wording. Its id begins with the true one."""
    with gzip.open(MESH / "sentences.jsonl.gz", "rt") as lines:
        sentences = list(map(json.loads, lines))
    uses = defaultdict(list)
    for sentence in sentences:
        for mention in sentence["mentions"]:
            wording = sentence["text"][mention["start"] : mention["end"]]
            # A plural is found with its singular, so it would never be a second entity.
            uses[folded(wording).removesuffix("s").strip()].append((mention, wording))
    kept = {}
    for form, own in uses.items():
        key = f"{mode(mention['entity'] for mention, _ in own)} {form}".strip()
        kept |= {key: mode(wording for _, wording in own)} if len(own) > 1 else {}
        for mention, _ in own:
            mention["entity"] = key
    write_lines(
        folder / "entities.jsonl", ({"id": key, "name": name} for key, name in kept.items())
    )
    write_lines(
        folder / "sentences.jsonl",
        (s | {"mentions": [m for m in s["mentions"] if m["entity"] in kept]} for s in sentences),
    )


def synonyms(workspace, reader=WithoutContexts):
    with scratch_folder() as scratch:
        split_corpus(scratch)
        corpus = imported(workspace, "split-aliases", scratch)
    pairs = pretrained_space(reader(corpus, workspace.cache), COMPACT, True, "").metadata.lookalikes
    true, names = [int(key.split()[0]) for key in corpus.ids], list(corpus.names)
    orders = {
        "by nearness alone": pairs,
        "ours": [pairs[at] for at in likeliest_first([(names[a], names[b]) for a, b in pairs])],
    }

    def precision(ordered, half):
        right = [true[a] == true[b] for a, b in ordered if true[a] % 2 == half]
        return {f"first {top}": round(100 * np.mean(right[:top]), 1) for top in (40, 200)}

    return {"entities": len(corpus)} | {
        title: {"tuning": precision(own, 0), "other": precision(own, 1)}
        for title, own in orders.items()
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspace")
    parser.add_argument("part", choices=["codes", "synonyms"])
    asked = parser.parse_args()
    report({"codes": codes, "synonyms": synonyms}[asked.part](Workspace(asked.workspace)))
