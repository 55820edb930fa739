"""Med-ST's `compact` profile on the NIH subset, and words for sides on Cohen's set.

    python -m benchmarks.patients_quality WORKSPACE [boxes] [no-boxes] [quick] [instant] [sides]

Patients whose id is 1 modulo 5 are scored, and those 2 modulo 5 are for tuning. `quick` draws 50
of the training boxes as corrections to the model that has seen none, and retrains it. `instant`
trains nothing, and cross-validates. The first part in a workspace includes encoding the images.
"""

import json
import sys
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.common import report, timed
from benchmarks.curves.patients import FOLDS, outcomes
from core.common.progress import silent
from core.medst import maps
from core.medst.geometry import holds
from medrounds import Workspace
from medrounds.labelling import Decision
from medrounds.tasks.patients.live_map import LiveMap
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


def instant(workspace):
    """Three cross-validations for each order. The settings were tuned without the scored patients."""
    results = {}
    for order in ("random", "queue"):
        folds = [outcomes(workspace, order, seed, (25, 50, 100)) for seed in range(3 * FOLDS)]
        hits = pd.concat(folds)
        results[order] = {
            "all patients": hits.mean().round(3).to_dict(),
            "scored patients": hits[hits.index % 5 == 1].mean().round(3).to_dict(),
        }
    return results


def sides(workspace):
    """Where the peak is, among the lungs as radiologists boxed them. Those boxes teach nothing."""
    folder = real_data("xray/cohen_nc_sa")
    if not (dataset := workspace.find_dataset("cohen")):
        dataset = workspace.import_dataset("patients", folder, name="cohen", progress=silent)
        dataset.train(progress=silent, epochs=4, least_steps=48)
    coco = json.loads((folder / "annotations/lung_boxes.json").read_text())
    files = {image["id"]: image["file_name"] for image in coco["images"]}
    names = {each["id"]: each["name"].split()[0].lower() for each in coco["categories"]}
    lungs = {
        (files[a["image_id"]], names[a["category_id"]]): a["bbox"] for a in coco["annotations"]
    }
    items = dataset.items().query("view != 'lateral'")
    visits, rows = dataset.visits_of(items["id"]), []
    for phrase in ("consolidation", "{} consolidation", "{} upper lobe", "{} lower lobe"):
        for side in names.values():
            live = LiveMap(dataset, phrase.format(side), silent)
            for item, file in zip(
                items["id"], items["file"].map(lambda f: Path(f).name), strict=True
            ):
                if (file, "right") in lungs and (file, "left") in lungs:
                    x, y = maps.peak(live.attention(visits[item])[0])
                    right, left = lungs[file, "right"], lungs[file, "left"]
                    is_right = x < (right[0] + right[2] + left[0]) / 2
                    rows.append(
                        (phrase, is_right == (side == "right"), holds(lungs[file, side], x, y))
                    )
    found = pd.DataFrame(rows, columns=["phrase", "on that side", "in that lung"])
    return found.groupby("phrase").mean().round(3).to_dict("index") | {"images": len(found) // 8}


def main(folder, *parts):
    workspace, data, results = Workspace(folder), real_data("xray/nih"), {}
    others = {
        "quick": lambda: quick(workspace, data),
        "instant": lambda: instant(workspace),
        "sides": lambda: sides(workspace),
    }
    for part in parts or ("boxes", "no-boxes", *others):
        if part in others:
            results[part] = others[part]()
        else:
            dataset = nih(workspace, "nih" if part == "boxes" else "nih-unboxed", data)
            results[part] = trained(dataset, imported_boxes=part == "boxes")
        print(part, results[part], file=sys.stderr, flush=True)
    report(results)


if __name__ == "__main__":
    main(*sys.argv[1:])
