"""An import from a PACS, for an administrator: its credentials open every patient's images."""

from pathlib import Path
from typing import Any

from core.common.errors import UserError
from core.common.language import tr
from core.common.progress import Progress
from core.common.scratch import hidden_folder
from medrounds.data import importing
from medrounds.data.pacs.query import Found, Query, dicom_task
from medrounds.data.pacs.search import download, search
from medrounds.task_scope import D, TaskWorkspace


def preview(workspace: TaskWorkspace, name: str, query: Query, progress: Progress) -> Found:
    """What an import into the data set of that name would fetch. The search goes on record."""
    workspace.require_admin()
    existing = importing.target(workspace, dicom_task(workspace).name, name.strip())
    workspace.audit("PACS search", patients=len(query.patients or []))
    return search(query, existing, progress)


def import_found(
    workspace: TaskWorkspace[D],
    name: str,
    found: Found,
    options: dict[str, Any],
    progress: Progress,
) -> D:
    """Fetch what a preview found new, and import all or nothing. `Import` has the `options`."""
    workspace.require_admin()
    notes = [found.summary(), *found.notes()]
    if found.new_images:
        # The files name their patients, so they stay inside the workspace, and only until read.
        with hidden_folder(workspace.folder / "incoming") as scratch:
            download(found, folder := Path(scratch, "PACS"), progress)
            task = dicom_task(workspace).name
            options = options | {"assume": found.assumed | (options.get("assume") or {})}
            dataset = importing.import_path(workspace, task, folder, name, options, progress)
    elif (existing := workspace.find_dataset(name)) is not None:
        dataset = existing
    else:
        raise UserError(" ".join([tr("Nothing was imported."), *notes]))
    dataset.import_notes = [*notes, *dataset.import_notes]
    return dataset
