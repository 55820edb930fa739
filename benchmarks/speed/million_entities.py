"""A corpus of a million made-up entities in medical_mesh's sentences, and signals in place of
the hours that reading it would take. Everything after the signals is the product's own work.
"""

import gzip
import json

import numpy as np

from core.multiexpan.columns import made_once
from core.multiexpan.settings import COMPACT
from core.multiexpan.signals import space_of
from core.multiexpan.space_cache import SpaceCache
from core.multiexpan.vectors import SIGNAL_SCALE, SIGNAL_WIDTH, by_blocks, unit
from tests.support import DATA

MESH = DATA / "entities" / "medical_mesh"
CLUSTER, SIBLINGS = 200, 10
CLASSES, MEMBERS = 200, 100
SIGNALS = ["name", "meaning", "spelling", "context", "words", "company"]
SYLLABLES = [first + second for first in "bcdfghlmnprstvxz" for second in "aeiouy"]


def write_corpus(folder, count):
    """Half the entities have an alias. Each has a sentence, and a few have hundreds."""
    random, clusters = np.random.default_rng(0), count // CLUSTER
    words = [json.loads(line)["name"] for line in (MESH / "entities.jsonl").open()]
    with gzip.open(MESH / "sentences.jsonl.gz", "rt") as lines:
        frames = [
            (each["text"][: own["start"]], each["text"][own["end"] :])
            for each in map(json.loads, lines)
            for own in each["mentions"][:1]
        ]
    stems = ["".join(parts) for parts in random.choice(SYLLABLES, (count, 4)).tolist()]
    names = [f"{stem} {words[at % clusters % len(words)]}" for at, stem in enumerate(stems)]
    aliases = [[f"{stem[:5].upper()}-{at % 997}"] * (at % 2) for at, stem in enumerate(stems)]
    owners = [*range(count), *((random.pareto(0.3, count // 5) * 50) % count).astype(int).tolist()]

    def sentence(owner, frame):
        before, after = frames[frame]
        place = {"entity": f"e{owner}", "start": len(before), "end": len(before + names[owner])}
        return {"text": before + names[owner] + after, "mentions": [place]}

    files = {
        "entities": (
            {"id": f"e{at}", "name": name, "aliases": aliases[at]} for at, name in enumerate(names)
        ),
        "sentences": map(sentence, owners, random.integers(len(frames), size=len(owners)).tolist()),
        "classes": (
            {
                "id": f"class {at}",
                "coarse": f"group {at // SIBLINGS}",
                "members": [f"e{at + clusters * n}" for n in range(MEMBERS)],
            }
            for at in range(min(CLASSES, clusters))
        ),
    }
    for name, records in files.items():
        with (folder / f"{name}.jsonl").open("w") as stream:
            stream.writelines(f"{json.dumps(record)}\n" for record in records)


def write_signals(dataset):
    corpus, random = dataset.lookup().corpus, np.random.default_rng(1)
    clusters = len(corpus) // CLUSTER

    def noise(rows):
        return random.standard_normal((rows, SIGNAL_WIDTH), np.float32)

    def signal():
        centres = noise(clusters)[np.arange(clusters) // SIBLINGS] + noise(clusters)

        def block(rows):
            return np.rint(SIGNAL_SCALE * unit(centres[rows % clusters] + 2.5 * noise(len(rows))))

        return by_blocks(len(corpus), block, np.int8)

    folder = SpaceCache(corpus, dataset.workspace.cache).folder(complete=True)
    space = space_of(
        corpus,
        {name: signal() for name in SIGNALS},
        {name: noise(384 + 1) for name in SIGNALS},
        source=folder.name,
        backbone=COMPACT.for_contexts(chinese=False),
        ambiguous=np.flatnonzero(corpus.sentence_counts == 16)[:30].tolist(),
    )
    made_once(folder, space.save)
