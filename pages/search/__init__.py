"""Where does this term occur? One box for entities, pairs and reports."""

import streamlit as st

from core.common.language import tr
from medrounds.joining import queries
from pages.tasks import view_of
from pages.ui import controls, search_results
from pages.web import session


def render() -> None:
    """The search box, and a column of results for each task."""
    workspace = session.workspace()
    in_use = {dataset.task for dataset in workspace.datasets()}
    tasks = [task for task in workspace.tasks.values() if task in in_use]
    if not (kinds := {task: kind for task in tasks if (kind := task.terms() or task.texts())}):
        controls.invite_import()
        return
    # The words stay out of the address, since they may be a patient's id or part of a report.
    text = st.text_input(
        tr("Search everything"),
        placeholder=tr("A term, some words, or an id"),
        icon=":material/search:",
        max_chars=queries.LONGEST_QUERY,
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
    found = queries.search_hits(workspace, text, search_results.MOST)
    with_text = {each.dataset.task for each in found if each.dataset.task.texts()}
    widths = [2.5 if task in with_text else 1 for task in kinds]
    for task, column in zip(kinds, st.columns(widths, gap="medium"), strict=True):
        with column:
            st.subheader(tr(kinds[task].heading or task.title), anchor=False)
            own = [each for each in found if each.dataset.task is task]
            if not own:
                st.caption(tr("Nothing found."))
            for each in own:
                search_results.show(each, text, view_of)
