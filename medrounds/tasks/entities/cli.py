"""Commands for entity data sets."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from medrounds.contract.commands import (
    HERE,
    AsJson,
    Folder,
    Name,
    Opener,
    Overwrite,
    as_table,
    new_app,
    show,
)

if TYPE_CHECKING:
    from medrounds.tasks.entities.dataset import EntityDataset

app = new_app()


@app.command()
def expand(
    context: typer.Context,
    name: Name,
    seeds: Annotated[list[str], typer.Argument(metavar="SEED...", help="Ids, names or aliases.")],
    reject: Annotated[
        list[str] | None, typer.Option(metavar="ENTITY", help="Steer away from this.")
    ] = None,
    top: Annotated[int, typer.Option(metavar="K")] = 20,
    method: Annotated[str, typer.Option(help="blend, text, images or paper.")] = "blend",
    workspace: Folder = HERE,
    as_json: AsJson = False,
) -> None:
    """List the entities that belong with the seeds.

    Example: medrounds expand mesh warfarin heparin --reject aspirin
    """
    dataset = _open(context, workspace, name)
    found = dataset.expand(seeds, reject or [], top, method=method)
    rows = found.astype({"score": float}).round(4).to_dict("records")
    show(rows, as_table(rows, "No entity is left."), as_json)
    if not dataset.ranker().has_read_contexts:
        typer.echo("Ranked by names alone. `medrounds prepare` reads the contexts too.", err=True)


@app.command()
def terms(
    context: typer.Context,
    name: Name,
    class_name: Annotated[str, typer.Argument(metavar="CLASS")],
    workspace: Folder = HERE,
    as_json: AsJson = False,
) -> None:
    """Print a class as a term list, aliases included.

    Example: medrounds terms mesh anticoagulants > anticoagulants.txt
    """
    found = _open(context, workspace, name).terms(class_name)
    show(found, "\n".join(found), as_json)


@app.command()
def triplets(
    context: typer.Context,
    name: Name,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The format follows the extension.")],
    class_name: Annotated[
        str | None, typer.Option("--class", help="By default all classes.")
    ] = None,
    overwrite: Overwrite = False,
    workspace: Folder = HERE,
    as_json: AsJson = False,
) -> None:
    """Write hard negatives as anchor, positive and negative.

    Example: medrounds triplets mesh triplets.jsonl
    """
    from medrounds.data.exporting import write_table

    table = _open(context, workspace, name).triplets(class_name)
    write_table(table, file, overwrite)
    show(
        {"file": file, "triplets": len(table)}, f"Wrote {len(table):,} triplets to {file}.", as_json
    )


def _open(context: typer.Context, workspace: Path, name: str) -> "EntityDataset":
    opener: Opener = context.obj
    return opener.open_dataset(workspace, name, "entities")
