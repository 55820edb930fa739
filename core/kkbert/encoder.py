"""The `compact` network's trained layers as an encoder of single texts, whose states are cached."""

import hashlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from safetensors.torch import save

from core.common.backbones import pad
from core.common.cache import FrozenCache
from core.common.files import text_digest
from core.common.hardware import device, mixed_precision
from core.common.language import tr_noop
from core.common.progress import Progress, silent
from core.kkbert.backbone import shared_bert, tokenize
from core.kkbert.batch_cache import BatchCache
from core.kkbert.hashing import unit
from core.kkbert.interaction import ENCODER, CompactKKBert
from core.kkbert.settings import Settings

CACHED_TEXTS = 500
TEXTS_AT_ONCE = 128


class Tokens(NamedTuple):
    """A text's piece ids with [CLS] and [SEP], and the spans of the pieces between those."""

    ids: np.ndarray
    spans: np.ndarray


class EncodedText(NamedTuple):
    """A text's pieces, and a row of `states` for each of their spans."""

    tokens: Tokens
    states: np.ndarray


def tokens_of(texts: Sequence[str], settings: Settings) -> list[Tokens]:
    """The pieces of the first `side_length` characters of each text."""
    starts = [text[: settings.side_length] for text in texts]
    return list(map(Tokens._make, tokenize(settings.backbone, starts))) if texts else []


@torch.no_grad()
def embedded(tokens: Sequence[Tokens], settings: Settings) -> list[torch.Tensor]:
    """The backbone's embeddings of each text. They do not train, so no model has its own copy."""
    ids = pad([each.ids for each in tokens])[0].to(device())
    rows = shared_bert(settings.backbone).embeddings(input_ids=ids)
    return [row[: len(each.ids)] for row, each in zip(rows, tokens, strict=True)]


class Encoder:
    """Encodes texts with layers that no longer change. `identity` tells these from others."""

    def __init__(
        self, network: CompactKKBert, settings: Settings, cache: Path | None = None
    ) -> None:
        self.network, self.settings = network, settings
        digest = hashlib.sha256(save(network.stored_parts()[ENCODER])).hexdigest()
        self.identity = text_digest("kkbert", digest, str(settings.side_length))
        self.text_cache: BatchCache[str, EncodedText] = BatchCache(CACHED_TEXTS)
        self.cache = cache
        """The disk cache to read states from. Only `fill_cache` writes them to it."""

    def encode(self, texts: Iterable[str]) -> dict[str, EncodedText]:
        """Encode these texts, or take them from a cache. Returns the result by text."""
        texts = list(dict.fromkeys(texts))
        return dict(zip(texts, self.text_cache.get_many(texts, self._encode), strict=True))

    def fill_cache(self, texts: Sequence[str], cache: Path, progress: Progress = silent) -> None:
        """Store these texts' states in the folder `cache`, which `encode` reads from now on."""
        self.cache = cache
        FrozenCache(cache, self.identity).fill(
            list(map(text_digest, texts)),
            lambda rows: self._states(tokens_of([texts[at] for at in rows], self.settings)),
            stage=tr_noop("Reading questions and answers"),
            progress=progress,
            shard_size=512,
        )

    def vectors(self, texts: Sequence[str]) -> np.ndarray:
        """A unit vector for each text, to search with: its states' mean, weighted by rarity.

        It owes nothing to keywords, the graph or a quick retrain, so an index outlives those.
        """
        rarity, found = self.network.rarity.cpu().numpy(), []
        for start in range(0, len(texts), CACHED_TEXTS):
            encoded = self.encode(some := texts[start : start + CACHED_TEXTS])
            own = map(encoded.__getitem__, some)
            found += [
                rarity[tokens.ids[1:-1]] @ states.astype(np.float32) for tokens, states in own
            ]
        return unit(np.array(found, np.float32).reshape(len(texts), len(self.network.gate)))

    def stored_vectors(self, texts: Sequence[str], progress: Progress = silent) -> np.ndarray:
        """`vectors` as float16, which are kept in the disk cache if there is one."""
        if not (self.cache and texts):
            return self.vectors(texts).astype(np.float16)
        rows = FrozenCache(self.cache, self.identity, "vectors").get(
            list(map(text_digest, texts)),
            lambda missing: list(self.vectors([texts[at] for at in missing])[:, None]),
            stage=tr_noop("Indexing answers"),
            progress=progress,
            shard_size=512,
        )
        return np.concatenate(rows)

    def _encode(self, texts: list[str]) -> list[EncodedText]:
        tokens = tokens_of(texts, self.settings)
        store = self.cache and FrozenCache(self.cache, self.identity)
        held = [store.held(text_digest(text)) if store else None for text in texts]
        missing = [own for own, states in zip(tokens, held, strict=True) if states is None]
        computed = iter(self._states(missing))
        return [
            EncodedText(own, next(computed) if states is None else states)
            for own, states in zip(tokens, held, strict=True)
        ]

    @torch.inference_mode()
    def _states(self, tokens: Sequence[Tokens]) -> list[np.ndarray]:
        """As float16, so that a text has the same states from the cache and without it."""
        order = np.argsort([len(each.ids) for each in tokens], kind="stable")
        found: dict[int, np.ndarray] = {}
        for start in range(0, len(order), TEXTS_AT_ONCE):
            rows = order[start : start + TEXTS_AT_ONCE]
            inputs = embedded([tokens[at] for at in rows], self.settings)
            with mixed_precision():
                states = self.network.encode(inputs)
            found.update(zip(rows, (each.half().cpu().numpy() for each in states), strict=True))
        return [found[at] for at in range(len(tokens))]
