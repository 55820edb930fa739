"""The layouts of sets that need an agreement: MIMIC-CXR-JPG, MS-CXR-T and CheXpert."""

import re
from pathlib import Path

import pandas as pd

from core.common.language import tr, tr_noop
from core.formats.archives import inside
from core.formats.reading import Reading
from core.formats.tables import cells
from core.formats.tables.reader import SPLIT, Column, Table, TableFile, read_table
from core.formats.text import read_text
from core.formats.xray.listing import (
    CHANGE_WORDS,
    PRESENCE_WORDS,
    Listing,
    beside,
    note_unmatched,
    numbered,
    report_of,
    stems,
    views,
)
from core.medst import questions
from core.medst.lexicon import finding_name

CHEXPERT_FINDINGS = [
    Column(name)
    for name in re.split(
        ", ",
        "Enlarged Cardiomediastinum, Cardiomegaly, Lung Opacity, Lung Lesion, Edema, "
        "Consolidation, Pneumonia, Atelectasis, Pneumothorax, Pleural Effusion, Pleural Other, "
        "Fracture, Support Devices",
    )
]
MIMIC = [
    Column("id", ("dicom_id",), required=True),
    Column("patient", ("subject_id",), required=True),
    Column("visit", ("study_id",), required=True),
    Column("StudyDate", required=True, may_be_empty=True),
    Column("StudyTime", required=True, may_be_empty=True),
    Column("projection", ("ViewPosition",), required=True, may_be_empty=True),
]
MS_CXR_T = [
    Column(name, required=True)
    for name in ("dicom_id", "previous_dicom_id", "study_id", "previous_study_id", "subject_id")
]
SENTENCE_PAIRS = [Column(name, required=True) for name in ("sentence_1", "sentence_2", "category")]
_HEADING = re.compile(r"^\s*([A-Z][A-Z ()/,&-]+):", re.MULTILINE)


def mimic(file: TableFile) -> Listing:
    """With whichever of the split, label, report and MS-CXR-T tables lie beside it."""
    table, reading = file.read(MIMIC), file.reading
    table.unique("id")
    table.dates("StudyDate")
    table.numbers("StudyTime")
    rows = table.rows.assign(**{c: numbered(table.rows[c]) for c in ("patient", "visit")})
    clock = rows["StudyTime"].fillna(0) // 1  # HHMMSS, with its leading zeros dropped.
    seconds = clock // 10_000 * 3600 + clock // 100 % 100 * 60 + clock % 100
    study = "p" + rows["patient"].str[:2] + "/p" + rows["patient"] + "/s" + rows["visit"]
    rows = rows[["id", "patient", "visit", "projection"]].assign(
        image="files/" + study + "/" + rows["id"],
        date=rows["StudyDate"] + pd.to_timedelta(seconds, "s"),
        view=views(rows["projection"]),
    )
    listing = Listing(file.path, rows, tr_noop("study date and time"))
    rows["report"] = _reports(listing, study, reading)
    if path := beside(listing.folder, "-split"):
        splits = read_table(path, [MIMIC[0], Column("split", required=True)], reading, "splits")
        splits.unique("id")
        splits.splits()
        rows["split"] = rows["id"].map(splits.rows.set_index("id")["split"])
    if path := beside(listing.folder, "-chexpert", "-negbio"):
        labels = read_table(path, [MIMIC[2], *CHEXPERT_FINDINGS], reading, "labels")
        labels.rows["visit"] = numbered(labels.rows["visit"])
        labels.unique("visit")
        note_unmatched(reading, path, rows["visit"], labels.rows["visit"])
        for question, values in _chexpert_labels(labels).items():
            listing.label_each(question, rows["visit"].map(values.set_axis(labels.rows["visit"])))
    if path := beside(listing.folder, "temporal_image_classification"):
        _add_progression(listing, read_table(path, MS_CXR_T, reading, "progression"))
    return listing


def ms_cxr_t(file: TableFile) -> Listing:
    """Without MIMIC's own table. Then only the pairs say which image came first."""
    table = file.read(MS_CXR_T)
    sides = [
        table.rows[[f"{side}dicom_id", f"{side}study_id", "subject_id"]].set_axis(
            ["image", "visit", "patient"], axis=1
        )
        for side in ("previous_", "")
    ]
    rows = pd.concat(sides).drop_duplicates("image").sort_index(kind="stable")
    depth = dict.fromkeys(rows["visit"], 0)
    for _ in range(rows.groupby("patient").size().max() if len(rows) else 0):
        for prior, current in zip(sides[0]["visit"], sides[1]["visit"], strict=True):
            depth[current] = max(depth.get(current, 0), depth.get(prior, 0) + 1)
    rows = rows.assign(id=stems(rows["image"]), view=questions.FRONTAL)
    rows = rows.assign(image="files/" + rows["image"], order=rows["visit"].map(depth))
    listing = Listing(
        file.path, rows, tr_noop("MS-CXR-T's pairs, which order only the two of a pair")
    )
    study = rows["image"].str.extract(r"files/(.*)/", expand=False).fillna("")
    rows["report"] = _reports(listing, study, file.reading)
    _add_progression(listing, table)
    return listing


def _add_progression(listing: Listing, table: Table) -> None:
    names = {column: finding_name(column) for column in table.extras}
    columns = [column for column, name in names.items() if name.endswith(" progression")]
    for column in columns:
        table.choice(column, CHANGE_WORDS)
    for column in columns:
        rows = table.rows.dropna(subset=column)
        finding = finding_name(names[column].removesuffix(" progression"))
        table.read_as(column, "progression")
        pairs = stems(rows["dicom_id"]), stems(rows["previous_dicom_id"]), rows[column]
        listing.labels += [
            (current, questions.progression(finding, prior), change)
            for current, prior, change in zip(*pairs, strict=True)
        ]


def add_sentence_pairs(listing: Listing, reading: Reading) -> None:
    """Add MS-CXR-T's sentence pairs as a side table, if their file lies beside the listing."""
    if path := beside(listing.folder, "temporal_sentence_similarity", "sentence_pairs"):
        table = read_table(path, [*SENTENCE_PAIRS, Column("subset_name")], reading, "sentences")
        table.choice("category", {"paraphrase": [], "contradiction": []})
        listing.tables["sentence_pairs"] = table.rows.drop(columns=table.extras).astype("str")


def _reports(listing: Listing, studies: pd.Series, reading: Reading) -> list[str]:
    """Each row's report: from the sectioned table, or else from `files/STUDY.txt`."""
    if path := beside(listing.folder, "sectioned"):
        parts = [Column(n, required=True, may_be_empty=True) for n in ("impression", "findings")]
        table = read_table(path, [Column("study", required=True), *parts], reading, "reports")
        texts = report_of(table.rows["impression"], table.rows["findings"])
        known = dict(zip(table.rows["study"], texts, strict=True))
        return [known.get(Path(study).name, "") for study in studies]
    # The reports come as a tree of their own, which people unpack here or one folder down.
    trees = [listing.folder / "files", *sorted(listing.folder.glob("*/files"))]
    known = dict.fromkeys(studies, "")
    for done, study in enumerate(known):
        reading.progress(tr_noop("Reading reports"), done, len(known))
        for found in filter(None, (inside(tree, f"{study}.txt") for tree in trees)):
            if found.is_file() and found.stat().st_size:
                with reading.row():
                    known[study] = sections(read_text(found))
                    reading.used(found, tr("reports"))
    return [known[study] for study in studies]


def sections(report: str) -> str:
    """The impression and then the findings or, if it has neither, the last paragraph."""
    pieces = _HEADING.split(report.replace("\r\n", "\n"))
    headed = list(zip(pieces[1::2], pieces[2::2], strict=True))
    wanted = [
        text for heading, text in headed if "IMPRESSION" in heading or "CONCLUSION" in heading
    ]
    wanted += [text for heading, text in headed if "FINDING" in heading and text not in wanted]
    parts = wanted or re.split(r"\n\s*\n", pieces[-1].strip())[-1:]
    return "\n".join(" ".join(part.split()) for part in parts).strip()


CHEXPERT = [
    Column("image", ("Path", "path_to_image"), required=True),
    Column("Frontal/Lateral", required=True),
    Column("projection", ("AP/PA",)),
    Column("sex"),
    Column("age"),
    Column("patient_report_date_order"),
    Column("section_impression"),
    Column("section_findings"),
    SPLIT,
    *CHEXPERT_FINDINGS,
]


def chexpert(file: TableFile) -> Listing:
    """CheXpert and CheXpert Plus. Patient and study are written only in the path."""
    table = file.read(CHEXPERT)
    table.unique("image")
    paths = table.rows["image"].str.replace("\\", "/")
    parts = paths.str.extract(r"((?:[^/]+/)?(patient\d+)/study(\d+)/[^/]+)$")
    table.reject(parts[0].isna(), tr("“{}” does not end in patientN/studyN/FILE."), "image")
    labels = _chexpert_labels(table)
    is_plus = "patient_report_date_order" in table
    if is_plus:
        table.numbers("patient_report_date_order")
    if "split" in table:
        table.splits()
    found, parts = table.rows, parts.loc[table.rows.index]
    rows = found.filter(["projection", "sex", "age", "split"]).assign(
        id=parts[0],
        image=parts[0],
        patient=parts[1],
        visit="study" + parts[2],
        view=views(found["Frontal/Lateral"]),
        order=found["patient_report_date_order"] if is_plus else cells.numbers(parts[2]),
    )
    if "section_impression" in table and "section_findings" in table:
        rows["report"] = report_of(found["section_impression"], found["section_findings"])
    by_report = tr_noop("CheXpert Plus's report order, which may not be the order in time")
    by_study = tr_noop("CheXpert's study number, which may not be the order in time")
    listing = Listing(file.path, rows, by_report if is_plus else by_study)
    for question, values in labels.items():
        listing.label_each(question, values)
    return listing


def _chexpert_labels(table: Table) -> dict[str, pd.Series]:
    """A blank means that the report did not mention it, which is taken as absent."""
    names = [column.name for column in CHEXPERT_FINDINGS if column.name in table]
    for name in names:
        table.choice(name, PRESENCE_WORDS)
    if names:
        table.reading.assume(tr("In CheXpert's labels, a blank is taken as absent."))
    return {
        questions.FINDING.of(finding_name(name)): table.rows[name].fillna(questions.ABSENT)
        for name in names
    }
