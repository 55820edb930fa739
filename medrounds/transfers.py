"""Imports, downloads and backups that a page asks for, each in a process of its own.

Parsing then never holds the web process's GIL, and the work goes on when the page is left.
The page and the process talk through one folder for each user and kind of work. An import's
process starts while the user chooses files, and keeps what it has read until they confirm.
"""

import gc
import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import IO, Any, Literal, TypeVar

from pydantic import BaseModel

from core.common.errors import UserError
from core.common.files import written_whole
from core.common.language import load_catalogue, read_catalogues_from, tr, tr_noop
from core.common.processes import exit_with_parent, start_child
from core.common.progress import Progress
from core.common.scratch import private_folder
from core.formats.archives import extract, inside, is_zipped_folder, secluded
from core.formats.tables.reader import TABLE_SUFFIXES
from medrounds.data import importing
from medrounds.data.importing import Preview
from medrounds.data.importing.conflicts import Conflicts
from medrounds.store.database import disk_errors_explained
from medrounds.tasks import TASKS
from medrounds.workspace import Workspace

MAIN = "path"
"""The role of the main files, beside those of the task's options, such as "graph"."""
ABANDONED_SECONDS = 86_400
PROGRESS_SECONDS = 0.2
PROBLEMS = "problems.csv"
IDLE_SECONDS = 300
NICENESS = 5

Kind = Literal["import", "fetch", "backup"]
Upload = tuple[str, IO[bytes]]
Model = TypeVar("Model", bound=BaseModel)
_processes: dict[Path, subprocess.Popen[bytes]] = {}


class Order(BaseModel):
    """`path` is what to read, the set to fetch, or the backup to write.

    `seen` are the conflicts that the user was shown. They are added beside, unless `replace` is set.
    """

    action: Literal["check", "import", "fetch", "backup"]
    path: str
    task: str = ""
    name: str = ""
    options: dict[str, Any] = {}
    skip_bad_rows: bool = False
    replace: bool = False
    seen: Conflicts | None = None
    needs_admin: bool = True


class Result(BaseModel):
    error: str | None = None
    preview: Preview | None = None
    dataset: str | None = None
    notes: list[str] = []


class Transfer:
    def __init__(self, workspace: Workspace, kind: Kind, words: bytes = b"") -> None:
        """`words` is the compiled catalogue through which the process translates its messages."""
        self._workspace, self._words = workspace, words
        self._checked: importing.Import | None = None
        self.folder = workspace.folder / "incoming" / str(workspace.user.id) / kind

    @property
    def order(self) -> Order | None:
        return _read(self.folder / "order.json", Order)

    @property
    def result(self) -> Result | None:
        """None while the work goes on."""
        is_running = self._is_alive()
        stopped = Result(error=tr("The work was stopped before it ended."))
        return _read(self.folder / "result.json", Result) or (None if is_running else stopped)

    @property
    def progress(self) -> tuple[str, int, int]:
        with suppress(FileNotFoundError):
            return tuple(json.loads((self.folder / "progress.json").read_text()))
        return tr_noop("Starting"), 0, 1

    def copy_problems(self, path: Path) -> None:
        """Every problem that the last check found, as a table."""
        self._permitted_order()
        shutil.copyfile(self.folder / PROBLEMS, path)

    def check(
        self,
        task: str,
        name: str,
        sources: Mapping[str, Sequence[Upload] | str],
        flags: Mapping[str, bool],
    ) -> None:
        """Begin an import by checking its files. A source is some uploads, or a server path."""
        importing.target(self._workspace, task, name := name.strip())
        if self.order:
            self.discard()
        shutil.rmtree(self.folder / "uploads", ignore_errors=True)
        paths = {
            role: source.strip() if isinstance(source, str) else self._keep(role, source)
            for role, source in sources.items()
            if source
        }
        self.start(
            Order(
                action="check",
                path=paths.pop(MAIN),
                task=task,
                name=name,
                options={**paths, **{flag: bool(value) for flag, value in flags.items()}},
                needs_admin=any(isinstance(each, str) and each for each in sources.values()),
            )
        )

    def check_again(self, columns: dict[str, str], date_order: str | None) -> None:
        order = self._permitted_order()
        order.options |= {"columns": columns, "date_order": date_order}
        self.start(order.model_copy(update={"action": "check"}))

    def confirm(self, skip_bad_rows: bool, replace: bool = False) -> None:
        """Import what was checked. Where the check showed conflicts, add, or else `replace`."""
        seen = result.preview.conflicts if (result := self.result) and result.preview else None
        changes = {"action": "import", "skip_bad_rows": skip_bad_rows}
        changes |= {"replace": replace and bool(seen), "seen": seen}
        self.start(self._permitted_order().model_copy(update=changes))

    @disk_errors_explained()
    def get_ready(self) -> None:
        """Have a process load its libraries, and wait for an order."""
        # Its temporary files lie here too, so that none outlasts a process that is killed.
        scratch = private_folder(self.folder / "scratch")
        if self._is_alive():
            return
        self._stop()
        arguments = str(self._workspace.folder), self._workspace.user.name, self.folder.name
        with (self.folder / "log.txt").open("wb") as log:
            _processes[self.folder] = start_child(
                __name__,
                *arguments,
                niceness=NICENESS,
                bufsize=0,
                stdout=log,
                stderr=log,
                env=os.environ | {"TMPDIR": str(scratch)},
            )

    @disk_errors_explained()
    def start(self, order: Order) -> None:
        if order.needs_admin:
            self._workspace.require_admin()
        if self.order and not ((result := self.result) and result.preview):
            self._stop()
        for stale in ("result.json", "progress.json"):
            (self.folder / stale).unlink(missing_ok=True)
        self.get_ready()
        _write(self.folder / "words.json", json.dumps(self._words.hex()))
        _write(self.folder / "order.json", order.model_dump_json())
        pipe: Any = _processes[self.folder].stdin
        with suppress(BrokenPipeError):  # `result` then says that the work was stopped.
            pipe.write(b"\n")

    def discard(self) -> None:
        """Stop the work and remove its files, with those that anyone abandoned a day ago."""
        self._stop()
        shutil.rmtree(self.folder, ignore_errors=True)
        for result in self._workspace.folder.glob("incoming/*/*/result.json"):
            if result.stat().st_mtime < time.time() - ABANDONED_SECONDS:
                shutil.rmtree(result.parent, ignore_errors=True)

    def perform(self) -> Result:
        """Carry out the order in this process."""
        order, last = self.order, 0.0
        assert order is not None
        words = load_catalogue(bytes.fromhex(json.loads((self.folder / "words.json").read_text())))
        read_catalogues_from(lambda: words)

        def report(stage: str, done: int, total: int) -> None:
            nonlocal last
            if done == 0 or time.monotonic() - last > PROGRESS_SECONDS:
                last = time.monotonic()
                _write(self.folder / "progress.json", json.dumps([stage, done, total]))

        result = Result(
            error=tr("Something went wrong. The details are in {log}.", log=self.folder / "log.txt")
        )
        try:
            result = self._result_of(order, report)
        except UserError as error:
            result = Result(error=str(error))
        finally:
            if not result.preview and self._checked:
                self._checked.close()
            _write(self.folder / "result.json", result.model_dump_json())
        return result

    def _result_of(self, order: Order, report: Progress) -> Result:
        workspace, path = self._workspace, Path(order.path)
        if order.action == "check":
            self._unpack_among_uploads(path)
            return Result(preview=self._reading(order, report).preview())
        if order.action == "backup":
            return Result(notes=[str(workspace.backup(path, report, **order.options).resolve())])
        if order.action == "fetch":
            dataset = workspace.fetch(order.path, accept_licence=True, progress=report)
        else:
            # Uploads cannot change after their check. Files on the server can, and are read again.
            read = (not order.needs_admin and self._checked) or self._reading(order, report)
            read.reading.skip_bad_rows = order.skip_bad_rows
            read.add, read.replace = bool(order.seen) and not order.replace, order.replace
            dataset = read.save(seen=order.seen)
            shutil.rmtree(self.folder / "uploads", ignore_errors=True)
        return Result(dataset=dataset.name, notes=dataset.import_notes) if dataset else Result()

    def _reading(self, order: Order, report: Progress) -> importing.Import:
        if self._checked:
            self._checked.close()
        (self.folder / PROBLEMS).unlink(missing_ok=True)
        options = order.options | {"problems": self.folder / PROBLEMS}
        self._checked = importing.Import(
            self._workspace, order.task, Path(order.path), order.name, options, report
        )
        return self._checked

    def _permitted_order(self) -> Order:
        if (order := self.order) is None:
            raise UserError(tr("These files are no longer here. Choose them again."))
        importing.target(self._workspace, order.task, order.name)
        return order

    def _is_alive(self) -> bool:
        process = _processes.get(self.folder)
        return process is not None and process.poll() is None

    def _keep(self, role: str, uploads: Sequence[Upload]) -> str:
        """Save the uploads; return their one file, or the folder that holds them all."""
        folder = secluded(self.folder / "uploads" / role, "upload")
        paths = []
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
        is_loose_image = role == "images" and common.is_file() and common.suffix.lower() != ".zip"
        return str(common.parent if is_loose_image else common)

    def _unpack_among_uploads(self, folder: Path) -> None:
        """For a table that was uploaded together with a zip file of its images."""
        if folder.is_dir() and folder.is_relative_to(self.folder.resolve()):
            for path in list(folder.iterdir()):
                if is_zipped_folder(path, TABLE_SUFFIXES):
                    (target := path.with_suffix("")).mkdir(exist_ok=True)
                    extract(path, target)
                    path.unlink()

    def _stop(self) -> None:
        if process := _processes.pop(self.folder, None):
            with process:
                process.kill()


def _read(path: Path, kind: type[Model]) -> Model | None:
    with suppress(FileNotFoundError):
        return kind.model_validate_json(path.read_bytes())
    return None


def _write(path: Path, text: str) -> None:
    with written_whole(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def _serve(folder: str, user: str, kind: Any) -> None:
    orders = exit_with_parent()
    gc.set_threshold(50_000)
    transfer = Transfer(Workspace(folder).acting_as(user), kind)
    if kind == "import":
        import_module("medrounds.jobs.queue")
        for task in TASKS.values():
            task.dataset_class(), task.reader()
    # Only a check has a sequel.
    while orders.acquire(timeout=IDLE_SECONDS) and transfer.perform().preview:
        pass
    os._exit(0)


if __name__ == "__main__":
    _serve(*sys.argv[1:])
