"""Commands that pass between entities, QA and patients."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from medrounds.cli.opening import open_dataset, open_workspace
from medrounds.contract.commands import HERE, AsJson, Folder, Name, as_table, new_app, show

if TYPE_CHECKING:
    import pandas as pd

app = new_app()

Top = Annotated[int, typer.Option(metavar="K", min=1, help="Rows for each data set.")]


@app.command()
def use_class(
    name: Name,
    class_name: Annotated[str, typer.Argument(metavar="CLASS")],
    target: Annotated[str, typer.Argument(metavar="TARGET", help="A QA or patient data set.")],
    uses: Annotated[
        list[str] | None,
        typer.Option("--as", metavar="USE", help="For QA, only keywords, synonyms or types."),
    ] = None,
    finding: Annotated[
        str | None, typer.Option(help="For patients: the members are phrases of this one finding.")
    ] = None,
    workspace: Folder = HERE,
    as_json: AsJson = False,
) -> None:
    """Make a class QA keywords, synonyms and graph types, or finding phrases.

    Example: medrounds use-class drugs antivirals toyhom
    """
    from medrounds import joining

    source = open_dataset(workspace, name, "entities")
    into = source.workspace.dataset(target)
    joining.use_class(source, class_name, into, uses=uses, finding=finding)
    _print(joining.classes_in_use(into), "", as_json)


@app.command()
def used_classes(
    name: Name,
    withdraw: Annotated[
        str | None, typer.Option(metavar="CLASS", help="Take back all that this class gave.")
    ] = None,
    workspace: Folder = HERE,
    as_json: AsJson = False,
) -> None:
    """List the entity classes that a QA or patient data set uses, with their origins.

    Example: medrounds used-classes toyhom --withdraw antivirals
    """
    from medrounds import joining

    dataset = open_dataset(workspace, name)
    if withdraw is not None:
        joining.withdraw_class(dataset, withdraw)
    _print(joining.classes_in_use(dataset), "No class is in use.", as_json)


@app.command()
def make_corpus(
    source: Annotated[str, typer.Argument(metavar="SOURCE", help="A QA or patient data set.")],
    name: Annotated[str, typer.Option(help="The entity data set to make or update.")],
    terms: Annotated[Path | None, typer.Option(metavar="FILE", help="A term list.")] = None,
    texts: Annotated[str | None, typer.Option(help="For QA: answers, questions or both.")] = None,
    discover: Annotated[
        bool, typer.Option("--discover", help="Discover terms although there is a list.")
    ] = False,
    workspace: Folder = HERE,
    as_json: AsJson = False,
) -> None:
    """Make an entity corpus of QA texts or radiology reports.

    Example: medrounds make-corpus toyhom --name drugs --terms drugs.txt --texts answers
    """
    from medrounds import joining

    corpus = joining.make_corpus(
        open_dataset(workspace, source), name, terms=terms, texts=texts, discover=discover or None
    )
    result = {"name": corpus.name, "entities": corpus.item_count(), "notes": corpus.import_notes}
    show(result, "\n".join([f"Made “{corpus.name}”.", *corpus.import_notes]), as_json)


@app.command()
def search(
    words: Annotated[list[str], typer.Argument(metavar="WORD...")],
    top: Top = 10,
    workspace: Folder = HERE,
    as_json: AsJson = False,
) -> None:
    """Search the entities, pairs and reports of every data set.

    Example: medrounds search pleural effusion
    """
    from medrounds import joining

    _print(joining.search(open_workspace(workspace), " ".join(words), top), "Nothing.", as_json)


@app.command()
def mentions(
    name: Name,
    entity: Annotated[str, typer.Argument(metavar="ENTITY", help="An id, a name or an alias.")],
    top: Top = 10,
    workspace: Folder = HERE,
    as_json: AsJson = False,
) -> None:
    """List the pairs and reports that mention an entity.

    Example: medrounds mentions mesh warfarin
    """
    from medrounds import joining

    found = joining.mentions(open_dataset(workspace, name, "entities"), entity, top)
    _print(found, "No pair or report mentions it.", as_json)


def _print(table: "pd.DataFrame", empty: str, as_json: bool) -> None:
    rows = table.to_dict("records")
    brief = table.drop(columns=["question", "key"], errors="ignore").to_dict("records")
    show(rows, as_table(brief, empty), as_json)
