"""Data sets written out, as tables or in the layouts that other programs read."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd

from core.common.errors import UserError
from core.common.language import tr
from medrounds.contract.layouts import EVERYTHING, FULL, Layout
from medrounds.data.exporting.places import new_bundle, new_file, refuse_existing
from medrounds.data.exporting.tables import WRITERS, flat, write_table
from medrounds.task import Task
from medrounds.task_scope import TaskDataset

__all__ = ["WRITERS", "export", "flat", "layouts", "write_table"]


def layouts(task: Task) -> dict[str, Layout]:
    """The task's layouts by name. Unless it has its own full one, that is its labelled items."""
    return {FULL: Layout(EVERYTHING, _write_items)} | task.layouts()


def _write_items(dataset: TaskDataset, folder: Path, copies: dict[str, Path]) -> None:
    write_table(dataset.labelled_items(), folder / "items.csv")


def export(
    dataset: TaskDataset,
    path: Path,
    *,
    history: bool = False,
    layout: str | None = None,
    overwrite: bool = False,
    extend: Callable[[pd.DataFrame], pd.DataFrame] | None = None,
) -> Path:
    """A table, by its extension; or a `layout`, as a .zip file, a new folder or one .json file.

    An existing file is replaced only with `overwrite`. A damaged image stops the export.
    `extend` adds the model's predictions to a table of items.
    """
    path, known = path.expanduser(), layouts(dataset.task)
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
    if extend:
        if history or layout or suffix not in WRITERS:
            raise UserError(
                tr("Predictions are exported with a table of items, such as a .csv file.")
            )
        refuse_existing(path, overwrite)
        return write_table(extend(dataset.labelled_items()), path, overwrite)
    if history or suffix in WRITERS:
        if layout:
            raise UserError(
                tr("A layout is written to a .zip file or a new folder, and has no history.")
            )
        return write_table(
            dataset.history() if history else dataset.labelled_items(), path, overwrite
        )
    as_json = {name: each.write_json for name, each in known.items() if each.write_json}
    if suffix == ".json" and (write_json := as_json.get(layout or next(iter(as_json), FULL))):
        with new_file(path, overwrite) as scratch:
            write_json(dataset, scratch)
    elif suffix == ".zip" or layout or not suffix:
        with new_bundle(path, overwrite) as (folder, copies):
            known[layout or FULL].write(dataset, folder, copies)
            for stored in set(copies.values()):
                dataset.workspace.files.checked(stored.name)
    else:
        endings = ", ".join([*WRITERS, *([".json"] if as_json else []), ".zip"])
        raise UserError(
            tr(
                "Cannot export to “{name}”. End the name in: {endings}.",
                name=path.name,
                endings=endings,
            )
        )
    return path
