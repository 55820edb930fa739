"""From characters to the network's word pieces."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from core.common.backbones import pad
from core.kkbert.backbone import EncodedText, FrozenLayers, tokenize
from core.kkbert.injection import ANSWER, QUESTION, Injected
from core.kkbert.network import Batch
from core.kkbert.preprocessing import PreparedPair
from core.kkbert.settings import Settings

TRUNK = -1


class Pieces(NamedTuple):
    """One pair as `[CLS] Q₂ [SEP] A₂ [SEP]`, with a row a piece.

    spans: characters of the piece's own side after injection; empty for [CLS] and [SEP].
    branch: the number of the side's insertion that the piece lies in, or `TRUNK`.
    """

    inputs: np.ndarray
    spans: np.ndarray
    side: np.ndarray
    branch: np.ndarray
    marked: np.ndarray


def frozen_texts(prepared_pairs: Sequence[PreparedPair]) -> list[str]:
    """The texts that the frozen layers encode for these pairs: each original side, and each tail."""
    sides = [side.original for prepared in prepared_pairs for side in prepared.sides]
    return sides + [triple.tail for prepared in prepared_pairs for triple in prepared.triples]


def to_pieces(
    prepared_pairs: Sequence[PreparedPair], settings: Settings, frozen: FrozenLayers
) -> list[Pieces]:
    """Turn prepared pairs into word pieces: ids if the whole network trains, else frozen states."""
    sides, limit = (
        [side for prepared in prepared_pairs for side in prepared.sides],
        settings.side_length,
    )
    if settings.trained_layers:
        encoded = frozen.encode(frozen_texts(prepared_pairs))
        rows = [_spliced(side, encoded, limit) for side in sides]
    else:
        rows = tokenize(settings.backbone, [side.text[:limit] for side in sides])
    return [
        _joined(prepared, rows[2 * at : 2 * at + 2]) for at, prepared in enumerate(prepared_pairs)
    ]


def _spliced(
    side: Injected, encoded: dict[str, EncodedText], limit: int
) -> tuple[np.ndarray, np.ndarray]:
    """The original text's states, with each tail's own states put in where it was inserted."""
    own = encoded[side.original]
    if not side.insertions:
        return own.states, own.spans
    moved = np.flatnonzero([origin is not None for origin in [*side.origins(), 0]])
    first, stop = own.spans.T
    spans = [np.stack([moved[first], np.where(stop > first, moved[stop - 1] + 1, moved[first])], 1)]
    states = [own.states[1:-1]]
    for insertion in side.insertions:
        tail = encoded[insertion.source.triple.tail]
        is_text = tail.spans[:, 1] > tail.spans[:, 0]
        spans.append(tail.spans[is_text] + insertion.start)
        states.append(tail.states[1:-1][is_text])
    starts = np.concatenate(spans)[:, 0]
    order = starts.argsort(kind="stable")[: (starts < limit).sum()]
    inner = np.concatenate(states)[order]
    return np.concatenate([own.states[:1], inner, own.states[-1:]]), np.concatenate(spans)[order]


def _joined(prepared: PreparedPair, rows: Sequence[tuple[np.ndarray, np.ndarray]]) -> Pieces:
    parts = []
    for side in (QUESTION, ANSWER):
        inputs, inner = rows[side]
        spans = np.concatenate([[[0, 0]], inner, [[0, 0]]])
        marks_before = np.concatenate([[0], prepared.marks(side).cumsum()])
        marked = marks_before[spans[:, 1]] > marks_before[spans[:, 0]]
        branch = np.full(len(spans), TRUNK)
        for number, insertion in enumerate(prepared.sides[side].insertions):
            branch[(insertion.start <= spans[:, 0]) & (spans[:, 0] < insertion.end)] = number
        # The answer's own [CLS] is left out.
        parts.append(
            [each[side:] for each in (inputs, spans, np.full(len(spans), side), branch, marked)]
        )
    return Pieces(*map(np.concatenate, zip(*parts, strict=True)))


def sentence_tree(prepared: PreparedPair, pieces: Pieces) -> tuple[np.ndarray, np.ndarray]:
    """K-BERT's soft positions and visibility matrix for one pair.

    An inserted tail continues the positions of its head, and attends only to itself and that head.
    """
    trunk = pieces.branch == TRUNK
    positions, visible = trunk.cumsum() - 1, trunk[:, None] & trunk
    for side, injected in enumerate(prepared.sides):
        origins = np.array([-1 if at is None else at for at in [*injected.origins(), None]])
        own = pieces.side == side
        first, last = (
            origins[np.minimum(at, len(origins) - 1)] for at in (pieces.spans - [0, 1]).T
        )
        for number, insertion in enumerate(injected.insertions):
            mention = insertion.source.mention
            head = own & trunk & (first < mention.end) & (last >= mention.start)
            branch = own & (pieces.branch == number)
            positions[branch] += np.arange(1, branch.sum() + 1)
            visible |= (branch[:, None] & (branch | head)) | (head[:, None] & branch)
    return positions, visible


def collate(
    prepared_pairs: Sequence[PreparedPair], pieces: Sequence[Pieces], settings: Settings
) -> Batch:
    """Pad the pairs' pieces into one batch for the network."""
    inputs, real = pad([each.inputs for each in pieces])
    positions, visible = torch.arange(real.shape[1]).repeat(len(pieces), 1), real[:, None]
    if settings.knowledge == "k-bert":
        visible = visible.repeat(1, real.shape[1], 1)
        for at, (soft, seen) in enumerate(map(sentence_tree, prepared_pairs, pieces)):
            positions[at, : len(soft)] = torch.from_numpy(soft)
            visible[at, : len(soft), : len(soft)] = torch.from_numpy(seen)
    return Batch(
        inputs=inputs.float() if inputs.is_floating_point() else inputs,
        positions=positions,
        side=pad([each.side for each in pieces])[0],
        inserted=pad([each.branch != TRUNK for each in pieces])[0],
        is_text=pad([each.spans[:, 1] > each.spans[:, 0] for each in pieces])[0],
        marked=pad([each.marked for each in pieces])[0],
        visible=visible,
    )
