"""The text encoder's frozen part: word pieces in, their states and their words out."""

import copy
import threading
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from core.common import backbones
from core.common.errors import UserError
from core.common.hardware import device, fast_dtype
from core.common.language import tr
from core.medst.lexicon import units
from core.medst.settings import Settings

REMEMBERED_TEXTS = 4096


class Texts(NamedTuple):
    """`states` is [texts, pieces, width]. `pieces_of` is [texts, words, pieces], 1 for a word's own."""

    states: Tensor
    real: Tensor
    pieces_of: Tensor


@lru_cache(maxsize=2)
def _bert(name: str, dtype: torch.dtype) -> tuple[Any, Any, threading.Lock]:
    model = backbones.load_text_model(name, dtype=dtype).requires_grad_(False)
    if not hasattr(getattr(model, "encoder", None), "layer") or model.config.model_type == "mpnet":
        raise UserError(
            tr("“{name}” is not built like BERT, as the text_backbone has to be.", name=name)
        )
    return model, backbones.load_tokenizer(name), threading.Lock()


class TextStem:
    """Reports are patient text, so their states are remembered in memory only."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        dtype = torch.float32 if settings.trained_text_layers else fast_dtype()
        self._model, self._tokenizer, self._tokenizing = _bert(settings.text_backbone, dtype)
        self._remembered = lru_cache(REMEMBERED_TEXTS)(self._encode)
        self.width: int = self._model.config.hidden_size
        if settings.frozen_text_layers + settings.trained_text_layers > len(
            self._model.encoder.layer
        ):
            raise UserError(
                tr(
                    "“{text_backbone}” has {count} layers, which is "
                    "fewer than frozen_text_layers and trained_text_layers together.",
                    text_backbone=settings.text_backbone,
                    count=len(self._model.encoder.layer),
                )
            )

    def trained_layers(self) -> list[nn.Module]:
        first = self._settings.frozen_text_layers
        layers = self._model.encoder.layer[first : first + self._settings.trained_text_layers]
        return [copy.deepcopy(layer).requires_grad_() for layer in layers]

    def __call__(self, texts: Sequence[str], *, remember: bool = False) -> Texts:
        encode = self._remembered if remember else self._encode
        states, owners = zip(*map(encode, texts), strict=True)
        padded, real = backbones.pad(states)
        owner, _ = backbones.pad(owners, -1)
        words = torch.arange(max(1, int(owner.max()) + 1))
        return Texts(padded.float(), real, (owner[:, None] == words[:, None]).float())

    @torch.no_grad()
    def _encode(self, text: str) -> tuple[np.ndarray, np.ndarray]:
        """The pieces' states, and the number of the word that each belongs to, or -1."""
        limit = self._settings.word_pieces
        read = units(text)[:limit]
        with self._tokenizing:  # A fast tokenizer refuses two threads at once.
            pieces = self._tokenizer(
                [unit.text for unit in read] or ["."],
                is_split_into_words=True,
                truncation=True,
                max_length=limit,
            )
        numbers = {at: n for n, at in enumerate(at for at, u in enumerate(read) if u.is_word)}
        states = self._model.embeddings(torch.tensor([pieces["input_ids"]], device=device()))
        for layer in self._model.encoder.layer[: self._settings.frozen_text_layers]:
            states = layer(states)
        owners = np.array([numbers.get(at, -1) for at in pieces.word_ids()])
        return states[0].half().cpu().numpy(), owners
