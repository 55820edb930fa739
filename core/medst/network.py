"""The part of Med-ST that trains: expert blocks, upper text layers and four heads."""

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from core.common.backbones import additive_mask
from core.common.hardware import fast_dtype, mixed_precision
from core.medst.backbone import TextBatch
from core.medst.geometry import EncodedViews
from core.medst.losses import HIDDEN, LocalAlignment
from core.medst.settings import Settings


class ImageBatch(NamedTuple):
    """Visits' images, with no stand-in for a missing view.

    `slots` is [visits, views]: rows of `states` and `real`, or -1. With no lateral it has one column.
    """

    states: Tensor
    real: Tensor
    slots: Tensor

    @classmethod
    def of(cls, visits: Sequence[EncodedViews]) -> "ImageBatch":
        """Stack the images of these visits. Each visit needs at least one."""
        images = [image for visit in visits for image in visit if image]
        grid = math.isqrt(len(images[0].states) - 1)
        present = torch.tensor([[image is not None for image in visit] for visit in visits])
        slots = (present.flatten().cumsum(0).view_as(present) - 1).masked_fill(~present, -1)
        return cls(
            torch.from_numpy(np.stack([image.states for image in images])),
            torch.from_numpy(
                np.stack([image.frame.real_patches(grid).ravel() for image in images])
            ),
            slots if present[:, 1].any() else slots[:, :1],
        )


class ImageFeatures(NamedTuple):
    """The image encoder's output for a batch of visits.

    patches: [visits, views, patches, width]. real: false for padding and for missing views.
    summary: [visits, features], the input of the global head. class_token: [visits, width].
    """

    patches: Tensor
    real: Tensor
    summary: Tensor
    class_token: Tensor


class Head(nn.Module):
    """The paper's head, after a fixed standardisation: a few of a ViT's channels dwarf the others."""

    mean: Tensor
    spread: Tensor

    def __init__(
        self, width: int, settings: Settings, batch_norm: bool, dropout: float = 0
    ) -> None:
        super().__init__()
        self.dropout, self.calibrating = dropout, False
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("spread", torch.ones(width))
        norm = nn.BatchNorm1d if batch_norm else nn.Identity
        self.widen = nn.Linear(width, settings.head_width)
        self.rest = nn.Sequential(
            norm(settings.head_width),
            nn.ReLU(),
            nn.Linear(settings.head_width, settings.vector_width),
            norm(settings.vector_width, affine=False),
        )

    def forward(self, rows: Tensor) -> Tensor:
        """Project [rows, width] to unit vectors in the space that images and texts share."""
        if self.calibrating and len(rows) > 1:
            spread, self.mean = torch.std_mean(rows.float(), 0)
            self.spread = spread + 0.05 * spread.mean() + 1e-6
        # Scaling and dropping channels in the weights costs nothing, however many patches there are.
        weight = self.widen.weight * functional.dropout(
            1 / self.spread, self.dropout, self.training
        )
        hidden = functional.linear(rows - self.mean.to(rows.dtype), weight, self.widen.bias)
        return functional.normalize(self.rest(hidden).float(), dim=1)


class MedST(nn.Module):
    """The trainable layers. Its inputs are the outputs of `ImageStem` and `TextStem`."""

    def __init__(
        self,
        settings: Settings,
        blocks: Sequence[nn.Module],
        text_layers: Sequence[nn.Module],
        image_width: int,
        text_width: int,
        findings: int,
    ) -> None:
        super().__init__()
        self.settings = settings
        self.blocks, self.text_layers = nn.ModuleList(blocks), nn.ModuleList(text_layers)
        summary_width = image_width + 2 * settings.vector_width * settings.pool_tokens
        self.image_head = Head(summary_width, settings, batch_norm=True)
        self.report_head = Head(text_width, settings, batch_norm=True)
        self.patch_head = Head(image_width, settings, settings.local_batch_norm, settings.dropout)
        self.word_head = Head(text_width, settings, settings.local_batch_norm)
        self.words_to_patches = LocalAlignment(settings.vector_width)
        self.patches_to_words = LocalAlignment(settings.vector_width)
        self.finding_bias = nn.Parameter(torch.full((findings,), -2.0))

    @torch.no_grad()
    def calibrate(self, images: ImageBatch, texts: TextBatch) -> None:
        """Fix each head's standardisation from these examples, before any training."""
        heads = [module for module in self.eval().modules() if isinstance(module, Head)]
        for head in heads:
            head.calibrating = True
        with mixed_precision():
            self.image_head(self.encode_images(self.through_experts(images)).summary)
            self.report_head(self.encode_texts(texts)[0])
        for head in heads:
            head.calibrating = False

    def encode_images(self, images: ImageBatch) -> ImageFeatures:
        """Compute patch vectors and summaries. Pass the images through `through_experts` first."""
        tokens, slots = images.states, images.slots
        if tokens.dtype == torch.float16:  # As they are stored, which is no form to compute in.
            tokens = tokens.to(fast_dtype())
        tokens = functional.layer_norm(tokens, tokens.shape[2:])
        patches = self.patch_head(tokens[:, 1:].flatten(0, 1)).unflatten(0, (len(tokens), -1))
        real = images.real[slots] & (slots >= 0)[..., None]
        sums = (images.real[:, None].to(tokens.dtype) @ tokens[:, 1:])[:, 0].float()
        mean = (sums[slots] * (slots >= 0)[..., None]).sum(1) / real.sum((1, 2))[:, None]
        first = torch.where(slots[:, 0] >= 0, slots[:, 0], slots[:, -1])
        class_token = tokens[:, 0][first].float()
        by_visit = patches[:, None] if slots.shape[1] == 1 else patches[slots]
        summary = class_token
        if self.settings.pool_tokens:
            # A frozen class token hardly shows a small lesion, but the trained patches do.
            own, shown = by_visit.detach().flatten(1, 2), real.flatten(1)[..., None]
            typical = (shown.mT.float() @ own)[:, 0] / shown.sum(1)
            summary = torch.cat(
                [class_token + mean, typical, own.masked_fill(~shown, -1).amax(1)], 1
            )
        return ImageFeatures(by_visit, real, summary, class_token)

    @property
    def trains_blocks(self) -> bool:
        """Whether the expert blocks receive gradients. If not, their output can be cached."""
        return any(parameter.requires_grad for parameter in self.blocks.parameters())

    def through_experts(self, images: ImageBatch) -> ImageBatch:
        """Run the expert blocks. Visits are grouped by their views, so a missing one costs nothing."""
        if not self.blocks:
            return images
        states, size = images.states.float(), images.states.shape[1]
        output, present = torch.empty_like(states), images.slots >= 0
        for pattern in present.unique(dim=0):
            own = images.slots[(present == pattern).all(1)][:, pattern]
            tokens = torch.cat([states[own[:, 0]], states[own[:, 1:], 1:].flatten(1, 2)], 1)
            # A processor is quicker with one visit, whose attention fits its cache.
            parts = list(tokens.split(1 if tokens.is_cpu else len(tokens)))
            for block in self.blocks:
                parts = [block(part, size if pattern[0] else 1) for part in parts]
            tokens = torch.cat(parts)
            output[own, 0] = tokens[:, None, 0]
            output[own, 1:] = tokens[:, 1:].unflatten(1, (-1, size - 1))
        return images._replace(states=output)

    def encode_texts(self, texts: TextBatch) -> tuple[Tensor, Tensor, Tensor]:
        """Each text's summary, its words [texts, words, width], and which of those are real."""
        states = texts.states
        for layer in self.text_layers:
            states = layer(states, attention_mask=additive_mask(texts.real))
        real = texts.pieces_of.any(2)
        sums = (texts.pieces_of @ states).float()
        words = sums.new_zeros(*real.shape, self.settings.vector_width)
        words[real] = self.word_head(sums[real])
        mean = (states * texts.real[..., None]).sum(1) / texts.real.sum(1, keepdim=True)
        return (mean if self.settings.pool_tokens else states[:, 0]).float(), words, real

    def logits(self, patches: Tensor, real: Tensor, queries: Tensor) -> Tensor:
        """How well each query fits each patch, [visits, queries, views, patches].

        Their softmax is the paper's attention A. With `smoothing`, neighbours share their evidence.
        `centre_pull` handicaps the edges, where side markers and burnt-in text offer shortcuts.
        """
        with torch.autocast(patches.device.type, enabled=False):
            logits = (patches @ queries.T / self.settings.map_temperature).permute(0, 3, 1, 2)
            shown = real[:, None].float()
            if sigma := self.settings.smoothing:
                logits = blur(logits * shown, sigma) / blur(shown, sigma).clamp_min(1e-6)
            across = torch.linspace(-1, 1, math.isqrt(real.shape[2]), device=real.device).square()
            logits = logits - self.settings.centre_pull * (across[:, None] + across).flatten()
            return logits.masked_fill(~real[:, None], HIDDEN)

    def finding_logits(self, logits: Tensor) -> Tensor:
        """A finding's score is pooled from its own map, so the map is the evidence for the score."""
        return logits.flatten(2).logsumexp(2) - math.log(logits.shape[3]) + self.finding_bias


def phrase_vectors(words: Tensor) -> Tensor:
    """One unit vector a phrase, from word vectors [phrases, words, width] padded with zeros."""
    return functional.normalize(words.sum(1), dim=1)


def blur(values: Tensor, sigma: float) -> Tensor:
    """A Gaussian over the last dimension, which is a square grid. `sigma` is a share of its side."""
    grid = math.isqrt(values.shape[-1])
    kernel = _gaussian(grid, sigma, values.device)
    return (kernel @ values.unflatten(-1, (grid, grid)) @ kernel).flatten(-2)


@cache
def _gaussian(grid: int, sigma: float, device: torch.device) -> Tensor:
    places = torch.arange(grid, device=device) / grid
    kernel = (-((places[:, None] - places) / sigma).square() / 2).exp()
    return kernel / kernel[grid // 2].sum()
