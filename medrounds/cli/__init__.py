"""The `medrounds` command. Commands import what they need when they run, so --help is quick."""

import atexit
import gc
import sys
from collections.abc import Callable
from importlib import import_module
from pkgutil import iter_modules

from core.common.errors import UserError
from medrounds.cli.common import new_app


def _run(app: Callable[..., object]) -> None:
    try:
        app(prog_name="medrounds")
    except Exception:
        from medrounds.store.database import disk_errors_explained

        with disk_errors_explained():
            raise


def main() -> None:
    # By default the collector goes through the libraries' objects again and again while they
    # load, and once more at the exit: together a quarter of a short command's time.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    app = new_app(help="See what a medical model does, correct it, and retrain it.")
    for module in iter_modules(__path__):
        if module.name != "common":
            app.add_typer(import_module(f"{__name__}.{module.name}").app)
    for task in ("entities", "qa"):
        app.add_typer(import_module(f"medrounds.tasks.{task}.cli").app)
    try:
        _run(app)
    except UserError as error:
        sys.exit(f"Error: {error}")
