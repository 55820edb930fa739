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
    offer_term: Callable[[str], None] | None = None,
) -> None:
    """Draw a box that completes names. `chosen` holds ids, and so does what `on_change` gets.

    Unless `several`, a new choice replaces the last. For a text that names no entity, near
    spellings are offered, and `offer_term` may draw the control that makes it a term.
    """
    known, kept = dataset.lookup(), list(chosen) if several else []
    unknown_key = f"{key}_unknown_{dataset.id}"

    def choose(entities: list[str]) -> None:
        st.session_state.pop(unknown_key, None)
        on_change(entities)

    def changed() -> None:
        st.session_state.pop(unknown_key, None)
        entities = []
        for text in st.session_state[key]["asked"]["entities"]:
            try:
                entities.append(dataset.lookup().resolve(text))
            except UnknownEntityError as error:
                st.session_state[unknown_key] = text, error.suggestions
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
    text, suggestions = st.session_state.get(unknown_key, ("", []))
    if not text or len(namesakes := known.named(text)) == 1:
        return
    with st.container(border=True, gap="xsmall"):
        st.write(literal(tr("No single entity is called “{text}”.", text=text)))
        if offer_term and not namesakes:
            offer_term(text)
        with st.container(horizontal=True, gap="xsmall", vertical_alignment="center"):
            if suggestions := list(known.corpus.rows.among(suggestions)):
                st.caption(tr("Did you mean:"), width="content")
            for entity, name in zip(suggestions, known.names(suggestions), strict=True):
                arguments = ([*kept, entity],)
                st.button(literal(name), key=f"{key}_{entity}", on_click=choose, args=arguments)
            closing = (unknown_key, None)
            st.button(
                tr("Close"),
                key=f"{key}_close",
                on_click=st.session_state.pop,
                args=closing,
                type="tertiary",
            )
