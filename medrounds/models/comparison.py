"""Two versions scored side by side on the same held-out items."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import pandas as pd

from core.common.errors import UserError
from core.common.language import tr
from core.common.progress import Progress
from core.metrics import LIVE, MODEL, Measure
from medrounds.jobs.records import Run
from medrounds.jobs.runs import Runs
from medrounds.jobs.states import State
from medrounds.models.card import system_name
from medrounds.models.verdict import Verdict, verdict
from medrounds.task_scope import TaskDataset
from medrounds.versions import Version
from training.job import Change


@dataclass(frozen=True)
class Comparison:
    """In its measures `MODEL` is `version`, and `LIVE` is `against`: None for no trained model."""

    version: int | None
    against: int | None
    run: Run
    imported: Mapping[int, str] = field(default_factory=dict)
    """The names of those of the two that are imported predictions, by number."""

    @property
    def measures(self) -> list[Measure]:
        return [measure for measure in self._all_measures if measure.part is None]

    @property
    def parts(self) -> list[Measure]:
        return [measure for measure in self._all_measures if measure.part is not None]

    def verdict(self) -> Verdict:
        """Whether `version` is better, in words. There must be `measures`."""
        return verdict(
            self.measures, lambda s: system_name(s, self.version, self.against, self.imported)
        )

    @property
    def changes(self) -> list[Change]:
        return self.run.job.changes()

    @property
    def _all_measures(self) -> list[Measure]:
        outcome = self.run.job.outcome()
        return outcome.measures if outcome else []


def evaluate(
    dataset: TaskDataset,
    version: Version | int | str | None,
    against: Version | int | str | None,
    progress: Progress | None,
) -> list[Measure]:
    """Score two versions, each by default the live one, on today's held-out labels."""
    models = dataset.models
    subject, other = (models.live() if v is None else models.usable(v) for v in (version, against))
    run = Runs(dataset).perform("evaluate", progress, subject=subject, against=other)
    if not ((outcome := run.job.outcome()) and outcome.measures):
        raise UserError(
            tr("“{name}” has no held-out labels to score on yet. Label more.", name=dataset.name)
        )
    return outcome.measures


def comparisons(dataset: TaskDataset) -> list[Comparison]:
    """Every scoring that was made or is under way, by training or on request, newest first."""
    versions, found = dataset.models.versions(), []
    made = {version.run_id: version.number for version in versions}
    for run in Runs(dataset).all():
        if run.id in made or (run.kind == "evaluate" and (run.active or run.state == State.DONE)):
            pair = made.get(run.id, run.settings.get("subject")), run.against
            names = {
                v.number: v.imported_as for v in versions if v.imported_as and v.number in pair
            }
            found.append(Comparison(*pair, run, names))
    return found


def latest_comparison(dataset: TaskDataset, version: int, against: int | None) -> Comparison | None:
    return next(
        (c for c in comparisons(dataset) if (c.version, c.against) == (version, against)), None
    )


def learning_curve(dataset: TaskDataset) -> pd.DataFrame:
    """`version`, `corrections`, `metric`, `score`, `low`, `high`, `baseline`, `baseline_score`.

    Held-out labels change as people work, so only scores on one state of them are put together:
    the latest on which anything was scored. Versions not scored on it are missing.
    """
    scored = [each for each in comparisons(dataset) if each.measures and not each.imported]
    rows = {}
    for each in scored:
        measure = each.measures[0]
        if (
            each.run.labels_state != scored[0].run.labels_state
            or measure.metric != scored[0].measures[0].metric
        ):
            continue
        best = measure.best_baseline
        baseline = measure.scores[best].value if best else float("nan")
        for number, system in {each.against: LIVE, each.version: MODEL}.items():
            if number is not None and (score := measure.scores.get(system)):
                corrections = dataset.models.corrections_learned(number)
                rows[number] = (
                    number,
                    corrections,
                    measure.metric,
                    *dict(score).values(),
                    best,
                    baseline,
                )
    columns = [
        "version",
        "corrections",
        "metric",
        "score",
        "low",
        "high",
        "baseline",
        "baseline_score",
    ]
    return pd.DataFrame([rows[number] for number in sorted(rows)], columns=columns)


def score_all_versions(dataset: TaskDataset) -> None:
    """Queue the runs that put every version on the curve, two versions to a run."""
    kept = [version for version in dataset.models.versions() if version.has_weights]
    for version, against in zip(kept[::2], [*kept[1::2], *kept[:1]], strict=False):
        Runs(dataset).start("evaluate", subject=version, against=against)
