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

ClassName = Annotated[str, typer.Argument(metavar="CLASS")]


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
    class_name: ClassName,
    file: Annotated[Path | None, typer.Option(help="Write a table with aliases and codes.")] = None,
    overwrite: Overwrite = False,
    workspace: Folder = HERE,
    as_json: AsJson = False,
) -> None:
    """Print a class as a term list, aliases included.

    Example: medrounds terms mesh anticoagulants > anticoagulants.txt
    """
    from medrounds.data.exporting import write_table

    dataset = _open(context, workspace, name)
    if file:
        write_table(table := dataset.term_table(class_name), file, overwrite)
        show({"file": file, "terms": len(table)}, f"Wrote {len(table):,} terms to {file}.", as_json)
    else:
        show(found := dataset.terms(class_name), "\n".join(found), as_json)


@app.command()
def add_term(
    context: typer.Context,
    name: Name,
    phrase: Annotated[str, typer.Argument(metavar="PHRASE")],
    class_name: Annotated[str | None, typer.Option("--class", help="Make it a member.")] = None,
    workspace: Folder = HERE,
    as_json: AsJson = False,
) -> None:
    """Add a term that the data set lacks, and find its mentions.

    Example: medrounds add-term reports pacemaker --class devices
    """
    dataset = _open(context, workspace, name)
    entity, count = dataset.add_term(phrase, member_of=class_name), dataset.count_mentions(phrase)
    words = f"Added it. Mentions: {count.mentions:,}. Documents: {count.documents:,}."
    show({"id": entity} | count._asdict(), words, as_json)


@app.command()
def members_left(
    context: typer.Context,
    name: Name,
    class_name: ClassName,
    workspace: Folder = HERE,
    as_json: AsJson = False,
) -> None:
    """Estimate how many members of a class are still to be found.

    Example: medrounds members-left mesh anticoagulants
    """
    left = _open(context, workspace, name).members_left(class_name)
    words = (
        left and f"About {left.likely:,} are left, and likely from {left.low:,} to {left.high:,}."
    )
    show(left and left._asdict(), words or "Too few candidates have been judged to say.", as_json)


@app.command()
def codes(
    context: typer.Context,
    name: Name,
    class_name: ClassName,
    add: Annotated[Path | None, typer.Option(metavar="FILE", help="Add this code table.")] = None,
    table: Annotated[str | None, typer.Option(help="The code table's name.")] = None,
    workspace: Folder = HERE,
    as_json: AsJson = False,
) -> None:
    """Propose five codes for each member of a class, from your own code table.

    Example: medrounds codes mesh anticoagulants --add atc.csv
    """
    dataset = _open(context, workspace, name)
    table = dataset.codes.add(add, table) if add else table
    rows = dataset.codes.propose(class_name, table).round(4).to_dict("records")
    show(rows, as_table(rows, "The class has no members."), as_json)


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
