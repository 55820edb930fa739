"""Keeps a part of the page in step with the decisions that widgets save."""

from collections.abc import Callable

import streamlit as st

from medrounds.dataset import Dataset
from pages.widgets.component import component
from pages.widgets.outbox import outbox_scope


@st.fragment
def kept_fresh(dataset: Dataset, name: str, draw: Callable[[], object]) -> None:
    """Call `draw` now, and again shortly after each save. It must read the labels anew each time.

    Use it for counts and lists outside the fragment of the widget that labels.
    """
    draw()
    data = {"scope": outbox_scope(dataset.workspace)}
    component(__file__, "refresher")(
        key=f"refresher-{name}", data=data, on_saved_change=lambda: None
    )
