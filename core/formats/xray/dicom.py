"""DICOM files: the pixels as a viewer shows them, and the few tags that place an image."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, time
from pathlib import Path
from typing import Any

import numpy as np

from core.common.errors import FileError
from core.common.files import text_digest
from core.common.language import tr
from core.formats import limits
from core.medst.questions import FRONTAL, LATERAL

SUFFIXES = (".dcm", ".dicom")
_OTHER_MODALITIES = {"CT", "MR", "US", "PT", "NM"}
_VIEWS = {"PA": FRONTAL, "AP": FRONTAL} | dict.fromkeys(["LL", "RL", "LAT", "LATERAL"], LATERAL)


def is_dicom(path: Path) -> bool:
    """Whether the file has DICOM's marker or one of its extensions."""
    with suppress(OSError), path.open("rb") as stream:
        return stream.read(132)[128:] == b"DICM" or path.suffix.lower() in SUFFIXES
    return False


def displayed(path: Path) -> np.ndarray:
    """After the modality LUT, the VOI LUT or window, and MONOCHROME1's inversion."""
    from pydicom.pixels import apply_color_lut, apply_modality_lut, apply_voi_lut

    with _opened(path) as file:
        check(path, file)
        values = _decoded(file)
        if file.PhotometricInterpretation == "PALETTE COLOR":
            values = apply_color_lut(values, file)
        if values.ndim == 3:
            return values.mean(2)
        # pydicom takes an empty tag for a value.
        for tag in ("RescaleSlope", "RescaleIntercept", "VOILUTFunction"):
            if file.get(tag) in (None, ""):
                file.pop(tag, None)
        values = apply_modality_lut(values, file)
        # It would scale the window's output too, which a negative slope turns into a negative.
        file.pop("RescaleSlope", None)
        if file.get("VOILUTSequence"):
            values = apply_voi_lut(values.round().astype(np.int64), file)
        elif file.get("WindowWidth") and file.get("WindowCenter") is not None:
            values = apply_voi_lut(values, file)
        values = values.astype(np.float32)
        return -values if file.PhotometricInterpretation == "MONOCHROME1" else values


def placing(path: Path) -> dict[str, Any]:
    """All that is kept of a header. It holds no name and no birth date."""
    with _opened(path, stop_before_pixels=True) as file:
        check(path, file)
        study = text_digest(str(file.get("StudyInstanceUID") or path.parent))[:12]
        moment = _moment(file)
        projection, view = _view(file)
        return {
            "id": str(file.get("SOPInstanceUID") or ""),
            "patient": str(file.get("PatientID") or "").strip() or f"study {study}",
            "visit": study if file.get("StudyInstanceUID") else "",
            "date": moment.isoformat(" ", "seconds") if moment else "",
            "view": view,
            "projection": projection,
            "sex": str(file.get("PatientSex") or ""),
        }


def check(path: Path, file: Any) -> None:
    """Raise a `FileError` that says why this header is not that of a radiograph to import."""
    if not file.get("Rows"):
        raise FileError(path, None, tr("holds no DICOM image."))
    if file.get("Modality") in _OTHER_MODALITIES:
        raise FileError(
            path, None, tr("is a {modality} image, not a radiograph.", modality=file.Modality)
        )
    if int(file.get("NumberOfFrames") or 1) > 1:
        raise FileError(path, None, tr("holds several frames, and a radiograph is one."))
    if file.Rows * file.Columns > limits.IMAGE_PIXELS:
        raise FileError(
            path,
            None,
            tr(
                "has more than the limit of {image_pixels:,} pixels.",
                image_pixels=limits.IMAGE_PIXELS,
            ),
        )


def _decoded(file: Any) -> np.ndarray:
    from pydicom import encaps, uid

    syntax = file.file_meta.setdefault("TransferSyntaxUID", uid.ImplicitVRLittleEndian).value
    if syntax == uid.JPEGExtended12Bit and file.BitsStored > 8:
        # Of pydicom's own decoders, only one under the GPL reads this.
        from imagecodecs import jpeg8_decode

        return jpeg8_decode(next(encaps.generate_frames(file.PixelData, number_of_frames=1)))
    return file.pixel_array


def _moment(file: Any) -> datetime | None:
    from pydicom.valuerep import DA, TM

    for kind in ("Study", "Series", "Acquisition", "Content"):
        with suppress(ValueError):
            if day := DA(file.get(f"{kind}Date") or ""):
                clock = None
                with suppress(ValueError):  # A time that cannot be read must not cost the date.
                    clock = TM(str(file.get(f"{kind}Time") or "").replace(":", ""))
                return datetime.combine(day, clock or time())
    return None


def _view(file: Any) -> tuple[str, str | None]:
    codes = [str(code.get("CodeMeaning")) for code in file.get("ViewCodeSequence") or []]
    for text in (file.get("ViewPosition"), *codes, file.get("SeriesDescription")):
        named = [word for word in re.findall("[A-Z]+", str(text or "").upper()) if word in _VIEWS]
        if len({_VIEWS[word] for word in named}) == 1:  # "PA and lateral" names the study.
            return named[0], _VIEWS[named[0]]
    along_rows = str((file.get("PatientOrientation") or [""])[0])[:1]
    return "", {"A": LATERAL, "P": LATERAL, "L": FRONTAL, "R": FRONTAL}.get(along_rows)


@contextmanager
def _opened(path: Path, **options: Any) -> Iterator[Any]:
    import pydicom

    try:
        limits.check_bytes(path, path.stat().st_size)
        with warnings.catch_warnings(action="ignore"):
            yield pydicom.dcmread(path, force=True, **options)
    except FileError:
        raise
    except Exception as error:  # The parser and each decoder fail in ways of their own.
        cause = (str(error) or type(error).__name__).splitlines()[0].rstrip(":.")
        raise FileError(
            path, None, tr("is not a readable DICOM image ({cause}).", cause=cause)
        ) from error
