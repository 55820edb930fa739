"""Settings of a data set's retraining, pruning, and retraining after an erasure."""

import streamlit as st

from core.common.language import tr
from medrounds.admin import pruning
from medrounds.dataset import Dataset
from medrounds.models import tainted
from medrounds.roles import Role
from pages.ui import actions

UNUSED_DAYS = 30


def show(dataset: Dataset) -> None:
    """Draw the Settings popover: automatic retraining, the data's licence, and pruning."""
    with st.popover(tr("Settings"), icon=":material/settings:"):
        _settings(dataset)
        _pruning(dataset)


def _settings(dataset: Dataset) -> None:
    def stored() -> tuple[int, str]:
        return dataset.runs.retrain_after or 0, dataset.models.data_licence or ""

    def save(after: int, licence: str) -> None:
        dataset.runs.set_retrain_after(after)
        dataset.models.set_data_licence(licence)

    after, licence = shown = stored()
    with actions.form("models.settings", about=dataset.id, shown=shown, now=stored) as form:
        st.number_input(
            tr("Retrain by itself after this many corrections (0: never)"),
            0,
            1_000_000,
            after,
            step=10,
            key=form.field("after"),
            help=tr("The new version is scored and waits. Only a person promotes it."),
        )
        st.text_input(
            tr("The data's licence and credit, for model cards"), licence, key=form.field("licence")
        )
        form.submit(tr("Save"), save, done=tr("Saved the settings of “{name}”.", name=dataset.name))


def _pruning(dataset: Dataset) -> None:
    def versions() -> tuple[int, int | None]:
        return len(dataset.models.versions()), dataset.models.live_number()

    def prune(keep: int) -> int:
        freed = pruning.prune_versions(dataset, keep)
        if dataset.workspace.is_admin:
            freed += pruning.prune_caches(dataset.workspace, UNUSED_DAYS)
        return freed

    with actions.form("models.prune", about=dataset.id, shown=versions(), now=versions) as form:
        label = tr("Newest versions to keep, besides the live one and the one before it")
        st.number_input(label, 0, value=3, key=form.field("keep"))
        form.submit(
            tr("Prune older versions and unused caches"),
            prune,
            done=lambda freed: tr("Freed {freed:,.0f} MB.", freed=freed / 1000000.0),
        )


def erased_patients(dataset: Dataset) -> None:
    """Draw a notice for as long as any version has learned from an erased patient."""
    affected = tainted.affected(dataset)
    if not (numbers := ", ".join(map(str, affected))):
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
        actions.button(
            "models.unlearn",
            tr("Retrain and remove them"),
            lambda: dataset.unlearn(wait=False),
            about=dataset.id,
            shown=affected,
            now=lambda: tainted.affected(dataset),
            needs=(dataset, Role.OWNER),
            done=tr("Removing these versions: {numbers}.", numbers=numbers),
            help=tr("If one of them is live, a full training replaces it first."),
        )
