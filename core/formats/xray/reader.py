"""Tells which layout a file or folder of radiographs has, and reads it."""

import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import pandas as pd

from core.common.errors import FileError, UserError
from core.common.language import tr, tr_noop
from core.formats.imported import Imported
from core.formats.reading import Reading
from core.formats.tables.reader import Column, TableFile, table_stem, tables_in
from core.formats.xray import coco, credentialed_sets, loose, manifest, open_sets
from core.formats.xray.collecting import Collector
from core.formats.xray.finder import SUFFIXES
from core.formats.xray.listing import Listing, stems

Layout = tuple[str, list[Column], Callable[[TableFile], Listing]]
# The most particular first.
LAYOUTS: list[Layout] = [
    ("MIMIC-CXR-JPG", credentialed_sets.MIMIC, credentialed_sets.mimic),
    ("MS-CXR-T", credentialed_sets.MS_CXR_T, credentialed_sets.ms_cxr_t),
    ("CheXpert", credentialed_sets.CHEXPERT, credentialed_sets.chexpert),
    ("NIH ChestX-ray14", open_sets.NIH, open_sets.nih),
    (tr_noop("Cohen COVID-19 collection"), open_sets.COHEN, open_sets.cohen),
    (tr_noop("Hannover COVID-19 repository"), open_sets.HANNOVER, open_sets.hannover),
    ("Open-i", open_sets.OPEN_I, open_sets.open_i),
    ("PadChest", manifest.PADCHEST.signature, manifest.PADCHEST.read),
    ("RSNA", manifest.RSNA.signature, manifest.RSNA.read),
    ("VinDr", manifest.VINDR.signature, manifest.VINDR.read),
    (tr_noop("Table of visits"), manifest.BY_VISIT, manifest.by_visit),
    (tr_noop("Table of images"), manifest.WITH_PATIENTS, manifest.PLAIN.read),
    (tr_noop("Table of images"), manifest.PLAIN.signature, manifest.PLAIN.read),
]
# A manifest may use these sets' words for its columns. Only these headers tell them apart.
SIGNS = {"NIH ChestX-ray14": "followup", "CheXpert": "frontallateral"}
MAIN_TABLES = ("manifest", "metadata", "data_entry", "indiana_projections", "train", "data")
SIDE_TABLES = ("sizes", "boxes", "progression", "sentence_pairs", "readme", "license", "licence")
TABLES_TRIED = 20
UNREADABLE_IN_NOTES = 50


def read_patients(
    path: Path,
    reading: Reading,
    dev: Path | None = None,
    test: Path | None = None,
    images: Path | None = None,
    reference: bool = False,
) -> Imported:
    """`dev` and `test` are sets of their own, or lists of patient ids or image names.

    `images` is a further folder in which to look for a table's images.
    """
    collector = Collector(reading)
    listing, *others = _listings(path, collector)
    credentialed_sets.add_sentence_pairs(listing, reading)
    for each in (listing, *others):
        collector.add(each, *filter(None, [images]))
    layout = reading.layout
    if path.is_dir() and layout == "CheXpert" and dev is None and test is None:
        dev = tables_in(path).get("valid")
        dev = None if dev == listing.path else dev
    held_out = {
        split: _held_out(given, collector, listing.folder)
        for split, given in {"dev": dev, "test": test}.items()
        if given is not None
    }
    reading.layout = layout
    imported = collector.imported(reference)
    imported = replace(imported, items=_split_by_patient(imported.items, held_out))
    _list_unreadable(collector.unreadable, reading)
    if reference:
        labels = imported.labels.assign(value=imported.labels["value"].map(json.dumps))
        tables = imported.tables | {"reference": labels.astype("str")}
        return replace(imported, labels=labels[:0], tables=tables)
    return imported


def _listings(path: Path, collector: Collector) -> list[Listing]:
    """One, unless the layout has a file for each split."""
    reading, documents = collector.reading, coco.documents_at(path)
    tables = _main_tables(path) if path.is_dir() else [path] if table_stem(path) else []
    files = []
    for table in tables:
        try:
            files += [] if table in documents else [TableFile(table, reading)]
        except FileError:
            if table == tables[0] and _is_meant_as_table(table, path):
                raise
    for name, columns, read in LAYOUTS:
        for file in files:
            if _fits(file, name, columns):
                reading.layout = name
                listing = read(file)
                listing.root = path if path.is_dir() else None
                for table, document in documents.items() if listing.has_own_ids else ():
                    listing.boxes += coco.boxes_on(listing, table, document, reading)
                return [listing]
    if documents:
        reading.layout = "COCO"
        return [coco.listing_of(table, each, reading) for table, each in documents.items()]
    # A table that fits nothing is asked for its columns, unless it is only a note among images.
    for file in files:
        names_images = any(c.lower().endswith(SUFFIXES) for row in file.first_rows for c in row)
        is_list = len(file.header) == 1 or loose.is_disc(file.path.parent)
        if _is_meant_as_table(file.path, path) or (names_images and not is_list):
            reading.layout = LAYOUTS[-1][0]
            return [manifest.PLAIN.read(file)]
    return [loose.loose_images(path, reading, collector.header)]


def _is_meant_as_table(table: Path, given: Path) -> bool:
    """Notes, settings, and whatever a patient's CD has besides its images, are not."""
    is_plain = table.suffix.lower() not in (".txt", ".json") or table_stem(table) == "manifest"
    return table == given or (is_plain and table.parent == given and not loose.is_disc(given))


def _fits(file: TableFile, name: str, columns: list[Column]) -> bool:
    headers = (
        "".join(filter(str.isalpha, cell.lower())) for row in file.first_rows for cell in row
    )
    return file.has(columns) and (name not in SIGNS or SIGNS[name] in headers)


def _is_named_as_main(path: Path) -> bool:
    return any(part in path.name.lower() for part in MAIN_TABLES)


def _main_tables(folder: Path) -> list[Path]:
    """The likeliest first. Some sets keep them in a folder beside the images."""
    found = [path for stem, path in tables_in(folder).items() if stem not in SIDE_TABLES]
    found.sort(key=lambda path: (not _is_named_as_main(path), path.suffix in (".txt", ".json")))
    if (apart := folder / coco.ANNOTATIONS).is_dir() and not (found or apart.is_symlink()):
        found = sorted(tables_in(apart).values(), key=lambda path: "train" not in path.name)
    return found[:TABLES_TRIED]


def _held_out(path: Path, collector: Collector, images: Path) -> set[str]:
    """The patient ids or image names that `path` gives. Images of its own are collected too."""
    if not path.is_dir():
        file = TableFile(path, collector.reading, "split")
        if not any(_fits(file, name, columns) for name, columns, _ in LAYOUTS[:-1]):
            column = Column("id", ("patient", "patient id", "image", "Image Index"), required=True)
            return set(file.read([column], positional=True).rows["id"])
    listings = _listings(path, collector)
    return {patient for each in listings for patient in collector.add(each, images)["patient"]}


def _split_by_patient(items: pd.DataFrame, held_out: dict[str, set[str]]) -> pd.DataFrame:
    """One split a patient. With both held-out splits given, everyone else is for training."""
    if "split" not in items and not held_out:
        return items
    patient = items["patient"]
    stated = items["split"] if "split" in items else pd.Series(None, items.index, dtype=object)
    stated = stated.where(stated.isin(["train", "dev", "test"]))
    named: set[str] = set()
    for split, names in held_out.items():
        chosen = set(patient[patient.isin(names)])
        if not chosen:
            files = set(stems(pd.Series(list(names), dtype="str")))
            chosen = set(patient[items["id"].isin(names) | stems(items["file"]).isin(files)])
        if not chosen:
            raise UserError(
                tr("The {split} list names none of this set's patients or images.", split=split)
            )
        if both := chosen & named:
            raise UserError(
                tr(
                    "The patient “{patient}” is in both the dev and the test split.",
                    patient=min(both),
                )
            )
        named |= chosen
        stated = stated.mask(patient.isin(chosen), split)
    kinds = stated.groupby(patient).nunique()
    if (kinds > 1).any():
        raise UserError(
            tr(
                "The patient “{patient}” has images in different splits, which would "
                "flatter every score. Give each patient one split.",
                patient=kinds.idxmax(),
            )
        )
    splits = stated.groupby(patient).transform("first").astype(object)
    return items.assign(split=splits.where(splits.notna(), "train" if len(held_out) == 2 else None))


def _list_unreadable(unreadable: list[FileError], reading: Reading) -> None:
    """Unlike a bad row, a damaged or missing image does not hold up the rest."""
    if unreadable and not reading.problems:
        reading.skip_bad_rows = True
    unreadable.sort(key=lambda error: (error.line or 0, error.cause))
    for error in unreadable:
        reading.reject(error.path, error.line, error.cause)
    reading.notes += [
        tr("Left out. {error}", error=error) for error in unreadable[:UNREADABLE_IN_NOTES]
    ]
