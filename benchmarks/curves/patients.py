"""Boxes on the NIH subset, with no training: a simulated annotator draws the published ones.

A seed holds out a quarter of the patients, so four seeds are a cross-validation. A finding is
labelled present only where NIH has a box, since the annotator could draw no other. Maps do not
learn from those labels. Both orders get the same findings in the same turn, in NIH's proportions.
"""

import tempfile
from functools import cache
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from core.common.progress import silent
from core.medst import maps
from core.medst.geometry import holds
from core.medst.lexicon import finding_name
from medrounds import Workspace
from medrounds.tasks.patients.live_map import LiveMap
from tests.support import cancel_waiting_runs, real_data

MEASURE = "Map's peak inside the box"
POINTS = (12, 25, 50, 75, 100, 200)
FOLDS = 4
SCALE = 0.25
"""NIH's boxes are for images of 1024 pixels, and these have 256."""


@cache
def published() -> pd.DataFrame:
    """`item`, `finding`, `patient` and `boxes`."""
    rows = pd.read_csv(real_data("xray/nih/BBox_List_2017.csv"), usecols=range(6))
    rows.columns = ["item", "finding", *"xywh"]
    boxes = (rows[[*"xywh"]] * SCALE).round(2).to_numpy().tolist()
    rows = rows.assign(finding=rows["finding"].map(finding_name), boxes=boxes)
    found = rows.groupby(["item", "finding"], as_index=False)["boxes"].agg(list)
    return found.assign(patient=found["item"].str[:8].astype(int))


def unboxed(workspace, fold):
    """The data set of this fold, which has no box."""
    if dataset := workspace.find_dataset(name := f"nih-fold-{fold}"):
        return dataset
    images = real_data("xray/nih/images")
    rows = pd.DataFrame({"id": sorted(path.name for path in images.iterdir())})
    rows["image"], rows["patient"] = rows["id"], rows["id"].str[:8].astype(int)
    rows["split"] = np.where(rows["patient"] % FOLDS == fold, "test", "train")
    findings = published().groupby("item")["finding"].agg("|".join)
    rows = rows.assign(visit=rows["id"], findings=rows["id"].map(findings).fillna("No finding"))
    with tempfile.TemporaryDirectory() as scratch:
        rows.to_csv(manifest := Path(scratch, "manifest.csv"), index=False)
        dataset = workspace.import_dataset(
            "patients", manifest, name=name, images=images, progress=silent
        )
    cancel_waiting_runs(workspace)
    return dataset


def outcomes(workspace, order, seed, points=POINTS):
    """For each held-out box, whether the map peaked in it: a column for each number of boxes drawn."""
    dataset, boxes = unboxed(workspace, seed % FOLDS), published()
    is_scored = boxes["patient"] % FOLDS == seed % FOLDS
    scored, known = boxes[is_scored], boxes[~is_scored].sample(frac=1, random_state=seed)
    visits, truth = dataset.visits_of(scored["item"]), known.set_index(["item", "finding"])["boxes"]
    waiting = {
        name: iter(
            dataset.what_next(name, progress=silent)["item"] if order == "queue" else own["item"]
        )
        for name, own in known.groupby("finding")
    }
    found, drawn = scored[["patient"]].copy(), 0
    try:
        for name in known["finding"][: max(points)]:
            dataset.draw(item := next(waiting[name]), name, *truth[item, name])
            if (drawn := drawn + 1) in points:
                live = {each: LiveMap(dataset, each, silent) for each in waiting}
                found[drawn] = [_is_hit(live, visits, row) for row in scored.itertuples()]
    finally:
        for _ in range(drawn):
            dataset.undo()
    return found.set_index("patient")


def _is_hit(live, visits, row):
    peak = maps.peak(live[row.finding].attention(visits[row.item])[0])
    return peak is not None and any(holds(box, *peak) for box in row.boxes)


def curve(
    workspace: Workspace, order: Literal["queue", "random"], seed: int
) -> list[tuple[int, float]]:
    """The share of held-out boxes that hold the peak, by the number of boxes drawn."""
    return [(count, float(hits.mean())) for count, hits in outcomes(workspace, order, seed).items()]
