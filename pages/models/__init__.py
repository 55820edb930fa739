"""The Models page: training, and whether the corrections helped."""

import streamlit as st

from core.common.language import tr, trn
from medrounds.dataset import Dataset
from medrounds.roles import Role
from pages.models import runs, upkeep, versions
from pages.ui import controls


def render() -> None:
    """Draw the page for the chosen data set."""
    with st.container(horizontal=True, vertical_alignment="center"):
        with st.container(width=260):
            dataset = controls.choose_dataset()
        _start_buttons(dataset)
        controls.sample_badge(dataset)
        st.space("stretch")
        if dataset.may(Role.OWNER):
            upkeep.show(dataset)
    upkeep.erased_patients(dataset)
    left, right = st.columns([7, 3], gap="medium")
    with left:
        versions.show(dataset)
    with right:
        runs.show(dataset)


def _start_buttons(dataset: Dataset) -> None:
    training = any(run.kind == "train" for run in dataset.runs.active())
    st.button(
        tr("Quick retrain"),
        type="primary",
        disabled=training or not dataset.may(Role.REVIEWER),
        help=tr("Teaches the live model the corrections, in about a minute."),
        on_click=controls.attempt(lambda: dataset.runs.start("train", quick=True)),
    )
    st.button(
        tr("Full training"),
        disabled=training or not dataset.may(Role.REVIEWER),
        help=tr("Trains a new model with the whole recipe. It takes minutes."),
        on_click=controls.attempt(lambda: dataset.runs.start("train")),
    )
    unlearned = dataset.models.unlearned_corrections()
    st.text(
        trn(
            "{count:,} correction not yet learned",
            "{count:,} corrections not yet learned",
            unlearned,
        )
    )
