"""Commands that copy a workspace or a model, and the one that erases."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from core.common.errors import UserError
from medrounds.cli.opening import open_dataset, open_workspace
from medrounds.contract.commands import HERE, AsJson, Folder, Name, Overwrite, new_app, show

app = new_app()


@app.command()
def backup(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A zip file to write.")],
    overwrite: Overwrite = False,
    workspace: Folder = HERE,
    as_json: AsJson = False,
) -> None:
    """Copy the database, images and models into one file. The app may be running.

    Example: medrounds backup study.zip
    """
    path = open_workspace(workspace).backup(file, overwrite=overwrite)
    size = path.stat().st_size
    show({"file": path, "bytes": size}, f"Wrote {path} ({size / 1e6:,.1f} MB).", as_json)


@app.command()
def restore(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A backup.")],
    folder: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help="A new folder; by default the workspace.")
    ] = None,
    workspace: Folder = HERE,
    as_json: AsJson = False,
) -> None:
    """Make a workspace from a backup, in a new or empty folder.

    Example: medrounds restore study.zip restored-study
    """
    from medrounds.workspace import Workspace

    restored = Workspace.restore(file, folder or workspace)
    names = [dataset.name for dataset in restored.datasets()]
    text = f"Restored to {restored.folder}. Data sets: {', '.join(names) or 'none'}."
    show({"workspace": restored.folder, "datasets": names}, text, as_json)


@app.command()
def export_model(
    name: Name,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new folder, or a zip file.")],
    version: Annotated[int | None, typer.Option(help="By default the live one.")] = None,
    keep_rare: Annotated[
        bool,
        typer.Option(
            "--keep-rare", help="Keep entities that few texts mention: the corpus is public."
        ),
    ] = False,
    overwrite: Overwrite = False,
    workspace: Folder = HERE,
    as_json: AsJson = False,
) -> None:
    """Write a model that loads without the workspace, with its card and an example.

    Example: medrounds export-model mesh mesh-model --version 2
    """
    dataset = open_dataset(workspace, name)
    path = dataset.export_model(folder, version, overwrite=overwrite, keep_rare=keep_rare)
    show({"folder": path}, f"Wrote {path}. Read its model-card.txt, and example.py.", as_json)


@app.command()
def erase(
    name: Name,
    patient: Annotated[str | None, typer.Option(metavar="ID", help="Only this patient.")] = None,
    models: Annotated[
        bool, typer.Option("--models", help="Remove the versions that learned them, at once.")
    ] = False,
    retrain: Annotated[
        bool, typer.Option("--retrain", help="Retrain without them, then remove those versions.")
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
    workspace: Folder = HERE,
    as_json: AsJson = False,
) -> None:
    """Erase a data set or one patient for good, with labels, images, snapshots and caches.

    Example: medrounds erase ward --patient 000123 --retrain
    """
    from medrounds.admin.erasure import corpora

    dataset = open_dataset(workspace, name)
    what = f"“{dataset.name}”" if patient is None else f"patient “{patient}” from “{dataset.name}”"
    if patient is None and (made := corpora.made_from(dataset)):
        what += f" and the corpora made from it ({', '.join(each.name for each in made)})"
    if not (yes or (sys.stdin.isatty() and typer.confirm(f"Erase {what} for good?", err=True))):
        raise UserError(f"Nothing was erased. To erase {what} for good, add --yes.")
    erased = dataset.erase(patient, models=models, retrain=retrain)
    lines = [
        f"Erased {what}. Items: {erased.items:,}. Stored files: {erased.files:,}.",
        *erased.notes,
    ]
    lines.append("Earlier backups and exports still hold this data.")
    show(asdict(erased), "\n".join(lines), as_json)


@app.command()
def unlearn(name: Name, workspace: Folder = HERE, as_json: AsJson = False) -> None:
    """Retrain without the erased patients, and remove the versions that learned from them.

    Example: medrounds unlearn ward
    """
    replaced = open_dataset(workspace, name).unlearn()
    text = "\n".join(map(str, replaced)) or "No version has learned from an erased patient."
    show(list(map(asdict, replaced)), text, as_json)
