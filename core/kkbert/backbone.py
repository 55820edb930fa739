"""The pretrained backbone and its tokenizer."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import torch

from core.common.backbones import load_text_model, load_tokenizer
from core.common.errors import UserError
from core.common.language import tr

# One character can become several pieces, and two sides must fit BERT's 512 positions.
MOST_PIECES = 254
WORD_START = "▁"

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


shared_bert = lru_cache(maxsize=2)(load_bert)
"""Loaded once for the whole process, where it stays memory-mapped. Do not change the result."""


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
