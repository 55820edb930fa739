"""A type-ahead over all of a data set's names and aliases, which stay on the server."""

from collections.abc import Callable, Sequence

import streamlit as st

from core.common.language import tr
from medrounds.tasks.entities.dataset import EntityDataset
from medrounds.tasks.entities.lookup import UnknownEntityError
from pages.tasks.entities.routes import names_url
from pages.ui.text import literal
from pages.widgets.component import component


def name_box(
    dataset: EntityDataset,
    label: str,
    chosen: Sequence[str],
    on_change: Callable[[list[str]], None],
    *,
    key: str,
    several: bool = False,
) -> None:
    """Draw a box that completes names. `chosen` holds ids, and so does what `on_change` gets.

    Unless `several`, a new choice replaces the last.
    """
    known, kept = dataset.lookup(), list(chosen) if several else []

    def changed() -> None:
        entities = []
        for text in st.session_state[key]["asked"]["entities"]:
            try:
                entities.append(dataset.lookup().resolve(text))
            except UnknownEntityError as error:
                st.session_state[f"{key}_unknown"] = text, error.suggestions
        if entities or several:
            on_change(entities)

    asked = st.session_state.get(key, {}).get("asked") or {}
    data = {
        "label": label,
        "url": names_url(dataset),
        "chosen": [
            {"id": e, "name": name} for e, name in zip(chosen, known.names(chosen), strict=True)
        ],
        "several": several,
        "answered": asked.get("number"),
        "placeholder": tr("Type a name or an alias"),
        "remove": tr("Remove"),
    }
    component(__file__, "name_box")(key=key, data=data, on_asked_change=changed)
    if unknown := st.session_state.pop(f"{key}_unknown", None):
        text, suggestions = unknown
        question = tr("Did you mean:") if suggestions else ""
        st.warning(literal(tr("No single entity is called “{text}”.", text=text) + f" {question}"))
        with st.container(horizontal=True, gap="xsmall"):
            for entity, name in zip(suggestions, known.names(suggestions), strict=True):
                arguments = ([*kept, entity],)
                st.button(literal(name), key=f"{key}_{entity}", on_click=on_change, args=arguments)
