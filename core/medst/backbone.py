"""The pretrained image and text encoders: their frozen lower layers, and copies of the upper ones."""

import copy
import threading
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from core.common import backbones
from core.common.backbone_files import fetch, image_source, is_timm_name
from core.common.cache import FrozenCache
from core.common.errors import UserError
from core.common.hardware import device, fast_dtype
from core.common.language import tr, tr_noop
from core.common.progress import Progress, silent
from core.formats.xray.pixels import read_pixels
from core.medst.geometry import EncodedImage, Frame
from core.medst.lexicon import CHINESE, units
from core.medst.settings import Settings
from core.medst.visits import Radiograph

CACHED_TEXTS = 4096
UNCACHED_IMAGES = 256
"""The states of so many images that the cache on disk lacks are kept in memory."""

FileVersion = tuple[Path, tuple[int, int] | None]


def file_version(path: Path) -> FileVersion:
    """The path, and what tells when its file has changed."""
    about = path.stat() if path.exists() else None
    return path.absolute(), about and (about.st_mtime_ns, about.st_size)


class ViewExpertBlock(nn.Module):
    """A ViT block whose attention spans both views, with a feed-forward expert for each.

    The lateral expert starts as a copy of the pretrained one, where the authors' starts at random.
    """

    def __init__(self, block: Any) -> None:
        super().__init__()
        self.attend = copy.deepcopy(nn.Sequential(block.norm1, block.attn, block.ls1))
        self.frontal = copy.deepcopy(nn.Sequential(block.norm2, block.mlp, block.ls2))
        self.lateral = copy.deepcopy(self.frontal)
        self.requires_grad_()

    def forward(self, tokens: Tensor, first_lateral: int) -> Tensor:
        """Transform [visits, tokens, width]. The lateral's tokens start at `first_lateral`."""
        tokens = tokens + self.attend(tokens)
        frontal, lateral = tokens[:, :first_lateral], tokens[:, first_lateral:]
        return tokens + torch.cat([self.frontal(frontal), self.lateral(lateral)], 1)


@lru_cache(maxsize=2)
def _split_vit(name: str, size: int, frozen: int, experts: int) -> tuple[Any, Sequence[Any]]:
    """The ViT up to its last frozen block, and the blocks that the experts start from."""
    vit = _vit(name, size).to(device()).eval().requires_grad_(False)
    if frozen + experts > len(vit.blocks):
        raise UserError(
            tr(
                "“{image_backbone}” has {blocks} blocks, which is "
                "fewer than frozen_blocks and expert_blocks together.",
                image_backbone=name,
                blocks=len(vit.blocks),
            )
        )
    if device().type == "cpu" and fast_dtype() == torch.bfloat16:
        # PyTorch's fused attention is no faster there than in float32; plain products are twice.
        for block in vit.blocks:
            block.attn.fused_attn = False
    upper = vit.blocks[frozen : frozen + experts]
    vit.blocks, vit.norm = vit.blocks[:frozen], nn.Identity()
    return vit.to(fast_dtype()), upper


def _vit(name: str, size: int) -> Any:
    vit = _timm_vit(name, size) if is_timm_name(name) else backbones.load_dinov2(name, size)
    if vit is None:
        raise UserError(
            tr("“{name}” is neither a timm ViT with a class token nor a DINOv2 model.", name=name)
        )
    if size % (patch := vit.patch_embed.patch_size[0]):
        raise UserError(
            tr(
                "The image_size must be a multiple of {patch}, the patch size of “{name}”.",
                patch=patch,
                name=name,
            )
        )
    return vit


def _timm_vit(name: str, size: int) -> Any:
    from timm.models import VisionTransformer

    try:
        vit = backbones.load_image_model(name, dtype=torch.float32, img_size=size)
    except TypeError as error:
        if "img_size" not in str(error):  # Only transformers take an image size.
            raise
        return None
    return vit if isinstance(vit, VisionTransformer) and vit.cls_token is not None else None


class ImageStem:
    """The image encoder's frozen blocks. They encode each image alone, so the result is cached."""

    def __init__(self, settings: Settings, cache: Path | None = None) -> None:
        self._settings = settings
        self._cache = None
        self._read_once = lru_cache(UNCACHED_IMAGES)(self.read)
        self.encoded_file = lru_cache(1)(self._encoded_file)
        if cache and settings.frozen_blocks:
            backbone = fetch(image_source(settings.image_backbone)).digest
            layers = str((settings.size, settings.crop, settings.frozen_blocks))
            self._cache = FrozenCache(cache, "radiographs", backbone, layers)

    @property
    def vit(self) -> Any:
        """The frozen part of the ViT, which is loaded on first use."""
        return self._loaded()[0]

    def expert_blocks(self) -> list[ViewExpertBlock]:
        """New trainable blocks, copied from the backbone. If there are none, it is not loaded."""
        return list(map(ViewExpertBlock, self._loaded()[1])) if self._settings.expert_blocks else []

    def _loaded(self) -> tuple[Any, Sequence[Any]]:
        own = self._settings
        return _split_vit(own.image_backbone, own.size, own.frozen_blocks, own.expert_blocks)

    def square(self, pixels: np.ndarray, at: Sequence[float] = (0.5, 0.5)) -> np.ndarray:
        """Pad, crop and resize an image to the model's input. `at` places the crop, from 0 to 1."""
        frame = Frame.around(pixels.shape[1], pixels.shape[0], self._settings.crop, at)
        return frame.cut(pixels, self._settings.size)

    @torch.no_grad()
    def encode(self, square: np.ndarray) -> np.ndarray:
        """The class token and then the patches, [1 + patches, width].

        One image's attention fits the processor's cache, so a batch of them would be slower.
        """
        vit = self.vit
        mean, std = (torch.tensor(vit.pretrained_cfg[n])[:, None, None] for n in ("mean", "std"))
        pixels = ((torch.from_numpy(square) - mean) / std).to(device(), fast_dtype())
        [tokens] = vit.forward_features(pixels[None])
        without_registers = torch.cat([tokens[:1], tokens[vit.num_prefix_tokens :]])
        return without_registers.half().cpu().numpy()

    def read(self, path: Path) -> np.ndarray:
        """Read an image file and `encode` it, without the cache."""
        return self.encode(self.square(read_pixels(path)))

    def encoded_pixels(self, pixels: np.ndarray) -> EncodedImage:
        """Run one image's pixels through the frozen blocks, without the cache."""
        frame = Frame.around(pixels.shape[1], pixels.shape[0], self._settings.crop)
        return EncodedImage(self.encode(self.square(pixels)), frame)

    def _encoded_file(self, file: FileVersion) -> EncodedImage:
        return self.encoded_pixels(read_pixels(file[0]))

    def encoded(self, image: Radiograph) -> EncodedImage:
        """A stored image's `states`, with their frame."""
        return EncodedImage(self.states(image.path), Frame.around(*image.size, self._settings.crop))

    def unread(self, stored: Sequence[Path]) -> list[Path]:
        """Those of these stored images that the cache lacks."""
        names = [path.name for path in stored]
        return [stored[at] for at in self._cache.missing(names)] if self._cache else list(stored)

    def fill_cache(self, stored: Sequence[Path], progress: Progress = silent) -> None:
        """Encode the images that the cache lacks. They must be in the file store, named by hash."""
        # Once glibc has freed a block this large, it reuses smaller ones (mallopt(3), the dynamic
        # mmap threshold). Otherwise a quarter of each image's time goes on page faults.
        np.empty(30 << 20, np.uint8)
        if self._cache:
            self._cache.fill(
                [path.name for path in stored],
                lambda missing: [self.read(stored[at]) for at in missing],
                stage=tr_noop("Reading the radiographs"),
                progress=progress,
                shard_size=64,
            )

    def states(self, stored: Path) -> np.ndarray:
        """Encode an image of the file store, or take its states from the cache.

        It never writes to the cache, so it never waits for a job that is writing.
        """
        held = self._cache.held(stored.name) if self._cache else None
        return self._read_once(stored) if held is None else held


class TextBatch(NamedTuple):
    """Padded texts after the frozen layers.

    states: [texts, pieces, width]. real: [texts, pieces], false for padding.
    pieces_of: [texts, words, pieces], 1 where the piece belongs to the word.
    """

    states: Tensor
    real: Tensor
    pieces_of: Tensor


@lru_cache(maxsize=2)
def _bert(name: str, dtype: torch.dtype) -> tuple[Any, Any, threading.Lock]:
    model = backbones.load_text_model(name, dtype=dtype).requires_grad_(False)
    if not hasattr(getattr(model, "encoder", None), "layer") or model.config.model_type == "mpnet":
        raise UserError(
            tr("“{name}” is not built like BERT, as the text_backbone has to be.", name=name)
        )
    return model, backbones.load_tokenizer(name), threading.Lock()


class TextStem:
    """The text encoder's frozen layers. Reports are patient data, so they are never cached on disk."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        dtype = torch.float32 if settings.trained_text_layers else fast_dtype()
        self._model, self._tokenizer, self._tokenizing = _bert(settings.text_backbone, dtype)
        self._encode_cached = lru_cache(CACHED_TEXTS)(self._encode)
        self.width: int = self._model.config.hidden_size
        if settings.frozen_text_layers + settings.trained_text_layers > len(
            self._model.encoder.layer
        ):
            raise UserError(
                tr(
                    "“{text_backbone}” has {count} layers, which is "
                    "fewer than frozen_text_layers and trained_text_layers together.",
                    text_backbone=settings.text_backbone,
                    count=len(self._model.encoder.layer),
                )
            )

    def trained_layers(self) -> list[nn.Module]:
        """New trainable copies of the layers just above the frozen ones."""
        first = self._settings.frozen_text_layers
        layers = self._model.encoder.layer[first : first + self._settings.trained_text_layers]
        return [copy.deepcopy(layer).requires_grad_() for layer in layers]

    def __call__(self, texts: Sequence[str], *, cached: bool = False) -> TextBatch:
        encode = self._encode_cached if cached else self._encode
        states, owners = zip(*map(encode, texts), strict=True)
        padded, real = backbones.pad(states)
        pieces_of = torch.zeros(len(texts), max(1, *map(len, owners)), padded.shape[1])
        for own, owner in zip(pieces_of, owners, strict=True):
            own[: len(owner), : owner.shape[1]] = torch.from_numpy(owner)
        return TextBatch(padded.float(), real, pieces_of)

    @torch.no_grad()
    def _encode(self, text: str) -> tuple[np.ndarray, np.ndarray]:
        """The pieces' states, and whether each word has each piece, [words, pieces].

        Chinese is not split by spaces, so one piece may serve several of its characters.
        """
        limit, joined, spans = self._settings.word_pieces, "", []
        for unit in units(text)[: 2 * limit]:
            is_attached = not joined or (CHINESE.match(joined[-1]) and CHINESE.match(unit.text))
            joined += unit.text if is_attached else f" {unit.text}"
            spans += [(len(joined) - len(unit.text), len(joined))] * unit.is_word
        with self._tokenizing:  # A fast tokenizer refuses two threads at once.
            pieces = self._tokenizer(
                joined or ".", truncation=True, max_length=limit, return_offsets_mapping=True
            )
        states = self._model.embeddings(torch.tensor([pieces["input_ids"]], device=device()))
        for layer in self._model.encoder.layer[: self._settings.frozen_text_layers]:
            states = layer(states)
        starts, ends = np.array(pieces["offset_mapping"]).T
        words = np.array(spans).reshape(-1, 2, 1)
        owners = (starts < words[:, 1]) & (words[:, 0] < ends)
        return states[0].half().cpu().numpy(), owners[: (words[:, 0] < ends.max()).sum()]
