"""Whether a DICOM header is that of a chest radiograph."""

import re
from typing import Any

from core.common.language import tr

RADIOGRAPHY = {"CR", "DX", "DR", "RG"}
UNSPECIFIC = {"", "OT", "SC"}
"""Converted radiographs have these modalities, and so have screenshots and scans of paper."""
_CHEST = re.compile(r"CHEST|THORAX|TORAX|LUNG|CXR|\bRIBS?\b|BABYGRAM|胸(?!椎|腰)|肺|肋")
_OTHER_PARTS = re.compile(
    r"\b(?:ABDOMEN|ABDOMENPELVIS|KUB|ANKLE|ARM|BREAST|CALCANEUS|CLAVICLE|COCCYX|ELBOW|\w*EXTREMITY"
    r"|FACE|FEMUR|FINGER|FOOT|FOREARM|HAND|HEAD|HIP|HUMERUS|JAW|KNEE|LEG|MANDIBLE|NECK|NOSE|ORBIT"
    r"|PATELLA|PELVIS|SACRUM|SCAPULA|SHOULDER|SINUS|SKULL|\w*SPINE|THIGH|THUMB|TIBIA|TOE|WRIST)S?\b"
    r"|腹部|骨盆|[颈胸腰骶]椎|脊柱|头颅|乳腺|[肩肘腕髋膝踝]|[手足]部|[股肱胫腓尺桡]骨"
)
_PAPERWORK = re.compile(
    r"\b(?:REQUEST|REQUISITION|REFERRAL|CONSENT|FORM|REPORT|DOCUMENTS?|PAPERWORK|SCREEN ?(?:SHOT|SAVE)"
    r"|PROTOCOL)\b|申请单|报告|同意书"
)


def other_kind(header: Any) -> str | None:
    """Why this is no finished radiograph of any body part, or None."""
    from pydicom.uid import UID

    modality, kind = _text(header, "Modality"), UID(str(header.get("SOPClassUID") or "")).name
    if modality == "MG" or "Mammography" in kind:
        return tr("is a mammogram.")
    # A request form that a radiography station has scanned carries that station's modality.
    is_capture = modality in UNSPECIFIC or "Secondary Capture" in kind
    described = f"{_text(header, 'SeriesDescription')} {_text(header, 'ImageComments')}"
    if (
        modality == "DOC"
        or _text(header, "ConversionType") == "SD"
        or (is_capture and _PAPERWORK.search(described))
    ):
        return tr("is a scanned document or a report.")
    if modality not in RADIOGRAPHY | UNSPECIFIC:
        return tr("is a {modality} image, not a radiograph.", modality=modality)
    if _text(header, "PresentationIntentType") == "FOR PROCESSING" or "For Processing" in kind:
        return tr("is the detector's raw image (FOR PROCESSING), which is not meant to be viewed.")
    return None


def other_part(header: Any) -> str | None:
    """The body part, if the most particular tag that names one does not name the chest."""
    regions = [_text(code, "CodeMeaning") for code in header.get("AnatomicRegionSequence") or []]
    described = [_text(header, f"{level}Description") for level in ("Series", "Study")]
    # Stations often keep the body part of the last exposure, so a series' own name outranks it.
    for text in (described[0], _text(header, "BodyPartExamined"), *regions, described[1]):
        if _CHEST.search(text):
            return None
        if part := _OTHER_PARTS.search(text):
            return part[0]
    return None


def _text(header: Any, tag: str) -> str:
    return str(header.get(tag) or "").upper().replace("_", " ").strip()
