"""Radiographs in a size and depth that a browser shows quickly."""

from collections.abc import Sequence
from functools import lru_cache
from io import BytesIO
from pathlib import Path

from PIL import Image, ImageDraw

from core.formats.xray.pixels import for_screens, quickest_copy

THUMBNAIL, CARD_SIDE = 160, 1200
BOX_COLOUR = "#f0e442"


def full(path: Path) -> tuple[bytes, str]:
    """An 8-bit image at full size for the browser: its bytes and its media type."""
    with Image.open(shown := quickest_copy(path)) as stored:
        if stored.mode == "L":
            return shown.read_bytes(), Image.MIME[str(stored.format)]
    return _jpeg(for_screens(path))


@lru_cache(maxsize=2048)
def thumbnail(path: Path) -> tuple[bytes, str]:
    """A small JPEG of a stored image: its bytes and its media type."""
    return _jpeg(within(path, THUMBNAIL))


def within(path: Path, longest_side: int) -> Image.Image:
    """A stored image in 8 bits, shrunk so that no side is longer than `longest_side`."""
    return for_screens(quickest_copy(path), longest_side)


def with_boxes(path: Path, boxes: Sequence[Sequence[float]]) -> tuple[bytes, str]:
    """A JPEG of a stored image with boxes drawn on it, which are given in shares of its sides."""
    image = within(path, CARD_SIDE).convert("RGB")
    draw, thickness = ImageDraw.Draw(image), max(2, image.width // 200)
    for box in boxes:
        x, y, width, height = (n * side for n, side in zip(box, image.size * 2, strict=True))
        draw.rectangle((x, y, x + width, y + height), None, BOX_COLOUR, thickness)
    return _jpeg(image)


def _jpeg(image: Image.Image) -> tuple[bytes, str]:
    image.save(content := BytesIO(), "JPEG", quality=95)
    return content.getvalue(), "image/jpeg"
