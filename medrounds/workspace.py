"""`Workspace`, the public face of one database and the files, caches and models beside it."""

import copy
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, TypeAlias, overload

import pandas as pd
import sqlalchemy as sa

from core.common.errors import UserError
from core.common.files import FileStore, make_private
from core.common.language import tr
from core.common.progress import Progress
from core.common.scratch import private_folder
from medrounds.admin import leftovers
from medrounds.data import importing
from medrounds.data.importing import history as import_history
from medrounds.data.pacs.query import Day, Found, Query
from medrounds.dataset import Dataset
from medrounds.models import successors
from medrounds.roles import Access, ForbiddenError, Role, SignedOutError
from medrounds.scope import DATABASE_FILE, URL_FILE
from medrounds.settings import Settings
from medrounds.store.database import Database
from medrounds.store.upgrade import schema_revision, upgrade
from medrounds.store.users import User, person
from medrounds.task import Task
from medrounds.task_scope import TaskWorkspace
from medrounds.tasks import TASKS
from medrounds.team import accounts
from medrounds.team.people import People
from medrounds.team.queues import WorkQueue
from medrounds.team.tokens import Tokens
from medrounds.terminal import progress_bar

if TYPE_CHECKING:
    from medrounds.tasks.entities.dataset import EntityDataset
    from medrounds.tasks.patients.dataset import PatientDataset
    from medrounds.tasks.qa.dataset import QADataset

    # Only for editors, which complete the members of each class. A new task need not be listed.
    AnyDataset: TypeAlias = EntityDataset | QADataset | PatientDataset | Dataset

__all__ = ["ForbiddenError", "SignedOutError", "Workspace"]


class NoWorkspaceError(UserError):
    """The folder holds no workspace, and none was to be created."""

    def __init__(self, folder: Path) -> None:
        super().__init__(
            tr(
                "There is no workspace in {folder}. Check --workspace, or start one with "
                "`medrounds serve` or `medrounds import`.",
                folder=folder,
            )
        )


class Workspace(TaskWorkspace[Dataset]):
    """Opens `folder` and acts as its owner. A new one is created, unless `create` is false."""

    tasks = TASKS

    def __init__(self, folder: str | Path | None = None, *, create: bool = True) -> None:
        settings = Settings()
        self.folder = Path(folder or settings.workspace).expanduser().resolve()
        self.files = FileStore(self.folder / "files")
        self.cache = self.folder / "cache"
        try:
            self.database = Database(settings.database_url or self._own_database_url())
            if not (create or self._exists()):
                raise NoWorkspaceError(self.folder)
            self._make_private()
            self.database = upgrade(self.database, self.folder)
        except (OSError, sa.exc.DBAPIError, sa.exc.ArgumentError) as error:
            cause = getattr(error, "orig", error)
            raise UserError(
                tr(
                    "The workspace {folder} cannot be opened: {cause}",
                    folder=self.folder,
                    cause=cause,
                )
            ) from error
        self.user = accounts.owner(self.database)
        self.access = Access(self.user.id, is_unlimited=True)
        successors.check_versions(self)

    def signed_in(self, token: str, kind: Literal["session", "api"] = "session") -> "Workspace":
        """This workspace, acting as the holder of a browser's or a program's token while it lasts."""
        with self.database.read() as connection:
            holder = accounts.token_holder(connection, token, kind)
        if holder is None:
            raise SignedOutError
        return self._acting(holder, accounts.digest(token))

    def acting_as(self, name: str) -> "Workspace":
        """This workspace with another person's name and rights, for scripts that work for them."""
        if not self.access.is_unlimited:
            raise ForbiddenError(
                tr("Only a script on the workspace's own machine can act for others.")
            )
        with self.database.read() as connection:
            found = person(connection, name)
        return self._acting(User(found.id, found.name), None)

    @property
    def people(self) -> People:
        """The accounts, for an administrator to manage."""
        return People(self)

    @property
    def tokens(self) -> Tokens:
        """This user's tokens for the HTTP interface."""
        return Tokens(self)

    def sign_in_link_token(self) -> str:
        """A new token for this user's sign-in link. It ends their earlier link."""
        with self.write() as connection:
            return accounts.issue_token(connection, self.user.id, "link")

    @overload
    def dataset(self, name: str, task: Literal["entities"]) -> "EntityDataset": ...
    @overload
    def dataset(self, name: str, task: Literal["qa"]) -> "QADataset": ...
    @overload
    def dataset(self, name: str, task: Literal["patients"]) -> "PatientDataset": ...
    @overload
    def dataset(self, name: str, task: str | None = None) -> "AnyDataset": ...
    def dataset(self, name: str, task: str | None = None) -> Dataset:
        """The data set of that name. With a `task`, it must be of that task.

        Name the task, and an editor or a type checker knows which methods the data set has.
        """
        found = super().dataset(name)
        if task not in (None, found.task.name):
            raise UserError(
                tr(
                    "“{name}” is a data set for {found}, and this needs one for {task}.",
                    name=found.name,
                    found=found.task.name,
                    task=task,
                )
            )
        return found

    def open_queues(self) -> list[tuple[Dataset, WorkQueue]]:
        """The work that this user may take on."""
        return [
            (dataset, queue)
            for dataset in self.datasets(blinded=True)
            if dataset.may(Role.ANNOTATOR)
            for queue in dataset.queues.all()
            if queue.is_open
        ]

    @overload
    def import_dataset(
        self,
        task: Literal["entities"],
        path: str | Path,
        *,
        name: str,
        progress: Progress | None = None,
        **options: Any,
    ) -> "EntityDataset": ...
    @overload
    def import_dataset(
        self,
        task: Literal["qa"],
        path: str | Path,
        *,
        name: str,
        progress: Progress | None = None,
        **options: Any,
    ) -> "QADataset": ...
    @overload
    def import_dataset(
        self,
        task: Literal["patients"],
        path: str | Path,
        *,
        name: str,
        progress: Progress | None = None,
        **options: Any,
    ) -> "PatientDataset": ...
    @overload
    def import_dataset(
        self,
        task: str,
        path: str | Path,
        *,
        name: str,
        progress: Progress | None = None,
        **options: Any,
    ) -> Dataset: ...
    def import_dataset(
        self,
        task: str,
        path: str | Path,
        *,
        name: str,
        progress: Progress | None = None,
        **options: Any,
    ) -> Dataset:
        """Import all of `path` or nothing. Under an existing name, add to that data set.

        Where the files disagree with it, this raises and says how, unless `add=True` keeps what it
        holds or `replace=True` lets the files win. The result's `import_account` says what
        became of each file, column and row.
        """
        if existing := self.find_dataset(name):
            existing.require(Role.OWNER)
        else:
            self.require_admin()
        return importing.import_path(self, task, Path(path).expanduser(), name, options, progress)

    def search_pacs(
        self,
        name: str,
        *,
        patients: str | Iterable[str] | None = None,
        since: Day = None,
        until: Day = None,
        any_part: bool = False,
        progress: Progress | None = None,
    ) -> Found:
        """Say what `import_from_pacs` would fetch, and fetch no image."""
        from medrounds.data.pacs.importing import preview

        self.require_admin()
        with progress_bar(progress) as report:
            return preview(self, name, Query.of(patients, since, until, any_part), report)

    def import_from_pacs(
        self,
        name: str,
        *,
        patients: str | Iterable[str] | None = None,
        since: Day = None,
        until: Day = None,
        any_part: bool = False,
        progress: Progress | None = None,
        **options: Any,
    ) -> "AnyDataset":
        """Import the radiographs of these patients and days that the data set `name` lacks.

        `MEDROUNDS_PACS_URL` names the PACS. With `any_part`, tags that name another body part
        are not believed. `options` are those of `import_dataset`.
        """
        from medrounds.data.pacs.importing import import_found

        with progress_bar(progress) as report:
            found = self.search_pacs(
                name,
                patients=patients,
                since=since,
                until=until,
                any_part=any_part,
                progress=report,
            )
            return import_found(self, name, found, options, report)

    def check_import(
        self, task: str, path: str | Path, *, name: str, **options: Any
    ) -> importing.Preview:
        """What `import_dataset` would do, with the `account` of the files. Nothing changes."""
        if self.find_dataset(name) is None:
            self.require_admin()
        return importing.preview(self, task, Path(path).expanduser(), name, options)

    def imports(self, name: str) -> pd.DataFrame:
        """A row for each import into that data set, with how many items and labels it changed."""
        return import_history.imports(self._to_manage(name))

    def undo_import(
        self, name: str, number: int | None = None, *, progress: Progress | None = None
    ) -> list[str]:
        """Take back that data set's latest import, and return what happened, in sentences.

        With a `number`, this raises unless the latest import has it.
        """
        from medrounds.admin.undo_import import undo_import

        with progress_bar(progress) as report:
            return undo_import(self._to_manage(name), number, report)

    def import_samples(self, *tasks: str) -> list[Dataset]:
        """Import the built-in samples (by default all) that are missing, and queue their training."""
        self.require_admin()
        return importing.import_samples(self, tasks or TASKS)

    def fetch(
        self,
        source: str,
        *,
        accept_licence: bool = False,
        name: str | None = None,
        mirror: str | None = None,
        saved_in: str | Path | None = None,
        add: bool = False,
        replace: bool = False,
        progress: Progress | None = None,
    ) -> "AnyDataset | None":
        """Download a public data set and import it as `name`, or install a model and return None.

        `mirror` is a server with the original hosts' paths. `saved_in` is a folder that
        `medrounds fetch --to` wrote. `add` and `replace` are as in `import_dataset`.
        """
        from medrounds.data import fetching

        self.require_admin()
        origin = fetching.agreed_origin(source, accept_licence, mirror, saved_in)
        with progress_bar(progress) as report:
            options = {"add": add, "replace": replace}
            return fetching.fetch(self, source, origin, name or source, options, report)

    def backup(
        self, path: str | Path, progress: Progress | None = None, *, overwrite: bool = False
    ) -> Path:
        """Write the database, images and models as one zip file. People may go on labelling."""
        from medrounds.admin.backup import back_up

        return back_up(self, Path(path), progress, overwrite)

    @classmethod
    def restore(cls, archive: str | Path, folder: str | Path) -> Self:
        """Make a workspace from a backup, in a new or empty folder, and open it."""
        from medrounds.admin.backup import restore

        return restore(Path(archive), Path(folder), cls)

    def _exists(self) -> bool:
        # Connecting to a SQLite file that is not there would create it.
        place = Path(self.database.url.database or "") if self.database.is_sqlite else self.folder
        return place.exists() and schema_revision(self.database) is not None

    def _make_private(self) -> None:
        """The folder may be the user's own, open to all, so each part is closed by itself."""
        private_folder(self.folder)
        if self.database.is_sqlite:
            # SQLite gives its log the permissions of this file.
            with suppress(FileExistsError):
                Path(self.database.url.database or "").touch(0o600, exist_ok=False)
        for name in (
            *leftovers.OWN_FOLDERS,
            *(DATABASE_FILE + end for end in ("", "-wal", "-shm")),
        ):
            make_private(self.folder / name)

    def _to_manage(self, name: str) -> Dataset:
        """Like `dataset`, but only an administrator is told that there is none of that name."""
        if self.find_dataset(name) is None:
            self.require_admin()
        return self.dataset(name)

    def _own_database_url(self) -> str | sa.URL:
        if (moved := self.folder / URL_FILE).exists():
            return moved.read_text(encoding="utf-8").strip()
        return sa.URL.create("sqlite", database=str(self.folder / DATABASE_FILE))

    def _acting(self, user: User, session: str | None) -> "Workspace":
        acting = copy.copy(self)
        acting.user, acting.access = user, Access(user.id, session)
        return acting

    def _open(self, task: Task, id: int, name: str, is_sample: bool) -> Dataset:
        return (task.dataset_class() or Dataset)(self, task, id, name, is_sample)
