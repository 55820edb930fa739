"""DINOv2 in Hugging Face's format, such as RAD-DINO, loaded without timm or transformers.

Importing those takes longer than all else that a command does. The modules here have the names and
outputs of timm's vision transformer, so the code that uses them takes either.
"""

import re
from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

# transformers has spelt a block's attention in two ways.
TIMM_NAMES = {
    r"^(dinov2\.)?encoder\.layer": "blocks",
    r"^(dinov2\.)?embeddings\.": "",
    r"patch_embeddings\.projection": "patch_embed.proj",
    r"position_embeddings": "pos_embed",
    r"attention\.(output\.dense|o_proj)": "attn.proj",
    r"attention\.(?:attention\.)?([qkv])[a-z_]+": r"attn.\1",
    r"layer_scale(\d)\.lambda1": r"ls\1.gamma",
}


class Attention(nn.Module):
    """Attention with several heads. Without `fused_attn` it is worked out as plain products."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads, self.fused_attn = heads, True
        self.qkv, self.proj = nn.Linear(width, 3 * width), nn.Linear(width, width)

    def forward(self, tokens: Tensor) -> Tensor:
        """[images, tokens, width]."""
        query, key, value = (
            self.qkv(tokens).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        )
        if self.fused_attn:
            mixed = functional.scaled_dot_product_attention(query, key, value)
        else:
            mixed = (query * query.shape[-1] ** -0.5 @ key.mT).softmax(-1) @ value
        return self.proj(mixed.transpose(1, 2).flatten(2))


class FeedForward(nn.Module):
    """Two layers, with `hidden` units between them."""

    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.fc1, self.fc2 = nn.Linear(width, hidden), nn.Linear(hidden, width)

    def forward(self, tokens: Tensor) -> Tensor:
        """[images, tokens, width]."""
        return self.fc2(functional.gelu(self.fc1(tokens)))


class LayerScale(nn.Module):
    """A learned factor for each channel."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.gamma = nn.Parameter(torch.empty(width))

    def forward(self, tokens: Tensor) -> Tensor:
        """[images, tokens, width]."""
        return tokens * self.gamma


class Block(nn.Module):
    """Attention, and then a feed-forward block."""

    def __init__(self, config: Any) -> None:
        super().__init__()
        width = config.hidden_size
        self.norm1, self.norm2 = (nn.LayerNorm(width, config.layer_norm_eps) for _ in range(2))
        self.ls1, self.ls2 = LayerScale(width), LayerScale(width)
        self.attn = Attention(width, config.num_attention_heads)
        self.mlp = FeedForward(width, int(width * config.mlp_ratio))

    def forward(self, tokens: Tensor) -> Tensor:
        """[images, tokens, width]."""
        tokens = tokens + self.ls1(self.attn(self.norm1(tokens)))
        return tokens + self.ls2(self.mlp(self.norm2(tokens)))


class Dinov2(nn.Module):
    """The encoder for square images of `size` pixels, without its last normalisation.

    `config` and `scaling` are the model's settings and its preprocessor's. Raises a `KeyError` if
    the `weights` lack any.
    """

    num_prefix_tokens = 1

    def __init__(
        self,
        config: Mapping[str, Any],
        scaling: Mapping[str, Any],
        weights: Mapping[str, Tensor],
        size: int,
    ) -> None:
        super().__init__()
        shape = SimpleNamespace(**{"mlp_ratio": 4, "layer_norm_eps": 1e-6} | dict(config))
        own, patch = _in_timm_names(weights), shape.patch_size
        self.pretrained_cfg = {"mean": scaling["image_mean"], "std": scaling["image_std"]}
        embed: Any = nn.Module()
        self.patch_embed, embed.patch_size = embed, (patch, patch)
        with torch.device("meta"):  # No time goes on a random start that the weights replace.
            self.patch_embed.proj = nn.Conv2d(3, shape.hidden_size, patch, patch)
            self.blocks = nn.Sequential(*(Block(shape) for _ in range(shape.num_hidden_layers)))
        self.load_state_dict({name: own[name] for name in self.state_dict()}, assign=True)
        self.cls_token = nn.Parameter(own["cls_token"])
        self.pos_embed = nn.Parameter(_resized(own["pos_embed"], max(1, size // patch)))

    def forward_features(self, pixels: Tensor) -> Tensor:
        """From [images, 3, size, size], the class token and then the patches."""
        patches = self.patch_embed.proj(pixels).flatten(2).mT
        tokens = torch.cat([self.cls_token.expand(len(pixels), -1, -1), patches], 1)
        return self.blocks(tokens + self.pos_embed)


def _in_timm_names(weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
    own = {}
    for name, tensor in weights.items():
        for theirs, ours in TIMM_NAMES.items():
            name = re.sub(theirs, ours, name)
        own[name] = tensor.float()
    for name in [name for name in own if ".attn.q." in name]:
        parts = [own[name.replace(".q.", f".{part}.")] for part in "qkv"]
        own[name.replace(".q.", ".qkv.")] = torch.cat(parts)
    return own


def _resized(positions: Tensor, side: int) -> Tensor:
    """The class token's position, and then those of a grid of patches with this side."""
    trained = round((positions.shape[1] - 1) ** 0.5)
    grid = positions[:, 1:].unflatten(1, (trained, trained)).permute(0, 3, 1, 2)
    grid = functional.interpolate(grid, (side, side), mode="bicubic")
    return torch.cat([positions[:, :1], grid.flatten(2).mT], 1)
