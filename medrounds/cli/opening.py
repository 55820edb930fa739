"""How commands open a workspace or a data set. This module is the `Opener` of tasks' commands."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from core.common.errors import UserError

if TYPE_CHECKING:
    from medrounds.workspace import Workspace


def open_workspace(folder: Path, *, create: bool = False) -> "Workspace":
    """Only commands that start a workspace `create` one, so a mistyped folder is an error."""
    from medrounds.workspace import Workspace

    return Workspace(folder, create=create)


@contextmanager
def workspace_or_scratch(folder: Path) -> Iterator["Workspace"]:
    """For commands that keep nothing: the workspace or, if there is none, a temporary empty one."""
    from core.common.scratch import scratch_folder
    from medrounds.workspace import NoWorkspaceError, Workspace

    with ExitStack() as stack:
        try:
            opened = open_workspace(folder)
        except NoWorkspaceError:
            opened = Workspace(stack.enter_context(scratch_folder()))
            stack.callback(opened.database.engine.dispose)
        yield opened


def open_dataset(folder: Path, name: str, task: str | None = None) -> Any:
    dataset = open_workspace(folder).dataset(name)
    if task not in (None, dataset.task.name):
        raise UserError(
            f"This command is for {task} data sets, and “{name}” is for {dataset.task.name}."
        )
    return dataset
