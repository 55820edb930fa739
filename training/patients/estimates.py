"""What the boxes taught before any training goes into the version, with a weight that is tuned."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from core.medst import maps
from core.medst.learned import LearnedEstimates
from core.medst.maps import Blend
from core.medst.predictor import PatientModel
from core.medst.questions import BOX, LATERAL, VIEW, tag
from core.medst.regions import (
    BoxLearner,
    Region,
    background_rows,
    drawn_regions,
    teaching_regions,
)
from core.medst.visits import Radiograph, Visit
from training.export import FEWEST_TEXTS
from training.job import Job
from training.patients import sampling
from training.patients.data import PatientData
from training.snapshot import Snapshot

BLENDS = (Blend(), Blend(1, 0), Blend(0, 1), Blend(0.5, 1), Blend(1, 0.5))
"""The default wins a tie. Either part alone is among them, so the choice is no worse than either."""
FEWEST_PATIENTS_TO_TUNE = 20
MOST_VISITS_TO_TUNE = 300


def reading_order(snapshot: Snapshot) -> list[Path]:
    """Every stored image, with those first that a first map waits for."""
    items, labels = snapshot.items, snapshot.labels
    boxed = items["id"].isin(labels["item"][BOX.mask(labels["question"])])
    first = [row for view in (0, 1) for row in _background_rows(snapshot, view)]
    rows = dict.fromkeys([*first, *np.flatnonzero(boxed).tolist(), *range(len(items))])
    return list(map(snapshot.files.path, items["image"].iloc[list(rows)]))


def _background_rows(snapshot: Snapshot, view: int) -> list[int]:
    items, labels = snapshot.items, snapshot.labels
    corrected = labels[labels["question"] == VIEW].set_index("item")["value"]
    is_lateral = items["id"].map(corrected).astype("str").fillna(items["view"]) == LATERAL
    return background_rows(items, is_lateral.to_numpy(), view)


def fit_estimates(job: Job, model: PatientModel) -> None:
    """Give the model an estimate for each phrase that is marked in several training patients.

    One from fewer patients would be a record of theirs. In the workspace, maps follow it anyway.
    """
    snapshot, settings = job.snapshot, model.settings
    if not settings.suits_estimates:
        return
    data = PatientData(snapshot, sampling.with_regions, imported_boxes=settings.imported_boxes)
    grouped: dict[tuple[str, int], list[Region]] = defaultdict(list)
    for visit in data.visits("train"):
        for region in teaching_regions(visit):
            grouped[model.finding_name(region.phrase), region.view].append(region)

    def background(view: int) -> list[Radiograph]:
        records = snapshot.items.iloc[_background_rows(snapshot, view)].to_dict("records")
        images = [Radiograph(record, {}, snapshot.files) for record in records]
        model.image_stem.fill_cache([image.path for image in images], job.progress)
        return images

    learner = BoxLearner(model.image_stem, background)
    model.estimates = LearnedEstimates(
        {
            (tag(name), view): estimate
            for (name, view), regions in grouped.items()
            if len({region.patient for region in regions}) >= FEWEST_TEXTS
            if (estimate := learner.estimates(regions)[view])
        }
    )
    tuning = [visit for visit in data.visits("dev") if drawn_regions(visit)][:MOST_VISITS_TO_TUNE]
    if grouped and len({visit.patient for visit in tuning}) >= FEWEST_PATIENTS_TO_TUNE:
        model.estimates = replace(model.estimates, blend=_best_blend(job, model, tuning))


def _best_blend(job: Job, model: PatientModel, visits: Sequence[Visit]) -> Blend:
    hits = np.zeros(len(BLENDS))
    for visit, output in zip(visits, model.predict_visits(visits, job.progress), strict=True):
        for region in drawn_regions(visit):
            drawn = model.phrase_map(region.phrase)
            parts = model.learned(output, model.query(drawn)), drawn.evidence(output.frozen)
            for at, blend in enumerate(BLENDS):
                logits = replace(drawn, blend=blend).logits(output.frames, *parts)
                hits[at] += region.holds(maps.peak(drawn.attention(logits)[region.view]))
    return BLENDS[int(hits.argmax())]
