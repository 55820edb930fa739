"""Downloads public data sets and models, or carries them to a machine that has no network."""

import csv
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from core.common.errors import UserError
from core.common.files import has_digest, written_whole
from core.common.language import tr
from core.common.progress import Progress
from core.common.scratch import private_folder, scratch_folder
from medrounds.data.fetching import backbones, catalogue
from medrounds.data.fetching.copying import Origin, writing

if TYPE_CHECKING:
    from medrounds.task_scope import D, TaskWorkspace


def agreed_origin(
    source: str, accept_licence: bool, mirror: str | None, saved_in: str | Path | None
) -> Origin:
    """Where to read `source` from. Raises a `UserError` with its terms unless they are accepted."""
    found = catalogue.source(source)
    if not accept_licence:
        raise UserError(
            "\n".join([found.title, found.terms, tr("To agree, pass accept_licence=True.")])
        )
    return Origin.of(source, mirror, saved_in)


def fetch(
    workspace: "TaskWorkspace[D]",
    source: str,
    origin: Origin,
    name: str,
    options: Mapping[str, bool],
    progress: Progress,
) -> "D | None":
    """Download a set and import it as `name` with these `options`, or install a model."""
    from medrounds.data.importing import import_path, target

    found = catalogue.source(source)
    if found.task is None:
        install(source, origin, progress)
        return None
    target(workspace, found.task, name.strip())
    # What has arrived is kept until the import is done, so a second try goes on from there.
    folder = private_folder(workspace.folder / "incoming/public" / source)
    files = origin.copy(catalogue.remote_files(source), folder, progress)
    if source == "cohen":
        _keep_fetched_rows(folder / "metadata.csv")
    path = files[0] if len(files) == 1 else folder
    dataset = import_path(workspace, found.task, path, name, dict(options), progress)
    dataset.models.set_data_licence(f"{found.licence} {found.credit}")
    shutil.rmtree(folder)
    return dataset


def install(source: str, origin: Origin, progress: Progress) -> None:
    """Put a model where this user's programs look for it. It belongs to no workspace."""
    if source in catalogue.BACKBONES:
        backbones.install(catalogue.BACKBONES[source], origin, progress)
        return

    from core.formats.archives import unpacked
    from core.kkbert.segmenter import medicine_folder

    with scratch_folder() as scratch:
        [archive] = origin.copy(catalogue.remote_files(source), scratch, progress)
        with (
            unpacked(archive) as content,
            writing(medicine_folder()),
            written_whole(medicine_folder()) as folder,
        ):
            shutil.copytree(content, folder)


def save(source: str, folder: Path, origin: Origin, progress: Progress) -> None:
    """Write plain files, which any disk can carry, into a subfolder named after the source."""
    folder = folder.expanduser() / source
    if source in catalogue.BACKBONES:
        backbones.save(catalogue.BACKBONES[source], folder, origin, progress)
        return
    files = catalogue.remote_files(source)
    for file in files:
        if (path := folder / file.path).exists() and not has_digest(path, file.sha256):
            raise UserError(
                tr(
                    "{path} exists, and is another file. Remove it, or name another folder.",
                    path=path,
                )
            )
    origin.copy(files, folder, progress)


def _keep_fetched_rows(metadata: Path) -> None:
    """Cohen's table also lists CT scans, and images that have no usable licence."""
    with metadata.open(encoding="utf-8", newline="") as stream:
        header, *rows = filter(None, csv.reader(stream))
    at = header.index("filename")
    kept = [row for row in rows if (metadata.parent / "images" / row[at]).is_file()]
    with metadata.open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream).writerows([header, *kept])
