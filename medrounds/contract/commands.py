"""What commands are written with, the shared ones and a task's own."""

import json
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Protocol

import typer

from core.common.errors import UserError
from core.common.language import tr

if TYPE_CHECKING:
    from medrounds.scope import WorkspaceScope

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


class Opener(Protocol):
    """How a task's command reaches a workspace. It is the `obj` of the command's `typer.Context`."""

    def open_dataset(self, folder: Path, name: str, task: str | None = None) -> Any:
        """The data set, as its task's class. Raises a `UserError` if it is not of that `task`."""

    def workspace_or_scratch(self, folder: Path) -> AbstractContextManager["WorkspaceScope"]:
        """The workspace or, if the folder holds none, a temporary empty one."""


def new_app(**options: Any) -> typer.Typer:
    """An empty group of commands, with plain help and plain tracebacks."""
    return typer.Typer(
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        **options,
    )


def overrides(settings: list[str] | None) -> dict[str, str]:
    """The values of `--set KEY=VALUE`, by key."""
    if malformed := [setting for setting in settings or [] if "=" not in setting]:
        raise UserError(tr("--set takes KEY=VALUE, not “{given}”.", given=malformed[0]))
    return dict(setting.split("=", 1) for setting in settings or [])


def show(result: Any, text: str, as_json: bool) -> None:
    """Print `result` as JSON if that was asked for, and otherwise `text`."""
    print(json.dumps(result, ensure_ascii=False, default=str) if as_json else text)


def as_table(rows: Sequence[dict[str, Any]], empty: str = "None yet.") -> str:
    """The rows as aligned text under their keys, or `empty` if there are none."""
    import pandas as pd

    return pd.DataFrame(rows, dtype=object).fillna("").to_string(index=False) if rows else empty
