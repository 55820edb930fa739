"""The command that downloads public data and models."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from core.common.errors import UserError
from medrounds.cli.data import Add, Replace, show_imported
from medrounds.cli.opening import open_workspace
from medrounds.contract.commands import HERE, AsJson, Folder, new_app, show
from medrounds.data import fetching
from medrounds.data.fetching import catalogue
from medrounds.data.fetching.copying import Origin

app = new_app()


@app.command()
def fetch(
    source: Annotated[
        str | None, typer.Argument(metavar="[" + "|".join(catalogue.SOURCES) + "]")
    ] = None,
    name: Annotated[
        str | None, typer.Option(help="The data set's name, by default the set's.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Agree to the licence.")] = False,
    mirror: Annotated[
        str | None, typer.Option(metavar="URL", help="A server with the original hosts' paths.")
    ] = None,
    to: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Save the files, for a machine with no network."),
    ] = None,
    saved_in: Annotated[
        Path | None, typer.Option("--from", metavar="DIR", help="Read what --to saved.")
    ] = None,
    add: Add = False,
    replace: Replace = False,
    workspace: Folder = HERE,
    as_json: AsJson = False,
) -> None:
    """Download and import a public data set, or install a model. With no name, list them.

    Example: medrounds fetch hannover
    """
    from medrounds.terminal import progress_bar

    if source is None:
        rows = [{"name": key} | asdict(each) for key, each in catalogue.SOURCES.items()]
        show(rows, "\n\n".join(map(_described, catalogue.SOURCES)), as_json)
        return
    typer.echo(_described(source), err=True)
    origin = Origin.of(source, mirror, saved_in)
    if not (yes or (sys.stdin.isatty() and typer.confirm("Fetch it on these terms?", err=True))):
        raise UserError("Nothing was fetched. To agree to these terms, add --yes.")
    if to is not None:
        with progress_bar(None) as report:
            fetching.save(source, to, origin, report)
        advice = f"On the other machine, run: medrounds fetch {source} --from DIR"
        show({"saved": source, "folder": to}, f"Saved {source} in {to}. {advice}", as_json)
    elif catalogue.source(source).task is None:
        with progress_bar(None) as report:
            fetching.install(source, origin, report)
        show({"installed": source}, f"Installed {source}.", as_json)
    else:
        dataset = open_workspace(workspace, create=True).fetch(
            source,
            accept_licence=True,
            name=name,
            mirror=mirror,
            saved_in=saved_in,
            add=add,
            replace=replace,
        )
        show_imported(dataset, as_json)


def _described(name: str) -> str:
    found, size = catalogue.source(name), catalogue.megabytes(name)
    return f"{name}: {found.title}{f' ({size} MB)' if size else ''}\n{found.terms}"
