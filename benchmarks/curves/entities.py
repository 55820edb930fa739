"""Members found against judgements, on medical_mesh's classes that no setting was chosen on.

The classes are worked one after another from three seeds each. There is no retrain: the list
learns at once. An entity has no label until it is judged, so quality is what the user has at the
end: the members that were judged as such, and those that the model then lists without being told.
"""

import random
import uuid

from benchmarks.entities_quality import truth
from core.common.progress import silent
from tests.support import DATA, cancel_waiting_runs

MEASURE = "Members found, or among the model's next ten"
POINTS = (0, 8, 16, 24, 40, 64)
"""Judgements for each class."""
CLASSES, BATCH, NEXT = 20, 8, 10


def fresh_dataset(workspace):
    """medical_mesh with no labels, and with its contexts read."""
    source, name = DATA / "entities" / "medical_mesh", f"mesh-{uuid.uuid4().hex[:6]}"
    dataset = workspace.import_dataset(
        "entities", source, name=name, reference=True, progress=silent
    )
    cancel_waiting_runs(workspace)
    if not dataset.ranker(silent).has_read_contexts:
        dataset.prepare(progress=silent)
    return dataset


def curve(workspace, order, seed):
    dataset, chance = fresh_dataset(workspace), random.Random(seed)
    (classes, queries), ids = truth("medical_mesh"), dataset.items()["id"].tolist()
    shares = {point: [] for point in POINTS}
    for key in chance.sample(list(classes)[1::2], CLASSES):
        members, judged = classes[key], [seeds for of, seeds in queries if of == key][seed % 5][:]
        dataset.judge(key, judged, "member")
        shuffled = [
            each
            for each in random.Random(f"{key} {seed}").sample(ids, len(ids))
            if each not in judged
        ]
        for count in range(0, POINTS[-1] + 1, BATCH):
            listed = dataset.expand_class(key, top=NEXT)["id"].tolist()
            if count in shares:
                shares[count].append(len(members & {*judged, *listed}) / len(members))
            shown = listed[:BATCH] if order == "queue" else shuffled[count : count + BATCH]
            for judgement, is_member in (("member", True), ("not_member", False)):
                dataset.judge(key, [e for e in shown if (e in members) == is_member], judgement)
            judged += shown
    return [(point * CLASSES, sum(own) / len(own)) for point, own in shares.items()]
