"""Recognises a model that was trained with a tokenizer that had no vocabulary.

The first release could load a tokenizer with only its five special tokens, which reads every word
as unknown. Its model folders do not record their backbones, so each test here looks for the trace
that such training leaves in the folder's own numbers. Nothing here asks the network.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open

from core.common.backbone_files import weights_on_disk

SPECIAL_TOKENS = 5
UNKNOWN, START, END = 1, 2, 3
"""The ids that a BERT tokenizer with no vocabulary gives."""
MOST_COMPARED = 1000
SAME_VECTOR = 0.05
"""Unit vectors that are nearer than this differ only by rounding."""


def has_vocabulary(folder: Path) -> bool | None:
    """Whether the model in this folder could tell words apart when it was trained.

    None if only its text backbone could tell, and that is not on this machine.
    """
    tests = {
        "signal-name.npy": _entity_model,
        "evidence.safetensors": _embeddings_were_trained,
        "knowledge.json": _patient_model,
    }
    return next((test(folder) for file, test in tests.items() if (folder / file).exists()), True)


def _entity_model(folder: Path) -> bool:
    """Without a vocabulary, all names with the same number of words have the same vector."""
    names = json.loads((folder / "names.json").read_bytes())
    some = range(0, len(names), 1 + len(names) // MOST_COMPARED)
    rows = list({names[row].casefold(): row for row in some}.values())
    signals = [folder / f"signal-{name}.npy" for name in ("name", "meaning")]
    return not any(
        _mostly_repeated(np.load(path, mmap_mode="r")[rows] / 127)
        for path in filter(Path.exists, signals)
    )


def _embeddings_were_trained(folder: Path) -> bool | None:
    """For a QA model of the paper's profile. The others are outdated, and so are not checked.

    Training turns the embeddings of the pieces it reads. Weight decay only shortens the others.
    """
    if (backbone := weights_on_disk(_setting(folder, "backbone"))) is None:
        return None
    import torch

    from core.common.backbones import load_encoder

    encoder = load_encoder(backbone, dtype=torch.float32)
    before = encoder.embeddings.word_embeddings.weight.detach().cpu().numpy()
    with safe_open(folder / "weights.safetensors", "np") as weights:
        after = weights.get_tensor("embeddings.word_embeddings.weight")
    turns = np.linalg.norm(_unit(after) - _unit(before), axis=1)
    return bool(turns[SPECIAL_TOKENS:].max() >= turns[:SPECIAL_TOKENS].max() / 10)


def _patient_model(folder: Path) -> bool | None:
    """The model holds the mean and the spread of the states of the words that it was trained on."""
    with safe_open(folder / "weights.safetensors", "np") as weights:
        mean, spread = (weights.get_tensor(f"network.word_head.{n}") for n in ("mean", "spread"))
    if not (mean.any() and json.loads((folder / "knowledge.json").read_bytes())["vocabulary"]):
        return True  # Its data had no text.
    if (backbone := weights_on_disk(_setting(folder, "text_backbone"))) is None:
        return None
    layers = _setting(folder, "frozen_text_layers") + _setting(folder, "trained_text_layers")
    return not are_states_of_unknown_words(mean, spread, backbone, layers)


def are_states_of_unknown_words(
    mean: np.ndarray, spread: np.ndarray, backbone: Path, layers: int
) -> bool:
    """Whether word states after `layers` layers with this mean and spread are of unknown words.

    They are if both are more like those of unknown words than like those of random word pieces.
    """
    import torch

    from core.common.backbones import load_encoder, token_states

    encoder, random = load_encoder(backbone, dtype=torch.float32), np.random.default_rng(0)
    lengths = 4, 8, 16, 32, 64
    unknown = [[START, *[UNKNOWN] * length, END] for length in lengths]
    known = [random.integers(encoder.config.vocab_size, size=length + 2) for length in lengths]

    def distances(texts: list) -> np.ndarray:
        states = np.concatenate([each[1:-1, 0] for each in token_states(encoder, texts, [layers])])
        spreads = abs(np.log(np.median(states.std(0)) / np.median(spread)))
        return np.array([np.median(abs(states.mean(0) - mean)), spreads])

    return bool((distances(unknown) < distances(known)).all())


def _mostly_repeated(vectors: np.ndarray) -> bool:
    """Whether more than half of these rows are the same as another row."""
    squares = np.square(vectors).sum(1)
    is_same = squares[:, None] + squares - 2 * vectors @ vectors.T < SAME_VECTOR**2
    return bool((is_same.sum(1) > 1).mean() > 0.5)


def _unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-9)


def _setting(folder: Path, name: str) -> Any:
    return json.loads((folder / "settings.json").read_bytes())[name]
