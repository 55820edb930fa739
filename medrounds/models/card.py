"""A version's model card: its data, licences, scores and limits, as plain text."""

from collections.abc import Mapping

from core.common.language import tr, tr_parts
from core.metrics import FEWEST_UNITS, LIVE, MODEL, Measure
from medrounds.jobs.runs import Runs
from medrounds.models import lineage
from medrounds.models.verdict import notes
from medrounds.task_scope import TaskDataset
from medrounds.versions import UNKNOWN_TRAINING, Version
from training.export import Exported


def system_name(
    system: str, version: int | None, against: int | None, imported: Mapping[int, str] | None = None
) -> str:
    """What people call a system of a comparison. `imported` has names, by version."""
    numbers = {MODEL: version, LIVE: against}
    if system not in numbers:
        return tr_parts(system)
    if (number := numbers[system]) is None:
        return tr("No training")
    name = (imported or {}).get(number)
    return f"{name} ({number})" if name else tr("Version {number}", number=number)


def model_card(dataset: TaskDataset, version: Version, exported: Exported | None = None) -> str:
    """The card of a version or, with `exported`, of the files that were exported from it."""
    if version.imported_as:
        return _imported_card(dataset, version)
    origin = lineage.origin(dataset, version)
    splits = (
        Runs(dataset)
        .get(version.run_id)
        .job.snapshot.item_table["split"]
        .to_pandas()
        .value_counts()
    )
    names = {
        system: system_name(system, version.number, version.compared_with)
        for system in (MODEL, LIVE)
    }
    measures = version.measures
    if exported and exported.measures is not None:
        measures = exported.measures
        names = {
            MODEL: tr("This export"),
            LIVE: tr("Version {number} in the workspace", number=version.number),
        }
    measures = [measure for measure in measures if measure.part is None]
    backbones = {name: value for name, value in origin["settings"].items() if "backbone" in name}
    start = origin["started_from"]
    licence = dataset.models.data_licence or tr("not recorded. Check it before sharing this model.")
    limits = [
        tr("For research. It is no medical device, and is not for diagnosis or treatment."),
        tr("It was scored on this data set alone, and may do worse at another site."),
    ]
    for measure in measures[:1]:
        limits.append(
            tr("Its scores rest on {count:,} {units}.", count=measure.units, units=tr(measure.unit))
        )
        limits += [tr("That is too few to rely on.")] * (measure.units < FEWEST_UNITS)
    if dataset.is_sample:
        limits.append(
            tr("The data is a model-written sample: the scores say nothing about real data.")
        )
    sections = {
        tr("Data"): [
            tr(
                "{count:,} {items}: {train:,} train, {dev:,} dev, {test:,} test",
                count=splits.sum(),
                items=tr(dataset.task.item_noun),
                **{split: splits.get(split, 0) for split in ("train", "dev", "test")},
            ),
            tr("Labels as of {frozen_at}, kept in {snapshot}", **origin),
            *(
                tr(
                    "{count:,} labels rest on {name}",
                    count=count,
                    name=tr(name) if name == lineage.IMPORTED else name,
                )
                for name, count in origin["labels_by"].items()
            ),
        ],
        tr("Licences"): [
            tr("Data: {licence}", licence=licence),
            *(
                tr("{role}: {name}, under its publisher's licence", role=role, name=name)
                for role, name in backbones.items()
                if name
            ),
        ],
        **_scores(measures, names),
        tr("Limits"): limits,
        **(_privacy(exported) if exported else {}),
        tr("Training"): [
            tr("Quick retrain") if version.quick else tr("Full training"),
            tr("Started from version {number}", number=start) if start else "",
            tr("Seed {seed}; {code}", **origin),
            ", ".join(
                f"{name}={value}"
                for name, value in origin["settings"].items()
                if name not in backbones
            ),
        ],
    }
    return _text(f"{dataset.name} · {system_name(MODEL, version.number, None)}", sections)


def _imported_card(dataset: TaskDataset, version: Version) -> str:
    name = system_name(MODEL, version.number, None, {version.number: version.imported_as or ""})
    origin = tr(
        "Predictions of another model, imported at {time} UTC. They are no labels, and nothing "
        "learns from them.",
        time=f"{version.created_at:%F %R}",
    )
    sections = {
        tr("Data"): [origin],
        **_scores([each for each in version.measures if each.part is None], {MODEL: name}),
        tr("Limits"): [tr(UNKNOWN_TRAINING)],
    }
    return _text(f"{dataset.name} · {name}", sections)


def _scores(measures: list[Measure], names: Mapping[str, str]) -> dict[str, list[str]]:
    lines = [
        f"{tr_parts(measure.metric)}: "
        + "; ".join(
            f"{names.get(system) or tr_parts(system)} {score}"
            for system, score in measure.scores.items()
        )
        for measure in measures
    ]
    title = tr("Scores on held-out labels, out of 100, with 95% intervals")
    return {title: lines + notes(measures) or [tr("None: there were no held-out labels.")]}


def _text(heading: str, sections: Mapping[str, list[str]]) -> str:
    body = (
        "\n".join([title, *(f"  {line}" for line in lines if line)])
        for title, lines in sections.items()
    )
    return "\n\n".join([heading, *body]) + "\n"


def _privacy(exported: Exported) -> dict[str, list[str]]:
    weights = tr(
        "It was trained without differential privacy. Someone who has a text or an image may be "
        "able to tell whether the model learned from it, and weights can memorise parts of rare "
        "examples. Share it only as far as the data's own terms allow."
    )
    return {
        tr("What this export holds"): exported.holds,
        tr("What it can still reveal"): [*exported.reveals, weights],
    }
