"""The Models page: training, and whether the corrections helped."""

from functools import partial

import streamlit as st

from core.common.language import tr, trn
from medrounds.dataset import Dataset
from medrounds.roles import Role
from pages.models import runs, upkeep, versions
from pages.ui import actions, controls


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
    training = dataset.runs.is_training()
    kinds = {
        True: (
            tr("Quick retrain"),
            tr("Teaches the live model the corrections, in about a minute."),
        ),
        False: (
            tr("Full training"),
            tr("Trains a new model with the whole recipe. It takes minutes."),
        ),
    }
    for quick, (label, explanation) in kinds.items():
        actions.button(
            "models.train",
            label,
            partial(dataset.runs.start, "train", quick=quick),
            about=(dataset.id, quick),
            shown=training,
            now=dataset.runs.is_training,
            needs=(dataset, Role.REVIEWER),
            done=lambda run: tr("Started run {id}.", id=run.id),
            type="primary" if quick else "secondary",
            disabled=training,
            help=tr("A training is under way.") if training else explanation,
        )
    unlearned = dataset.models.unlearned_corrections()
    st.text(
        trn(
            "{count:,} correction not yet learned",
            "{count:,} corrections not yet learned",
            unlearned,
        )
    )
