"""Whether a version is better, in the words that both the Models page and the commands use."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from core.common.language import tr, tr_parts
from core.metrics import LIVE, Measure


class Verdict(NamedTuple):
    """`kind` is one of `Measure.verdict`'s. `opening` says it, and `detail` gives the figures."""

    kind: str
    opening: str
    detail: str

    def __str__(self) -> str:
        return f"{self.opening} {self.detail}"


def reference_system(measure: Measure) -> str:
    """The system to compare with: the version that was live, or else the strongest baseline."""
    if LIVE in measure.gains:
        return LIVE
    return min(measure.gains, key=lambda system: measure.gains[system].value)


def worse_than_live(measures: Sequence[Measure]) -> list[Measure]:
    """Those of the measures on which the version is worse than the other, beyond noise."""
    return [each for each in measures if LIVE in each.gains and each.verdict() == "worse"]


def verdict(measures: Sequence[Measure], name_of: Callable[[str], str]) -> Verdict:
    """By the first measure, which must be there. Any other that changed is named too."""
    measure, *others = (each for each in measures if each.part is None)
    against = reference_system(measure)
    kind, other = measure.verdict(against), f"“{name_of(against)}”"
    opening = {
        "better": tr("Better than {other}.", other=other),
        "worse": tr("Worse than {other}.", other=other),
        "within noise": tr("The difference from {other} is within noise.", other=other),
        "too few labels": tr("Too few held-out labels to tell it from {other}.", other=other),
    }[kind]
    detail = tr(
        "{metric} changed by {change} points, on {count:,} {units}.",
        metric=tr_parts(measure.metric),
        change=f"{measure.gains[against]:+}",
        count=measure.units,
        units=tr(measure.unit),
    )
    if worse := ", ".join(tr_parts(each.metric) for each in worse_than_live(others)):
        detail += " " + tr("Measurably worse on: {metrics}.", metrics=worse)
    better = [each for each in others if LIVE in each.gains and each.verdict() == "better"]
    if better and kind != "better":
        names = ", ".join(tr_parts(each.metric) for each in better)
        detail += " " + tr("Measurably better on: {metrics}.", metrics=names)
    return Verdict(kind, opening, detail)


def notes(measures: Sequence[Measure]) -> list[str]:
    """A line for each note of these measures, after the names of those that have it."""
    metrics: dict[str, dict[str, None]] = {}
    for measure in filter(lambda each: each.note, measures):
        metrics.setdefault(measure.note, {})[tr_parts(measure.metric)] = None
    return [f"{', '.join(names)}: {tr(note)}" for note, names in metrics.items()]
