"""Public data sets and models: the licence and credit, then the button that downloads."""

import streamlit as st

from core.common.language import tr
from medrounds.data.fetching import catalogue
from medrounds.transfers import Order
from pages.ui import controls
from pages.ui.text import literal
from pages.ui.transfer import finished, own_transfer, show_dataset
from pages.web import session

COLUMNS = 4


def render() -> None:
    st.caption(
        tr("Nothing is downloaded until you agree to its terms, and none of your data is sent.")
    )
    names = list(catalogue.SOURCES)
    for start in range(0, len(names), COLUMNS):
        row = zip(names[start : start + COLUMNS], st.columns(COLUMNS), strict=False)
        for name, column in row:
            with column.container(border=True, height="stretch"):
                offer(name)


def offer(name: str) -> None:
    source, workspace = catalogue.source(name), session.workspace()
    st.markdown(f"**{literal(tr(source.title))}**")
    if source.is_non_commercial:
        st.badge(tr("Non-commercial"), color="orange")
    st.caption(
        tr(
            "**Licence** {licence}  \n**Credit** {credit}",
            licence=literal(tr(source.licence)),
            credit=literal(tr(source.credit)),
        )
    )
    if not workspace.is_admin:
        st.caption(tr("An administrator can download this."))
        return
    transfer = own_transfer("fetch")
    order = transfer.order
    if order and order.path == name:
        if (result := finished(transfer)) is None:
            return
        if result.error:
            st.error(literal(result.error))
        elif not result.dataset:
            st.success(tr("Installed."), icon=":material/check:")
        elif any(each.name == result.dataset for each in workspace.datasets()):
            show_dataset(result)
            return
    size = catalogue.megabytes(name)
    st.button(
        tr("Agree and download ({size} MB)", size=size) if size else tr("Agree and download"),
        key=f"fetch_{name}",
        icon=":material/download:",
        disabled=bool(order and transfer.result is None),
        on_click=controls.attempt(lambda: transfer.start(Order(action="fetch", path=name))),
    )
