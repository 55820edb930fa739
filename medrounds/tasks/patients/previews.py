"""Radiographs in a size and depth that a browser shows quickly."""

from functools import lru_cache
from io import BytesIO
from pathlib import Path

from PIL import Image

from core.formats.xray.pixels import for_screens, screen_copy_name

THUMBNAIL = 160


def full(path: Path) -> tuple[bytes, str]:
    """An 8-bit image at full size for the browser: its bytes and its media type."""
    with Image.open(shown := _quickest(path)) as stored:
        if stored.mode == "L":
            return shown.read_bytes(), Image.MIME[str(stored.format)]
    return _jpeg(for_screens(path))


@lru_cache(maxsize=2048)
def thumbnail(path: Path) -> tuple[bytes, str]:
    """A small JPEG of a stored image: its bytes and its media type."""
    return _jpeg(within(path, THUMBNAIL))


def within(path: Path, longest_side: int) -> Image.Image:
    """A stored image in 8 bits, shrunk so that no side is longer than `longest_side`."""
    return for_screens(_quickest(path), longest_side)


def _quickest(path: Path) -> Path:
    return copy if (copy := path.with_name(screen_copy_name(path.name))).exists() else path


def _jpeg(image: Image.Image) -> tuple[bytes, str]:
    image.save(content := BytesIO(), "JPEG", quality=95)
    return content.getvalue(), "image/jpeg"
