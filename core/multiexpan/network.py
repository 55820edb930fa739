"""MultiExpan's encoder and its three heads, over the outputs of the frozen backbones."""

from collections.abc import Iterable
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from core.common.backbones import additive_mask
from core.multiexpan.backbone import TILES
from core.multiexpan.settings import Settings

HEAD_WIDTH = 64
FAINT = 0.05
IMPRINT_LENGTH = 2.0


class Samples(NamedTuple):
    """A batch of masked sentences, each with an image or none.

    states: [B, L, W], with the mask's state first. present: [B, L], false for padding.
    tiles: [I, 36, T], the batch's distinct images. image: [B], a row of `tiles` or -1.
    """

    states: Tensor
    present: Tensor
    tiles: Tensor
    image: Tensor


class Layer(nn.Module):
    """A Transformer layer whose sub-blocks compute x + LayerNorm(f(x)), as the authors' do."""

    def __init__(self, width: int, feed_forward: int) -> None:
        super().__init__()
        self.heads = width // HEAD_WIDTH if width % HEAD_WIDTH == 0 else 1
        self.query, self.value = nn.Linear(width, width), nn.Linear(width, width)
        self.key = nn.Linear(width, width, bias=False)  # A key's bias cancels in the softmax.
        self.after_attention = nn.Sequential(
            nn.Linear(width, width), nn.Dropout(0.1), nn.LayerNorm(width)
        )
        self.feed_forward = nn.Sequential(
            nn.Linear(width, feed_forward),
            nn.GELU(),
            nn.Linear(feed_forward, width),
            nn.Dropout(0.1),
            nn.LayerNorm(width),
        )

    @torch.no_grad()
    def start_as_average(self, gain: float) -> None:
        """Begin by adding `gain` times the tokens' normalised mean, and little else.

        With random weights the normalised sub-blocks drown what the backbone knew, and a short
        training never gets it back.
        """
        for linear in ("value", "after_attention.0"):
            nn.init.eye_(self.get_parameter(f"{linear}.weight"))
            nn.init.zeros_(self.get_parameter(f"{linear}.bias"))
        self.get_parameter("after_attention.2.weight").fill_(gain)
        self.get_parameter("feed_forward.4.weight").fill_(FAINT)

    def forward(self, x: Tensor, present: Tensor | None = None) -> Tensor:
        """Transform [B, L, W]. `present` is [B, L], and false for padding."""
        q, k, v = (
            f(x).unflatten(-1, (self.heads, -1)).transpose(1, 2)
            for f in (self.query, self.key, self.value)
        )
        mask = None if present is None else present[:, None, None]
        attended = functional.scaled_dot_product_attention(q, k, v, mask)
        return self._finish(x, attended.transpose(1, 2).flatten(2))

    def first(self, x: Tensor, present: Tensor) -> Tensor:
        """`forward(x, present)[:, 0]` for a fraction of the work.

        With one query, the key and value projections fold around it and never touch each token.
        """
        keys, values = (f.weight.unflatten(0, (self.heads, -1)) for f in (self.key, self.value))
        q = self.query(x[:, 0]).unflatten(-1, (self.heads, -1))
        scores = torch.einsum("bhd,hdw->bhw", q, keys) @ x.transpose(1, 2) / q.shape[-1] ** 0.5
        weights = scores.masked_fill(~present[:, None], -torch.inf).softmax(-1)
        attended = torch.einsum("bhw,hdw->bhd", weights @ x, values).flatten(1) + self.value.bias
        return self._finish(x[:, 0], attended)

    def _finish(self, x: Tensor, attended: Tensor) -> Tensor:
        x = x + self.after_attention(attended)
        return x + self.feed_forward(x)


def _projection(width_in: int, width: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(width_in, width), nn.Dropout(0.2), nn.LayerNorm(width), nn.GELU()
    )


class MultiExpan(nn.Module):
    """Fuses a masked sentence with an image's tiles, and predicts the masked entity."""

    def __init__(
        self,
        settings: Settings,
        *,
        width: int,
        tile_width: int,
        entities: int,
        text_layers: Iterable[nn.Module] = (),
    ) -> None:
        super().__init__()

        def layers(count: int) -> nn.ModuleList:
            return nn.ModuleList(Layer(width, settings.feed_forward) for _ in range(count))

        self.width = width
        self.text_layers = nn.ModuleList(text_layers)
        self.tile_projection = _projection(tile_width, width)
        self.tile_positions = nn.Parameter(0.02 * torch.randn(TILES, width))
        self.image_layers = layers(settings.image_layers)
        self.fusion_layers = layers(settings.fusion_layers - 1)
        self.last_fusion_layer = Layer(width, settings.feed_forward)
        self.entity_features = _projection(width, width)
        self.entity_logits = nn.Linear(width, entities)
        self.contrast_head = nn.Sequential(
            nn.Linear(width, 256), nn.BatchNorm1d(256), nn.ReLU(), nn.Linear(256, 128)
        )
        nn.init.constant_(self.get_parameter("tile_projection.2.weight"), FAINT)
        for layer in self.modules():
            if isinstance(layer, Layer):
                layer.start_as_average(1.0 if layer is self.last_fusion_layer else FAINT)

    @torch.no_grad()
    def imprint(self, mean_features: Tensor, entities: Tensor) -> None:
        """Initialise these entities' rows of the head from their mean features u, to save training."""
        centre = mean_features.mean(0)
        rows = IMPRINT_LENGTH * functional.normalize(mean_features - centre)
        self.entity_logits.weight[entities] = rows
        self.entity_logits.bias[entities] = -rows @ centre

    def forward(self, samples: Samples) -> Tensor:
        """h, [B, W]: the fused state at the mask."""
        x, present = samples.states, samples.present
        hide_padding = additive_mask(present, x.dtype)
        for layer in self.text_layers:
            x = layer(x, hide_padding)
        if not len(samples.tiles):
            return self._fuse(x, present)

        tiles = self.tile_projection(samples.tiles) + self.tile_positions
        for layer in self.image_layers:
            tiles = layer(tiles)
        # Samples with no image are fused without tiles, and pay nothing for the others'.
        pictured = samples.image >= 0
        both = torch.cat(
            [x[pictured], tiles.to(x.dtype).index_select(0, samples.image[pictured])], 1
        )
        fused = self._fuse(both, functional.pad(present[pictured], (0, TILES), value=True))
        h = fused.new_empty(len(x), self.width)
        h[pictured] = fused
        h[~pictured] = self._fuse(x[~pictured], present[~pictured])
        return h

    def logits(self, h: Tensor) -> Tensor:
        """A logit for each entity, [B, V], from the fused states h."""
        return self.entity_logits(self.entity_features(h))

    def contrast(self, h: Tensor) -> Tensor:
        """Unit vectors for the contrastive loss, [B, 128], from the fused states h."""
        return functional.normalize(self.contrast_head(h).float())

    def _fuse(self, x: Tensor, present: Tensor) -> Tensor:
        for layer in self.fusion_layers:
            x = layer(x, present)
        return self.last_fusion_layer.first(x, present)


def cluster_head(width: int, classes: int) -> nn.Sequential:
    """A head that gives log-probabilities over `classes` + 1 clusters. Each round has a new one."""
    return nn.Sequential(
        *(nn.BatchNorm1d(width), nn.ReLU(), nn.Linear(width, width)),
        *(nn.BatchNorm1d(width), nn.ReLU(), nn.Linear(width, classes + 1)),
        nn.LogSoftmax(-1),
    )
