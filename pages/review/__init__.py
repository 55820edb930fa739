"""The Review page: where people disagree, and which labels look wrong."""

import streamlit as st

from core.common.language import tr, tr_noop
from medrounds.roles import Role
from pages.present import feedback
from pages.review import agreement, cases, history, undoing
from pages.ui import controls
from pages.wording import Wording

VIEWS = {
    "disputes": (tr_noop("Disputes"), cases.show),
    "notes": (tr_noop("Flags and comments"), cases.notes),
    "feedback": (tr_noop("Feedback"), feedback.show),
    "agreement": (tr_noop("Agreement"), agreement.show),
    "people": (tr_noop("People"), agreement.people),
    "history": (tr_noop("History"), history.show),
    "undo": (tr_noop("Undo"), undoing.show),
}


def render() -> None:
    """Draw the page for the chosen data set. Only its reviewers see the tabs' contents."""
    with st.container(horizontal=True, vertical_alignment="center"):
        with st.container(width=260):
            dataset = controls.choose_dataset()
        view = controls.choose_view({name: label for name, (label, _) in VIEWS.items()})
        controls.sample_badge(dataset)
    if dataset.may(Role.REVIEWER):
        VIEWS[view][1](dataset, Wording(dataset))
    else:
        st.info(tr("This page is for the data set's reviewers."))
