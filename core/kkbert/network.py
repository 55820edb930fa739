"""The network: BERT's layers and a keyword attention layer, and the paper's five-part head."""

import copy
from typing import Any, NamedTuple

import torch
from torch import nn

from core.kkbert.settings import Settings

DROPOUT = 0.1


class Batch(NamedTuple):
    """`[CLS] Q₂ [SEP] A₂ [SEP]`, padded. All are [pairs, pieces] but for `visible`.

    inputs: piece ids.
    side: 0 up to the first [SEP], then 1.
    is_text: false for [CLS], [SEP] and padding. `marked` is M.
    visible: [pairs, 1 or pieces, pieces], which pieces each may attend to in BERT's own layers.
    """

    inputs: torch.Tensor
    positions: torch.Tensor
    side: torch.Tensor
    is_text: torch.Tensor
    marked: torch.Tensor
    visible: torch.Tensor


def run_layer(
    layer: Any, queries: torch.Tensor, keys: torch.Tensor, visible: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    """A BERT layer's outputs at `queries` alone, and its attention, [pairs, heads, queries, keys]."""
    attention = layer.attention.self

    def heads(states: torch.Tensor) -> torch.Tensor:
        return states.unflatten(-1, (attention.num_attention_heads, -1)).transpose(1, 2)

    query, key = heads(attention.query(queries)), heads(attention.key(keys))
    scores = (query * query.shape[-1] ** -0.5) @ key.mT
    weights = scores.masked_fill(~visible[:, None], torch.finfo(scores.dtype).min).softmax(-1)
    context = attention.dropout(weights) @ heads(attention.value(keys))
    attended = layer.attention.output(context.transpose(1, 2).flatten(2), queries)
    return layer.output(layer.intermediate(attended), attended), weights


class KKBert(nn.Module):
    """What both profiles train: copies of the backbone's layers, and the keyword attention layer.

    The keyword layer starts as the layer after those that are kept, or as the last.
    """

    def __init__(self, backbone: Any, settings: Settings) -> None:
        super().__init__()
        layers = backbone.encoder.layer
        self.layers = copy.deepcopy(layers[: settings.trained_layers or None])
        beside = layers[min(len(self.layers), len(layers) - 1)]
        self.keyword_layer = None if settings.keywords == "none" else copy.deepcopy(beside)


class JointKKBert(KKBert):
    """The paper's network, in which every layer reads the question and the answer together."""

    def __init__(self, backbone: Any, settings: Settings) -> None:
        super().__init__(backbone, settings)
        self.across = settings.keyword_attention == "across"
        self.embeddings = copy.deepcopy(backbone.embeddings)
        self.dropout = nn.Dropout(DROPOUT)
        parts = 1 if self.keyword_layer is None else 5
        self.head = nn.Linear(backbone.config.hidden_size * parts, 2)
        self.float().requires_grad_(True)

    def forward(self, batch: Batch) -> torch.Tensor:
        """The log-odds of a match, from the head's two-way softmax."""
        states = self._below_last_layer(batch)
        # Only [CLS] is read from the last layer, so only [CLS] is computed.
        h_cls = run_layer(self.layers[-1], states[:, :1], states, batch.visible[:, :1])[0][:, 0]
        features = [h_cls]
        if self.keyword_layer is not None:
            h_q, h_a = self._keyword_features(states, batch)
            features += [h_q, h_a, h_q - h_a, h_a - h_q]
        logits = self.head(self.dropout(torch.cat(features, -1))).float()
        return logits[:, 1] - logits[:, 0]

    def keyword_attention(self, batch: Batch) -> torch.Tensor:
        """[pairs, pieces, pieces], the mean over heads of where each piece looks."""
        states = self._below_last_layer(batch)
        visible = self._keyword_visibility(batch.marked, batch.side)
        return run_layer(self.keyword_layer, states, states, visible)[1].float().mean(1)

    def _below_last_layer(self, batch: Batch) -> torch.Tensor:
        states = self.embeddings(
            input_ids=batch.inputs, token_type_ids=batch.side, position_ids=batch.positions
        )
        for layer in self.layers[:-1]:
            states = run_layer(layer, states, states, batch.visible)[0]
        return states

    def _keyword_features(
        self, states: torch.Tensor, batch: Batch
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """h_Q and h_A. The layer runs only on the pieces that are pooled; no other is attended to."""
        pooled = batch.is_text if self.across else batch.marked
        order = (~pooled).byte().argsort(dim=1, stable=True)[:, : max(1, int(pooled.sum(1).max()))]
        pooled, marked, side = (
            each.gather(1, order) for each in (pooled, batch.marked, batch.side)
        )
        states = states.take_along_dim(order[..., None], 1)
        o_kw = run_layer(
            self.keyword_layer, states, states, self._keyword_visibility(marked, side)
        )[0]
        h_q, h_a = (_mean(o_kw, pooled & (side == which)) for which in (0, 1))
        return h_q, h_a

    def _keyword_visibility(self, marked: torch.Tensor, side: torch.Tensor) -> torch.Tensor:
        visible = marked[:, None, :].expand(-1, marked.shape[1], -1)
        if self.across:
            visible = visible & (side[:, :, None] != side[:, None, :])
        itself = torch.eye(marked.shape[1], dtype=torch.bool, device=marked.device)
        return visible | (itself & ~visible.any(-1, keepdim=True))


def _mean(states: torch.Tensor, chosen: torch.Tensor) -> torch.Tensor:
    """Zeros where nothing is chosen."""
    return (states * chosen[..., None]).sum(1) / chosen.sum(1, keepdim=True).clamp(min=1)
