"""Commands that move data in and out."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from core.common.errors import UserError
from medrounds.cli.opening import open_dataset, open_workspace, workspace_or_scratch
from medrounds.contract.commands import (
    HERE,
    AsJson,
    Folder,
    Name,
    Overwrite,
    as_table,
    new_app,
    show,
)
from medrounds.tasks import TASKS

if TYPE_CHECKING:
    from medrounds.data.importing import Preview

app = new_app()

Add = Annotated[
    bool,
    typer.Option("--add", help="Where the files differ, keep what is there and add the rest."),
]
Assume = Annotated[
    list[str] | None,
    typer.Option(metavar="KEY=ANSWER", help="Settle a doubt that the import names. Repeatable."),
]
Replace = Annotated[
    bool, typer.Option("--replace", help="Where the files differ, let them replace what is there.")
]


def _path(help: str) -> Any:
    return typer.Option(metavar="PATH", help=help)


@app.command("import")
def import_(
    task: Annotated[str, typer.Argument(metavar="{" + ",".join(TASKS) + "}")],
    path: Annotated[Path, typer.Argument(metavar="PATH", help="A file, a folder or a zip file.")],
    name: Annotated[str, typer.Option(help="An existing name adds to that data set.")],
    terms: Annotated[
        Path | None, _path("Entities: terms to find in the documents at PATH.")
    ] = None,
    discover: Annotated[
        bool,
        typer.Option("--discover", help="Entities: PATH holds documents; discover their terms."),
    ] = False,
    images: Annotated[Path | None, _path("A folder of images, if they lie elsewhere.")] = None,
    graph: Annotated[Path | None, _path("QA: a knowledge graph.")] = None,
    aliases: Annotated[Path | None, _path("QA: a table of synonyms.")] = None,
    dev: Annotated[Path | None, _path("The development split.")] = None,
    test: Annotated[Path | None, _path("The test split.")] = None,
    reference: Annotated[
        bool,
        typer.Option("--reference", help="Use the file's classes and labels for scoring only."),
    ] = False,
    column: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=HEADER", help="Read a column from this header. Repeatable."),
    ] = None,
    assume: Assume = None,
    date_order: Annotated[
        str | None, typer.Option(metavar="dmy|mdy|ymd", help="How to read 03/04/2021.")
    ] = None,
    skip_bad_rows: Annotated[
        bool, typer.Option("--skip-bad-rows", help="Import the rest if some rows have problems.")
    ] = False,
    add: Add = False,
    replace: Replace = False,
    problems: Annotated[Path | None, _path("List every bad row in this table file.")] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace the --problems file if it exists.")
    ] = False,
    check: Annotated[
        bool, typer.Option("--check", help="Say what would be imported, and change nothing.")
    ] = False,
    workspace: Folder = HERE,
    as_json: AsJson = False,
) -> None:
    """Import a data set, whole or not at all.

    Example: medrounds import entities notes/ --terms drugs.xlsx --name drugs
    """
    options: dict[str, Any] = {
        "terms": terms,
        "discover": discover,
        "images": images,
        "graph": graph,
        "aliases": aliases,
        "dev": dev,
        "test": test,
        "reference": reference,
        "problems": problems,
        "overwrite": overwrite,
        "columns": column_mapping(column),
        "assume": assumptions(assume),
        "date_order": date_order,
        "skip_bad_rows": skip_bad_rows,
        "add": add,
        "replace": replace,
    }
    if check:
        from medrounds.data.importing import preview

        with workspace_or_scratch(workspace) as opened:
            found = preview(opened, task, path, name, options)
        show(found.model_dump(mode="json"), _in_words(found), as_json)
        sys.exit(bool(found.error or found.is_blocked))
    opened = open_workspace(workspace, create=True)
    from medrounds.data.importing import import_path
    from medrounds.data.importing.conflicts import ConflictError

    try:
        dataset = import_path(opened, task, path, name, options)
    except ConflictError as error:
        if not sys.stdin.isatty():
            raise
        typer.echo(error.conflicts.in_words(), err=True)
        answer = typer.prompt("Type add, replace or stop", "stop", err=True).strip().lower()
        if answer not in ("add", "replace"):
            raise UserError("Nothing was imported.") from None
        options[answer] = True
        dataset = import_path(opened, task, path, name, options, seen=error.conflicts)
    show_imported(dataset, as_json)


@app.command()
def imports(name: Name, workspace: Folder = HERE, as_json: AsJson = False) -> None:
    """List a data set's imports, and what each changed.

    Example: medrounds imports clinic
    """
    rows = open_workspace(workspace).imports(name).to_dict("records")
    show(rows, as_table([row | {"time": f"{row['time']:%Y-%m-%d %H:%M}"} for row in rows]), as_json)


@app.command()
def undo_import(name: Name, workspace: Folder = HERE, as_json: AsJson = False) -> None:
    """Take back a data set's latest import. Run it again for the one before.

    Example: medrounds undo-import clinic
    """
    notes = open_workspace(workspace).undo_import(name)
    show({"name": name, "notes": notes}, "\n".join(notes), as_json)


def show_imported(dataset: Any, as_json: bool) -> None:
    items, notes = dataset.item_count(), dataset.import_notes
    result = {"name": dataset.name, "task": dataset.task.name, "items": items, "notes": notes}
    held = f"“{dataset.name}” holds {items:,} {dataset.task.item_noun}."
    account = dataset.import_account
    lines = [held, *account.other_notes(notes), *[str(account)] * bool(account.entries)]
    show(result | {"account": asdict(account)}, "\n".join(lines), as_json)


def column_mapping(typed: list[str] | None) -> dict[str, str]:
    """The values of `--column KEY=HEADER`, by key."""
    return _pairs(typed, "--column takes KEY=HEADER, such as question=提问")


def assumptions(typed: list[str] | None) -> dict[str, str]:
    """The answers that `--assume` gave, by their doubt's key."""
    return _pairs(typed, "--assume takes KEY=ANSWER, such as finding=pneumonia")


def _pairs(typed: list[str] | None, form: str) -> dict[str, str]:
    pairs = typed or []
    if wrong := [pair for pair in pairs if "=" not in pair]:
        raise UserError(f"{form}, and not “{wrong[0]}”.")
    return {key.strip(): header.strip() for key, _, header in (p.partition("=") for p in pairs)}


def _in_words(found: "Preview") -> str:
    if found.error:
        lines = [f"Layout: {found.layout or 'not recognised'}"]
        for mapping in found.mappings:
            read = [f"{key}={header}" for key, header in mapping.chosen.items() if header]
            lines.append(f"Columns of {mapping.file}: {', '.join(read) or 'none recognised'}")
        lines.append(f"Error: {found.error} {found.advice}".rstrip())
    else:
        lines = [str(found.account)]
        lines.append(
            f"Items: {found.items:,} ({found.new_items:,} new, {found.changed_items:,} changed). "
            f"Labels: {found.labels:,}. Images: {found.images:,}."
        )
    if found.conflicts:
        lines += [found.conflicts.in_words(), "Choose with --add or --replace."]
    problems = [f"Problems: {found.problems:,}", *map(str, found.first_problems[:20])]
    return "\n".join([*lines, *found.account.other_notes(found.notes), *problems])


@app.command()
def datasets(workspace: Folder = HERE, as_json: AsJson = False) -> None:
    """List the data sets.

    Example: medrounds datasets --json
    """
    rows = [
        {
            "name": dataset.name,
            "task": dataset.task.name,
            "items": dataset.item_count(),
            "live_version": dataset.models.live_number(),
            "unlearned_corrections": dataset.models.unlearned_corrections(),
        }
        for dataset in open_workspace(workspace).datasets()
    ]
    show(rows, as_table(rows), as_json)


@app.command()
def export(
    name: Name,
    file: Annotated[
        Path,
        typer.Argument(
            metavar="FILE",
            help="A table (.csv, .tsv, .xlsx, .jsonl, .parquet), boxes as COCO (.json), "
            "or everything with its images (.zip, or a new folder).",
        ),
    ],
    history: Annotated[
        bool, typer.Option("--history", help="Every change, not the labels.")
    ] = False,
    layout: Annotated[
        str | None,
        typer.Option(
            metavar="mesed|spans|conll|spacy|huggingface|coco",
            help="The layout of a .zip or a folder.",
        ),
    ] = None,
    predictions: Annotated[
        bool, typer.Option("--predictions", help="Add the live model's answers to a table.")
    ] = False,
    overwrite: Overwrite = False,
    workspace: Folder = HERE,
    as_json: AsJson = False,
) -> None:
    """Write the items with their current labels.

    Example: medrounds export mesh labels.csv
    """
    path = open_dataset(workspace, name).export(
        file, history=history, layout=layout, predictions=predictions, overwrite=overwrite
    )
    show({"file": path}, f"Wrote {path}.", as_json)
