"""Settings of a data set's retraining, pruning, and retraining after an erasure."""

import streamlit as st

from core.common.language import tr
from medrounds.admin import pruning
from medrounds.dataset import Dataset
from medrounds.models import tainted
from medrounds.roles import Role
from pages.ui import controls

UNUSED_DAYS = 30


def show(dataset: Dataset) -> None:
    """Draw the Settings popover: automatic retraining, the data's licence, and pruning."""
    after, licence = f"retrain_after_{dataset.id}", f"licence_{dataset.id}"
    with st.popover(tr("Settings"), icon=":material/settings:"):
        st.number_input(
            tr("Retrain by itself after this many corrections (0: never)"),
            0,
            1_000_000,
            dataset.runs.retrain_after or 0,
            step=10,
            key=after,
            help=tr("The new version is scored and waits. Only a person promotes it."),
            on_change=controls.attempt(
                lambda: dataset.runs.set_retrain_after(st.session_state[after]), tr("Saved.")
            ),
        )
        st.text_input(
            tr("The data's licence and credit, for model cards"),
            dataset.models.data_licence or "",
            key=licence,
            on_change=controls.attempt(
                lambda: dataset.models.set_data_licence(st.session_state[licence]), tr("Saved.")
            ),
        )
        keep = st.number_input(
            tr("Newest versions to keep, besides the live one and the one before it"), 0, value=3
        )
        if st.button(tr("Prune older versions and unused caches")):
            with controls.errors_shown():
                freed = pruning.prune_versions(dataset, keep)
                if dataset.workspace.is_admin:
                    freed += pruning.prune_caches(dataset.workspace, UNUSED_DAYS)
                st.success(tr("Freed {freed:,.0f} MB.", freed=freed / 1000000.0))


def erased_patients(dataset: Dataset) -> None:
    """Draw a notice for as long as any version has learned from an erased patient."""
    if not (numbers := ", ".join(map(str, tainted.affected(dataset)))):
        return
    if any(run.settings.get("replaces") for run in dataset.runs.active()):
        st.info(
            tr(
                "Retraining without the erased patients. The new version will go live, and these "
                "will be removed: {numbers}.",
                numbers=numbers,
            )
        )
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        st.warning(tr("These versions learned from an erased patient: {numbers}.", numbers=numbers))
        st.button(
            tr("Retrain and remove them"),
            disabled=not dataset.may(Role.OWNER),
            help=tr("If one of them is live, a full training replaces it first."),
            on_click=controls.attempt(lambda: dataset.unlearn(wait=False)),
        )
