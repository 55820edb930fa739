"""The layouts of sets that anyone may download: NIH, Cohen, Hannover and Open-i."""

from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from core.common.errors import FileError
from core.common.language import tr, tr_noop
from core.formats.archives import inside
from core.formats.reading import Reading
from core.formats.tables import cells
from core.formats.tables.reader import Column, TableFile, read_table
from core.formats.xray.companions import listed_boxes
from core.formats.xray.listing import (
    ListedBox,
    Listing,
    beside,
    note_unmatched,
    numbered,
    report_of,
    stems,
    views,
)
from core.formats.xray.pixels import read_pixels
from core.medst import questions
from core.medst.lexicon import SYNONYMS, finding_name

NIH = [
    Column("image", ("Image Index",), required=True),
    Column("findings", ("Finding Labels",), required=True),
    Column("order", ("Follow-up #",), required=True),
    Column("patient", ("Patient ID",), required=True),
    Column("projection", ("View Position",)),
    Column("age", ("Patient Age",)),
    Column("sex", ("Patient Gender", "Patient Sex")),
]
NIH_BOXES = [
    Column("image", ("Image Index",), required=True),
    Column("phrase", ("Finding Label",), required=True),
    # The header `Bbox [x,y,w,h]` is not quoted, so it falls into four cells.
    Column("x", ("Bbox [x",), required=True),
    Column("y", required=True),
    Column("width", ("w",), required=True),
    Column("height", ("h]",), required=True),
]
NIH_BOX_FRAME = 1024.0, 1024.0
NIH_FINDINGS = "atelectasis cardiomegaly consolidation edema effusion emphysema fibrosis hernia "
NIH_FINDINGS += "infiltration mass nodule pleural_thickening pneumonia pneumothorax"


def nih(file: TableFile) -> Listing:
    """Read the table of NIH ChestX-ray14."""
    table = file.read(NIH)
    table.unique("image")
    table.numbers("order")
    rows = table.rows.drop(columns=["findings", *table.extras])
    rows["patient"] = numbered(rows["patient"])
    rows = rows.assign(id=rows["image"], visit=stems(rows["image"]), view=questions.FRONTAL)
    listing = Listing(file.path, rows, tr_noop("NIH's follow-up number, which gives no dates"))
    listing.label_all(table.rows["findings"].str.split("|"), NIH_FINDINGS.split())
    if path := beside(listing.folder, "bbox_list"):
        boxes = read_table(path, NIH_BOXES, file.reading, "boxes")
        named = stems(boxes.rows["image"])
        ids = named.map(dict(zip(rows["visit"], rows["id"], strict=True))).fillna(named)
        listing.boxes = listed_boxes(boxes, ids, frame=NIH_BOX_FRAME)
    return listing


COHEN = [
    Column("patient", ("patientid",), required=True),
    Column("offset", required=True, may_be_empty=True),
    Column("filename", required=True),
    Column("diagnosis", ("finding",), required=True, may_be_empty=True),
    Column("projection", ("view",), required=True, may_be_empty=True),
    Column("report", ("clinical_notes", "clinical notes")),
    Column("date_in_file", ("date",)),  # Often only the year of publication.
]
BRIXIA = [Column(name, required=True) for name in ("filename", "S-Global", "J-Global")]
BRIXIA_NOISE = 2
"""The two readers' totals differ by less than this on average."""
MASKS = [Column(name, required=True) for name in ("filename", "class", "mask")]


def cohen(file: TableFile) -> Listing:
    """Read the metadata of Cohen's COVID-19 image collection, without its CT scans."""
    table = file.read(COHEN)
    if "modality" in table:
        table.leave_out(table.rows["modality"].str.upper() == "CT", tr("a CT scan"))
    table.unique("filename")
    table.rows["offset"] = table.rows["offset"].replace("?", "")
    table.numbers("offset")
    rows = table.rows.rename(columns={"offset": "day", "filename": "image"})
    rows = rows.assign(id=rows["image"], view=views(rows["projection"]))
    listing = Listing(
        file.path, rows, tr_noop("days since symptoms or admission, some of them estimated")
    )
    listing.label_all(map(_diagnosed, rows["diagnosis"]))
    if path := beside(listing.folder / "annotations", "brixia"):
        _brixia(listing, path, file.reading)
    if path := beside(listing.folder / "annotations", "masks"):
        _masks(listing, path, file.reading)
    return listing


def _diagnosed(cell: str) -> list[str] | None:
    """The column mostly names the cause of a pneumonia, and most causes have a handful of images."""
    name = finding_name(cell)
    if name in ("", "todo", "unknown"):
        return None
    if name in ("no finding", "ards", "tuberculosis"):
        return []
    return ["pneumonia", *["covid 19"] * ("covid" in name)]


def _brixia(listing: Listing, path: Path, reading: Reading) -> None:
    table = read_table(path, BRIXIA, reading, "brixia")
    for reader in ("S-Global", "J-Global"):
        table.numbers(reader)
    totals = table.rows[["S-Global", "J-Global"]].mean(axis=1)
    by_stem = dict(zip(stems(table.rows["filename"]), totals, strict=True))
    rows = listing.rows.assign(score=stems(listing.rows["id"]).map(by_stem))
    scored = rows.dropna(subset=["score", "day"]).drop_duplicates(["patient", "day"])
    for prior, current in pairwise(scored.sort_values(["patient", "day"]).itertuples()):
        if prior.patient == current.patient:
            rise = current.score - prior.score
            change = questions.CHANGES[1 + (rise >= BRIXIA_NOISE) - (rise <= -BRIXIA_NOISE)]
            question = questions.progression(questions.OVERALL, prior.id)
            listing.labels.append((current.id, question, change))


def _masks(listing: Listing, path: Path, reading: Reading) -> None:
    """A box around each part of a finding's mask. Organs and devices are left out."""
    from scipy import ndimage

    table = read_table(path, MASKS, reading, "masks")
    is_finding = table.rows["class"].map(finding_name).isin(SYNONYMS)
    for relative in table.rows["mask"][~is_finding]:
        if (mask := inside(path.parent, relative)) and mask.is_file():
            reading.leave_out(mask, tr("the mask of an organ or a device"))
    table.leave_out(~is_finding, tr("the mask of an organ or a device"))
    for image, name, relative in table.rows[["filename", "class", "mask"]].to_numpy():
        try:
            if (mask := inside(path.parent, relative)) is None:
                raise FileError(
                    path, None, tr("“{relative}” leads outside the folder.", relative=relative)
                )
            parts, _ = ndimage.label(read_pixels(mask) > 0.5)
        except FileError as error:
            reading.notes.append(tr("A mask was left out. {error}", error=error))
            continue
        reading.used(mask, tr("masks"))
        areas = np.bincount(parts.ravel())[1:]
        for area, (down, across) in zip(areas, ndimage.find_objects(parts), strict=True):
            if area >= areas.max() / 20:
                box = [across.start, down.start, across.stop - across.start, down.stop - down.start]
                listing.boxes.append(ListedBox(image, name, box))


HANNOVER = [
    Column("patient", ("patient_id",), required=True),
    Column("id", ("image_id",), required=True),
    Column("admission_offset", required=True, may_be_empty=True),
    Column("projection"),
]


def hannover(file: TableFile) -> Listing:
    """Read the table of the Hannover COVID-19 image repository."""
    table = file.read(HANNOVER)
    table.unique("id")
    typed = table.rows["admission_offset"]
    table.numbers("admission_offset")
    # The column says when admission was, as seen from the image: sorting it would reverse time.
    rows = table.rows.assign(day=0 - table.rows["admission_offset"], admission_offset=typed)
    rows = rows.assign(image=rows["id"], view=questions.FRONTAL)
    return Listing(file.path, rows.loc[table.rows.index], tr_noop("days since admission"))


OPEN_I = [Column(name, required=True) for name in ("uid", "filename", "projection")]
OPEN_I_REPORTS = [Column("uid", required=True)] + [
    Column(name, required=True, may_be_empty=True) for name in ("findings", "impression")
]


def open_i(file: TableFile) -> Listing:
    """Read Open-i's table of projections, and the reports beside it."""
    table = file.read(OPEN_I)
    table.unique("filename")
    uid, names = numbered(table.rows["uid"]), table.rows["filename"]
    rows = pd.DataFrame({"id": names, "image": names, "patient": uid, "visit": uid})
    listing = Listing(file.path, rows.assign(view=views(table.rows["projection"])))
    file.reading.assume(tr("Open-i links no studies to patients, so each study stands alone."))
    if path := beside(listing.folder, "indiana_reports"):
        reports = read_table(path, [*OPEN_I_REPORTS, Column("problems")], file.reading, "reports")
        reports.rows["uid"] = numbered(reports.rows["uid"])
        reports.unique("uid")
        note_unmatched(file.reading, path, uid, reports.rows["uid"])
        own = reports.rows.set_index("uid").reindex(uid).set_axis(uid.index)
        listing.rows["report"] = report_of(own["impression"], own["findings"])
        if "problems" in reports:
            listing.label_all(
                _coded(cell) if isinstance(cell, str) else None for cell in own.problems
            )
    return listing


def _coded(problems: str) -> list[str]:
    """The common findings among a study's MeSH terms, which also name organs and bones."""
    terms = [cells.plain(term).split(",")[0] for term in problems.split(";")]
    names = [finding_name(term.removeprefix("pulmonary ")) for term in terms]
    return [name for name in names if name in SYNONYMS]
