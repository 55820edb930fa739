"""The one path by which data enters a workspace, from the page, the CLI or Python."""

import dataclasses
import inspect
from collections.abc import Iterable
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any, Generic

from pydantic import BaseModel

from core.common.errors import UserError
from core.common.language import tr, tr_noop
from core.common.progress import Progress, silent
from core.common.scratch import scratch_folder
from core.formats.account import Account
from core.formats.archives import unpacked
from core.formats.imported import WHOLE_DATASET, Imported
from core.formats.reading import AmbiguousDates, Mapping, NeedsChoice, Problem, Reading, Settled
from core.formats.tables.reader import TABLE_SUFFIXES
from medrounds.data import exporting
from medrounds.data.exporting.places import refuse_existing
from medrounds.data.importing import history
from medrounds.data.importing.changes import Changes, in_words
from medrounds.data.importing.comparing import compare
from medrounds.data.importing.conflicts import ConflictError, Conflicts
from medrounds.data.importing.examples import first_rows
from medrounds.data.importing.saving import save
from medrounds.jobs.runs import Runs
from medrounds.roles import Role
from medrounds.store.database import Unavailable
from medrounds.store.files import store_lock
from medrounds.task import Task
from medrounds.task_scope import D, TaskDataset, TaskWorkspace
from medrounds.terminal import progress_bar

MAX_NAME_LENGTH = 100
PREVIEW_PROBLEMS = 200
PREVIEW_NAMES = 1000
CHOICES = ("columns", "date_order", "skip_bad_rows")


class Preview(BaseModel):
    """What an import would do. With an `error`, only what was found before it is filled in.

    `conflicts` is what only replacing would change. `changed_items` includes those items.
    `doubts` are the questions that these files raise, whether answered or not.
    """

    layout: str = ""
    mappings: list[Mapping] = []
    error: str | None = None
    advice: str = ""
    needs_date_order: bool = False
    problems: int = 0
    first_problems: list[Problem] = []
    is_blocked: bool = False
    items: int = 0
    new_items: int = 0
    changed_items: int = 0
    is_update: bool = False
    conflicts: Conflicts = Conflicts()
    labels: int = 0
    images: int = 0
    tables: dict[str, int] = {}
    notes: list[str] = []
    doubts: list[Settled] = []
    account: Account = Account()


def options_of(task: Task) -> dict[str, bool]:
    """The task's own import options, and whether each is a path."""
    parameters = list(inspect.signature(task.reader()).parameters.values())[1:]
    return {p.name: "Path" in str(p.annotation) for p in parameters if p.name != "reading"}


def target(workspace: TaskWorkspace, task: str, name: str) -> TaskDataset | None:
    """The data set that an import under this name updates. Raises if this user may not import."""
    if not 0 < len(name) <= MAX_NAME_LENGTH or not name.isprintable():
        raise UserError(
            tr(
                "A data set needs a name of 1 to {max_name_length} characters.",
                max_name_length=MAX_NAME_LENGTH,
            )
        )
    existing = next((each for each in workspace.datasets() if each.name == name), None)
    if existing is None:
        workspace.require_admin()
        return None
    existing.require(Role.OWNER)
    if existing.task.name != task:
        raise UserError(
            tr("“{name}” is already a data set of another kind. Choose another name.", name=name)
        )
    return existing


class Import(ExitStack, Generic[D]):
    """One reading of a user's files, to preview, to save, or both. Zip files stay unpacked in it.

    `options` has the task's own, `Reading`'s choices, `assume` for its `assumptions`, and
    `problems`, a file to list them in, which `overwrite` may replace.
    Where the files disagree with their data set, `add` keeps what it holds, and `replace` does not.
    """

    def __init__(
        self,
        workspace: TaskWorkspace[D],
        task: str,
        path: Path,
        name: str,
        options: dict[str, Any],
        progress: Progress,
    ) -> None:
        super().__init__()
        self._workspace, self._path, self._name = workspace, path, name.strip()
        self._task, self._progress = workspace.task(task), progress
        remembered = history.remembered_columns(self._existing())
        given = {option: value for option, value in options.items() if value not in (None, False)}
        choices = {choice: given.pop(choice) for choice in CHOICES if choice in given}
        choices["assumptions"] = {k: str(v) for k, v in given.pop("assume", {}).items()}
        self.reading = Reading(
            **choices, remembered=remembered, progress=progress, stored=workspace.files
        )
        self.add, self.replace = bool(given.pop("add", False)), bool(given.pop("replace", False))
        if self.add and self.replace:
            raise UserError(tr("Choose either to add or to replace, and not both."))
        self._overwrite = given.pop("overwrite", False)
        self._problems, self._options = given.pop("problems", None), given
        if self._problems:
            refuse_existing(Path(self._problems), self._overwrite)
        if unknown := given.keys() - options_of(self._task).keys():
            raise UserError(
                tr("Importing {task} takes no option “{unknown}”.", task=task, unknown=min(unknown))
            )

    def preview(self) -> Preview:
        """Check everything as `save` would, and change nothing."""
        existing, reading = self._existing(), self.reading
        try:
            imported = self._imported
            changes = compare(imported, existing, reading.mappings)
        except NeedsChoice as error:
            is_date = isinstance(error, AmbiguousDates)
            found = Preview(error=error.finding, advice=error.advice, needs_date_order=is_date)
        except UserError as error:
            found = Preview(error=str(error))
        else:
            conflicts, counts = changes.conflicts, changes.counts
            found = Preview(
                items=len(imported.items),
                new_items=counts["added"] - conflicts.other_items,
                changed_items=changes.differing_items + conflicts.other_items,
                is_update=existing is not None,
                conflicts=conflicts,
                labels=int((imported.labels["item"] != WHOLE_DATASET).sum()) + len(imported.votes),
                # An image may come with a copy for screens, under the same hash.
                images=len({name[:64] for name in imported.files if not name.endswith(".txt")}),
                tables={table: len(rows) for table, rows in imported.tables.items() if len(rows)},
                notes=imported.notes if conflicts else changes.notes,
                account=self.account.shortened(PREVIEW_NAMES),
            )
        found.layout, found.mappings = reading.layout, reading.mappings
        found.doubts = list(reading.doubts.values())
        found.problems, found.is_blocked = len(reading.problems), reading.is_blocked
        found.first_problems = reading.problems[:PREVIEW_PROBLEMS]
        return found

    def save(self, is_sample: bool = False, seen: Conflicts | None = None) -> D:
        """Write the import. With `seen`, replace only if the conflicts are still those."""
        imported, workspace = self.reading.accept(self._imported), self._workspace
        described = {"name": self._name, "task": self._task.name, "is_sample": is_sample}
        try:
            with store_lock(workspace.folder, self._progress):
                existing = self._existing()
                changes = self._agreed(imported, existing, seen)
                corrections, progress = self.reading.corrections, self._progress
                saved = save(
                    workspace, existing, described, imported, changes, progress, corrections
                )
        except (OSError, Unavailable) as error:
            cause = getattr(error, "strerror", None) or getattr(error, "orig", error)
            raise UserError(
                tr("Nothing was imported: the workspace cannot be written ({cause}).", cause=cause)
            ) from error
        dataset = workspace.dataset(self._name)
        dataset.import_notes = [*self._summary(changes), *changes.notes]
        dataset.import_account = self.account
        if saved:
            Runs(dataset).start("prepare")
        return dataset

    @cached_property
    def account(self) -> Account:
        """What became of each file, column and row, with the first items as they will look."""
        return dataclasses.replace(self.reading.account, examples=first_rows(self._imported))

    def _agreed(
        self, imported: Imported, existing: TaskDataset | None, seen: Conflicts | None
    ) -> Changes:
        """The changes, unless they need an answer that the user has not given."""
        mappings = self.reading.mappings
        if (
            self.replace
            and seen is not None
            and seen != compare(imported, existing, mappings).conflicts
        ):
            raise UserError(
                tr(
                    "Nothing was imported: the files or their data set have changed since the check."
                )
            )
        changes = compare(imported, existing, mappings, self.replace)
        if changes.conflicts and not (self.add or self.replace):
            raise ConflictError(changes.conflicts)
        return changes

    def _summary(self, changes: Changes) -> list[str]:
        """What an import into an existing data set has done, and what it has left."""
        if changes.is_first:
            return []
        conflicts, said = changes.conflicts, [in_words(changes.counts)]
        if self.replace and conflicts.judged_items:
            set_aside = tr(
                "Replaced items that were set aside with people's labels: {count:,}. Taking the "
                "import back restores them.",
                count=conflicts.judged_items,
            )
            said.append(set_aside)
        kept = conflicts.model_copy(update={"other_items": 0, "judged_items": 0})
        if kept and not self.replace:
            said.append(" ".join([tr("These were left as they were."), *kept.sentences()]))
        return said

    def _existing(self) -> TaskDataset | None:
        return target(self._workspace, self._task.name, self._name)

    @cached_property
    def _imported(self) -> Imported:
        self._progress(tr_noop("Reading the files"), 0, 1)
        is_path = options_of(self._task)
        try:
            source = self._opened(self._path)
            given = {k: self._opened(v) if is_path[k] else v for k, v in self._options.items()}
            return self.reading.attempt(self._task.reader(), source, **given)
        except OSError as error:
            path = error.filename or self._path
            raise UserError(
                tr("Cannot read {path}: {error}.", path=path, error=error.strerror)
            ) from error
        finally:
            if self._problems:
                exporting.write_table(
                    self.reading.problem_table(), Path(self._problems), self._overwrite
                )

    def _opened(self, given: str | Path) -> Path:
        if not (found := Path(given).expanduser()).exists():
            raise UserError(tr("There is no file or folder at {found}.", found=found))
        if not (found.is_file() or found.is_dir()):
            raise UserError(tr("{found} is neither a file nor a folder.", found=found))
        return self.enter_context(unpacked(found.absolute(), TABLE_SUFFIXES))


def import_path(
    workspace: TaskWorkspace[D],
    task: str,
    path: Path,
    name: str,
    options: dict[str, Any],
    progress: Progress | None = None,
    is_sample: bool = False,
    seen: Conflicts | None = None,
) -> D:
    """Read the files and save them. See `Import` for the `options`."""
    with (
        progress_bar(progress) as report,
        Import(workspace, task, path, name, options, report) as it,
    ):
        return it.save(is_sample, seen)


def preview(
    workspace: TaskWorkspace, task: str, path: Path, name: str, options: dict[str, Any]
) -> Preview:
    """Read the files and say what importing them would do. See `Import` for the `options`."""
    with progress_bar() as report, Import(workspace, task, path, name, options, report) as it:
        return it.preview()


def import_samples(workspace: TaskWorkspace[D], tasks: Iterable[str]) -> list[D]:
    """Import those of these tasks' samples that are missing, and queue their training."""
    present = {dataset.name for dataset in workspace.datasets()}
    added = []
    for task in tasks:
        write_sample = workspace.task(task).sample()
        if write_sample and (name := f"sample-{task}") not in present:
            with scratch_folder() as scratch:
                path, options = write_sample(scratch)
                added.append(import_path(workspace, task, path, name, options, silent, True))
    for dataset in added:
        Runs(dataset).start("train", promote=True)
    return added
