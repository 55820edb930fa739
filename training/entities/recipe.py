"""From a snapshot of entities and judgements to a MultiExpan model and its index."""

import json
import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from core.common.backbone_files import image_source
from core.common.backbone_record import BackboneRecord
from core.common.language import tr_noop
from core.common.weights import WEIGHTS, save_weights
from core.multiexpan import window
from core.multiexpan.backbone import FeatureExtractor
from core.multiexpan.blend import blend
from core.multiexpan.corpus import Corpus
from core.multiexpan.name_index import NameIndex
from core.multiexpan.predictor import NAMES
from core.multiexpan.questions import MEMBER
from core.multiexpan.settings import COMPACT, MOST_ENCODED_ENTITIES, PROFILES, Settings
from core.multiexpan.space import Judgements, Space
from core.multiexpan.space_cache import MODALITIES, SpaceCache
from core.multiexpan.vectors import BLOCK, by_blocks
from core.search import VectorIndex
from training.entities.data import EntityData
from training.entities.evaluation import evaluate
from training.entities.objective import Adapter
from training.entities.pseudo_labels import (
    Ranker,
    TrainingClass,
    cluster_seeds,
    draw_pairs,
    training_class,
)
from training.entities.samples import SampleStore
from training.entities.trainer import Trainer
from training.job import Job
from training.loop import Phase, fit

__all__ = ["evaluate", "prepare", "train"]

MOST_QUICK_SAMPLES = 50_000
"""Past this, reading the samples again would take a quick retrain more than its minute."""
QUICK_EPOCHS = 4
ADAPTER_RATE = 1.5e-3


def prepare(job: Job) -> None:
    """Fill the cache after an import: the name index, the untrained spaces and the samples."""
    cache, live = job.request.cache, job.request.live
    corpus = EntityData(job.snapshot, cache).corpus.imported
    spaces = SpaceCache(corpus, cache, job.progress)
    NameIndex.of(corpus)
    if not spaces.folder(complete=True).exists():
        spaces.untrained(complete=False)
    untrained = spaces.untrained()
    space = spaces.of_model(Space.load(live), live.name) if live else untrained
    for modalities in MODALITIES.values() if "picture" in space.signals else ():
        spaces.restricted(space, modalities)
    if _can_encode(corpus):
        SampleStore(FeatureExtractor(corpus, cache, job.progress), COMPACT)


def train(job: Job, output: Path) -> None:
    """Train the network if the corpus allows it, fit the adapter, and write the model to `output`."""
    request = job.request
    data = EntityData(job.snapshot, request.cache)
    settings = job.settings(PROFILES).spelled_out(data.corpus.is_chinese)
    corpus, parent = data.corpus.with_merges(data.merged), job.parent(settings)
    parent = parent if parent and (parent / WEIGHTS).exists() else None
    samples = corpus.sentence_counts.clip(max=settings.sentences_per_entity).sum()
    adapts_only = request.quick and (samples > MOST_QUICK_SAMPLES or len(corpus) > BLOCK)
    # Such a retrain leaves splits and merges to the ranker, and so needs no new signals.
    read = corpus.imported if adapts_only else corpus
    read = read if settings.use_images else read.without_images()
    spaces = SpaceCache(read, request.cache, job.progress)
    space, backbones = spaces.untrained(backbones=settings), spaces.backbone_names(True, settings)

    if adapts_only and parent:
        space = _carried_over(parent, output, space)
    elif not adapts_only and _can_encode(read):
        trainer = Trainer(job, FeatureExtractor(read, request.cache, job.progress), settings)
        if parent:
            trainer.inherit(parent)
        judged = list(map(space.by_row, data.learnable))
        (_retrain_quickly if request.quick else _train_in_rounds)(trainer, space, judged)
        save_weights(trainer.model, output)
        trainer.window_search().save(output / window.FOLDER)
        space = _with_encoder(space, trainer)

    _adapted(job, settings, space, data.learnable).with_metadata(learned=data.learnable).save(
        output
    )
    added = [
        corpus.names[corpus.rows[e]] if e in corpus.rows else e
        for e in space.ids[len(corpus.imported) :]
    ]
    (output / NAMES).write_text(json.dumps([*corpus.imported.names, *added]))
    settings.save(output)
    if (output / WEIGHTS).exists():
        backbones.append(settings.for_text(corpus.is_chinese))
        if read.is_pictured.any() or read.mentions["image"].ne("").any():
            backbones.append(image_source(settings.tile_backbone))
    BackboneRecord.of(backbones).save(output)


def _can_encode(corpus: Corpus) -> bool:
    return len(corpus.mentions) > 0 and 1 < len(corpus.imported) <= MOST_ENCODED_ENTITIES


def _carried_over(parent: Path, output: Path, untrained: Space) -> Space:
    """The parent's encoder as it is, unless entities were imported that it never met."""
    earlier = Space.load(parent)
    if not earlier.rows.begins_with(untrained.rows):
        return untrained
    shutil.copy(parent / WEIGHTS, output)
    shutil.copytree(parent / window.FOLDER, output / window.FOLDER)
    return _blended(earlier.with_metadata(learned=[]), earlier.signals)


def _train_in_rounds(trainer: Trainer, space: Space, judged: Sequence[Judgements]) -> None:
    settings, steps = trainer.settings, trainer.steps_per_epoch
    trainer.train(
        Phase(
            tr_noop("Learning entities from their contexts"),
            settings.epochs,
            steps,
            settings.learning_rate,
        )
    )
    for number in range(1, settings.rounds + 1):
        current = _with_encoder(space, trainer)
        rank = _paper_ranker(trainer) if settings.pseudo_ranking == "paper" else _ranker(current)
        classes = _classes(trainer, current, judged, rank)
        if settings.fresh_each_round:
            trainer.reset()
        name = tr_noop("Learning classes") + f" ({number})"
        trainer.train(Phase(name, settings.round_epochs, steps, settings.learning_rate), classes)


def _retrain_quickly(trainer: Trainer, space: Space, judged: Sequence[Judgements]) -> None:
    settings = trainer.settings
    steps = min(trainer.steps_per_epoch, -(-settings.quick_steps // QUICK_EPOCHS))
    phase = Phase(
        tr_noop("Learning the corrections"), QUICK_EPOCHS, steps, settings.learning_rate / 2
    )
    trainer.train(phase, _classes(trainer, space, judged, _ranker(space)))


def _classes(
    trainer: Trainer, space: Space, judged: Sequence[Judgements], rank: Ranker
) -> list[TrainingClass]:
    vectors = space.vectors(np.arange(len(space.ids)))
    seeded = [*judged, *cluster_seeds(vectors, judged, trainer.job.request.seed)]
    return [training_class(judgements, rank, len(space.ids)) for judgements in seeded]


def _ranker(space: Space) -> Ranker:
    return lambda judgements, count: space.rank(judgements, count)[0].tolist()


def _paper_ranker(trainer: Trainer) -> Ranker:
    search = trainer.window_search()

    def rank(judgements: Judgements, count: int) -> list[int]:
        seeds = [row for row, value in judgements.items() if value == MEMBER]
        return search.expand(seeds, count, closed=judgements)

    return rank


def _with_encoder(space: Space, trainer: Trainer) -> Space:
    return _blended(space, {**space.signals, "multiexpan": trainer.signal()})


def _blended(space: Space, signals: Mapping[str, np.ndarray]) -> Space:
    return replace(space, signals=signals, index=VectorIndex.build(blend(signals)[0]))


def _adapted(
    job: Job, settings: Settings, space: Space, learnable: Sequence[Mapping[str, str]]
) -> Space:
    """The space after fitting the adapter to people's judgements. Pseudo-labels are not used."""
    judged = [each for each in map(space.by_row, learnable) if MEMBER in each.values()]
    classes = [training_class(judgements, lambda *_: [], len(space.ids)) for judgements in judged]
    # The map is shared by all classes, so a few judgements may move it only a little.
    steps = min(settings.adapter_steps, sum(map(len, judged)) // 4) // QUICK_EPOCHS
    if not steps or sum(1 + bool(each.negatives) for each in classes) < 2:
        return space
    adapter = Adapter(space.vectors([0]).shape[1])

    def vectors(rows: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(space.vectors(rows.ravel())).unflatten(0, rows.shape)

    def batches(random: np.random.Generator) -> Iterator[torch.Tensor]:
        return (vectors(draw_pairs(classes, 128, random)) for _ in range(steps))

    name = tr_noop("Fitting the ranking to the corrections")
    fit(job, Phase(name, QUICK_EPOCHS, steps, ADAPTER_RATE), adapter, batches)
    job.progress(tr_noop("Building the index"), 0, 1)
    adapt = adapter.cpu().requires_grad_(False).adapt
    adapted = by_blocks(len(space.ids), lambda rows: adapt(vectors(rows)).numpy(), np.float16)
    return replace(space, index=VectorIndex.build(adapted))
