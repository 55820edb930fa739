"""From a snapshot of radiographs, reports and corrections to a Med-ST model and its index."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from core.common.distributed import own_share
from core.common.errors import UserError
from core.common.hardware import on_device
from core.common.language import tr, tr_noop
from core.common.weights import load_weights
from core.medst.backbone import ImageStem, TextStem
from core.medst.learned import LearnedTerms
from core.medst.lexicon import name_among
from core.medst.predictor import PatientModel
from core.medst.progression import ProgressionHead
from core.medst.questions import tag
from core.medst.settings import PROFILES, Settings, for_estimates
from training.job import Job
from training.loop import Phase, fit
from training.patients import estimates, fitted_heads, sampling
from training.patients.data import (
    PatientData,
    TrainingExample,
    has_chinese_reports,
    learnable_findings,
    learnable_progressions,
    size_and_laterals,
    vocabulary,
)
from training.patients.evaluation import evaluate
from training.patients.objective import Batch, Objective, make_batch
from training.patients.outputs import cache_expert_outputs

__all__ = ["evaluate", "prepare", "train"]

QUICK_EPOCHS = 4
QUICK_RATE = 0.15
CORRECTED_SHARE = 0.3
"""Of a quick retrain's runs, so that a few corrections are seen often and the rest is not forgotten."""
PASSES_OVER_A_CORRECTION = 2
WEIGHT_DECAY = 0.05
CALIBRATION_VISITS = 48

Runs = Sequence[list[TrainingExample]]


def prepare(job: Job) -> None:
    """Fill the cache after an import: the frozen states of every image."""
    live, snapshot = Settings.load(job.request.live) if job.request.live else None, job.snapshot
    data = size_and_laterals(snapshot)
    paths = estimates.reading_order(snapshot)
    for settings in for_estimates(live, *data), live or job.settings(PROFILES).suited_to(*data):
        ImageStem(settings, job.request.cache).fill_cache(paths, job.progress)


def train(job: Job, output: Path) -> None:
    """Train in full, or continue from the live model, and write the model to `output`."""
    settings = job.settings(PROFILES).suited_to(*size_and_laterals(job.snapshot))
    is_continued = job.request.quick and job.request.live
    is_chosen = is_continued or "text_backbone" in job.request.options
    if not is_chosen and has_chinese_reports(job.snapshot):
        settings = settings.for_chinese()
    parent = job.parent(settings)
    if parent and not LearnedTerms.load(parent).vocabulary:  # It has learned nothing to start from.
        parent = None
    # What a quick retrain of a large set does not read, it takes over from this model.
    rest = None if sampling.is_small(job.snapshot.items, settings) else parent
    data, runs = _training_data(job, settings, sampled=bool(rest))
    examples = [example for run in runs for example in run]
    stem = ImageStem(settings, job.request.cache)
    read = (
        [image for example in examples for image in example.visit.images] if rest else data.images
    )
    stem.fill_cache([image.path for image in read], job.progress)
    knowledge = _learned_terms(data, examples, stem)
    # Loading a backbone draws random numbers, and a full cache may have put that off until now.
    stem.expert_blocks()
    TextStem(settings)
    torch.manual_seed(job.request.seed)
    model = PatientModel(
        settings,
        knowledge.merge(LearnedTerms.load(rest)) if rest else knowledge,
        job.request.cache,
    )
    if parent:
        _inherit(model, parent, with_progression=bool(rest))
        _retrain_quickly(job, model, runs)
    else:
        _calibrate(model, runs)
        # With no text at all, a model only finds similar visits, by the backbone's own features.
        if any(example.text or example.regions for example in examples):
            _train_in_full(job, model, runs)
    estimates.fit_estimates(job, model.eval())
    fitted_heads.fit_head_and_index(
        job, model, data, [example.visit for example in examples], output, rest
    )
    model.save(output)
    del model.views  # Its cache is large, and scoring follows in this process.


def _training_data(job: Job, settings: Settings, sampled: bool) -> tuple[PatientData, Runs]:
    most = sampling.quick_visits(settings)
    # Scoring picks its own test patients. These few give the cases that stories offer.
    few = {"train": sampling.TRAINING_VISITS, "dev": most["dev"], "test": most["dev"]}
    choice = sampling.some_patients(few) if sampled else None
    data = PatientData(job.snapshot, choice, imported_boxes=settings.imported_boxes)
    if not (runs := data.runs(settings.run_length, most["train"] if sampled else None)):
        raise UserError(tr("Every patient is held out for scoring, so there is none to train on."))
    return data, runs


def _learned_terms(
    data: PatientData, examples: Sequence[TrainingExample], stem: ImageStem
) -> LearnedTerms:
    findings = learnable_findings(examples)
    boxed = {region.phrase for example in examples for region in example.regions if region.inside}
    return LearnedTerms(
        image_width=stem.states(examples[0].visit.main.path).shape[1],
        findings=findings,
        phrases=data.phrases,
        progressions=learnable_progressions(data.progressions("train")),
        vocabulary=vocabulary(examples, findings),
        boxed=sorted({tag(name_among(phrase, findings, data.phrases)) for phrase in boxed}),
    )


def _inherit(model: PatientModel, parent: Path, with_progression: bool) -> None:
    """The parent's findings may differ, so weights that have a row for each go by name."""
    before, now = LearnedTerms.load(parent), model.knowledge
    weights, fresh = load_weights(parent), model.state_dict()
    named = {"network.finding_bias": (before.findings, now.findings)}
    for key in ("progression.severity", "progression.stable_bias"):
        named[key] = before.progressions, now.progressions
    for key, (old, new) in named.items():
        rows, weights[key] = dict(zip(old, weights[key], strict=True)), fresh[key]
        for at, name in enumerate(new):
            weights[key][at] = rows.get(name, fresh[key][at])
    model.load_state_dict(weights)
    if not with_progression:
        model.progression = ProgressionHead(len(now.progressions), model.settings.progression_width)


def _train_in_full(job: Job, model: PatientModel, runs: Runs) -> None:
    settings = model.settings
    one_pass = sum(map(len, runs)) / settings.batch_size
    steps = max(one_pass, settings.least_steps / settings.epochs)
    name = tr_noop("Learning from images and reports")
    phase = Phase(
        name,
        settings.epochs,
        math.ceil(steps),
        settings.learning_rate,
        WEIGHT_DECAY,
        settings.warmup,
    )
    pool, blocks = np.arange(len(runs)), model.network.blocks
    if not (steps > one_pass and settings.epochs > 1 and settings.frozen_blocks and blocks):
        _fit(job, phase, model, runs, pool)
        return
    # A small set is read many times over. It can teach the expert blocks little, and they would
    # take nine tenths of the time, so they join in for the last epoch only.
    uncached = model.views
    blocks.requires_grad_(False)
    cache_expert_outputs(model)
    _fit(job, replace(phase, epochs=phase.epochs - 1), model, runs, pool)
    blocks.requires_grad_()
    model.views = uncached
    name, rate = tr_noop("Adapting the view experts"), settings.learning_rate * QUICK_RATE
    _fit(job, replace(phase, name=name, epochs=1, learning_rate=rate), model, runs, pool)


def _retrain_quickly(job: Job, model: PatientModel, runs: Runs) -> None:
    settings, items = model.settings, set(sampling.corrected(job.snapshot.labels))
    if not settings.quick_trains_blocks:
        model.network.blocks.requires_grad_(False)
        cache_expert_outputs(model)
    corrected = [
        at
        for at, run in enumerate(runs)
        if any(image.id in items for example in run for image in example.visit.images)
    ]
    repeats = round(CORRECTED_SHARE / (1 - CORRECTED_SHARE) * len(runs) / max(1, len(corrected)))
    pool = np.array([*range(len(runs)), *corrected * repeats])
    # Many corrections take more steps, or some would count as learned and never be seen.
    batches = sum(len(runs[at]) for at in pool) / settings.batch_size
    needed = batches * PASSES_OVER_A_CORRECTION / (1 + repeats) if corrected else 0
    steps = math.ceil(max(settings.quick_steps, needed) / QUICK_EPOCHS)
    rate = settings.learning_rate * QUICK_RATE
    phase = Phase(tr_noop("Learning the corrections"), QUICK_EPOCHS, steps, rate, WEIGHT_DECAY)
    _fit(job, phase, model, runs, pool)


def _fit(job: Job, phase: Phase, model: PatientModel, runs: Runs, pool: np.ndarray) -> None:
    settings, network = model.settings, model.network

    def batches(random: np.random.Generator) -> Iterator[Batch]:
        waiting: list[int] = []
        for _ in range(phase.steps_per_epoch):
            chosen: dict[int, list[TrainingExample]] = {}
            while sum(map(len, chosen.values())) < settings.batch_size and len(chosen) < len(runs):
                waiting = waiting or random.permutation(pool).tolist()
                number = waiting.pop()
                chosen[number] = runs[number]
            # The crops have a generator of their own, so that every rank draws the same batches.
            yield make_batch(model, own_share(list(chosen.items())), random.spawn(1)[0])

    pretrained = [*network.blocks.parameters(), *network.text_layers.parameters()]
    heads = [p for p in network.parameters() if not any(p is other for other in pretrained)]
    scale = settings.head_learning_rate / settings.learning_rate
    trained = [p for p in pretrained if p.requires_grad]
    groups: list[dict] = [{"params": heads, "rate_scale": scale}, {"params": trained}]
    fit(
        job, phase, Objective(network), batches, parameter_groups=[g for g in groups if g["params"]]
    )


def _calibrate(model: PatientModel, runs: Runs) -> None:
    random = np.random.default_rng(0)
    some = [runs[at][:1] for at in random.permutation(len(runs))[:CALIBRATION_VISITS]]
    batch = on_device(make_batch(model, list(enumerate(some)), random))
    model.network.calibrate(batch.images, batch.texts)
