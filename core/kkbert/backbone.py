"""The backbone's frozen layers. They encode each text alone, so its states can be cached."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from core.common.backbone_files import fetch
from core.common.backbones import load_text_model, load_tokenizer, token_states
from core.common.cache import FrozenCache
from core.common.errors import UserError
from core.common.files import text_digest
from core.common.hardware import fast_dtype
from core.common.language import tr, tr_noop
from core.common.progress import Progress, silent
from core.kkbert.batch_cache import BatchCache
from core.kkbert.settings import Settings

# One character can become several pieces, and two sides must fit BERT's 512 positions.
MOST_PIECES = 254
WORD_START = "▁"
CACHED_TEXTS = 250

shared_tokenizer = lru_cache(maxsize=2)(load_tokenizer)


def load_bert(backbone: str) -> Any:
    """Load a text backbone in float32. Raises a `UserError` unless it is a BERT."""
    # At these lengths plain attention is faster on a CPU than PyTorch's fused kernel.
    model = load_text_model(backbone, dtype=torch.float32, attn_implementation="eager")
    if model.config.model_type != "bert":
        raise UserError(
            tr("“{backbone}” is not built like BERT. Name a backbone that is.", backbone=backbone)
        )
    return model


@lru_cache(maxsize=2)
def shared_encoder(backbone: str) -> Any:
    """Load the backbone once for the whole process, in the device's fastest precision.

    The embeddings, most of a multilingual model, stay memory-mapped. Do not change the result.
    """
    model = load_bert(backbone)
    model.encoder.to(fast_dtype())
    model.embeddings.register_forward_hook(lambda _, __, states: states.to(fast_dtype()))
    model.pooler = None
    return model


class EncodedText(NamedTuple):
    """One text's word pieces, and their states at the top of the frozen layers.

    `ids` and `states` have a row for [CLS], each piece and [SEP]; `spans` for the pieces alone.

    `vector` is the mean of the encoder's last layer, which is how sentence encoders are pooled.
    """

    ids: np.ndarray
    spans: np.ndarray
    states: np.ndarray
    vector: np.ndarray


def tokenize(backbone: str, texts: Sequence[str]) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each text's piece ids with [CLS] and [SEP], and the spans of the pieces between those."""
    tokenizer = shared_tokenizer(backbone)
    found = tokenizer(list(texts), return_offsets_mapping=True, return_attention_mask=False)
    word_start = tokenizer.convert_tokens_to_ids(WORD_START)
    rows = []
    for ids, offsets in zip(found["input_ids"], found["offset_mapping"], strict=True):
        kept = np.array([*ids[:-1][: 1 + MOST_PIECES], ids[-1]])
        spans = np.array(offsets[1 : len(kept) - 1], dtype=np.int64).reshape(-1, 2)
        # Alone, that mark stands for no character, though it is given the next one's place.
        bare = (kept[1:-1] == word_start) & (word_start != tokenizer.unk_token_id)
        spans[bare, 1] = spans[bare, 0]
        rows.append((kept, spans))
    return rows


class FrozenLayers:
    """Runs the first `side_length` characters of texts through the layers that do not train."""

    def __init__(self, settings: Settings, cache: Path | None = None) -> None:
        self.settings = settings
        self.text_cache: BatchCache[str, EncodedText] = BatchCache(CACHED_TEXTS)
        self.cache = cache
        """The disk cache to read states from. Only `fill_cache` writes to it."""

    def encode(self, texts: Sequence[str]) -> dict[str, EncodedText]:
        """Encode these texts, or take them from a cache. Returns the result by text."""
        return dict(zip(texts, self.text_cache.get_many(texts, self._encode), strict=True))

    def fill_cache(self, texts: Iterable[str], cache: Path, progress: Progress = silent) -> None:
        """Store these texts' states in the folder `cache`, which `encode` reads from now on."""
        self.cache, starts = cache, self._starts(texts)

        def compute(positions: list[int]) -> list[np.ndarray]:
            tokens = tokenize(self.settings.backbone, [starts[at] for at in positions])
            return self.compute([ids for ids, _ in tokens])

        keys, stage = list(map(text_digest, starts)), tr_noop("Reading questions and answers")
        self._store(cache).fill(keys, compute, stage=stage, progress=progress, shard_size=512)

    def compute(self, token_ids: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Run the backbone. Each text gets one array: its states, and its vector as the last row."""
        model = shared_encoder(self.settings.backbone)
        layers = -1 - self.settings.trained_layers, -1
        return [
            np.vstack([states[:, 0], states[:, 1].mean(0)]).astype(np.float16)
            for states in token_states(model, token_ids, layers)
        ]

    def _encode(self, texts: list[str]) -> list[EncodedText]:
        starts = self._starts(texts)
        tokens = tokenize(self.settings.backbone, starts)
        store = self.cache and self._store(self.cache)
        held = [store.held(text_digest(start)) if store else None for start in starts]
        missing = [ids for (ids, _), own in zip(tokens, held, strict=True) if own is None]
        computed = iter(self.compute(missing) if missing else ())
        rows = [next(computed) if own is None else own for own in held]
        return [EncodedText(*own, row[:-1], row[-1]) for own, row in zip(tokens, rows, strict=True)]

    def _starts(self, texts: Iterable[str]) -> list[str]:
        return [text[: self.settings.side_length] for text in texts]

    def _store(self, cache: Path) -> FrozenCache:
        backbone, layers = fetch(self.settings.backbone).digest, str(self.settings.trained_layers)
        return FrozenCache(cache, "kkbert", backbone, layers)
