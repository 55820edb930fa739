"""From a pair's characters to the word pieces that the paper's network reads."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from core.common.backbones import pad
from core.kkbert.backbone import tokenize
from core.kkbert.injection import ANSWER, QUESTION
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


def to_pieces(prepared_pairs: Sequence[PreparedPair], settings: Settings) -> list[Pieces]:
    """Turn prepared pairs into word pieces."""
    limit = settings.side_length
    texts = [side.text[:limit] for prepared in prepared_pairs for side in prepared.sides]
    rows = tokenize(settings.backbone, texts)
    return [
        _joined(prepared, rows[2 * at : 2 * at + 2]) for at, prepared in enumerate(prepared_pairs)
    ]


def covered(marks: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """Whether each span holds a marked character."""
    marks_before = np.concatenate([[0], marks.cumsum()])
    return marks_before[spans[:, 1]] > marks_before[spans[:, 0]]


def _joined(prepared: PreparedPair, rows: Sequence[tuple[np.ndarray, np.ndarray]]) -> Pieces:
    parts = []
    for side in (QUESTION, ANSWER):
        inputs, inner = rows[side]
        spans = np.concatenate([[[0, 0]], inner, [[0, 0]]])
        marked = covered(prepared.marks(side), spans)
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
        inputs=inputs,
        positions=positions,
        side=pad([each.side for each in pieces])[0],
        is_text=pad([each.spans[:, 1] > each.spans[:, 0] for each in pieces])[0],
        marked=pad([each.marked for each in pieces])[0],
        visible=visible,
    )
