"""Where does this term occur? One box for entities, pairs and reports."""

import streamlit as st

from core.common.language import tr, tr_noop
from medrounds.joining import search
from pages.search import results
from pages.ui import controls
from pages.web import session

COLUMNS = {"entities": tr_noop("Entities"), "qa": tr_noop("Pairs"), "patients": tr_noop("Patients")}


def render() -> None:
    workspace = session.workspace()
    if not (tasks := {dataset.task.name for dataset in workspace.datasets()}):
        controls.invite_import()
        return
    # The words stay out of the address, since they may be a patient's id or part of a report.
    text = st.text_input(
        tr("Search everything"),
        placeholder=tr("A term, some words, or an id"),
        icon=":material/search:",
        max_chars=search.LONGEST_QUERY,
        key="search_everything",
        persist_state="session",
    )
    if not text.strip():
        st.caption(
            tr(
                "Looks in the entities, classes, pairs and reports of every data set that is shared "
                "with you. The name of an entity also finds its aliases."
            )
        )
        return
    found = search.search_hits(workspace, text, results.MOST)
    shown = [task for task in COLUMNS if task in tasks]
    with_text = {each.dataset.task.name for each in found} - {"entities"}
    widths = [2.5 if task in with_text else 1 for task in shown]
    for task, column in zip(shown, st.columns(widths, gap="medium"), strict=True):
        with column:
            st.subheader(tr(COLUMNS[task]), anchor=False)
            own = [each for each in found if each.dataset.task.name == task]
            if not own:
                st.caption(tr("Nothing found."))
            for each in own:
                results.show(each, text)
