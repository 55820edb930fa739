"""Public data sets and models: the licence and credit, then the button that downloads."""

import streamlit as st

from core.common.language import tr
from medrounds.background.kinds import Fetch
from medrounds.data.fetching import catalogue
from pages.ui import actions, jobs
from pages.ui.text import literal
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
            with column.container(border=True, height="stretch", key=f"fetch_{name}"):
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
    latest = Fetch.latest(workspace)
    if latest and latest[0].source == name:
        if jobs.show_job(*latest):
            if (saved := Fetch.result(latest[1])) is None:
                st.success(tr("Installed."), icon=":material/check:")
            elif any(each.name == saved.name for each in workspace.datasets()):
                jobs.show_saved(saved)
                return
        elif latest[1].active:
            return
    size = catalogue.megabytes(name)
    is_busy = bool(latest and latest[1].active)
    actions.button(
        "data.fetch",
        tr("Agree and download ({size} MB)", size=size) if size else tr("Agree and download"),
        lambda: jobs.start(Fetch(source=name)),
        about=name,
        done=tr("Started a download."),
        icon=":material/download:",
        disabled=is_busy,
        help=tr("Another download is under way.") if is_busy else None,
    )
