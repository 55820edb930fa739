"""Med-ST's three losses, and the two through which findings and drawn boxes supervise its maps."""

import math
import zlib
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from core.common.distributed import gathered
from core.common.language import tr_noop
from core.formats.xray.pixels import read_pixels
from core.medst import losses
from core.medst.backbone import TextBatch
from core.medst.geometry import EncodedImage, EncodedViews, Frame
from core.medst.network import (
    ImageBatch,
    ImageFeatures,
    MedST,
    phrase_vectors,
)
from core.medst.predictor import PatientModel
from core.medst.visits import Radiograph
from training.patients.data import TrainingExample

NAMES = {
    "global": tr_noop("global alignment"),
    "local": tr_noop("local alignment"),
    "time": tr_noop("temporal consistency"),
    "finding": tr_noop("finding labels"),
    "box": tr_noop("drawn boxes"),
}


class Batch(NamedTuple):
    """`texts` holds the reports of the visits `reported`, then the findings, then other phrases.

    A row of `places` is a region's visit, phrase and view; `coverage` is its share of each patch.
    """

    images: ImageBatch
    texts: TextBatch
    reported: Tensor
    report_ids: Tensor
    run_ids: Tensor
    findings: Tensor
    places: Tensor
    coverage: Tensor
    inside: Tensor


def make_batch(
    model: PatientModel,
    runs: Sequence[tuple[int, list[TrainingExample]]],
    random: np.random.Generator,
) -> Batch:
    """Build a batch from numbered runs of consecutive visits. `random` places the crops."""
    examples = [example for _, run in runs for example in run]
    views = [_views(model, example, random) for example in examples]
    images = ImageBatch.of(views)
    grid, names = math.isqrt(images.real.shape[1]), model.knowledge.findings
    phrases, places, coverage, inside = {name: at for at, name in enumerate(names)}, [], [], []
    for at, example in enumerate(examples):
        for region in example.regions:
            view = int(region.image is example.visit.lateral)
            framed = views[at][view]
            if framed and (covered := framed.frame.coverage(region.boxes, grid).ravel()).any():
                name = model.finding_name(region.phrase)
                places.append((at, phrases.setdefault(name, len(phrases)), view))
                coverage.append(covered)
                inside.append(region.inside)
    reported = [at for at, example in enumerate(examples) if example.text]
    reports = [examples[at].text for at in reported]
    run_ids = np.array([number for number, run in runs for _ in run])
    # Visits that have the same findings and no report say the same, in whichever words.
    meanings = [
        examples[at].visit.report
        or str([n for n, is_present in examples[at].findings.items() if is_present])
        for at in reported
    ]
    return Batch(
        images,
        # Two more words, since batch normalisation needs at least two rows.
        model.text_stem([*reports, *phrases, "the chest"], cached=True),
        torch.tensor(reported, dtype=torch.long),
        torch.tensor([zlib.crc32(text.encode()) % 2**23 for text in meanings], dtype=torch.long),
        torch.from_numpy(run_ids[reported]),
        torch.tensor([[float(x.findings.get(name, math.nan)) for name in names] for x in examples]),
        torch.tensor(places, dtype=torch.long).view(-1, 3),
        torch.from_numpy(np.array(coverage, np.float32).reshape(-1, grid**2)),
        torch.tensor(inside, dtype=torch.bool),
    )


def _views(
    model: PatientModel, example: TrainingExample, random: np.random.Generator
) -> EncodedViews:
    """Cached states or, where the settings crop, those of a crop placed at random.

    If the expert blocks are fixed, the views have been through them too.
    """
    stem, crop, pair = model.image_stem, model.settings.crop, model.pair(example.visit)
    if crop == 1:
        return model.frozen_views(pair) if model.network.trains_blocks else model.views(pair)

    def cropped(image: Radiograph) -> EncodedImage:
        at = random.random(2).tolist()
        states = stem.encode(stem.square(read_pixels(image.path), at))
        return EncodedImage(states, Frame.around(*image.size, crop, at))

    frontal, lateral = (cropped(image) if image else None for image in pair)
    views = frontal, lateral
    return views if model.network.trains_blocks else model.through_experts(views)


class Objective(nn.Module):
    """Med-ST's training losses over a `Batch`."""

    def __init__(self, network: MedST) -> None:
        super().__init__()
        self.network = network

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        """The batch's weighted losses, by name. A loss that the batch has no data for is left out."""
        network, settings, count = self.network, self.network.settings, len(batch.reported)
        images = batch.images
        features = network.encode_images(
            network.through_experts(images) if network.trains_blocks else images
        )
        summaries, words, real_words = network.encode_texts(batch.texts)
        logits = network.logits(features.patches, features.real, phrase_vectors(words[count:-1]))
        found = self._across_visits(batch, features.summary[batch.reported], summaries[:count])
        if count and settings.local_weight:
            found["local"] = self._local(
                features, batch.reported, words[:count], real_words[:count]
            )
        if (labelled := ~batch.findings.isnan()).any():
            scores = network.finding_logits(logits[:, : batch.findings.shape[1]])
            found["finding"] = functional.binary_cross_entropy_with_logits(
                scores[labelled], batch.findings[labelled]
            )
        if len(batch.places):
            found["box"] = region_loss(logits[*batch.places.T], batch.coverage, batch.inside)
        weighted = {NAMES[k]: loss * getattr(settings, f"{k}_weight") for k, loss in found.items()}
        # A batch may teach nothing, but every rank has to take a step.
        return weighted or {NAMES["local"]: 0 * words.sum()}

    def _across_visits(self, batch: Batch, images: Tensor, reports: Tensor) -> dict[str, Tensor]:
        images, reports, report_ids, run_ids = map(
            gathered, (images, reports, batch.report_ids, batch.run_ids)
        )
        if len(images) < 2:
            return {}
        g, r = self.network.image_head(images), self.network.report_head(reports)
        with torch.autocast(g.device.type, enabled=False):
            found = {"global": losses.global_loss(g, r, report_ids)}
            temporal = partial(
                losses.temporal_losses, least_variance=self.network.settings.least_variance
            )
            lengths = run_ids.unique_consecutive(return_counts=True)[1].tolist()
            cycles = [
                torch.stack([*temporal(x, y), *temporal(y, x)]).sum()
                for x, y, ids in zip(
                    *(rows.split(lengths) for rows in (g, r, report_ids)), strict=True
                )
                # Where every report says the same, no order can be learned from them.
                if len(ids.unique()) > 1
            ]
        return found | ({"time": torch.stack(cycles).mean()} if cycles else {})

    def _local(
        self, features: ImageFeatures, reported: Tensor, words: Tensor, real_words: Tensor
    ) -> Tensor:
        network = self.network
        patches, real = features.patches.flatten(1, 2), features.real.flatten(1)
        if len(reported) < len(patches):
            patches, real = patches[reported], real[reported]
        # The loss is quadratic in its queries, so only some of the real patches ask.
        asking = (torch.rand(real.shape, device=real.device) + real).topk(
            min(network.settings.patch_queries, real.shape[1])
        )[1]
        rows = torch.arange(len(asking), device=real.device)[:, None]
        return network.words_to_patches(
            words, real_words, patches, real
        ) + network.patches_to_words(patches[rows, asking], real[rows, asking], words, real_words)


def region_loss(logits: Tensor, coverage: Tensor, inside: Tensor) -> Tensor:
    """Rewards attention that covers a box evenly and stays in it, or that avoids a wrong region."""
    attention = logits.log_softmax(1).clamp_min(-50)
    share = coverage / coverage.amax(1, keepdim=True)
    wanted = torch.where(inside[:, None], share, 1 - share)
    elsewhere = -(attention + (wanted + 1e-6).log()).logsumexp(1)
    uneven = -(attention * coverage).sum(1) / coverage.sum(1)
    return (elsewhere + uneven * inside).mean()
