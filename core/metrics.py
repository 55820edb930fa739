"""Ranking metrics, and comparisons between systems with bootstrap intervals."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import BaseModel

from core.common.language import tr, tr_noop

MODEL = "model"
LIVE = "live"
FEWEST_UNITS = 10


def _hits(ranked: Sequence[int], relevant: Collection[int], k: int) -> np.ndarray:
    """Whether each of the top k is relevant and not a repeat."""
    first: dict[int, int] = {}
    return np.array(
        [
            item in relevant and first.setdefault(item, at) == at
            for at, item in enumerate(ranked[:k])
        ]
    )


def average_precision(ranked: Sequence[int], relevant: Collection[int], k: int) -> float:
    """AP@k with min(|relevant|, k) as denominator. Higher is better.

    Take the query's own seeds out of both arguments first, or they count as findings.
    """
    hits = _hits(ranked, relevant, k)
    precisions = hits.cumsum() / np.arange(1, len(hits) + 1)
    return float((hits * precisions).sum() / min(len(relevant), k))


def precision(ranked: Sequence[int], relevant: Collection[int], k: int) -> float:
    """P@k with min(|relevant|, k) as denominator, so it is recall once k exceeds the true set."""
    return float(_hits(ranked, relevant, k).sum() / min(len(relevant), k))


class Interval(BaseModel, frozen=True):
    """A value with its 95% interval."""

    value: float
    low: float
    high: float

    def __format__(self, sign: str) -> str:
        """In points out of 100. The format `+` signs them, for a difference."""
        value, low, high = (f"{100 * each:{sign}.1f}" for each in (self.value, self.low, self.high))
        return tr("{value} ({low} to {high})", value=value, low=low, high=high)


class Measure(BaseModel, frozen=True):
    """One metric, from 0 to 1 and higher is better, for several systems on the same items.

    The systems are `MODEL`, `LIVE` (what served when the model was scored) and named baselines.
    `gains` holds the model minus each other system, paired. `units` counts independent groups.
    With a `part` (a class, a finding, a department) it covers that part of the items alone.
    """

    metric: str
    units: int
    unit: str
    scores: dict[str, Interval]
    gains: dict[str, Interval]
    part: str | None = None
    note: str = ""
    """What a reader must know so as not to be misled. Mark it with `tr_noop`."""

    @property
    def best_baseline(self) -> str | None:
        """The name of the baseline with the highest score, or None if there is no baseline."""
        baselines = (system for system in self.scores if system not in (MODEL, LIVE))
        return max(baselines, key=lambda system: self.scores[system].value, default=None)

    def verdict(self, against: str = LIVE) -> str:
        """One of: better, worse, within noise, too few labels."""
        if self.units < FEWEST_UNITS:
            return tr_noop("too few labels")
        gain = self.gains[against]
        return (
            tr_noop("better")
            if gain.low > 0
            else tr_noop("worse")
            if gain.high < 0
            else tr_noop("within noise")
        )


@dataclass(frozen=True)
class OfSums:
    """A statistic that is a formula of the columns' sums, and so is resampled far faster."""

    formula: Callable[..., float]

    def __call__(self, rows: np.ndarray) -> float:
        return self.formula(*rows.sum(0))


F1 = OfSums(lambda hits, true, called: 2 * hits / (true + called) if true else np.nan)
"""Of `f1_rows`. Undefined without a true match."""


def f1_rows(is_true: np.ndarray, is_called: np.ndarray) -> np.ndarray:
    """A row for each item: true positive, really positive, called positive. F1 follows from the
    sums.
    """
    return np.column_stack([is_true & is_called, is_true, is_called])


def auroc_rows(scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """The rows that `mean_auroc` takes, from [items, questions] scores and truth (1, 0 or NaN)."""
    from scipy.stats import rankdata  # Every command loads this module, and SciPy is slow to load.

    ranks = rankdata(scores, method="dense", axis=0) - 1
    return np.stack([ranks, np.nan_to_num(truth, nan=2)], 2).astype(int)


def mean_auroc(rows: np.ndarray) -> float:
    """The mean AUROC of `auroc_rows`, over the questions that have both answers there."""
    levels, questions = rows[..., 0].max() + 1, rows.shape[1]
    cells = (np.arange(questions) * levels + rows[..., 0]) * 3 + rows[..., 1]
    counts = np.bincount(cells.ravel(), minlength=questions * levels * 3).reshape(
        questions, levels, 3
    )
    absent, present = counts[..., 0], counts[..., 1]
    wins = (present * (absent.cumsum(1) - absent / 2)).sum(1)
    pairs = present.sum(1) * absent.sum(1)
    return float(np.mean(wins[pairs > 0] / pairs[pairs > 0])) if pairs.any() else np.nan


def _resampler(
    values: np.ndarray, codes: np.ndarray, statistic: Callable[[np.ndarray], float]
) -> Callable[[np.ndarray], float]:
    """The statistic as a function of how many times each group is drawn."""
    if statistic is np.mean and values.ndim == 1:
        values, statistic = np.column_stack([values, np.ones(len(values))]), OfSums(np.divide)
    if isinstance(statistic, OfSums):
        sums, formula = np.stack([np.bincount(codes, each) for each in values.T]), statistic.formula
        return lambda times: formula(*sums @ times)
    return lambda times: statistic(values.repeat(times[codes], 0))


def compare(
    metric: str,
    outcomes: Mapping[str, np.ndarray],
    *,
    unit: str,
    groups: Sequence[object] | np.ndarray | None = None,
    statistic: Callable[[np.ndarray], float] = np.mean,
    resamples: int = 500,
) -> Measure:
    """Apply `statistic` to each system's rows, and resample the same rows for all systems.

    Rows that are not independent (one patient's images, one class's queries) must share a value
    in `groups`, or the intervals come out too narrow. `unit` names a group, in the plural.
    A statistic may return NaN for a resample on which it is undefined.
    """
    count = len(outcomes[MODEL])
    codes = np.arange(count) if groups is None else np.unique(groups, return_inverse=True)[1]  # type: ignore[call-overload]
    group_count = int(codes.max()) + 1
    random = np.random.default_rng(0)
    resamplers = {system: _resampler(own, codes, statistic) for system, own in outcomes.items()}
    draws: dict[str, list[float]] = {system: [] for system in outcomes}
    for _ in range(resamples):
        times_drawn = np.bincount(random.integers(group_count, size=group_count), None, group_count)
        for system, resample in resamplers.items():
            draws[system].append(resample(times_drawn))

    def interval(value: float, drawn: Sequence[float] | np.ndarray) -> Interval:
        low, high = np.nanpercentile(drawn, [2.5, 97.5])
        return Interval(value=value, low=low, high=high)

    whole = {system: float(statistic(values)) for system, values in outcomes.items()}
    return Measure(
        metric=metric,
        units=group_count,
        unit=unit,
        scores={system: interval(whole[system], draws[system]) for system in outcomes},
        gains={
            system: interval(whole[MODEL] - whole[system], np.subtract(draws[MODEL], draws[system]))
            for system in outcomes
            if system != MODEL
        },
    )


def compare_parts(
    metric: str,
    outcomes: Mapping[str, np.ndarray],
    parts: Sequence[str] | np.ndarray,
    *,
    groups: Sequence[object] | np.ndarray | None = None,
    statistic: Callable[[np.ndarray], float] = np.mean,
    **options: Any,
) -> list[Measure]:
    """Run `compare` within each part of the rows. Parts with an undefined statistic are left out."""
    measures = []
    names, codes = np.unique(parts, return_inverse=True)
    groups = None if groups is None else np.asarray(groups)
    for code, part in enumerate(names):
        rows = codes == code
        own = {system: values[rows] for system, values in outcomes.items()}
        if not np.isnan(statistic(own[MODEL])):
            own_groups = None if groups is None else groups[rows]
            measure = compare(
                metric, own, groups=own_groups, statistic=statistic, resamples=200, **options
            )
            measures.append(measure.model_copy(update={"part": str(part)}))
    return measures


def compare_with_parts(
    metric: str,
    outcomes: Mapping[str, np.ndarray],
    parts: Sequence[str] | np.ndarray | None,
    **options: Any,
) -> list[Measure]:
    """The measure of all rows, followed by that of each part."""
    within = [] if parts is None else compare_parts(metric, outcomes, parts, **options)
    return [compare(metric, outcomes, **options), *within]
