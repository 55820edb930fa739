"""The Team page: people, their roles and queues, and the audit record."""

import streamlit as st

from core.common.language import tr, tr_noop
from medrounds.roles import Role
from pages.team import people, queues, record
from pages.ui import controls
from pages.web import session

FOR_A_DATASET = {
    "queues": (tr_noop("Queues"), Role.REVIEWER, queues.show),
    "roles": (tr_noop("Roles"), Role.OWNER, people.roles),
    "record": (tr_noop("Record"), Role.OWNER, record.dataset_record),
}
FOR_THE_WORKSPACE = {
    "accounts": (tr_noop("Accounts"), people.accounts),
    "sign-ins": (tr_noop("Workspace record"), record.workspace_record),
}


def render() -> None:
    """Draw the page. The tabs about the whole workspace are for administrators only."""
    workspace = session.workspace()
    views = {name: view[0] for name, view in FOR_A_DATASET.items()}
    if workspace.is_admin:
        views |= {name: view[0] for name, view in FOR_THE_WORKSPACE.items()}
    top = st.container(horizontal=True, vertical_alignment="center")
    with top:
        view = controls.choose_view(views)
    if view in FOR_THE_WORKSPACE:
        FOR_THE_WORKSPACE[view][1](workspace)
        return
    with top, st.container(width=260 if workspace.datasets() else "stretch"):
        dataset = controls.choose_dataset()
    _, needed, show = FOR_A_DATASET[view]
    if dataset.may(needed):
        show(dataset)
    else:
        st.info(tr("This needs the {needed} role in the data set.", needed=needed.shown))
