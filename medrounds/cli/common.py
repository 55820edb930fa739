"""Options and output that all commands share."""

import json
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from core.common.errors import UserError

if TYPE_CHECKING:
    from medrounds.workspace import Workspace

Name = Annotated[str, typer.Argument(metavar="NAME", help="The data set.")]
Folder = Annotated[
    Path,
    typer.Option("--workspace", metavar="DIR", envvar="MEDROUNDS_WORKSPACE", help="The workspace."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace the file if it exists.")]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Replace a profile's setting."),
]
HERE = Path()


def new_app(**options: Any) -> typer.Typer:
    return typer.Typer(
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        **options,
    )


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


def overrides(settings: list[str] | None) -> dict[str, str]:
    if malformed := [setting for setting in settings or [] if "=" not in setting]:
        raise UserError(f"--set takes KEY=VALUE, not “{malformed[0]}”.")
    return dict(setting.split("=", 1) for setting in settings or [])


def show(result: Any, text: str, as_json: bool) -> None:
    print(json.dumps(result, ensure_ascii=False, default=str) if as_json else text)


def as_table(rows: Sequence[dict[str, Any]], empty: str = "None yet.") -> str:
    import pandas as pd

    return pd.DataFrame(rows, dtype=object).fillna("").to_string(index=False) if rows else empty
