"""A DICOM image's stored values as the grey levels that a viewer shows."""

from contextlib import suppress
from typing import Any

import numpy as np

from core.common.language import tr_noop

MISSED_WINDOW = tr_noop(
    "Images whose window misses their pixels, shown from darkest to brightest: {count:,}, such as "
    "{name}."
)
TWO_POLARITIES = tr_noop(
    "Images whose PhotometricInterpretation and PresentationLUTShape disagree, shown inverted: "
    "{count:,}, such as {name}. Check that bone is white."
)
MOST_CLIPPED = 0.9
"""A window that leaves a larger share of the pixels pure black or white was not made for them."""


def grey_levels(file: Any, stored: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """After the modality LUT, the VOI LUT or window, and any inversion. Padding is darkest.

    Also returns the sentences of this module that hold of the image.
    """
    from pydicom.pixels import apply_modality_lut

    # pydicom takes an empty tag for a value.
    for tag in ("RescaleSlope", "RescaleIntercept", "VOILUTFunction"):
        if file.get(tag) in (None, ""):
            file.pop(tag, None)
    padding, values, remarks = _padding(file, stored), apply_modality_lut(stored, file), []
    # It would scale the window's output too, which a negative slope turns into a negative.
    file.pop("RescaleSlope", None)
    shown = _windowed(file, values)
    if shown is not values and _clipped(shown, padding) > MOST_CLIPPED >= _clipped(values, padding):
        shown, remarks = values, [MISSED_WINDOW]
    shown = shown.astype(np.float32)
    shape = file.get("PresentationLUTShape")
    is_inverse = file.PhotometricInterpretation == "MONOCHROME1"
    if shape and (shape == "INVERSE") != is_inverse:
        remarks.append(TWO_POLARITIES)
    if is_inverse or shape == "INVERSE":
        shown = -shown
    if padding is not None:
        shown[padding] = shown[~padding].min()
    return shown, remarks


def _padding(file: Any, stored: np.ndarray) -> np.ndarray | None:
    """Where the pixels are no part of the picture, if some are and some are not."""
    ends = [file.get(tag) for tag in ("PixelPaddingValue", "PixelPaddingRangeLimit")]
    numbers = [
        int.from_bytes(end, "little") if isinstance(end, bytes) else end
        for end in ends
        if end not in (None, b"")
    ]
    if not numbers:
        return None
    if file.get("PixelRepresentation") == 1:  # Writers often store a signed value as unsigned.
        numbers = [number - 65_536 * (number > 32_767) for number in numbers]
    padding = (stored >= min(numbers)) & (stored <= max(numbers))
    return padding if padding.any() and not padding.all() else None


def _windowed(file: Any, values: np.ndarray) -> np.ndarray:
    from pydicom.pixels import apply_windowing

    if tables := file.get("VOILUTSequence"):
        return _looked_up(tables[0], values, file.original_encoding[1] is not False)
    if file.get("WindowWidth") and file.get("WindowCenter") is not None:
        with suppress(ValueError):  # Such as a width below 1.
            return apply_windowing(values, file)
    return values


def _looked_up(lut: Any, values: np.ndarray, is_little_endian: bool) -> np.ndarray:
    """pydicom 3.0 keeps the index in the entries' type, so with 8 bits it wraps at 256."""
    entries, first, _ = lut.LUTDescriptor
    if isinstance(lut.LUTData, bytes):
        table = np.frombuffer(lut.LUTData, "<u2" if is_little_endian else ">u2")
    else:
        table = np.array(lut.LUTData, "<u2", ndmin=1)
    entries = entries or 65_536
    if len(table) == (entries + 1) // 2:  # Entries of 8 bits, two to a word.
        table = table.view(np.uint8)
    return table[(values.round().astype(np.int64) - first).clip(0, min(entries, len(table)) - 1)]


def _clipped(values: np.ndarray, padding: np.ndarray | None) -> float:
    """The share of the picture that is at its darkest or its brightest."""
    step = max(1, min(values.shape) // 200)
    sample = values[::step, ::step]
    if padding is not None and not padding[::step, ::step].all():
        sample = sample[~padding[::step, ::step]]
    return float(((sample == sample.min()) | (sample == sample.max())).mean())
