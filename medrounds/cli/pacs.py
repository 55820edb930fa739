"""The command that imports from a PACS."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from core.common.errors import UserError
from medrounds.cli.data import Assume, assumptions, show_imported
from medrounds.cli.opening import open_workspace, workspace_or_scratch
from medrounds.contract.commands import HERE, AsJson, Folder, as_table, new_app, show

if TYPE_CHECKING:
    from medrounds.data.pacs.query import Found

STUDIES_SHOWN = 30

app = new_app()


@app.command()
def import_pacs(
    name: Annotated[str, typer.Option(help="An existing name adds to that data set.")],
    patient: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="A patient's id. Repeatable.")
    ] = None,
    patients: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A table or a list of patients' ids.")
    ] = None,
    since: Annotated[str | None, typer.Option(metavar="YYYY-MM-DD", help="The first day.")] = None,
    until: Annotated[str | None, typer.Option(metavar="YYYY-MM-DD", help="The last day.")] = None,
    any_part: Annotated[
        bool, typer.Option("--any-part", help="Do not believe tags that name another body part.")
    ] = False,
    assume: Assume = None,
    check: Annotated[
        bool, typer.Option("--check", help="List what would be fetched, and change nothing.")
    ] = False,
    workspace: Folder = HERE,
    as_json: AsJson = False,
) -> None:
    """Import the chest radiographs that are new, from the PACS at MEDROUNDS_PACS_URL.

    Example: medrounds import-pacs --name ward --since 2024-03-01
    """
    from medrounds.data.pacs.query import Query

    query = Query.of(
        [*(patient or []), *_ids_in(patients)] if patients else patient, since, until, any_part
    )
    if check:
        with workspace_or_scratch(workspace) as opened:
            found = opened.search_pacs(name, **dict(query))
        result = found.model_dump(mode="json") | {"new_images": found.new_images}
        show(result, _in_words(found), as_json)
    else:
        opened = open_workspace(workspace, create=True)
        dataset = opened.import_from_pacs(name, **dict(query), assume=assumptions(assume))
        show_imported(dataset, as_json)


def _ids_in(path: Path) -> list[str]:
    from core.formats.reading import BadRows, Reading
    from core.formats.tables.reader import Column, TableFile

    if not path.is_file():
        raise UserError(f"There is no file at {path}.")
    column = Column("patient", ("patient id", "id", "mrn", "患者编号"), required=True)
    file = TableFile(path, reading := Reading())
    # A guess among several columns could fetch other people's images.
    if not (file.has([column]) or all(len(row) <= 1 for row in file.first_rows)):
        raise UserError(f"{path.name} needs one id on each line, or a column named “patient”.")
    table = file.read([column], positional=True)
    if reading.problems:
        raise BadRows(reading.problems)
    return table.rows["patient"].tolist()


def _in_words(found: "Found") -> str:
    rows = [
        each.model_dump(include={"patient", "date", "description"})
        | {"new": len(each.new), "held": each.held, "left out": len(each.left_out)}
        for each in found.studies[:STUDIES_SHOWN]
    ]
    lines = [as_table(rows)] if rows else []
    if more := len(found.studies) - len(rows):
        lines.append(f"And {more:,} more studies; --json lists them all.")
    return "\n".join([*lines, found.summary(), *found.notes()])
