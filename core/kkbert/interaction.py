"""The `compact` network. It reads each text alone, and compares the two piece by piece.

Every comparison is a sum over pairs of pieces, so `meetings` can say exactly where a score is from.
The late interaction is ColBERT's (Khattab and Zaharia, 2020), with weights and in both directions.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, softplus

from core.common.backbones import by_length
from core.common.weights import WEIGHTS
from core.kkbert.network import KKBert, run_layer
from core.kkbert.settings import Settings

COMPARISONS = ("meaning", "question met", "answer met")
PLAIN, KEYWORD, PERSONS_KEYWORD = range(3)
"""A piece's role. All but `PLAIN` have a 1 in the keyword mask."""
OWN, TAIL_WITHIN, TAIL_ACROSS = range(3)
"""A piece's origin: the text, or an injected tail that was found on this side or on the other."""
PERSONS_FACTOR = 2
ENCODER = "encoder.safetensors"


class Sides(NamedTuple):
    """Questions or answers after injection, end to end. All but `lengths` have a row a piece.

    `rows` says where each piece is among the encoder's states, which the sides share.
    """

    rows: Tensor
    ids: Tensor
    roles: Tensor
    origins: Tensor
    lengths: Tensor


class Reading(NamedTuple):
    """What is compared of each side. Padding has zeros.

    pieces: [sides, pieces, width], unit vectors. weights: [sides, pieces], which sum to 1.
    vector: [sides, width], the unit vector of the whole side.
    """

    pieces: Tensor
    weights: Tensor
    vector: Tensor

    def at(self, rows: Sequence[int] | Tensor) -> "Reading":
        """The reading of these sides, without the padding that all of them have."""
        rows = torch.as_tensor(rows, device=self.weights.device)
        length = max(1, int((self.weights[rows] > 0).sum(-1).max()))
        parts = self.pieces[:, :length], self.weights[:, :length], self.vector
        return Reading(*(each.index_select(0, rows) for each in parts))

    def unsqueeze(self, dim: int) -> "Reading":
        """With one more dimension, for `compare` to broadcast over."""
        return Reading(*(each.unsqueeze(dim) for each in self))


class CompactKKBert(KKBert):
    """A piece's weight is its rarity, times a learned gate, times factors for its role and origin.

    A side's vector is the weighted mean of its pieces, where each keyword piece has first attended
    to the side's other keywords in the keyword layer.
    """

    rarity: Tensor

    def __init__(self, backbone: Any, settings: Settings) -> None:
        super().__init__(backbone, settings)
        self.register_buffer("rarity", torch.ones(backbone.config.vocab_size))
        self.gate = nn.Parameter(torch.zeros(backbone.config.hidden_size))
        self.keyword_boost = nn.Parameter(torch.tensor(-0.5))
        # A tail from across is sure to meet its own mention, also in a wrong pair on a common subject.
        self.origin_logits = nn.Parameter(torch.tensor([0.0, -1.0, -1.5]))
        # In so few steps dropout only slows learning down.
        for module in self.modules():
            if isinstance(module, nn.Dropout):
                module.p = 0.0
        self.float().requires_grad_(True)

    def stored_parts(self) -> dict[str, dict[str, Tensor]]:
        """The weights in half precision, by file. A quick retrain leaves `ENCODER`'s as they are."""
        parts: dict[str, dict[str, Tensor]] = {ENCODER: {}, WEIGHTS: {}}
        for name, value in self.state_dict().items():
            file = ENCODER if name.startswith(("layers.", "rarity")) else WEIGHTS
            parts[file][name] = value.half().cpu().contiguous()
        return parts

    def encode(self, embedded: Sequence[Tensor]) -> list[Tensor]:
        """The states of each text's pieces, from their embeddings. [CLS] and [SEP] are dropped."""
        return [states[1:-1] for states in _each_alone(self.layers, embedded)]

    def read(self, states: Tensor, sides: Sides) -> Reading:
        """Weigh and pool the sides' pieces. `states` is [rows, width]."""
        states, lengths = states.index_select(0, sides.rows), sides.lengths
        weights, parts = self._weighed(states, sides)
        vector = parts.new_zeros(len(lengths), parts.shape[1]).index_add(0, _owners(sides), parts)
        pieces, weights = (_padded(each, lengths)[0] for each in (normalize(states), weights))
        return Reading(pieces, weights, normalize(vector))

    def meetings(self, states: Tensor, pair: Sides, usual: Tensor) -> Tensor:
        """[`COMPARISONS`, question's pieces, answer's pieces], for the two sides of one pair.

        Each matrix sums to that comparison less its `usual` value, if neither side is empty.
        """
        states, lengths = states[pair.rows], pair.lengths.tolist()
        (w_q, w_a), (parts_q, parts_a), (pieces_q, pieces_a) = (
            each.split(lengths)
            for each in (*self._weighed(states, pair), normalize(states, dim=-1))
        )
        found = states.new_zeros(len(COMPARISONS), *lengths)
        if found.numel():
            scale = (parts_q.sum(0).norm() * parts_a.sum(0).norm()).clamp(min=1e-12)
            found[0] = parts_q @ parts_a.T / scale - usual[0] * torch.outer(w_q, w_a)
            likeness = (pieces_q @ pieces_a.T).clamp(min=0)
            best, partner = likeness.max(1, keepdim=True)
            found[1].scatter_(1, partner, w_q[:, None] * (best - usual[1]))
            best, partner = likeness.max(0, keepdim=True)
            found[2].scatter_(0, partner, w_a * (best - usual[2]))
        return found

    def keyword_attention(self, keywords: Tensor) -> Tensor:
        """[pieces, pieces] over one side's keyword pieces: the mean over heads of where each looks."""
        visible = torch.ones(1, 1, len(keywords), dtype=torch.bool, device=keywords.device)
        return run_layer(self.keyword_layer, keywords[None], keywords[None], visible)[1][0].mean(0)

    def _weighed(self, states: Tensor, sides: Sides) -> tuple[Tensor, Tensor]:
        """Each piece's weight within its side, and its part of the side's vector."""
        owners, marked = _owners(sides), sides.roles != PLAIN
        # Above 1 whatever is learned, so that marking a keyword always makes it count for more.
        factors = torch.where(marked, 1 + softplus(self.keyword_boost), 1)
        factors = factors * torch.where(sides.roles == PERSONS_KEYWORD, PERSONS_FACTOR, 1)
        gates = (states @ self.gate).float().sigmoid() * self.origin_logits[sides.origins].exp()
        weights = self.rarity[sides.ids] * gates * factors + 1e-9
        weights = (
            weights / weights.new_zeros(len(sides.lengths)).index_add(0, owners, weights)[owners]
        )
        if self.keyword_layer is not None and marked.any():
            places, counts = marked.nonzero()[:, 0], owners[marked].bincount()
            keywords = states.index_select(0, places).split(counts[counts > 0].tolist())
            o_kw = torch.cat(_each_alone([self.keyword_layer], keywords))
            states = states.index_copy(0, places, o_kw)
        return weights, weights[:, None] * states


def compare(asked: Reading, answered: Reading) -> Tensor:
    """[..., `COMPARISONS`]. The readings' first dimensions broadcast, to compare all with all."""
    likeness = torch.einsum("...id,...jd->...ij", asked.pieces, answered.pieces)
    # No cosine counts as less than that of padding, so that a score is the same in every batch.
    met = [
        (likeness.max(over).values.clamp(min=0) * side.weights).sum(-1)
        for over, side in ((-1, asked), (-2, answered))
    ]
    return torch.stack([(asked.vector * answered.vector).sum(-1), *met], -1).float()


def _owners(sides: Sides) -> Tensor:
    return torch.repeat_interleave(sides.lengths)


def _padded(rows: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
    """Texts that lie end to end as [texts, pieces, ...], with one piece at least, and a mask.

    The gradient of torch's `pad_sequence` copies the whole batch once for every text.
    """
    real = torch.arange(max(1, int(lengths.max())), device=rows.device) < lengths[:, None]
    flat = rows.new_zeros(real.numel(), *rows.shape[1:])
    return flat.index_copy(0, real.flatten().nonzero()[:, 0], rows).unflatten(0, real.shape), real


def _each_alone(layers: Any, texts: Sequence[Tensor]) -> list[Tensor]:
    """Run BERT's layers on each text by itself. Texts of a length share a batch."""

    def run(rows: list[int]) -> list[Tensor]:
        lengths = torch.tensor([len(texts[at]) for at in rows], device=texts[0].device)
        states, real = _padded(torch.cat([texts[at] for at in rows]), lengths)
        for layer in layers:
            states = run_layer(layer, states, states, real[:, None])[0]
        places = real.flatten().nonzero()[:, 0]
        return list(states.flatten(0, 1).index_select(0, places).float().split(lengths.tolist()))

    # A processor is quickest on a batch whose states stay in its cache.
    return by_length(list(map(len, texts)), run, 512 if texts[0].is_cpu else 16_384)
