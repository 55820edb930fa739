"""Why does the model think this answers that?"""

import streamlit as st

from core.language import later
from medrounds.dataset import Dataset
from pages import common
from pages.qa import asking, browsing, graph_editor, status

VIEWS = {
    "pairs": (later("Pairs"), browsing.show),
    "ask": (later("Ask"), asking.show),
    "graph": (later("Graph"), graph_editor.show),
}


def address(dataset: Dataset, item: str, question: str) -> dict[str, str]:
    return {"view": "pairs", "item": item} if item else {"view": "graph"}


def render() -> None:
    left, right = st.columns([1, 2.3], vertical_alignment="center")
    with left, st.container(horizontal=True, vertical_alignment="center", wrap=False):
        dataset = common.choose_dataset("qa")
        view = common.choose_view({name: label for name, (label, _) in VIEWS.items()})
    with right:
        status.show(dataset)
    common.run_problems(dataset)
    with common.errors_shown():
        VIEWS[view][1](dataset)
