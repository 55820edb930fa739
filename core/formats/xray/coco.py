"""COCO's JSON: images, categories, and boxes in pixels."""

import re
from contextlib import suppress
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Any

import pandas as pd

from core.common.errors import FileError
from core.common.language import tr
from core.formats.archives import inside
from core.formats.ledger import Contents
from core.formats.reading import Reading
from core.formats.tables import cells
from core.formats.tables.sheets import cell_text
from core.formats.text import parse_json, read_text
from core.formats.xray.listing import ListedBox, Listing
from core.medst import questions

PARTS = ("images", "annotations", "categories")
ANNOTATIONS = "annotations"
FILES_TRIED = 20
Document = dict[str, Any]


def documents_at(path: Path) -> dict[Path, Document]:
    """The COCO files at `path`: itself, or those in it and one folder down."""
    found = {}
    candidates = [path]
    if path.is_dir():
        nearby = (islice(path.glob(pattern), FILES_TRIED) for pattern in ("*.json", "*/*.json"))
        candidates = sorted(each for own in nearby for each in own if inside(path, str(each)))
    for file in candidates:
        if file.suffix.lower() == ".json":
            with suppress(FileError):
                document = parse_json(read_text(file), file)
                if isinstance(document, dict) and all(
                    isinstance(document.get(part), list) for part in PARTS
                ):
                    found[file] = document
    return found


def listing_of(file: Path, document: Document, reading: Reading) -> Listing:
    """The images and their boxes. An annotation's line is its number in the file."""
    root = file.parent.parent if file.parent.name.lower() == ANNOTATIONS else file.parent
    try:
        images = {each["id"]: each for each in document["images"]}
        names = {each["id"]: cells.tidy(str(each["name"])) for each in document["categories"]}
        rows = pd.DataFrame(map(_row, images.values()), columns=["id", "image", "patient"])
    except (KeyError, TypeError, AttributeError) as error:
        cause = tr("the record is not in the form of {layout}.", layout="COCO")
        raise FileError(file, None, cause) from error
    words = pd.Series([*re.findall("[a-z]+", file.stem.lower()), file.parent.name], dtype="str")
    if len(splits := cells.words(words, cells.SPLIT_WORDS).dropna()):
        rows["split"] = splits.iloc[0]
        rows["id"] = rows["id"].where(rows["id"] != rows["image"], rows["split"] + "/" + rows["id"])
        said = tr("{file} is the {split} split.", file=file.name, split=splits.iloc[0])
        reading.assume(said)
    if (rows["patient"] == "").all():
        del rows["patient"]
    listing = Listing(file, rows, root=root, has_own_ids=True, is_unplaced=True, lines={})
    ids = dict(zip(images, rows["id"], strict=True))
    for number, each in enumerate(document[ANNOTATIONS], 1):
        try:
            image, box = images[each["image_id"]], each["bbox"]
            if not questions.is_box(box):
                raise ValueError
            size = image.get("width"), image.get("height")
            frame = (float(size[0]), float(size[1])) if all(size) else None
            person = cell_text(each.get("annotator") or each.get("creator"))
            phrase = names[each["category_id"]]
        except (KeyError, TypeError, ValueError, AttributeError):
            cause = tr("the annotation needs an image, a category and a box with a size.")
            reading.reject(file, number, cause)
        else:
            listing.boxes.append(ListedBox(ids[image["id"]], phrase, box, frame, person))
    contents = Contents(len(document[ANNOTATIONS]), dict.fromkeys(document))
    contents.columns |= dict.fromkeys(PARTS, ("read", "COCO"))
    if any(isinstance(each, dict) and each.get("segmentation") for each in document[ANNOTATIONS]):
        contents.columns["segmentation"] = "left out", tr("only the boxes are read")
    reading.ledger.open(file, "COCO", contents)
    reading.assume(tr("An image without a box of a finding is unlabelled for it, and not absent."))
    return listing


def boxes_on(listing: Listing, file: Path, document: Document, reading: Reading) -> list[ListedBox]:
    """A COCO file's boxes, on the images of the same file names in a table beside it."""

    def file_name(image: str) -> str:
        return PurePosixPath(image.replace("\\", "/")).name

    own, rows = listing_of(file, document, reading), listing.rows
    names = rows["image"].map(file_name)
    is_single = ~names.duplicated(keep=False)
    ids = dict(zip(names[is_single], rows["id"][is_single], strict=True))
    ids |= dict(zip(rows["image"], rows["id"], strict=True))
    images = dict(zip(own.rows["id"], own.rows["image"], strict=True))
    return [
        box._replace(item=ids.get(images[box.item]) or ids.get(file_name(images[box.item]), ""))
        for box in own.boxes
    ]


def _row(image: Document) -> tuple[str, str, str]:
    name = str(image["file_name"])
    patient = image.get("patient", image.get("patient_id"))
    return cell_text(image.get("item")) or name, name, cell_text(patient)
