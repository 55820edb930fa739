"""Commands that run the app."""

import json
import os
from pathlib import Path
from typing import Annotated

import typer

from medrounds.cli.opening import open_workspace
from medrounds.contract.commands import HERE, Folder, new_app

app = new_app()

Port = Annotated[
    int | None, typer.Option(min=0, max=65535, help="By default 8501, or the next free one.")
]
NoBrowser = Annotated[bool, typer.Option("--no-browser", help="Only print the sign-in link.")]


@app.command()
def demo(port: Port = None, no_browser: NoBrowser = False, workspace: Folder = HERE) -> None:
    """Open the app on the built-in sample.

    Example: medrounds demo --workspace demo
    """
    open_workspace(workspace, create=True).import_samples()
    _serve(workspace, "127.0.0.1", port, no_browser)


@app.command()
def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Port = None,
    no_browser: NoBrowser = False,
    no_worker: Annotated[
        bool, typer.Option("--no-worker", help="Leave runs to `medrounds worker`.")
    ] = False,
    workspace: Folder = HERE,
) -> None:
    """Start the app and a worker, and print a sign-in link.

    Example: medrounds serve --port 8600 --workspace my-study
    """
    open_workspace(workspace, create=True)
    if no_worker:
        os.environ["MEDROUNDS_START_WORKER"] = "false"
    _serve(workspace, host, port, no_browser)


def _serve(workspace: Path, host: str, port: int | None, no_browser: bool) -> None:
    from medrounds.settings import Settings

    # The app takes its settings from the environment, as it does under `streamlit run`.
    os.environ["MEDROUNDS_WORKSPACE"] = str(workspace.expanduser().resolve())
    os.environ["MEDROUNDS_OPEN_BROWSER"] = json.dumps(not no_browser)
    os.environ["MEDROUNDS_ALLOWED_HOSTS"] = json.dumps([*Settings().allowed_hosts, host])
    from pages.web import server

    server.serve(host, port)
