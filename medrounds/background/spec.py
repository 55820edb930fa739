"""The base class of every kind of background job. To add a kind, subclass it in `kinds.py`."""

from abc import abstractmethod
from pathlib import Path
from typing import ClassVar, Generic, Self, TypeVar, get_type_hints

from pydantic import BaseModel, JsonValue, TypeAdapter

from core.common.progress import Progress
from medrounds.jobs import processes, records, slots
from medrounds.jobs.records import Run
from medrounds.jobs.states import ON_SERVER, Policy
from medrounds.store.database import disk_errors_explained
from medrounds.store.schema import run
from medrounds.workspace import Workspace

ORDER, WORDS, RESULT = "job.json", "words.hex", "returned.json"
R = TypeVar("R")


class Order(BaseModel):
    """What a job's process is told: the job, and who asked for it."""

    kind: str
    arguments: dict[str, JsonValue]
    user: str


class JobSpec(BaseModel, Generic[R], frozen=True):
    """A job to do. The fields are its arguments, and `R` is its result. Both travel as JSON.

    Each user has one job of a kind at a time, or one for each `key`. Starting another replaces it.
    """

    kind: ClassVar[str]
    is_shared: ClassVar[bool] = False
    """Whether all users see the same job, and not one each."""
    key: str = ""

    @abstractmethod
    def perform(self, workspace: Workspace, folder: Path, progress: Progress) -> R:
        """Do the work, in a process of its own and with the rights of whoever started it.

        Keep files in `folder`, and raise `UserError` to fail.
        The process can be killed at any moment, and this is then called again.
        """

    def require(self, workspace: Workspace) -> None:
        """Raise unless this user may start the job. By default that takes an administrator."""
        workspace.require_admin()

    def policy(self) -> Policy:
        """Where and how it runs. By default at once, on the server's own machine."""
        return ON_SERVER

    def start(self, workspace: Workspace, words: bytes = b"") -> None:
        """Queue the job. `words` is the compiled catalogue that translates its messages."""
        self.require(workspace)
        arguments = self.model_dump(mode="json")
        order = Order(kind=self.kind, arguments=arguments, user=workspace.user.name)
        files = {WORDS: words.hex(), ORDER: order.model_dump_json()}
        slots.submit(workspace, self.slot(workspace, self.key), self.kind, self.policy(), files)

    def cancel(self, workspace: Workspace) -> None:
        """Stop the job. A user's own job is also forgotten, and its files are removed."""
        if self.is_shared:
            self.require(workspace)
        stop = slots.cancel if self.is_shared else slots.discard
        stop(workspace, self.slot(workspace, self.key))

    @classmethod
    def slot(cls, workspace: Workspace, key: str = "") -> str:
        """The name under which the job is stored."""
        return f"{'all' if cls.is_shared else workspace.user.id}/{cls.kind}{key and '-'}{key}"

    @classmethod
    def folder(cls, workspace: Workspace, key: str = "") -> Path:
        """Where the job keeps its files."""
        return slots.job_in(workspace, cls.slot(workspace, key)).folder

    @classmethod
    def latest(cls, workspace: Workspace, key: str = "") -> tuple[Self, Run] | None:
        """This user's job of this kind with its run, or None if there is none."""
        for found in records.find(workspace, run.c.folder == cls.slot(workspace, key)):
            if order := found.job.read(ORDER):
                return cls.model_validate(Order.model_validate_json(order).arguments), found
        return None

    @classmethod
    def result(cls, done: Run) -> R:
        """What `perform` returned. Ask only when the run's state is `DONE`."""
        returned = TypeAdapter(get_type_hints(cls.perform)["return"])
        return returned.validate_json(done.job.read(RESULT))

    @classmethod
    @disk_errors_explained()
    def warm_up(cls, workspace: Workspace) -> None:
        """On the server, have a process load its libraries now, so that the job starts at once."""
        processes.for_job(cls.folder(workspace), ON_SERVER, workspace.folder)
