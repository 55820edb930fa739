"""Commands that train, score and promote models."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from core.common.errors import UserError
from medrounds.cli.opening import open_dataset, open_workspace
from medrounds.contract.commands import (
    HERE,
    AsJson,
    Folder,
    Name,
    Overrides,
    as_table,
    new_app,
    overrides,
    show,
)

if TYPE_CHECKING:
    from core.metrics import Measure
    from medrounds.versions import Version

app = new_app()

VersionName = Annotated[
    str, typer.Argument(metavar="VERSION", help="Its number, or the name of imported predictions.")
]
Reason = Annotated[str, typer.Option(help="Kept with the record of promotions.")]


@app.command()
def prepare(name: Name, workspace: Folder = HERE, as_json: AsJson = False) -> None:
    """Do now the reading that an import leaves to a worker.

    Example: medrounds prepare mesh
    """
    open_dataset(workspace, name).prepare()
    show({"name": name}, f"“{name}” is prepared.", as_json)


@app.command()
def train(
    name: Name,
    quick: Annotated[
        bool, typer.Option("--quick", help="Teach the live model the corrections.")
    ] = False,
    profile: Annotated[
        str | None, typer.Option(help="compact (on a CPU) or paper (on a GPU).")
    ] = None,
    promote: Annotated[bool, typer.Option("--promote", help="Make the new version live.")] = False,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    settings: Overrides = None,
    workspace: Folder = HERE,
    as_json: AsJson = False,
) -> None:
    """Train a new version on the labels as they stand.

    Example: medrounds train mesh --quick --promote
    """
    options = overrides(settings)
    dataset = open_dataset(workspace, name)
    version = dataset.train(quick=quick, promote=promote, profile=profile, seed=seed, **options)
    text = f"Version {version} is {'live' if promote else 'trained, and not yet live'}."
    show(version_details(version, promote), f"{text}\n{measure_table(_whole(version))}", as_json)


@app.command()
def evaluate(
    name: Name,
    version: Annotated[
        str | None, typer.Option(help="A number or a name. By default the live one.")
    ] = None,
    against: Annotated[str | None, typer.Option(help="The version to set beside it.")] = None,
    parts: Annotated[
        bool, typer.Option("--parts", help="By class, department or finding too.")
    ] = False,
    workspace: Folder = HERE,
    as_json: AsJson = False,
) -> None:
    """Score a version on held-out labels, beside its baselines.

    Example: medrounds evaluate mesh --version 2 --against 1
    """
    from medrounds.models.comparison import comparisons
    from medrounds.versions import UNKNOWN_TRAINING

    dataset = open_dataset(workspace, name)
    measures = dataset.evaluate(version, against=against)
    measures = [measure for measure in measures if parts or measure.part is None]
    if any(each and dataset.models.version(each).imported_as for each in (version, against)):
        typer.echo(UNKNOWN_TRAINING, err=True)
    latest = next(each for each in comparisons(dataset) if each.measures[:1] == measures[:1])
    rows = [each.model_dump() | {"verdict": _kind(each)} for each in measures]
    show(rows, f"{measure_table(measures)}\n{latest.verdict()}", as_json)


@app.command()
def models(name: Name, workspace: Folder = HERE, as_json: AsJson = False) -> None:
    """List the versions and their scores.

    Example: medrounds models mesh
    """
    registry = open_dataset(workspace, name).models
    versions, live = registry.versions(), registry.live_numbers()
    rows = [
        {
            "version": version.number,
            "state": "live" if version.number in live else _state(version),
        }
        | ({"imported as": version.imported_as} if version.imported_as else {})
        | (_measure_row(version.measures[0]) if version.measures else {})
        for version in versions
    ]
    show([version_details(each, each.number in live) for each in versions], as_table(rows), as_json)


@app.command()
def promote(
    name: Name,
    version: VersionName,
    reason: Reason = "",
    workspace: Folder = HERE,
    as_json: AsJson = False,
) -> None:
    """Make a version live. A running app takes it up at once.

    Example: medrounds promote mesh 2
    """
    from medrounds.models.comparison import latest_comparison

    dataset = open_dataset(workspace, name)
    before, live = dataset.models.live_number(), dataset.promote(version, reason)
    compared = latest_comparison(dataset, live.number, before)
    said = compared.verdict() if compared and compared.measures else None
    lines = [_is_live(live), *[str(said)] * bool(said)]
    if not said and before not in (None, live.number):
        lines.append(
            f"It has not been compared with version {before}. `medrounds evaluate` does so."
        )
    show({"live_version": live.number, "verdict": said and said.kind}, "\n".join(lines), as_json)


@app.command()
def rollback(
    name: Name, reason: Reason = "", workspace: Folder = HERE, as_json: AsJson = False
) -> None:
    """Return to the version that was live before.

    Example: medrounds rollback mesh
    """
    live = open_dataset(workspace, name).rollback(reason)
    text = _is_live(live) if live else "No version is live."
    show({"live_version": live and live.number}, text, as_json)


@app.command()
def card(
    name: Name,
    version: VersionName,
    workspace: Folder = HERE,
    as_json: AsJson = False,
) -> None:
    """Print a version's model card; with --json, what it was made from.

    Example: medrounds card mesh 2
    """
    from medrounds.models.card import model_card
    from medrounds.models.lineage import origin

    dataset = open_dataset(workspace, name)
    found = dataset.models.version(version)
    show(origin(dataset, found), model_card(dataset, found), as_json)


@app.command()
def runs(name: Name, workspace: Folder = HERE, as_json: AsJson = False) -> None:
    """List the runs, newest first.

    Example: medrounds runs mesh
    """
    rows = [
        {
            "run": run.id,
            "kind": run.kind,
            "state": run.state,
            "created_at": f"{run.created_at:%Y-%m-%d %H:%M:%S}",
            "error": run.error,
        }
        for run in open_dataset(workspace, name).runs.all()
    ]
    show(rows, as_table(rows), as_json)


@app.command()
def cancel(
    name: Name,
    run: Annotated[int, typer.Argument(metavar="RUN", help="As `medrounds runs` lists it.")],
    workspace: Folder = HERE,
    as_json: AsJson = False,
) -> None:
    """Stop a run that is waiting or running.

    Example: medrounds cancel mesh 7
    """
    known = open_dataset(workspace, name).runs
    if not (found := known.get(run)).active:
        raise UserError(f"Run {run} has already ended: it is {found.state}.")
    known.cancel(run)
    state = known.get(run).state
    show({"run": run, "state": state}, f"Run {run} is {state}.", as_json)


@app.command()
def prune(
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="Only this data set, and no caches.")
    ] = None,
    version: Annotated[int | None, typer.Option(help="Only this version of NAME.")] = None,
    keep: Annotated[
        int, typer.Option(min=0, help="The newest versions to keep in each data set.")
    ] = 3,
    days: Annotated[float, typer.Option(min=0, help="Remove caches unused for this long.")] = 30,
    workspace: Folder = HERE,
    as_json: AsJson = False,
) -> None:
    """Remove old versions' weights and old caches. The live version always stays.

    Example: medrounds prune --keep 2
    """
    from medrounds.admin import pruning

    if name is None and version is not None:
        raise UserError("Name the data set too: medrounds prune NAME --version N")
    opened = open_workspace(workspace)
    if name is None:
        freed = pruning.prune_caches(opened, days)
        freed += sum(pruning.prune_versions(dataset, keep) for dataset in opened.datasets())
    elif version is None:
        freed = pruning.prune_versions(opened.dataset(name), keep)
    else:
        freed = pruning.prune_version(opened.dataset(name), version)
    show({"freed_bytes": freed}, f"Freed {freed / 1e6:,.0f} MB.", as_json)


def _whole(version: "Version") -> "list[Measure]":
    return [measure for measure in version.measures if measure.part is None]


def _kind(measure: "Measure") -> str | None:
    from medrounds.models.verdict import reference_system

    return measure.verdict(reference_system(measure)) if measure.gains else None


def _is_live(version: "Version") -> str:
    if version.imported_as is None:
        return f"Version {version} is live."
    return (
        f"Version {version}, “{version.imported_as}”, is live: it drives queues, doubted labels "
        "and stories. New input is still answered by the trained model."
    )


def _state(version: "Version") -> str:
    faults = "no vocabulary" * version.lacks_vocabulary + "outdated" * version.is_outdated
    return "pruned" if version.pruned else faults


def version_details(version: "Version", live: bool) -> dict[str, Any]:
    """What --json prints of a version."""
    return {
        "version": version.number,
        "imported_as": version.imported_as,
        "live": live,
        "lacks_vocabulary": version.lacks_vocabulary,
        "is_outdated": version.is_outdated,
        "quick": version.quick,
        "created_at": version.created_at,
        "compared_with": version.compared_with,
        "measures": [measure.model_dump() for measure in _whole(version)],
    }


def _measure_row(measure: "Measure") -> dict[str, str]:
    """Metrics differ in their baselines, so each row names its strongest. --json has them all."""
    from core.metrics import LIVE, MODEL

    scores, best = measure.scores, measure.best_baseline
    return {
        "metric": ", ".join(filter(None, [measure.metric, measure.part])),
        **{system: f"{scores[system]}" for system in (MODEL, LIVE) if system in scores},
        "best baseline": f"{best}: {100 * scores[best].value:.1f}" if best else "",
    }


def measure_table(measures: "list[Measure]") -> str:
    """The measures as aligned text, each beside its strongest baseline."""
    from medrounds.models.verdict import notes

    table = as_table(list(map(_measure_row, measures)), "There are no held-out labels to score on.")
    return "\n".join([table, *notes(measures)])
