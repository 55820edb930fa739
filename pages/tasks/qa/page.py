"""The QA page: why the model thinks that an answer fits a question."""

import streamlit as st

from core.common.language import tr_noop
from medrounds.task import Task
from medrounds.tasks.qa.dataset import QADataset
from pages.tasks.qa import asking, browsing, graph_editor, status
from pages.ui import controls, jobs

VIEWS = {
    "pairs": (tr_noop("Pairs"), browsing.show),
    "ask": (tr_noop("Ask"), asking.show),
    "graph": (tr_noop("Graph"), graph_editor.show),
}


def render(task: Task[QADataset]) -> None:
    """Draw the page for the chosen data set."""
    left, right = st.columns([1, 2.3], vertical_alignment="center")
    with left, st.container(horizontal=True, vertical_alignment="center", wrap=False):
        dataset = controls.choose_dataset(task)
        view = controls.choose_view({name: label for name, (label, _) in VIEWS.items()})
    with right:
        status.show(dataset)
    jobs.run_problems(dataset)
    with controls.errors_shown():
        VIEWS[view][1](dataset)
