"""Two versions side by side, and promoting or rolling back."""

import streamlit as st

from core.common.language import tr
from core.metrics import LIVE
from medrounds.dataset import Dataset
from medrounds.models.comparison import Comparison, latest_comparison
from medrounds.roles import Role
from medrounds.versions import Version
from pages.models import details
from pages.ui import controls, scores

NO_MODEL = 0


def show(dataset: Dataset) -> None:
    """Draw the choice of two versions, their comparison, and the Promote and Roll back buttons."""
    versions = {version.number: version for version in reversed(dataset.models.versions())}
    if not versions:
        st.info(
            tr("No model has been trained yet. Make some corrections, then press Quick retrain.")
        )
        return
    live, owns = dataset.models.live_number(), dataset.may(Role.OWNER)

    def describe(number: int) -> str:
        if number == NO_MODEL:
            return tr("No training")
        version = versions[number]
        kind = tr("quick") if version.quick else tr("full")
        state = [tr("live")] if number == live else [tr("pruned")] if version.pruned else []
        state += [tr("no vocabulary")] * version.lacks_vocabulary
        name = tr("Version {number}", number=number)
        return " · ".join([name, kind, f"{version.created_at:%m-%d %H:%M}", *state])

    with st.container(horizontal=True, vertical_alignment="center"):
        key = f"{dataset.id}_{len(versions)}_{live}"
        number = st.selectbox(
            tr("Version"),
            versions,
            format_func=describe,
            label_visibility="collapsed",
            key=f"version_{key}",
        )
        version = versions[number]
        others = [*(other for other in versions if other != number), NO_MODEL]
        usual = version.compared_with if live in (number, None) else live
        against = st.selectbox(
            tr("Compared with"),
            others,
            others.index(usual or NO_MODEL),
            lambda other: tr("Against: {other}", other=describe(other)),
            label_visibility="collapsed",
            key=f"against_{key}_{number}",
        )
        if st.button(
            tr("Promote"),
            type="primary",
            disabled=number == live or not (version.is_usable and owns),
        ):
            _promote(dataset, version, live)
        st.button(
            tr("Roll back"),
            disabled=live is None or not owns,
            on_click=controls.attempt(dataset.rollback),
        )
    st.markdown(
        tr("No version is live.") if live is None else tr("**Version {live} is live.**", live=live)
    )
    if version.lacks_vocabulary:
        with controls.errors_shown():
            dataset.models.usable(version)

    comparison = latest_comparison(dataset, number, against or None)
    if comparison is None:
        st.info(tr("These two have not been scored on the same held-out items yet."))
        st.button(
            tr("Compare them"),
            disabled=not dataset.may(Role.REVIEWER),
            on_click=controls.attempt(lambda: _compare(dataset, number, against)),
        )
    elif comparison.run.active:
        st.info(tr("Scoring both on today's held-out labels."))
    else:
        scores.verdict(comparison)
    details.show(dataset, version, comparison)


def _compare(dataset: Dataset, number: int, against: int) -> None:
    usable = dataset.models.usable
    dataset.runs.start(
        "evaluate", subject=usable(number), against=usable(against) if against else None
    )


def _doubt(comparison: Comparison | None, live: int | None) -> str | None:
    if comparison is None or comparison.run.active:
        return None if live is None else tr("It has not been compared with the live version.")
    for measure in comparison.measures[:1]:
        if LIVE in measure.gains and measure.verdict() == "worse":
            return tr("It is measurably worse than what is live now.")
    return None


def _promote(dataset: Dataset, version: Version, live: int | None) -> None:
    @st.dialog(tr("Promote version {version}?", version=version))
    def ask(doubt: str) -> None:
        st.warning(doubt)
        with st.form("reason", border=False):
            reason = st.text_input(
                tr("Why should it go live? Your reason is kept with the promotion.")
            )
            if st.form_submit_button(tr("Promote it"), type="primary"):
                if reason.strip():
                    dataset.promote(version, reason)
                    st.rerun()
                st.error(tr("Give a reason."))

    if doubt := _doubt(latest_comparison(dataset, version.number, live), live):
        ask(doubt)
    else:
        dataset.promote(version)
        st.rerun()
