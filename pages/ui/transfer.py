"""What every page shows of an import, a download or a backup while it runs and when it ends."""

import streamlit as st

from core.common.language import tr
from medrounds.transfers import Kind, Result, Transfer
from pages.ui import controls, navigation
from pages.ui.text import literal
from pages.web import language, session

REFRESH_SECONDS = 0.15


def own_transfer(kind: Kind) -> Transfer:
    """This user's, whose messages will be in their language."""
    return Transfer(session.workspace(), kind, language.compiled(language.current()))


def finished(transfer: Transfer) -> Result | None:
    """The result or, until there is one, a live bar. The page reloads when the work ends."""

    @st.fragment(run_every=REFRESH_SECONDS)
    def watch() -> None:
        if transfer.result:
            st.rerun()
        controls.progress_bar(st, *transfer.progress)

    if (result := transfer.result) is None:
        watch()
        with st.container(horizontal=True, vertical_alignment="center"):
            st.button(tr("Stop"), on_click=transfer.discard)
            st.caption(tr("You can leave this page and come back."))
    return result


def show_dataset(result: Result) -> None:
    dataset = session.workspace().dataset(result.dataset or "")
    held = tr(
        "“{name}” now holds {item_count:,} {item_noun}.",
        name=dataset.name,
        item_count=dataset.item_count(),
        item_noun=tr(dataset.task.item_noun),
    )
    st.success(literal(held), icon=":material/check:")
    for note in result.notes:
        st.caption(literal(note))
    navigation.link(dataset.task.name, tr("Open it"), dataset)
