"""The Patients page: where the model looks, and what changed between visits."""

from functools import partial

import streamlit as st

from core.common.language import tr, trn
from medrounds.task import Task
from medrounds.tasks.patients.dataset import PatientDataset
from pages.tasks.patients import listing
from pages.tasks.patients.cards import describe
from pages.tasks.patients.viewer import patient_viewer
from pages.ui import actions, controls, jobs, joining, navigation
from pages.ui.lineage import show_label_lineage
from pages.ui.pin import pin_control
from pages.widgets.refresher import kept_fresh


def render(task: Task[PatientDataset]) -> None:
    """Draw the page for the chosen data set."""
    with st.container(horizontal=True, vertical_alignment="center"):
        with st.container(width=190):
            dataset = controls.choose_dataset(task)
        chosen = listing.choose(dataset)
        entities = st.container(width="content")
        controls.sample_badge(dataset)
        with st.container():
            jobs.background_work(dataset)
        with st.container(width="content", gap=None):
            kept_fresh(dataset, "training", partial(_training_link, dataset))
    # One place for all messages: if the viewer moved down a place, it would start afresh.
    with st.container():
        jobs.run_problems(dataset)
        patients = listing.listing(dataset, chosen)

    @st.fragment
    def workspace() -> str:
        with st.container(gap="xsmall"):
            if (item := patient_viewer(dataset, patients)) is None:
                return ""
            with actions.following(
                "image", horizontal=True, vertical_alignment="center", wrap=False
            ):
                patient = dataset.lookup().patient_of(item)
                pin_control(dataset, patient, image=item)
                _lineage(dataset, item)
                joining.term_links(dataset, report := dataset.visit_of(item).report)
        return report

    report = workspace()
    with entities:
        joining.entities_popover(dataset, report)


def _lineage(dataset: PatientDataset, item: str) -> None:
    label = tr("Which versions learned this image's labels")
    if (popover := st.popover(label, on_change="rerun", key="label_lineage")).open:
        with popover, st.container(width=640):
            show_label_lineage(dataset, item, partial(describe, dataset))


def _training_link(dataset: PatientDataset) -> None:
    if dataset.models.live_number() is None:
        navigation.link("models", tr("Train a model"), dataset)
    else:
        waiting = dataset.models.unlearned_corrections()
        label = (
            trn("Retrain on {count:,} correction", "Retrain on {count:,} corrections", waiting)
            if waiting
            else tr("Retrain")
        )
        navigation.link("models", label, dataset)
