"""The progress bar that the CLI and the Python API show while they work."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress as rich
from rich.console import Console

from core.common.progress import Progress


@contextmanager
def progress_bar(instead: Progress | None = None) -> Iterator[Progress]:
    """Yield `instead` if given, else a bar on standard error that appears on first use."""
    if instead is not None:
        yield instead
        return
    console = Console(stderr=True)
    columns = rich.TextColumn("{task.description}", markup=False), rich.BarColumn()
    bar = rich.Progress(*columns, rich.MofNCompleteColumn(), console=console, transient=True)
    task = bar.add_task("")

    def show(stage: str, done: int, total: int) -> None:
        if console.is_interactive:
            bar.start()
        elif stage != bar.tasks[0].description:
            console.print(stage, markup=False)
        bar.update(task, description=stage, completed=done, total=total or None)

    try:
        yield show
    finally:
        if console.is_interactive:
            bar.stop()
