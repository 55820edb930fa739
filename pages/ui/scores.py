"""Scores in the user's words, always beside their baselines."""

from collections.abc import Callable

import pandas as pd
import streamlit as st

from core.common.language import tr, tr_parts
from core.metrics import LIVE, MODEL, Measure
from medrounds.models.card import system_name
from medrounds.models.comparison import Comparison
from medrounds.models.verdict import reference_system
from medrounds.versions import Version
from pages.ui.text import literal


def headline(version: Version) -> str:
    """One sentence with the version's main score and its baselines."""
    name = f"{version} ({version.imported_as})" if version.imported_as else version
    if not version.measures:
        return tr(
            "Version {version} has no score yet: there were no held-out labels.", version=name
        )
    measure = version.measures[0]
    beside = ", ".join(
        f"{tr_parts(system)} {100 * score.value:.1f}"
        for system, score in measure.scores.items()
        if system not in (MODEL, LIVE)
    )
    score = 100 * measure.scores[MODEL].value
    return tr(
        "Version {version}: {metric} {score:.1f}, beside {baselines}",
        version=name,
        metric=tr_parts(measure.metric),
        score=score,
        baselines=beside,
    )


def summary(version: Version, *, brief: bool = False) -> None:
    """Draw the version's main score beside its best baseline, in plain words.

    The names of the measure and of the baselines are folded away in a tooltip.
    """
    measure = next(iter(version.measures), None)
    if measure is None or (baseline := measure.best_baseline) is None:
        st.text(headline(version), width="content")
        return
    values = {name: 100 * measure.scores[name].value for name in (MODEL, baseline)}
    figures = {"version": version.number, "score": values[MODEL], "baseline": values[baseline]}
    if brief:
        line = tr("Version {version}: {score:.0f} of 100; simple methods {baseline:.0f}", **figures)
        st.caption(literal(line), help=literal(headline(version)), width="content")
        return
    scored = tr(
        "Version {version} scores {score:.0f} out of 100 on cases that it never learned from. "
        "The best simple method scores {baseline:.0f}.",
        **figures,
    )
    meaning = {
        "better": tr("The model is clearly better."),
        "worse": tr("The model is clearly worse."),
        "within noise": tr("The difference may be chance."),
        "too few labels": tr("There are too few cases to tell them apart."),
    }[measure.verdict(baseline)]
    st.text(f"{scored} {meaning}", help=literal(headline(version)))


def verdict(comparison: Comparison) -> None:
    """Draw whether the version is better, worse or within noise on its main measure."""
    if not comparison.measures:
        st.info(
            tr(
                "Nothing that is held out for scoring has a label yet, so nobody can tell whether "
                "this helped."
            )
        )
        return
    said = comparison.verdict()
    show = {"better": st.success, "worse": st.error}.get(said.kind, st.info)
    show(f"**{literal(said.opening)}** {literal(said.detail)}")


def table(
    comparison: Comparison, measures: list[Measure], title: Callable[[str], str]
) -> pd.DataFrame:
    """A row for each measure, with its own strongest baseline. `title` words a row's name."""

    def row(measure: Measure) -> dict[str, str]:
        against = reference_system(measure)
        versions = {
            system_name(
                system, comparison.version, comparison.against, comparison.imported
            ): f"{score}"
            for system, score in measure.scores.items()
            if system in (MODEL, LIVE)
        }
        baseline = measure.best_baseline
        return {
            "": title(tr_parts(measure.part or measure.metric)),
            **versions,
            tr("Change"): f"{measure.gains[against]:+}",
            tr("Verdict"): tr(measure.verdict(against)),
            tr(
                "Best baseline"
            ): f"{100 * measure.scores[baseline].value:.1f} · {tr_parts(baseline)}"
            if baseline
            else "",
        }

    return pd.DataFrame(map(row, measures)).fillna("")
