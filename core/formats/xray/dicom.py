"""DICOM files: the pixels as a viewer shows them, and the few tags that place an image."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from core.common.errors import FileError
from core.common.files import text_digest
from core.common.language import tr
from core.formats import limits
from core.formats.xray import chest
from core.formats.xray.greys import grey_levels
from core.formats.xray.views import CODES, OBLIQUE, View, view_in
from core.medst.questions import FRONTAL, LATERAL

SUFFIXES = (".dcm", ".dicom")
_SCANS = {"CT", "MR", "US", "PT", "NM"}
_NO_PIXELS = {"SR", "PR", "KO"}
_DESCRIPTIONS = ("SeriesDescription", "AcquisitionDeviceProcessingDescription")
# With no preamble, a file starts with an early tag of group 2 or 8, and a type or a short length.
_FIRST_ELEMENT = re.compile(
    rb"[\x02\x08]\x00[\x00-\x20]\x00(?:UL|OB|UI|CS|DA|[\x00-\x80]\x00\x00\x00)"
)


class NotAChest(FileError):
    """A sound file that holds something other than a chest radiograph."""


class OtherPart(NotAChest):
    """A radiograph whose tags name another body part. Such tags are sometimes wrong."""


class Placing(NamedTuple):
    """What a header says of whose an image is, and when. `birth` is compared, and never stored.

    zone: the minutes by which the time is ahead of UTC.
    """

    uid: str
    patient: str
    issuer: str
    study: str
    date: datetime | None
    zone: int | None
    view: str | None
    projection: str
    sex: str
    birth: str
    burned_in: str


def is_dicom(path: Path) -> bool:
    """Whether the file has DICOM's marker or one of its extensions, or begins as a data set does."""
    with suppress(OSError), path.open("rb") as stream:
        start = stream.read(132)
        is_named = path.suffix.lower() in SUFFIXES
        return start[128:] == b"DICM" or is_named or bool(_FIRST_ELEMENT.match(start))
    return False


def displayed(path: Path) -> tuple[np.ndarray, list[str]]:
    """The grey levels as a viewer shows them, with the remarks of `grey_levels`."""
    from pydicom.pixels import apply_color_lut

    with _opened(path) as file:
        _check_image(path, file)
        values = _decoded(file)
        if file.PhotometricInterpretation == "PALETTE COLOR":
            values = apply_color_lut(values, file)
        return (values.mean(2), []) if values.ndim == 3 else grey_levels(file, values)


def placing(path: Path, any_part: bool = False) -> Placing:
    """Read a file's header. Raises as `check` does."""
    with _opened(path, stop_before_pixels=True) as file:
        check(path, file, any_part)

        def text(tag: str) -> str:
            return str(file.get(tag) or "").strip()

        zone = re.fullmatch(r"([+-])(\d\d):?(\d\d)", text("TimezoneOffsetFromUTC"))
        study, view = text("StudyInstanceUID"), _view(file)
        return Placing(
            uid=text("SOPInstanceUID"),
            patient=text("PatientID"),
            issuer=text("IssuerOfPatientID"),
            study=study and text_digest(study)[:12],
            date=_moment(file),
            zone=int(f"{zone[1]}{60 * int(zone[2]) + int(zone[3])}") if zone else None,
            view=view.side,
            projection=view.projection,
            sex=text("PatientSex"),
            birth=text("PatientBirthDate"),
            burned_in="yes" if text("BurnedInAnnotation").upper() == "YES" else "",
        )


def check(path: Path, file: Any, any_part: bool = False) -> None:
    """Raise a `FileError` that says why this header is not that of a radiograph to import.

    It is a `NotAChest` if nothing is wrong with the file. With `any_part`, the tags that name the
    body part are not believed.
    """
    if file.get("SOPClassUID") and not file.get("Rows") and file.get("Modality") in _NO_PIXELS:
        raise NotAChest(path, None, tr("holds no DICOM image."))
    if cause := chest.other_kind(file):
        raise NotAChest(path, None, cause)
    if not any_part and (part := chest.other_part(file)):
        raise OtherPart(path, None, tr("shows another body part, {part}.", part=part))
    if _view(file).side == OBLIQUE:
        raise NotAChest(path, None, tr("is an oblique view, neither frontal nor lateral."))
    _check_image(path, file)


def _check_image(path: Path, file: Any) -> None:
    if not file.get("Rows"):
        raise FileError(path, None, tr("holds no DICOM image."))
    if file.get("Modality") in _SCANS:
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

    # Without the preamble's header, only the way in which the file was parsed tells its syntax.
    bare = uid.ImplicitVRLittleEndian if file.original_encoding[0] else uid.ExplicitVRLittleEndian
    syntax = file.file_meta.setdefault("TransferSyntaxUID", bare).value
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
                return datetime.combine(day, clock or time()).replace(microsecond=0)
    return None


def _view(file: Any) -> View:
    codes = file.get("ViewCodeSequence") or []
    views = [
        view_in(str(file.get("ViewPosition") or "")),
        *(
            CODES.get(code.get("CodeValue")) or view_in(str(code.get("CodeMeaning")))
            for code in codes
        ),
        *(view_in(str(file.get(tag) or "")) for tag in _DESCRIPTIONS),
    ]
    along_rows = str((file.get("PatientOrientation") or [""])[0])[:1]
    by_direction = {"A": LATERAL, "P": LATERAL, "L": FRONTAL, "R": FRONTAL}.get(along_rows)
    return next((view for view in views if view.side), View(by_direction))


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
