"""Links between pages. A page is named by its address, and a task's page has the task's name."""

from collections.abc import Mapping

import streamlit as st
from streamlit.navigation.page import StreamlitPage

from medrounds.scope import DatasetScope

_PAGES = "navigation_pages"


def run(pages: Mapping[str, StreamlitPage]) -> None:
    """Draw the top bar and the open page. Links can then name any of these pages."""
    st.session_state[_PAGES] = pages
    st.navigation(list(pages.values()), position="top").run()


def page(name: str) -> StreamlitPage:
    """The page of that name, for `st.page_link` or `st.switch_page`."""
    return st.session_state[_PAGES][name]


def link(name: str, label: str, dataset: DatasetScope | None = None, **query: str) -> None:
    """Draw a link to a page, opened on this data set and with these query parameters."""
    query |= {} if dataset is None else {"dataset": str(dataset.id)}
    st.page_link(page(name), label=label, icon=page(name).icon, query_params=query)
