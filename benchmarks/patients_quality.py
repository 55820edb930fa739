"""Med-ST's `compact` profile on the NIH subset: localisation, AUROC, and a quick retrain.

    python -m benchmarks.patients_quality WORKSPACE [boxes] [no-boxes] [quick]

Patients whose id is 1 modulo 5 are scored, and those 2 modulo 5 are for tuning. `quick` draws 50
of the training boxes as corrections to the model that has seen none, and retrains it. The first
training in a workspace includes encoding the images.
"""

import sys
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.common import report, timed
from core.common.progress import silent
from medrounds import Workspace
from medrounds.labelling import Decision
from tests.support import cancel_waiting_runs, real_data

NEW_BOXES = 50


def nih(workspace, name, folder):
    if any(dataset.name == name for dataset in workspace.datasets()):
        return workspace.dataset(name)
    patients = pd.read_csv(folder / "Data_Entry_2017_v2020.csv")["Patient ID"].drop_duplicates()
    with tempfile.TemporaryDirectory() as scratch:
        splits = {split: Path(scratch, f"{split}.txt") for split in ("test", "dev")}
        for remainder, path in enumerate(splits.values(), 1):
            patients[patients % 5 == remainder].to_csv(path, index=False, header=False)
        dataset = workspace.import_dataset("patients", folder, name=name, progress=silent, **splits)
    cancel_waiting_runs(workspace)
    return dataset


def trained(dataset, **options):
    version, seconds = timed(lambda: dataset.train(progress=silent, **options))
    scores = {
        measure.metric: {system: f"{score}" for system, score in measure.scores.items()}
        for measure in version.measures
        if measure.part is None
    }
    return {"seconds": round(seconds), "version": version.number} | scores


def training_boxes(dataset):
    items, boxes = dataset.items(), dataset.labels(prefix="box:")
    return boxes[boxes["item"].isin(items["id"][items["split"] == "train"])]


def quick(workspace, folder):
    """The model learns from no imported box, so these 50 are all that it has seen."""
    dataset = nih(workspace, "nih-unboxed", folder)
    if dataset.models.live() is None:
        dataset.train(progress=silent, imported_boxes=False)
    boxes = training_boxes(dataset)
    drawn = boxes.sample(NEW_BOXES, random_state=0)
    dataset.record([Decision(*row) for row in drawn[["item", "question", "value"]].to_numpy()])
    return trained(dataset, quick=True, promote=False)


def main(folder, *parts):
    workspace, data, results = Workspace(folder), real_data("xray/nih"), {}
    for part in parts or ("boxes", "no-boxes", "quick"):
        if part == "quick":
            results[part] = quick(workspace, data)
        else:
            dataset = nih(workspace, "nih" if part == "boxes" else "nih-unboxed", data)
            results[part] = trained(dataset, imported_boxes=part == "boxes")
        print(part, results[part], file=sys.stderr, flush=True)
    report(results)


if __name__ == "__main__":
    main(*sys.argv[1:])
