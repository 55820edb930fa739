"""The frozen backbones' features of names, masked sentences and images, cached on disk."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image, ImageOps

from core.common.backbone_files import fetch, image_source
from core.common.cache import FrozenCache
from core.common.files import text_digest
from core.common.language import tr_noop
from core.common.progress import Progress, silent
from core.multiexpan.corpus import Corpus
from core.multiexpan.settings import COMPACT, MOST_ENCODED_ENTITIES
from core.multiexpan.vectors import sum_by_entity

IMAGE_SIDE = 192
TILE_SIDE = 32
TILES = (IMAGE_SIDE // TILE_SIDE) ** 2
LONGEST_TOKEN = 20
NAME_TOKENS = 48
MOST_CLUSTERED = 500
"""The sentences of one entity that are read to tell its senses apart."""


def _backbones() -> Any:
    # Only on a cache miss: torch and transformers take seconds to import.
    from core.common import backbones

    return backbones


@dataclass(frozen=True)
class FeatureExtractor:
    """Runs pretrained backbones over a corpus. Whatever the folder `cache` has is not run again."""

    corpus: Corpus
    cache: Path
    progress: Progress = silent

    def names(self, rows: np.ndarray, backbone: str) -> np.ndarray:
        """[rows, width]: the mean state of each name."""
        return self.phrases(self.corpus.names.take(rows), backbone)

    def phrases(self, names: Sequence[str], backbone: str) -> np.ndarray:
        """[names, width]: the mean state of each, which need not be an entity's."""

        def compute(positions: list[int]) -> list[np.ndarray]:
            tokenizer, model = _text_model(backbone, 0)
            ids = tokenizer(
                [names[at] for at in positions], truncation=True, max_length=NAME_TOKENS
            )
            return _means(_backbones().token_states(model, ids["input_ids"]))

        found = FrozenCache(self.cache, "names", fetch(backbone).digest).get(
            list(map(text_digest, names)),
            compute,
            stage=tr_noop("Reading the names"),
            progress=self.progress,
        )
        return np.concatenate(found, dtype=np.float32)

    def masked_states(
        self,
        samples: pd.DataFrame,
        backbone: str,
        window: int,
        dropped_layers: int = 0,
        *,
        averaged: bool = False,
    ) -> list[np.ndarray]:
        """[tokens, width] for each sample: `window` tokens on each side of its masked mention.

        The mask's state is moved to the front. Later layers add no positions, so order is free.
        If `averaged`, only the tokens' mean is kept, in a thirtieth of the room.
        """
        reach, texts = window * LONGEST_TOKEN, self.corpus.sentences.take(samples["sentence"])
        spans = zip(texts, samples["start"].tolist(), samples["end"].tolist(), strict=True)
        sides = [
            (text[max(0, start - reach) : start], text[end : end + reach])
            for text, start, end in spans
        ]

        def compute(positions: list[int]) -> list[np.ndarray]:
            tokenizer, model = _text_model(backbone, dropped_layers)
            lefts, rights = (
                tokenizer(list(side), add_special_tokens=False)["input_ids"]
                for side in zip(*(sides[at] for at in positions), strict=True)
            )
            heads = [[tokenizer.cls_token_id, *left[-window:]] for left in lefts]
            ids = [
                [*head, tokenizer.mask_token_id, *right[:window], tokenizer.sep_token_id]
                for head, right in zip(heads, rights, strict=True)
            ]
            states = _backbones().token_states(model, ids)
            if averaged:
                return _means(states)
            return [np.roll(each, -len(head), 0) for each, head in zip(states, heads, strict=True)]

        kind = "masked means" if averaged else "masked"
        store = FrozenCache(
            self.cache, kind, fetch(backbone).digest, str(window), str(dropped_layers)
        )
        keys = [text_digest(*pair) for pair in sides]
        return store.get(
            keys, compute, stage=tr_noop("Reading the contexts"), progress=self.progress
        )

    def contexts(self, samples: pd.DataFrame, backbone: str) -> np.ndarray:
        """[samples, width]: the mean token state of each masked sentence."""
        unread = len(self.corpus.imported) > MOST_ENCODED_ENTITIES
        states = self.masked_states(samples, backbone, COMPACT.window_tokens, averaged=unread)
        return np.concatenate(_means(states))

    def entity_contexts(self, rows: np.ndarray, backbone: str) -> np.ndarray:
        """[rows, width]: the sum of each entity's `contexts`. `rows` must be in ascending order."""
        # The corpus's first mention gives the width, should none of these rows have one.
        samples = self.corpus.samples(rows)
        first = self.corpus.samples(self.corpus.mentions["entity"].to_numpy()[:1])[:1]
        contexts = self.contexts(pd.concat([first, samples]), backbone)[1:]
        return sum_by_entity(contexts, rows.searchsorted(samples["entity"]), len(rows))

    def pictures(self, images: Sequence[str], backbone: str) -> list[np.ndarray]:
        """[1, width] for each whole image, prepared as the backbone expects."""

        def encode(model: Any, batch: list[Image.Image]) -> Any:
            config = model.pretrained_cfg
            pixels = _pixels(batch, config["input_size"][-1], model)
            mean, deviation = (
                pixels.new_tensor(config[key])[:, None, None] for key in ("mean", "std")
            )
            return model((pixels - mean) / deviation)[:, None]

        return self._images(
            images, backbone, encode, "pictures", tr_noop("Looking at the pictures")
        )

    def tiles(self, images: Sequence[str], backbone: str) -> list[np.ndarray]:
        """[36, width] for each image: every 32×32 tile pooled by itself, in reading order."""

        def encode(model: Any, batch: list[Image.Image]) -> Any:
            pixels = _pixels(batch, IMAGE_SIDE, model)
            tiles = pixels.unfold(2, TILE_SIDE, TILE_SIDE).unfold(3, TILE_SIDE, TILE_SIDE)
            flat = tiles.permute(0, 2, 3, 1, 4, 5).reshape(-1, 3, TILE_SIDE, TILE_SIDE)
            return model(flat).view(len(batch), TILES, -1)

        return self._images(
            images, backbone, encode, "tiles", tr_noop("Cutting the pictures into tiles")
        )

    def _images(
        self,
        images: Sequence[str],
        backbone: str,
        encode: Callable[..., Any],
        kind: str,
        stage: str,
    ) -> list[np.ndarray]:
        if not images:
            return []
        load = cache(lambda: _backbones().load_image_model(backbone).requires_grad_(False))

        def compute(positions: list[int]) -> list[np.ndarray]:
            arrays = []
            for start in range(0, len(positions), 16):
                paths = (self.corpus.files.path(images[at]) for at in positions[start : start + 16])
                arrays += list(encode(load(), list(map(_open, paths))).float().cpu().numpy())
            return arrays

        store = FrozenCache(self.cache, kind, fetch(image_source(backbone)).digest)
        return store.get(images, compute, stage=stage, progress=self.progress, shard_size=128)


def _means(states: list[np.ndarray]) -> list[np.ndarray]:
    return [each.mean(0, np.float32, keepdims=True) for each in states]


@lru_cache(maxsize=1)
def _text_model(backbone: str, dropped_layers: int) -> tuple[Any, Any]:
    # Over a few tokens, plain attention is a quarter quicker than the fused kernel.
    model = _backbones().load_text_model(backbone, attn_implementation="eager")
    if dropped_layers:
        model.encoder.layer = model.encoder.layer[:-dropped_layers]
    return _backbones().load_tokenizer(backbone), model


def _open(path: Path) -> Image.Image:
    with Image.open(path) as image:
        upright = ImageOps.exif_transpose(image).convert("RGBA")
    # Drawings are often black on transparent, which plain RGB would turn into black on black.
    return Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright).convert("RGB")


def _pixels(batch: list[Image.Image], side: int, model: Any) -> Any:
    """[images, 3, side, side] in [0, 1], in the model's precision and on its device."""
    resized = np.stack([np.asarray(image.resize((side, side))) for image in batch])
    return next(model.parameters()).new_tensor(resized / np.float32(255)).permute(0, 3, 1, 2)
