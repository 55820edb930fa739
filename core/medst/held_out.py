"""What a model said of held-out visits. It comes with the model, and reading it needs no torch."""

import json
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from core.medst.questions import ABSENT, FINDING, PRESENT, tag
from core.medst.visits import Visit

SUSPECTS, PREDICTIONS = "doubts.json", "predictions.parquet"
MOST_SUSPECTS, MOST_PATIENTS = 200, 100


class SuspectLabel(NamedTuple):
    """A label that the model disagrees with, by `strength` logits. `image` is the image's tag."""

    strength: float
    image: str
    question: str
    answer: str


def write_suspect_labels(
    folder: Path, visits: Sequence[Visit], logits: pd.DataFrame, earlier: Sequence[SuspectLabel]
) -> None:
    """Store the dev labels that the model disagrees with most, together with the `earlier` ones.

    Only dev patients count. A model agrees with its training labels, and correcting test labels
    only where it disagrees would raise its score unfairly.
    """
    against = {PRESENT: -1, ABSENT: 1}
    found = [
        SuspectLabel(against[said] * float(logit), tag(image.id), FINDING.of(name), said)
        for visit, row in zip(visits, logits.to_numpy(), strict=True)
        if visit.main.record["split"] == "dev"
        for image in visit.images
        for name, logit in zip(logits.columns, row, strict=True)
        if (said := image.answers.get(FINDING.of(name))) in against
    ]
    worst = sorted([*found, *earlier], reverse=True)[:MOST_SUSPECTS]
    (folder / SUSPECTS).write_text(json.dumps([each for each in worst if each.strength > 0]))


def suspect_labels(folder: Path) -> list[SuspectLabel]:
    """Read the suspect labels from a model's folder, the strongest disagreement first."""
    return list(map(SuspectLabel._make, json.loads((folder / SUSPECTS).read_text())))


def write_predictions(folder: Path, visits: Sequence[Visit], logits: pd.DataFrame) -> None:
    """Store probabilities for some test patients: one visit each, the last that has labels."""
    rows = [at for at, visit in enumerate(visits) if visit.main.record["split"] == "test"]
    rows.sort(key=lambda at: (bool(visits[at].findings()), visits[at].step is not None))
    last = {visits[at].patient: at for at in rows}.values()
    chosen = sorted(last, key=lambda at: (not visits[at].findings(), logits.index[at]))
    (1 / (1 + np.exp(-logits.iloc[chosen[:MOST_PATIENTS]]))).to_parquet(folder / PREDICTIONS)


def predictions(folder: Path) -> pd.DataFrame:
    """Each finding's probability, by the tag of the visit's main image."""
    return pd.read_parquet(folder / PREDICTIONS)


def forget(folder: Path, tags: Collection[str]) -> None:
    """Remove the images with these tags from a model's suspect labels and predictions."""
    kept = [each for each in suspect_labels(folder) if each.image not in tags]
    (folder / SUSPECTS).write_text(json.dumps(kept))
    predictions(folder).drop(list(tags), errors="ignore").to_parquet(folder / PREDICTIONS)
