"""A patient data set with its images, and its boxes as COCO."""

import json
from pathlib import Path

from core.common.language import tr_noop
from medrounds.contract.layouts import EVERYTHING, FULL, Layout
from medrounds.data.exporting.tables import write_table
from medrounds.tasks.patients.dataset import PatientDataset


def write_everything(dataset: PatientDataset, folder: Path, copies: dict[str, Path]) -> None:
    write_table(items := dataset.labelled_items(), folder / "items.csv")
    copies |= {f"images/{name}": dataset.workspace.files.path(name) for name in items["image"]}


def write_coco(dataset: PatientDataset, folder: Path, copies: dict[str, Path]) -> None:
    images = write_boxes(dataset, folder / "annotations.json")
    copies |= {f"images/{name}": dataset.workspace.files.path(name) for name in images}


def write_boxes(dataset: PatientDataset, path: Path) -> list[str]:
    """Write the images that have a box, and return their stored names. A phrase is a category."""
    boxes, items = dataset.boxes(), dataset.items()
    items = items[items["id"].isin(boxes["item"])]
    image_ids = {key: number for number, key in enumerate(items["id"], 1)}
    categories = {phrase: number for number, phrase in enumerate(sorted({*boxes["phrase"]}), 1)}
    document = {
        "info": {"description": dataset.name},
        "licenses": [],
        "images": [
            {
                "id": image_ids[row.id],
                "file_name": row.image,
                "width": int(row.width),
                "height": int(row.height),
                "item": row.id,
                "source_file": row.file,
            }
            for row in items.itertuples()
        ],
        "categories": [{"id": number, "name": phrase} for phrase, number in categories.items()],
        "annotations": [
            {
                "id": number,
                "image_id": image_ids[box.item],
                "category_id": categories[box.phrase],
                "bbox": [box.x, box.y, box.width, box.height],
                "area": box.width * box.height,
                "iscrowd": 0,
                "segmentation": [],
            }
            for number, box in enumerate(boxes.itertuples(), 1)
        ],
    }
    path.write_text(json.dumps(document), encoding="utf-8")
    return items["image"].tolist()


LAYOUTS: dict[str, Layout[PatientDataset]] = {
    FULL: Layout(EVERYTHING, write_everything),
    "coco": Layout(tr_noop("Boxes and images as COCO"), write_coco, write_boxes),
}
