"""Runs either network on prepared pairs, and gives back arrays."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from core.common.backbones import by_length
from core.common.hardware import mixed_precision, on_device
from core.kkbert.encoder import EncodedText, Encoder
from core.kkbert.injection import ANSWER, QUESTION
from core.kkbert.interaction import PLAIN, compare
from core.kkbert.pieces import collate, to_pieces
from core.kkbert.preprocessing import PreparedPair
from core.kkbert.settings import Settings
from core.kkbert.splicing import Spliced, Splicer, encoded_texts, packed

PAIRS_READ_AT_ONCE = 192
PAIRS_AT_ONCE = 16
"""Few are compared at once, so that little of a batch is padding."""


class Attention(NamedTuple):
    """The keyword layer's attention over one pair.

    `weights[i, j]` is how much piece i attends to piece j, the mean over heads; rows sum to 1.

    A piece is a span of its side's text after injection. [CLS] and [SEP] have empty spans.
    """

    side: np.ndarray
    spans: np.ndarray
    marked: np.ndarray
    weights: np.ndarray


@torch.inference_mode()
def joint_log_odds(
    network: Any, settings: Settings, prepared_pairs: Sequence[PreparedPair]
) -> np.ndarray:
    """Each pair's log-odds by the paper's network, before calibration."""

    def score(rows: list[int]) -> list[float]:
        own = [prepared_pairs[at] for at in rows]
        return network(on_device(collate(own, to_pieces(own, settings), settings))).tolist()

    limit = settings.side_length
    lengths = [sum(1 + len(side.text[:limit]) for side in each.sides) for each in prepared_pairs]
    with mixed_precision():
        return np.array(by_length(lengths, score, tokens=4096))


@torch.inference_mode()
def joint_attention(network: Any, settings: Settings, prepared: PreparedPair) -> Attention:
    """The attention of the paper's network, in which every piece attends to the keywords."""
    [pieces] = to_pieces([prepared], settings)
    weights = network.keyword_attention(on_device(collate([prepared], [pieces], settings)))
    return Attention(pieces.side, pieces.spans, pieces.marked, weights[0].cpu().numpy())


@torch.inference_mode()
def comparisons(encoder: Encoder, prepared_pairs: Sequence[PreparedPair]) -> np.ndarray:
    """[pairs, `COMPARISONS`] by the `compact` network."""
    limit, found = encoder.settings.side_length, []
    # All together, so that texts of a length share a batch.
    encoded = encoder.encode(encoded_texts(prepared_pairs, limit))
    for start in range(0, len(prepared_pairs), PAIRS_READ_AT_ONCE):
        some = prepared_pairs[start : start + PAIRS_READ_AT_ONCE]
        splicer, states = joined(
            {text: encoded[text] for text in encoded_texts(some, limit)}, limit
        )
        readings = [
            (encoder.network.read(states, on_device(sides)), places)
            for sides, places in (splicer.distinct(some, side) for side in (QUESTION, ANSWER))
        ]
        for at in range(0, len(some), PAIRS_AT_ONCE):
            both = (own.at(places[at : at + PAIRS_AT_ONCE]) for own, places in readings)
            found.append(compare(*both).cpu().numpy())
    return np.concatenate(found)


@torch.inference_mode()
def meetings(
    encoder: Encoder, prepared: PreparedPair, usual: np.ndarray
) -> tuple[np.ndarray, list[np.ndarray]]:
    """What `CompactKKBert.meetings` gives for this pair, and the spans of each side's pieces."""
    sides, states = _spliced(encoder, prepared)
    found = encoder.network.meetings(states, on_device(packed(sides)), states.new_tensor(usual))
    return found.cpu().numpy(), [side.spans for side in sides]


@torch.inference_mode()
def attention_within_sides(encoder: Encoder, prepared: PreparedPair) -> Attention:
    """The attention of the `compact` network, in which a side's keywords attend to each other."""
    sides, states = _spliced(encoder, prepared)
    blocks, spans = [], []
    for side in sides:
        own = np.flatnonzero(side.roles != PLAIN)
        own = own[side.spans[own, 0].argsort()]
        blocks.append(encoder.network.keyword_attention(states[side.rows[own]]).cpu())
        spans.append(side.spans[own])
    owners = np.repeat([QUESTION, ANSWER], list(map(len, spans)))
    weights = torch.block_diag(*blocks).numpy()
    return Attention(owners, np.concatenate(spans), np.ones(len(owners), bool), weights)


def joined(encoded: dict[str, EncodedText], limit: int) -> tuple[Splicer, torch.Tensor]:
    """These texts' states end to end, and what lays sides out over them."""
    states = torch.from_numpy(np.concatenate([each.states for each in encoded.values()]))
    splicer = Splicer({text: each.tokens for text, each in encoded.items()}, limit)
    return splicer, on_device(states).float()


def _spliced(encoder: Encoder, prepared: PreparedPair) -> tuple[list[Spliced], torch.Tensor]:
    limit = encoder.settings.side_length
    splicer, states = joined(encoder.encode(encoded_texts([prepared], limit)), limit)
    return [splicer.side(prepared, side) for side in (QUESTION, ANSWER)], states
