"""Commands for stories."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from core.common.errors import UserError
from core.common.scratch import scratch_folder
from medrounds.cli.opening import open_workspace
from medrounds.contract.commands import HERE, AsJson, Folder, Overwrite, as_table, new_app, show

app = new_app()


@app.command()
def stories(as_json: AsJson = False, workspace: Folder = HERE) -> None:
    """List the stories.

    Example: medrounds stories --json
    """
    from medrounds.stories.story import Stories

    found = Stories(open_workspace(workspace)).all()
    rows = [{"id": each.id, "title": each.title, "cases": len(each.cases())} for each in found]
    show(rows, as_table(rows), as_json)


@app.command()
def export_story(
    story: Annotated[str, typer.Argument(metavar="STORY", help="Its id or its title.")],
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The .html file to write.")],
    hide: Annotated[list[str] | None, typer.Option(metavar="WORD", help="Mask this too.")] = None,
    no_reports: Annotated[bool, typer.Option("--no-reports", help="Leave reports out.")] = False,
    cover_edges: Annotated[
        bool, typer.Option("--cover-edges", help="Black out the top and bottom of images.")
    ] = False,
    unmasked: Annotated[
        bool, typer.Option("--unmasked", help="Keep identifiers, dates and header fields.")
    ] = False,
    yes: Annotated[
        bool, typer.Option("--yes", "-y", help="I have read this story, and it may leave.")
    ] = False,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
    workspace: Folder = HERE,
) -> None:
    """Write a story as one HTML file that works offline, once you have read what will leave.

    Example: medrounds export-story 1 rounds.html --hide "St Mary"
    """
    from medrounds.stories.story import Stories

    found = Stories(open_workspace(workspace)).get(int(story) if story.isdecimal() else story)
    edition = found.edition(
        masked=not unmasked, hide=hide or [], reports=not no_reports, edges=not cover_edges
    )
    if not (yes or (sys.stdin.isatty() and _is_approved(edition.preview))):
        raise UserError(
            "Nothing was written. Free text and pixels can identify a patient, so read what will "
            "leave: run this in a terminal, or open Share on the Present page and then add --yes."
        )
    path = edition.export(file, overwrite=overwrite)
    written = {"file": path, "cases": len(edition.cases), "masked": edition.is_masked}
    show(written, f"Wrote {path}.", as_json)


def _is_approved(preview: str) -> bool:
    with scratch_folder() as scratch:
        (path := scratch / "preview.html").write_text(preview, encoding="utf-8")
        typer.echo(
            f"This is exactly what will leave. Open it in a browser:\n{path.as_uri()}", err=True
        )
        return typer.confirm("Have you read every case, and may it leave?", err=True)
