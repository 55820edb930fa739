"""Scores on held-out patients, each beside a baseline. Intervals resample whole patients."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np

from core.common.language import tr_noop
from core.medst import lexicon, maps, measures, questions, registration
from core.medst.predictor import PatientModel
from core.medst.regions import Region, drawn_regions, usual_location
from core.medst.visits import Progression, Visit, steps
from core.metrics import (
    MODEL,
    Measure,
    auroc_rows,
    compare,
    compare_parts,
    compare_with_parts,
    mean_auroc,
)
from training.job import Change, Job, changes_between
from training.patients import baselines, paper_protocols, sampling, statistics
from training.patients.baselines import CHANCE, FROZEN_PROBE
from training.patients.data import PatientData
from training.patients.held_out_set import PATIENTS, HeldOutSet
from training.patients.outputs import truth

POINTED = tr_noop("the map peaks in its box")
QUICKLY_ALIGNED_VISITS = 120
MOST_NEW_FINDINGS = 150

Results = Iterator[Measure | Change]


def evaluate(job: Job, model: Path | None) -> list[Measure]:
    """Score `model` and the live model on the test patients, and report where they differ."""
    test_set = HeldOutSet(job, job.scored(model))
    if not test_set.visits:
        return []
    tests = [pointing, findings, progression, change_pointing, alignment]
    if not test_set.is_quick:  # These say little about corrections, and a quick retrain is awaited.
        paper = paper_protocols
        tests += [paper.zero_shot, paper.linear_probe, paper.sentence_similarity]
    results = [result for test in tests for result in test(test_set)]
    job.report_changes(each for each in results if isinstance(each, Change))
    found = (each for each in results if isinstance(each, Measure))
    return sorted(found, key=lambda measure: measure.part is not None)


def pointing(test_set: HeldOutSet) -> Results:
    """The pointing game: how often a phrase's map peaks inside its box, beside the usual location."""
    regions = [region for visit in test_set.visits for region in drawn_regions(visit)]
    if not regions:
        return
    boxed = PatientData(test_set.job.snapshot, sampling.boxed_training_images, with_reference=True)
    known = [region for visit in boxed.visits("train") for region in drawn_regions(visit)]
    outcomes = {system: own.pointed for system, own in test_set.outputs.items()}
    outcomes[measures.USUAL_LOCATION] = usual_location(known, regions)
    parts = [r.key if questions.is_name(r.key) else measures.OTHER_PHRASES for r in regions]
    patients = [region.image.record["group"] for region in regions]
    yield from compare_with_parts(
        measures.POINTING, outcomes, parts, unit=PATIENTS, groups=patients
    )

    def describe(at: int) -> tuple[str, str, str]:
        return regions[at].image.id, questions.BOX.of(regions[at].key), f"{parts[at]}: {POINTED}"

    yield from changes_between(outcomes, describe)


def findings(test_set: HeldOutSet) -> Results:
    """The findings' AUROC, beside a linear probe on the frozen backbone."""
    if not (names := test_set.names):
        return
    scores = {system: own.scores(names) for system, own in test_set.outputs.items()}
    known, asked = test_set.backbone_features
    scores[FROZEN_PROBE] = baselines.probe(known, truth(test_set.training, names), asked)
    if not test_set.is_quick and test_set.frontal is not test_set.outputs:
        scores[measures.WITHOUT_LATERALS] = test_set.frontal[MODEL].scores(names)
    rows = {system: auroc_rows(own, test_set.truth) for system, own in scores.items()}
    yield test_set.by_visit(measures.AUROC, rows, mean_auroc)
    boxed = {region.key for visit in test_set.visits for region in drawn_regions(visit)}
    if 0 < (chosen := np.isin(names, list(boxed))).sum() < len(names):
        own = {system: each[:, chosen] for system, each in rows.items()}
        yield test_set.by_visit(measures.BOXED_AUROC, own, mean_auroc)
    yield from compare_parts(
        measures.AUROC,
        {system: own.reshape(-1, 1, 2) for system, own in rows.items()},
        np.tile(names, len(test_set.visits)),
        groups=test_set.patients.repeat(len(names)),
        statistic=mean_auroc,
        unit=PATIENTS,
    )
    told = np.argwhere(~np.isnan(test_set.truth))

    def describe(at: int) -> tuple[str, str, str]:
        visit, finding = told[at]
        said = questions.PRESENT if test_set.truth[visit, finding] else questions.ABSENT
        name = names[finding]
        return test_set.visits[visit].main.id, questions.FINDING.of(name), f"{name}: {said}"

    right = {
        system: ((scores[system] > 0) == test_set.truth)[*told.T] for system in test_set.outputs
    }
    yield from changes_between(right, describe)


def progression(test_set: HeldOutSet) -> Results:
    """The balanced accuracy of progression, for stated labels and for derived ones."""
    known = test_set.model.knowledge.progressions
    labels = [each for each in test_set.data.progressions("test") if each.finding in known]
    for stated in (True, False):
        own = [each for each in labels if each.stated == stated]
        if len({each.change for each in own}) > 1:  # One class leaves nothing to tell apart.
            yield from _changes(test_set, own, stated)


def _changes(test_set: HeldOutSet, labels: list[Progression], stated: bool) -> Results:
    true = np.array([questions.CHANGES.index(label.change) for label in labels])
    said = {s: np.array([own.change(p) for p in labels]) for s, own in test_set.outputs.items()}
    # Any one answer, given every time, has the balanced accuracy of chance.
    said[CHANCE] = np.full(len(labels), np.bincount(true).argmax())
    if not test_set.is_quick:
        said[measures.PAPER_SVM] = paper_protocols.svm_changes(test_set, labels, stated)
    yield from compare_with_parts(
        measures.PROGRESSION if stated else measures.DERIVED_PROGRESSION,
        {system: np.stack([own, true], 1) for system, own in said.items()},
        [label.finding for label in labels] if stated else None,
        unit=PATIENTS,
        groups=[label.current.patient for label in labels],
        statistic=statistics.balanced_accuracy,
    )

    def describe(at: int) -> tuple[str, str, str]:
        label = labels[at]
        question = questions.progression(label.finding, label.prior.main.id)
        return label.current.main.id, question, f"{label.finding}: {label.change}"

    yield from changes_between(
        {system: said[system] == true for system in test_set.outputs}, describe
    )


def change_pointing(test_set: HeldOutSet) -> Results:
    """Where a boxed finding was absent at the visit before: does the change map peak in the box?"""
    new = [
        (prior, current, region)
        for timeline in test_set.data.timelines("test")
        for prior, current in pairwise(steps(timeline))
        for region in drawn_regions(current)
        if prior.frontal and region.image is current.frontal
        if prior.findings().get(region.key) == questions.ABSENT
    ][:MOST_NEW_FINDINGS]
    if new and test_set.model.knowledge.vocabulary:
        changed, alone = np.array([_points(test_set.model, *each) for each in new]).T
        yield compare(
            measures.CHANGE_POINTING,
            {MODEL: changed, measures.SINGLE_IMAGE: alone},
            unit=PATIENTS,
            groups=[region.patient for *_, region in new],
        )


def _points(model: PatientModel, prior: Visit, current: Visit, region: Region) -> list[bool]:
    """Whether the change map, and the current image's own map, peak in the region."""
    drawn = model.phrase_map(region.phrase)
    before, now = (model.logits(own, drawn) for own in model.predict_visits([prior, current]))
    assert before[0] and now[0]
    matrix = registration.register(prior.main.path, current.main.path).matrix
    grown = maps.change(before[0], now[0], matrix).plus(1)  # `peak` takes no negative values.
    return [region.holds(maps.peak(layer)) for layer in (grown, drawn.attention(now)[0])]


def alignment(test_set: HeldOutSet) -> Results:
    """How often an image is nearest to its own report, among the same patient's reports."""
    rows = {visit.main.id: at for at, visit in enumerate(test_set.visits)}
    outcomes: dict[str, list[float]] = {system: [] for system in (*test_set.outputs, CHANCE)}
    patients: list[str] = []
    for timeline in test_set.data.timelines("test"):
        if test_set.is_quick and len(patients) >= QUICKLY_ALIGNED_VISITS:
            break
        own = [visit for visit in steps(timeline) if lexicon.words(visit.report)]
        reports = np.array([visit.report for visit in own])
        if len(set(reports)) < 2:
            continue
        for system, outputs in test_set.outputs.items():
            images = outputs.vectors[[rows[visit.main.id] for visit in own]]
            texts = np.stack([outputs.model.report(report)[0] for report in reports])
            outcomes[system] += list(reports[(images @ texts.T).argmax(1)] == reports)
        outcomes[CHANCE] += list((reports[:, None] == reports).mean(1))
        patients += [visit.patient for visit in own]
    if patients:
        arrays = {system: np.array(own, float) for system, own in outcomes.items()}
        yield compare(measures.ALIGNMENT, arrays, unit=PATIENTS, groups=patients)
