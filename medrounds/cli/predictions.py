"""Commands that make predictions, and that bring in those of other models."""

from pathlib import Path
from typing import Annotated

import typer

from medrounds.cli.data import column_mapping
from medrounds.cli.models import measure_table, version_details
from medrounds.cli.opening import open_dataset
from medrounds.contract.commands import HERE, AsJson, Folder, Name, Overwrite, new_app, show

app = new_app()

LISTED_PROBLEMS = 20
Columns = Annotated[
    list[str] | None,
    typer.Option(
        "--column", metavar="KEY=HEADER", help="Read a column from this header. Repeatable."
    ),
]
Problems = Annotated[
    Path | None, typer.Option(metavar="FILE", help="List every bad row in this table file.")
]


@app.command()
def predict(
    name: Name,
    source: Annotated[
        Path,
        typer.Argument(metavar="INPUT", help="Pairs, images or documents: a file or a folder."),
    ],
    out: Annotated[
        Path, typer.Argument(metavar="OUT", help="A table: .csv, .tsv, .xlsx, .jsonl or .parquet.")
    ],
    maps: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Images: a new folder for attention maps.")
    ] = None,
    columns: Columns = None,
    problems: Problems = None,
    overwrite: Overwrite = False,
    workspace: Folder = HERE,
    as_json: AsJson = False,
) -> None:
    """Apply the live model to new input. Bad rows are listed, and the rest go on.

    Example: medrounds predict clinic new-pairs.csv scores.csv
    """
    mapping = column_mapping(columns)
    done = open_dataset(workspace, name).predict(
        source, out, maps=maps, columns=mapping, problems=problems, overwrite=overwrite
    )
    listed = list(map(str, done.problems))
    lines = [f"Wrote {done.rows:,} rows to {done.path}.", *done.notes]
    if listed:
        lines += [
            f"Bad rows and files that were left out: {len(listed):,}.",
            *listed[:LISTED_PROBLEMS],
        ]
    if len(listed) > LISTED_PROBLEMS and not problems:
        lines.append("--problems FILE lists them all.")
    result = {"file": done.path, "rows": done.rows, "versions": done.versions, "notes": done.notes}
    show(result | {"problems": listed}, "\n".join(lines), as_json)


@app.command()
def import_predictions(
    name: Name,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Scores, or vectors of entities.")],
    label: Annotated[str, typer.Option("--as", metavar="LABEL", help="The new version's name.")],
    threshold: Annotated[float, typer.Option(help="From this probability on, it says yes.")] = 0.5,
    promote: Annotated[
        bool, typer.Option("--promote", help="Let it drive queues, doubted labels and stories.")
    ] = False,
    columns: Columns = None,
    skip_bad_rows: Annotated[
        bool, typer.Option("--skip-bad-rows", help="Import the rest if some rows have problems.")
    ] = False,
    problems: Problems = None,
    overwrite: Overwrite = False,
    workspace: Folder = HERE,
    as_json: AsJson = False,
) -> None:
    """Make another model's predictions a named version. They never become labels.

    Example: medrounds import-predictions clinic scores.csv --as our-bert
    """
    from medrounds.versions import UNKNOWN_TRAINING

    dataset = open_dataset(workspace, name)
    version = dataset.import_predictions(
        file,
        label,
        threshold=threshold,
        promote=promote,
        columns=column_mapping(columns),
        skip_bad_rows=skip_bad_rows,
        problems=problems,
        overwrite=overwrite,
    )
    use = "It now drives" if promote else f"`medrounds promote {name} {version}` lets it drive"
    lines = [
        f"“{version.imported_as}” is version {version}. {use} queues, doubted labels and stories.",
        *dataset.import_notes,
        measure_table([measure for measure in version.measures if measure.part is None]),
        UNKNOWN_TRAINING,
    ]
    notes = [*dataset.import_notes, UNKNOWN_TRAINING]
    show(version_details(version, promote) | {"notes": notes}, "\n".join(lines), as_json)
