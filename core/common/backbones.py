"""Pretrained backbones, by Hugging Face name or from a folder."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file

from core.common import bert
from core.common.backbone_files import (
    CONFIG,
    PREPROCESSOR,
    TIMM_FOLDER,
    WEIGHTS,
    damaged,
    fetch,
    image_source,
)
from core.common.dinov2 import Dinov2
from core.common.errors import UserError
from core.common.hardware import device, fast_dtype
from core.common.language import tr

Result = TypeVar("Result")


def _transformers() -> Any:
    # Only when a backbone is loaded: training over cached outputs needs `pad`, and not these seconds.
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers


def load_tokenizer(name: str) -> Any:
    """A tokenizer to which a literal [MASK] or [SEP] in a user's text is ordinary text.

    One that does not fit its model is a `UserError`.
    """
    folder = fetch(name).folder

    def full() -> Any:
        return _transformers().AutoTokenizer.from_pretrained(folder, split_special_tokens=True)

    with _loading(folder):
        tokenizer = bert.load_fast_tokenizer(folder, full) or full()
        rows = json.loads((folder / CONFIG).read_bytes()).get("vocab_size", 0)
    # Some models round their embeddings up, so a tokenizer may be a little smaller.
    if not rows / 2 < len(tokenizer) <= rows:
        raise UserError(
            tr(
                "The tokenizer of “{name}” does not fit its model: it has {pieces} word pieces, "
                "and the model has {rows}.",
                name=name,
                pieces=len(tokenizer),
                rows=rows,
            )
        )
    return tokenizer


def load_text_model(name: str, *, dtype: torch.dtype | None = None, **options: Any) -> Any:
    """A BERT-like encoder in evaluation mode, by default in this machine's fastest precision."""
    return load_encoder(fetch(name).folder, dtype=dtype, **options)


def load_encoder(folder: Path, *, dtype: torch.dtype | None = None, **options: Any) -> Any:
    """Like `load_text_model`, from a folder that need not hold a tokenizer."""
    with _loading(folder):
        if (plain := bert.load_bert(folder)) is not None:
            return plain.to(device(), dtype or fast_dtype()).eval()
        model, report = _transformers().AutoModel.from_pretrained(
            folder, dtype=dtype or fast_dtype(), output_loading_info=True, **options
        )
    # transformers fills these with random numbers. Nothing here reads the pooler.
    if absent := sorted(key for key in report["missing_keys"] if not key.startswith("pooler.")):
        raise UserError(
            tr("The model “{name}” is incomplete: it has no {files}.", name=folder, files=absent[0])
        )
    return model.to(device()).eval()


def load_image_model(name: str, *, dtype: torch.dtype | None = None, **options: Any) -> Any:
    """A timm model without its classifier, by timm name, `hf-hub:NAME` or `local-dir:FOLDER`."""
    import timm

    folder = fetch(image_source(name)).folder
    with _loading(folder):
        source = f"{TIMM_FOLDER}{folder}"
        model = timm.create_model(source, pretrained=True, num_classes=0, **options)
    return model.to(device(), dtype or fast_dtype()).eval()


def load_dinov2(name: str, size: int) -> Dinov2 | None:
    """In float32, for images of this size. None if the model is no DINOv2 with plain layers."""
    folder = fetch(name).folder
    with _loading(folder):
        config = json.loads((folder / CONFIG).read_bytes())
        if config.get("model_type") != "dinov2" or config.get("use_swiglu_ffn"):
            return None
        # Only transformers reads the older and the sharded formats.
        path = folder / WEIGHTS[0]
        weights = (
            load_file(path)
            if path.exists()
            else load_encoder(folder, dtype=torch.float32).state_dict()
        )
        return Dinov2(config, json.loads((folder / PREPROCESSOR).read_bytes()), weights, size)


@contextmanager
def _loading(folder: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, KeyError, SafetensorError) as error:
        raise damaged(folder, error) from error


def length_batches(lengths: Sequence[int], tokens: int = 2048) -> Iterator[list[int]]:
    """Positions grouped by similar length, about `tokens` a batch, so that little is padding."""
    batch: list[int] = []
    for position in np.argsort(lengths, kind="stable").tolist():
        if batch and (len(batch) + 1) * lengths[position] > tokens:
            yield batch
            batch = []
        batch.append(position)
    if batch:
        yield batch


def by_length(
    lengths: Sequence[int], compute: Callable[[list[int]], Iterable[Result]], tokens: int = 2048
) -> list[Result]:
    """Call `compute` on batches of similar length, and return its results in the original order."""
    found: dict[int, Result] = {}
    for batch in length_batches(lengths, tokens):
        found.update(zip(batch, compute(batch), strict=True))
    return [found[position] for position in range(len(lengths))]


def additive_mask(real: torch.Tensor, dtype: torch.dtype = torch.float32) -> torch.Tensor:
    """[batch, 1, 1, tokens], the only kind of mask that all of transformers' attentions obey."""
    # Finite in every precision, which float32's least value is not once autocast has rounded it.
    return ((~real)[:, None, None] * -1e4).to(dtype)


def pad(rows: Sequence[np.ndarray], value: float = 0) -> tuple[torch.Tensor, torch.Tensor]:
    """Rows of unequal length as one tensor, and a boolean mask of what is not padding."""
    lengths = np.array([len(row) for row in rows])
    padded = np.full((len(rows), lengths.max(), *rows[0].shape[1:]), value, rows[0].dtype)
    for target, row in zip(padded, rows, strict=True):
        target[: len(row)] = row
    return torch.from_numpy(padded), torch.from_numpy(np.arange(lengths.max()) < lengths[:, None])


@torch.inference_mode()
def token_states(
    model: Any,
    token_ids: Sequence[Sequence[int] | np.ndarray],
    layers: Sequence[int] | None = None,
) -> list[np.ndarray]:
    """The encoder's last states, [tokens, width], for each sequence in the order given.

    With `layers`, such as (-2, -1), those hidden states: [tokens, layers, width].
    """

    def read(batch: list[int]) -> list[np.ndarray]:
        ids, real = pad([np.asarray(token_ids[at]) for at in batch], model.config.pad_token_id)
        output = model(
            input_ids=ids.to(model.device),
            attention_mask=real.to(model.device),
            output_hidden_states=bool(layers),
        )
        states = (
            torch.stack([output.hidden_states[layer] for layer in layers], 2)
            if layers
            else output.last_hidden_state
        )
        rows = zip(batch, states.float().cpu().numpy(), strict=True)
        return [row[: len(token_ids[at])] for at, row in rows]

    # A processor is quickest on a batch whose states stay in its cache.
    return by_length(list(map(len, token_ids)), read, 768 if model.device.type == "cpu" else 8192)
