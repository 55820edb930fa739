"""The `medrounds` command. Commands import what they need when they run, so --help is quick."""

import atexit
import gc
import io
import sys
from collections.abc import Callable

from core.common.errors import UserError
from medrounds.cli import (
    admin,
    data,
    fetch,
    joining,
    models,
    opening,
    pacs,
    predictions,
    serving,
    stories,
    team,
    tokens,
    worker,
)
from medrounds.contract.commands import new_app
from medrounds.tasks import TASKS

MODULES = (
    admin,
    data,
    fetch,
    joining,
    models,
    pacs,
    predictions,
    serving,
    stories,
    team,
    tokens,
    worker,
)


def _run(app: Callable[..., object]) -> None:
    try:
        app(prog_name="medrounds", obj=opening)
    except Exception:
        from medrounds.store.database import disk_errors_explained

        with disk_errors_explained():
            raise


def main() -> None:
    """Run the command that `sys.argv` names. A `UserError` ends it with a message and status 1."""
    # By default the collector goes through the libraries' objects again and again while they
    # load, and once more at the exit: together a quarter of a short command's time.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # A terminal set to ASCII must not fail a command.
            stream.reconfigure(errors="backslashreplace")
    app = new_app(help="See what a medical model does, correct it, and retrain it.")
    for module in MODULES:
        app.add_typer(module.app)
    for task in TASKS.values():
        if commands := task.commands():
            app.add_typer(commands)
    try:
        _run(app)
    except UserError as error:
        sys.exit(f"Error: {error}")
