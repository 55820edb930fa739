"""Data sets written out, as tables or in the layouts that other programs read."""

from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from core.common.errors import UserError
from core.common.language import tr, tr_noop
from medrounds.data.exporting.places import new_bundle, new_file
from medrounds.data.exporting.tables import WRITERS, flat, write_table

if TYPE_CHECKING:
    from medrounds.dataset import Dataset

__all__ = ["WRITERS", "export", "flat", "layouts", "write_table"]


@dataclass(frozen=True)
class Layout:
    """`writer` is called with the data set, a folder to fill, and a dictionary of files to copy."""

    title: str
    writer: str


EVERYTHING = tr_noop("Everything, to import again")
LAYOUTS = {
    "entities": {
        "full": Layout(EVERYTHING, "entities.export:write_corpus"),
        "mesed": Layout(
            tr_noop("Classes and sentences in MESED's layout"), "entities.export:write_mesed"
        ),
    },
    "qa": {
        "full": Layout(EVERYTHING, "qa.export:write_everything"),
        "huggingface": Layout(tr_noop("Pairs for Hugging Face datasets"), "qa.export:write_splits"),
    },
    "patients": {
        "full": Layout(EVERYTHING, "patients.export:write_everything"),
        "coco": Layout(tr_noop("Boxes and images as COCO"), "patients.export:write_coco"),
    },
}


def layouts(task: str) -> dict[str, Layout]:
    return LAYOUTS.get(task, {})


def export(
    dataset: "Dataset",
    path: Path,
    *,
    history: bool = False,
    layout: str | None = None,
    overwrite: bool = False,
) -> Path:
    """A table, by its extension; COCO, for .json; or a `layout`, in a .zip file or a new folder.

    An existing file is replaced only with `overwrite`. A damaged image stops the export.
    """
    path, known = path.expanduser(), layouts(dataset.task.name)
    suffix = path.suffix.lower()
    if layout not in (None, *known):
        raise UserError(
            tr(
                "There is no layout “{layout}” for {task}. Choose from: {known}.",
                layout=layout,
                task=dataset.task.name,
                known=", ".join(known),
            )
        )
    if history or suffix in WRITERS:
        if layout:
            raise UserError(
                tr("A layout is written to a .zip file or a new folder, and has no history.")
            )
        return write_table(
            dataset.history() if history else dataset.labelled_items(), path, overwrite
        )
    if suffix == ".json" and "coco" in known and layout in (None, "coco"):
        with new_file(path, overwrite) as scratch:
            resolve_name("medrounds.tasks.patients.export:write_boxes")(dataset, scratch)
    elif suffix == ".zip" or layout or not suffix:
        with new_bundle(path, overwrite) as (folder, copies):
            resolve_name(f"medrounds.tasks.{known[layout or 'full'].writer}")(
                dataset, folder, copies
            )
            for stored in set(copies.values()):
                dataset.workspace.files.checked(stored.name)
    else:
        endings = ", ".join([*WRITERS, *([".json"] if "coco" in known else []), ".zip"])
        raise UserError(
            tr(
                "Cannot export to “{name}”. End the name in: {endings}.",
                name=path.name,
                endings=endings,
            )
        )
    return path
