"""Commands for the machines that train."""

from typing import Annotated

import typer

from medrounds.cli.opening import open_workspace
from medrounds.contract.commands import HERE, AsJson, Folder, new_app, show

app = new_app()


@app.command()
def worker(
    worker_id: Annotated[
        str | None, typer.Option("--id", help="By default the machine's name.")
    ] = None,
    queue: Annotated[
        list[str] | None, typer.Option(help="cpu or gpu. By default all that suit.")
    ] = None,
    adopt: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Take over a dead worker's runs.")
    ] = None,
    workspace: Folder = HERE,
) -> None:
    """Carry out queued runs, without the app.

    Example: medrounds worker --queue gpu --workspace /srv/study
    """
    from medrounds.background.worker import work

    opened = open_workspace(workspace)
    typer.echo(f"Taking runs from {opened.folder}, once no other worker has this id.", err=True)
    work(opened, worker_id, queue or [], adopt or [])


@app.command()
def doctor(workspace: Folder = HERE, as_json: AsJson = False) -> None:
    """Check the workspace's files, and say what torch and FAISS can see and which workers live.

    The exit status is 1 if a file is missing or damaged.

    Example: medrounds doctor
    """
    from medrounds.admin.doctor import examine
    from medrounds.workspace import NoWorkspaceError

    try:
        opened = open_workspace(workspace)
    except NoWorkspaceError:
        if workspace != HERE:
            raise
        opened = None  # A new installation can be examined before it has a workspace.
    findings = examine(opened)
    show(findings, "\n".join(f"{name}: {finding}" for name, finding in findings.items()), as_json)
    if "damage" in findings:
        raise typer.Exit(1)
