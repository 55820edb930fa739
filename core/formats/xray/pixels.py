"""Radiographs as grey levels from 0 (black) to 1 (white), from PNG, JPEG, TIFF, BMP or DICOM."""

import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps

from core.common.errors import FileError
from core.common.language import tr
from core.formats import limits
from core.formats.xray import dicom

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp")
STORED_SUFFIXES = {"PNG": ".png", "JPEG": ".jpg"}
SMALLEST_SIDE = 16
SCREEN_SIDE = 2560
SLOW_PNG_PIXELS = 1_100_000
"""A PNG decodes only as a whole, so a larger one is stored with a JPEG for screens beside it."""
_FORMATS = ["PNG", "JPEG", "TIFF", "BMP"]
_DEEP_MODES = ("I", "F", "I;16", "I;16B", "I;16L")
# Whatever else a file says of itself (EXIF, XMP, comments, PNG text) might name the patient.
_HARMLESS = {"dpi", "gamma", "aspect", "progressive", "progression", "interlace", "srgb"}
_HARMLESS |= {"jfif", "jfif_version", "jfif_unit", "jfif_density", "adobe", "adobe_transform"}
_HARMLESS |= {"chromaticity", "icc_profile"}


def read_pixels(path: Path) -> np.ndarray:
    """[height, width] as it should be seen. Deeper images are stretched from darkest to brightest."""
    if dicom.is_dicom(path):
        return _stretched(dicom.displayed(path)[0])
    with _opened(path) as image:
        upright = ImageOps.exif_transpose(image)
        if upright.mode in _DEEP_MODES:  # Pillow's own conversion would clip them at 255.
            return _stretched(np.asarray(upright, np.float32))
        return np.asarray(upright.convert("L"), np.float32) / 255


def for_screens(path: Path, longest_side: int = SCREEN_SIDE) -> Image.Image:
    """A stored image in 8 bits."""
    with _opened(path) as image:
        image.draft("L", (longest_side, longest_side))
        is_deep = image.mode in _DEEP_MODES
        shown = _quantised(read_pixels(path), np.uint8) if is_deep else image.convert("L")
    shown.thumbnail((longest_side, longest_side))
    return shown


def quickest_copy(path: Path) -> Path:
    """A stored image's copy for screens, if it has one, or else the image."""
    return copy if (copy := path.with_name(screen_copy_name(path.name))).exists() else path


def screen_copy_name(stored: str) -> str:
    """It has its image's hash, so that whatever erases the one erases the other."""
    return str(Path(stored).with_suffix(".jpg"))


class Clean(NamedTuple):
    """A checked, upright PNG or JPEG with no metadata. `remarks` are those of `grey_levels`."""

    path: Path
    suffix: str
    size: tuple[int, int]
    screen_copy: Path | None
    remarks: list[str]


def clean_copy(path: Path, scratch: Path) -> Clean:
    """`path` itself if it is clean. What has to be written is named after `scratch`."""
    suffix, pixels, deep = None, None, dicom.is_dicom(path)
    remarks: list[str] = []
    if deep:
        values, remarks = dicom.displayed(path)
        pixels = _stretched(values)
    else:
        with _opened(path) as image:
            (width, height), deep = image.size, image.mode in _DEEP_MODES
            image.draft("L", (width // 8, height // 8))
            image.load()
            if image.info.keys() <= _HARMLESS:
                suffix = STORED_SUFFIXES.get(str(image.format))
    if suffix is None:
        pixels = read_pixels(path) if pixels is None else pixels
        height, width = pixels.shape
        path = scratch.with_suffix(suffix := ".png")
        # Run-length coding packs a radiograph as well as zlib's default search, in half the time.
        _quantised(pixels, np.uint16 if deep else np.uint8).save(path, compress_type=zlib.Z_RLE)
    if suffix == ".jpg" or width * height <= SLOW_PNG_PIXELS:
        return Clean(path, suffix, (width, height), None, remarks)
    shown = for_screens(path) if pixels is None else _quantised(pixels, np.uint8)
    shown.thumbnail((SCREEN_SIDE, SCREEN_SIDE))
    shown.save(screen_copy := scratch.with_suffix(".jpg"), quality=95)
    return Clean(path, suffix, (width, height), screen_copy, remarks)


def _quantised(pixels: np.ndarray, depth: type[np.unsignedinteger]) -> Image.Image:
    return Image.fromarray((pixels * np.iinfo(depth).max).round().astype(depth))


def _stretched(values: np.ndarray) -> np.ndarray:
    values = np.nan_to_num(values.astype(np.float32))
    return (values - values.min()) / max(float(np.ptp(values)), 1e-6)


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            image = Image.open(path, formats=_FORMATS)
        with image:
            if image.width * image.height > limits.IMAGE_PIXELS:
                raise Image.DecompressionBombError
            if min(image.size) < SMALLEST_SIDE:
                raise FileError(
                    path,
                    None,
                    tr(
                        "is under {smallest_side} pixels wide or high.", smallest_side=SMALLEST_SIDE
                    ),
                )
            yield image
    except Image.DecompressionBombError as error:
        cause = tr(
            "has more than the limit of {image_pixels:,} pixels.", image_pixels=limits.IMAGE_PIXELS
        )
        raise FileError(path, None, cause) from error
    except FileNotFoundError as error:
        raise FileError(path, None, tr("does not exist.")) from error
    except Image.UnidentifiedImageError as error:
        raise FileError(path, None, tr("is not a PNG, JPEG, TIFF, BMP or DICOM image.")) from error
    except (OSError, SyntaxError, ValueError) as error:
        raise FileError(path, None, tr("is damaged ({error}).", error=error)) from error
