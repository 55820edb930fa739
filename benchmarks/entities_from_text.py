"""MAP@10 from three seeds when medical_mesh is imported as plain text, beside its true term list.

    python -m benchmarks.entities_from_text WORKSPACE [--without-contexts]

Neither side has pictures or training. A discovered term counts as the entity that has one of its
names as a name or an alias; any other term is a miss, and so is a second name of a listed entity.
The seeds' other names are passed over.
A query none of whose seeds was discovered scores 0. `--without-contexts` leaves the slowest
signal out of both sides.
"""

import argparse
import json

import numpy as np

from benchmarks.common import report
from benchmarks.entities_discovery import plain_sentences
from benchmarks.entities_quality import by_half, truth
from core.common.progress import silent
from core.common.scratch import scratch_folder
from core.formats.entities.prose import folded
from core.metrics import average_precision
from core.multiexpan.backbone import FeatureExtractor
from core.multiexpan.questions import MEMBER
from core.multiexpan.settings import COMPACT
from core.multiexpan.signals import pretrained_space
from medrounds import Workspace
from tests.support import DATA, cancel_waiting_runs

MESH = DATA / "entities" / "medical_mesh"


def true_entities():
    """By each folded name and alias, its entity's id. A name outranks another's alias."""
    entities = list(map(json.loads, (MESH / "entities.jsonl").read_text().splitlines()))
    aliases = {folded(alias): str(e["id"]) for e in entities for alias in e["aliases"]}
    return aliases | {folded(e["name"]): str(e["id"]) for e in entities}


class WithoutContexts(FeatureExtractor):
    def contexts(self, samples, backbone):
        return np.zeros((len(samples), 1), np.float32)


def imported(workspace, name, path):
    dataset = workspace.import_dataset("entities", path, name=name, replace=True, progress=silent)
    cancel_waiting_runs(workspace)
    return dataset.lookup().corpus.without_images()


def measure(corpus, space):
    """MAP@10 for each half of the classes."""
    (classes, queries), known = truth("medical_mesh"), true_entities()
    meant = [
        next(filter(None, (known.get(folded(form)) for form in [name, *aliases])), None)
        for name, aliases in zip(corpus.names, corpus.aliases, strict=True)
    ]
    # A seed is typed by its commonest name.
    rows = {meant[row]: row for row in np.argsort(corpus.sentence_counts, kind="stable").tolist()}
    scores = []
    for key, seeds in queries:
        typed = {rows[seed]: MEMBER for seed in seeds if seed in rows}
        found = space.rank(typed, 40)[0] if typed else []
        listed = [meant[row] or f"other {row}" for row in found if meant[row] not in seeds]
        scores.append((key, average_precision(listed[:10], classes[key] - set(seeds), 10)))
    return by_half(classes, scores) | {"entities": len(corpus)}


def main(workspace, reader):
    with scratch_folder() as scratch:
        (text := scratch / "mesh.txt").write_text("\n".join(plain_sentences("medical_mesh")))
        corpora = {
            "true list": imported(workspace, "true-list", MESH),
            "discovered": imported(workspace, "discovered", text),
        }
    report(
        {
            name: measure(
                corpus, pretrained_space(reader(corpus, workspace.cache), COMPACT, True, "")
            )
            for name, corpus in corpora.items()
        }
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspace")
    parser.add_argument("--without-contexts", action="store_true")
    asked = parser.parse_args()
    main(
        Workspace(asked.workspace), WithoutContexts if asked.without_contexts else FeatureExtractor
    )
