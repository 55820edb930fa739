"""An import from a page, as jobs in one slot: checks of the files, and then their saving."""

import os
import shutil
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, Self

from pydantic import BaseModel, Field

from core.common.errors import UserError
from core.common.files import written_whole
from core.common.language import tr
from core.common.progress import Progress
from core.formats.archives import extract, inside, is_zipped_folder, secluded
from core.formats.tables.reader import TABLE_SUFFIXES
from medrounds.background.spec import JobSpec
from medrounds.data import importing
from medrounds.data.importing import Preview
from medrounds.data.importing.conflicts import Conflicts
from medrounds.data.pacs.query import Found, dicom_task
from medrounds.jobs.states import ON_SERVER, Policy
from medrounds.workspace import Workspace

MAIN = "path"
"""The role of the main files, beside those of the task's options, such as "graph"."""
PROBLEMS = "problems.csv"

Source = Sequence[tuple[str, IO[bytes]]] | str
"""Uploads, each with its file name, or a path on the server."""

_checked: dict[str, importing.Import] = {}
"""What this process read at its last check, by that check's arguments."""


class Choice(BaseModel):
    """The user's answers to a preview. `seen` are the conflicts that it showed."""

    skip_bad_rows: bool
    replace: bool
    seen: Conflicts | None


class Saved(BaseModel):
    """The data set that an import wrote, and the import's notes."""

    name: str
    notes: list[str]


class Import(JobSpec[Saved | Preview], frozen=True):
    """Returns a preview of the files or, once there is a `choice`, imports them.

    The process stays between the two, so that uploads are read only once.
    """

    kind = "import"
    task: str
    name: str
    path: Path
    options: dict[str, str | bool]
    columns: dict[str, str] = Field(default_factory=dict)
    assume: dict[str, str] = Field(default_factory=dict)
    date_order: str | None = None
    reads_server: bool
    upload_id: str = Field(default_factory=lambda: uuid.uuid4().hex)
    choice: Choice | None = None
    pacs: Found | None = None
    """What to fetch from the PACS into `path`, which then counts as uploaded."""

    @classmethod
    def of(
        cls,
        workspace: Workspace,
        task: str,
        name: str,
        sources: Mapping[str, Source],
        flags: Mapping[str, bool],
    ) -> Self:
        """Save the uploads, in place of any earlier ones, and return the job that checks them."""
        importing.target(workspace, task, name := name.strip())
        if earlier := cls.latest(workspace):
            earlier[0].cancel(workspace)
        uploads = cls.folder(workspace) / "uploads"
        shutil.rmtree(uploads, ignore_errors=True)
        paths = {
            role: source.strip()
            if isinstance(source, str)
            else keep_uploads(uploads / role, source)
            for role, source in sources.items()
            if source
        }
        reads_server = any(isinstance(each, str) and each for each in sources.values())
        path = Path(paths.pop(MAIN))
        options: dict[str, str | bool] = {**paths, **flags}
        return cls(task=task, name=name, path=path, options=options, reads_server=reads_server)

    @classmethod
    def of_pacs(cls, workspace: Workspace, name: str, found: Found) -> Self:
        """The job that fetches the new images of a search, and checks them."""
        path = cls.folder(workspace) / "uploads" / "PACS"
        job = cls.of(workspace, dicom_task(workspace).name, name, {MAIN: str(path)}, {})
        return job.model_copy(
            update={"pacs": found, "reads_server": False, "assume": found.assumed}
        )

    def with_column(self, key: str, header: str) -> Self:
        """The job that checks the same files again, reading `key` from another column."""
        return self.model_copy(update={"columns": self.columns | {key: header}})

    def with_answer(self, key: str, answer: str) -> Self:
        """The job that checks the same files again, with one of their doubts settled."""
        return self.model_copy(update={"assume": self.assume | {key: answer}})

    def with_dates(self, date_order: str) -> Self:
        """The job that checks the same files again, with dates read in that order."""
        return self.model_copy(update={"date_order": date_order})

    def confirmed(self, shown: Preview, skip_bad_rows: bool, replace: bool) -> Self:
        """The job that imports what was `shown`. Where that had conflicts it adds, or replaces."""
        seen = shown.conflicts
        choice = Choice(skip_bad_rows=skip_bad_rows, replace=replace and bool(seen), seen=seen)
        return self.model_copy(update={"choice": choice})

    def copy_problems(self, workspace: Workspace, path: Path) -> None:
        """Write every problem that the last check found, as a table."""
        self.require(workspace)
        shutil.copyfile(self.folder(workspace) / PROBLEMS, path)

    def require(self, workspace: Workspace) -> None:
        importing.target(workspace, self.task, self.name)
        if self.reads_server or self.pacs:
            workspace.require_admin()
        elif not self.path.exists():
            raise UserError(tr("These files are no longer here. Choose them again."))

    def policy(self) -> Policy:
        return ON_SERVER.model_copy(update={"keeps_process": self.choice is None})

    def perform(self, workspace: Workspace, folder: Path, progress: Progress) -> Saved | Preview:
        if (choice := self.choice) is None:
            if self.pacs and not self.path.exists():
                from medrounds.data.pacs.search import download

                with written_whole(self.path) as fetched:
                    download(self.pacs, fetched, progress)
            _unpack_among_uploads(self.path, folder)
            return self._read(workspace, folder, progress).preview()
        # Uploads cannot change after their check. Files on the server can, and are read again.
        checked = (
            None if self.reads_server else _checked.get(self.model_dump_json(exclude={"choice"}))
        )
        with checked or self._read(workspace, folder, progress) as read:
            read.reading.skip_bad_rows = choice.skip_bad_rows
            read.add, read.replace = bool(choice.seen) and not choice.replace, choice.replace
            dataset = read.save(seen=choice.seen)
        shutil.rmtree(folder / "uploads", ignore_errors=True)
        return Saved(name=dataset.name, notes=dataset.import_notes)

    def _read(self, workspace: Workspace, folder: Path, progress: Progress) -> importing.Import:
        while _checked:
            _checked.popitem()[1].close()
        (folder / PROBLEMS).unlink(missing_ok=True)
        options: dict[str, object] = {**self.options, "problems": folder / PROBLEMS}
        options |= {"columns": self.columns, "assume": self.assume, "date_order": self.date_order}
        read = importing.Import(workspace, self.task, self.path, self.name, options, progress)
        return _checked.setdefault(self.model_dump_json(exclude={"choice"}), read)


def keep_uploads(role: Path, uploads: Sequence[tuple[str, IO[bytes]]]) -> str:
    """Save the uploads in their role's folder. Returns their one file, or the folder of them all."""
    folder, paths = secluded(role, "upload"), []
    for name, stream in uploads:
        if (path := inside(folder, name)) is None or path.exists():
            raise UserError(
                tr("The file name “{name}” is used twice, or is not a plain name.", name=name)
            )
        try:
            with written_whole(path) as scratch, scratch.open("wb") as target:
                stream.seek(0)
                shutil.copyfileobj(stream, target)
        except OSError as error:
            raise UserError(
                tr("Cannot keep “{name}”: {error}.", name=name, error=error.strerror)
            ) from error
        paths.append(path)
    common = Path(os.path.commonpath(paths))
    is_loose_image = role.name == "images" and common.is_file() and common.suffix.lower() != ".zip"
    return str(common.parent if is_loose_image else common)


def _unpack_among_uploads(folder: Path, own: Path) -> None:
    """For a table that was uploaded together with a zip file of its images."""
    if folder.is_dir() and folder.is_relative_to(own.resolve()):
        for path in list(folder.iterdir()):
            if is_zipped_folder(path, TABLE_SUFFIXES):
                (target := path.with_suffix("")).mkdir(exist_ok=True)
                extract(path, target)
                path.unlink()
