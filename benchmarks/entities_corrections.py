"""What 20 judgements a class are worth on medical_mesh, at once and after a quick retrain.

    python -m benchmarks.entities_corrections WORKSPACE [--from-trained]

A simulated annotator answers from the true classes: three seeds, then the top ten, twice. Scores
are MAP@20, leaving out either the 23 entities judged for that class, or every entity that was
judged for any class.
"""

import argparse
import uuid

from benchmarks.common import report, timed
from benchmarks.entities_quality import by_half, truth
from core.common.progress import silent
from core.metrics import average_precision
from medrounds import Workspace
from tests.support import DATA


def main(folder, from_trained):
    classes, queries = truth("medical_mesh")
    seeds = dict(reversed(queries))
    source, name = DATA / "entities" / "medical_mesh", f"corrections-{uuid.uuid4().hex[:6]}"
    dataset = Workspace(folder).import_dataset("entities", source, name=name, reference=True)
    (dataset.train if from_trained else dataset.prepare)(progress=silent)

    judged = {key: set(own) for key, own in seeds.items()}
    for key, members in classes.items():
        dataset.judge(key, seeds[key], "member")
        for _ in range(2):
            shown = dataset.expand_class(key, top=10)["id"].tolist()
            dataset.judge(key, [entity for entity in shown if entity in members], "member")
            dataset.judge(key, [entity for entity in shown if entity not in members], "not_member")
            judged[key].update(shown)
    anywhere = set().union(*judged.values())
    left_out = {
        "unjudged in the class": judged,
        "judged by nobody": dict.fromkeys(classes, anywhere),
    }

    def score(rank):
        ranked = {key: rank(key)["id"].tolist() for key in classes}
        return {
            name: by_half(
                classes,
                [
                    (
                        key,
                        average_precision([e for e in ranked[key] if e not in out[key]], left, 20),
                    )
                    for key in classes
                    if (left := classes[key] - out[key])
                ],
            )
            for name, out in left_out.items()
        }

    def from_seeds(key):
        return dataset.expand(seeds[key], top=len(anywhere) + 20)

    results = {
        "seeds alone, before": score(from_seeds),
        "all 23 judgements, no retraining": score(
            lambda key: dataset.expand_class(key, top=len(anywhere) + 20)
        ),
        "quick_retrain_s": round(timed(lambda: dataset.train(quick=True, progress=silent))[1], 1),
    }
    report(results | {"seeds alone, after": score(from_seeds)})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspace")
    parser.add_argument("--from-trained", action="store_true", help="Train in full before judging.")
    options = parser.parse_args()
    main(options.workspace, options.from_trained)
