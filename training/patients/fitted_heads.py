"""What is fitted once the encoders are fixed: the progression head and the index."""

import copy
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch.nn import functional

from core.medst import held_out, questions, visit_scores
from core.medst.predictor import PatientModel
from core.medst.progression import ProgressionHead
from core.medst.retrieval import VisitIndex
from core.medst.visits import Progression, Visit
from training.job import Job
from training.patients.data import PatientData
from training.patients.statistics import balanced_accuracy

PENALTIES = (0.3, 0.03, 3.0, 30.0)
STABLE_SHIFTS = (0, 0.3, 0.6, 0.9, -0.3)
FEWEST_PAIRS_TO_TUNE = 15


def fit_head_and_index(
    job: Job,
    model: PatientModel,
    data: PatientData,
    taught: Sequence[Visit],
    folder: Path,
    rest: Path | None,
) -> None:
    """Fit the progression head, and write the visit index and held-out predictions to `folder`.

    If `taught` is only a sample of the training visits, `rest` is the parent model's folder. The
    index and the other visits' suspect labels are then taken from there.
    """
    read = {visit.main.id: visit for visit in (*taught, *data.visits("dev"), *data.visits("test"))}
    labels = {
        split: [
            each
            for each in data.progressions(split)
            if each.finding in model.knowledge.progressions and each.current.main.id in read
            if each.stated or each.prior.main.id in read
        ]
        for split in ("train", "dev")
    }
    visits = list((read | {each.prior.main.id: each.prior for each in labels["train"]}).values())
    paired = {v.main.id for own in labels.values() for p in own for v in (p.prior, p.current)}
    vectors, logits, progression_features = [], [], {}
    for visit, output in zip(visits, model.predict_visits(visits, job.progress), strict=True):
        vectors.append(model.likeness(output))
        logits.append(output.logits)
        if visit.main.id in paired:
            progression_features[visit.main.id] = model.progression_features(output)
    tags = [questions.tag(visit.main.id) for visit in visits]
    if rest:
        VisitIndex.copy(rest, folder)
    else:
        VisitIndex.write(folder, pd.DataFrame(np.stack(vectors), tags))
    fresh = {questions.tag(image.id) for visit in visits for image in visit.images} if rest else ()
    earlier = (
        [each for each in held_out.suspect_labels(rest) if each.image not in fresh] if rest else []
    )
    scores = pd.DataFrame(np.stack(logits), tags, model.knowledge.findings)
    visit_scores.write(folder, scores, rest)
    held_out.write_suspect_labels(folder, visits, scores, earlier)
    held_out.write_predictions(folder, visits, scores)
    if labels["train"]:
        _fit_progression(model, labels, progression_features)


def _fit_progression(
    model: PatientModel,
    labels: dict[str, list[Progression]],
    progression_features: dict[str, torch.Tensor],
) -> None:
    def tensors(split: str) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor, torch.Tensor]:
        own = labels[split]
        rows = [model.knowledge.progressions.index(each.finding) for each in own]
        pairs = list(zip(own, rows, strict=True))
        return (
            torch.stack([progression_features[each.prior.main.id][row] for each, row in pairs]),
            torch.stack([progression_features[each.current.main.id][row] for each, row in pairs]),
            torch.tensor(rows),
            torch.tensor([questions.CHANGES.index(each.change) for each in own]),
        )

    training = tensors("train")
    if len(labels["dev"]) < FEWEST_PAIRS_TO_TUNE:
        model.progression.fit(*training, PENALTIES[0])
        return
    *tuning, change = tensors("dev")

    def held_out_loss(head: ProgressionHead) -> float:
        weights = 1 / change.bincount(minlength=3).clamp_min(1)
        return functional.cross_entropy(head(*tuning), change, weights).item()

    heads = [copy.deepcopy(model.progression).fit(*training, penalty) for penalty in PENALTIES]
    model.progression = head = min(heads, key=held_out_loss)
    # The maps are surer on the visits that trained them, which makes "stable" too rare on others.
    with torch.no_grad():
        logits, true = head(*tuning).numpy(), change.numpy()
        answers = [(logits + [0, shift, 0]).argmax(1) for shift in STABLE_SHIFTS]  # noqa: RUF005
        scores = [balanced_accuracy(np.stack([said, true], 1)) for said in answers]
        head.stable_bias.add_(STABLE_SHIFTS[int(np.argmax(scores))])
