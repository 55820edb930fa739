"""A patient data set of any size from a small pool of phantoms, with model-written reports.

Visits share the pool's files, and the live model has seen only the first patients. Its index and
its predictions for the others are random.
"""

import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from core.common.progress import silent
from core.medst import held_out, visit_scores
from core.medst.lexicon import SYNONYMS
from core.medst.questions import tag
from core.medst.retrieval import VisitIndex
from medrounds.tasks.patients import sample
from tests.support import cancel_waiting_runs

VISITS = {"small": 2_000, "large": 50_000}
TRAINED_PATIENTS = 40
SCALE = 2
"""Enlarged phantoms are read at 336 pixels, as real radiographs are."""
FULL_SIZE, FULL_SIZE_PATIENTS = (2500, 2800), 3
LONG_SERIES, LONG_SERIES_VISITS = "long series", 205
FURTHER_FINDINGS = sorted(SYNONYMS.keys() - {*sample.FINDINGS})[:10]
SENTENCES = [
    "The heart measures {} mm across",
    "The tip of the line lies {} mm above the carina",
    "Compared with the film of {} days ago, the mediastinal contours are as before",
    "There are degenerative changes of the spine, with a loss of height of {} mm",
    "The costophrenic angles are sharp, and the hila lie within {} mm of each other",
]


def pool(folder, patients=sample.PATIENTS):
    """The sample's visits, each as its rows of the manifest."""
    sample.write(folder, patients)
    for path in (folder / "images").iterdir():
        with Image.open(path) as image:
            image.resize((SCALE * image.width, SCALE * image.height)).save(path, quality=92)
    rows, boxes = (pd.read_csv(folder / f"{n}.csv").fillna("") for n in ("manifest", "boxes"))
    drawn = {image: {} for image in rows["image"]}
    for image, phrase, *box in boxes.to_numpy():
        drawn[image][phrase] = [[SCALE * side for side in box]]
    for table in folder.glob("*.csv"):
        table.unlink()
    rows["boxes"] = [json.dumps(drawn[image]) for image in rows["image"]]
    return [visit.to_dict("records") for _, visit in rows.groupby(["patient", "day"])]


def full_size(source, path, seed):
    """As a detector gives it: 12 bits, with noise."""
    with Image.open(source) as image:
        levels = 15.0 * np.asarray(image.resize(FULL_SIZE))
    noise = np.random.default_rng(seed).integers(64, size=levels.shape)
    Image.fromarray((levels + noise).astype(np.uint16)).save(path, compress_level=1)


def manifest(visits, count):
    """Every tenth patient has eight visits."""
    random, rows, number = np.random.default_rng(0), [], 0
    while count > 0:
        own = min(count, 8 if number % 10 == 0 else int(random.geometric(0.35)))
        for day in random.integers(1, 90, own).cumsum():
            images = visits[random.integers(len(visits))]
            further = [name for name in FURTHER_FINDINGS if random.random() < 0.1]
            sentences = [each.format(random.integers(5, 150)) for each in SENTENCES[number % 2 :]]
            sentences += [f"There is {name}" for name in further]
            shared = {
                "patient": f"P{number:05}",
                "day": day,
                "split": sample.SPLITS[number % 7],
                "report": f"{images[0]['report']} {'. '.join(sentences)}.",
                "findings": "|".join([images[0]["findings"], *further]),
            }
            if number >= TRAINED_PATIENTS and random.random() > 0.02:
                shared["boxes"] = ""
            for image in images:
                rows.append(image | shared | {"id": f"image-{len(rows)}"})
                shared["findings"] = ""
        count, number = count - own, number + 1
    return pd.DataFrame(rows)


def build(workspace, size):
    def imported(rows):
        rows.to_csv(folder / "manifest.csv", index=False)
        dataset = workspace.import_dataset("patients", folder, name="visits", progress=silent)
        cancel_waiting_runs(workspace)
        return dataset

    with tempfile.TemporaryDirectory() as scratch:
        rows = manifest(pool(folder := Path(scratch)), VISITS[size])
        dataset = imported(rows[rows["patient"] < f"P{TRAINED_PATIENTS:05}"])
        dataset.train(progress=silent, epochs=1, least_steps=8)
        for number in range(FULL_SIZE_PATIENTS):
            for at in range(4):
                name, row = f"images/full-{number}-{at}.png", rows.iloc[4 * number + at].to_dict()
                full_size(folder / row["image"], folder / name, len(rows))
                own = {"id": name, "image": name, "patient": f"full size {number}", "day": at}
                rows.loc[len(rows)] = row | own | {"boxes": "", "split": "train", "view": "frontal"}
        series = rows[rows["view"] == "frontal"][:LONG_SERIES_VISITS]
        series = series.assign(id=series["id"] + " again", day=range(len(series)), boxes="")
        dataset = imported(pd.concat([rows, series.assign(patient=LONG_SERIES, split="train")]))
    dataset.prepare(progress=silent)
    _predict_at_random(dataset)
    return dataset


def _predict_at_random(dataset):
    folder, random = dataset.models.live().folder, np.random.default_rng(0)
    tags = list(map(tag, dataset.items()["id"][dataset.lookup().is_lead]))
    vectors = random.normal(size=(len(tags), VisitIndex.vectors(folder).shape[1])).astype("f")
    VisitIndex.write(folder, pd.DataFrame(vectors / np.linalg.norm(vectors, axis=1)[:, None], tags))
    patients = dataset.patients().query("split != 'train'")["patient"][:400]
    visits = [visit for patient in patients for visit in dataset.timeline(patient)]
    names = held_out.predictions(folder).columns
    of_all = pd.DataFrame(random.normal(-1, 2, (len(tags), len(names))), tags, names)
    visit_scores.write(folder, of_all, None)
    scores = of_all.reindex([tag(visit.main.id) for visit in visits], fill_value=0.0)
    held_out.write_suspect_labels(folder, visits, scores, [])
    held_out.write_predictions(folder, visits, scores)
