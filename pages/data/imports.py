"""A data set's imports, and taking the latest one back."""

import streamlit as st

from core.common.language import tr
from core.common.progress import silent
from medrounds.data.importing.changes import in_words
from medrounds.roles import Role
from pages.ui import actions, controls
from pages.ui.text import literal
from pages.web import session


def render() -> None:
    """Draw the list of imports, with the button that takes back the latest."""
    workspace = session.workspace()
    if done := actions.result("data.take_back"):
        st.success(literal(done), icon=":material/check:")
    with st.container(width=360):
        dataset = controls.choose_dataset()
    if not dataset.may(Role.OWNER):
        st.info(tr("Only an owner of this data set can take an import back."))
        return
    records = workspace.imports(dataset.name)
    if records.empty:
        st.info(literal(tr("“{name}” has no import on record to take back.", name=dataset.name)))
        return
    latest = records.loc[~records["undone"], "number"].max()

    def take_back() -> str:
        return " ".join(workspace.undo_import(dataset.name, int(latest), progress=silent))

    st.caption(
        tr(
            "Imports are taken back from the latest on. The items that one added are set aside with "
            "people's labels, and importing them again brings both back. Taking back the import "
            "that made a data set removes the data set."
        )
    )
    for record in records[::-1].to_dict("records"):
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            title = tr("Import {number}", number=record["number"])
            when = f"{record['time']:%Y-%m-%d %H:%M} UTC · {record['person']}"
            st.markdown(f"**{title}** · {literal(when)}  \n{in_words(record)}", width="stretch")
            if record["undone"]:
                st.badge(tr("Taken back"), color="gray")
            elif record["number"] == latest:
                with st.popover(tr("Take back"), icon=":material/undo:", key=f"ask_{latest}"):
                    actions.button(
                        "data.take_back",
                        tr("Take back import {number}", number=latest),
                        take_back,
                        about=(dataset.id, latest),
                        done=tr("That import is taken back."),
                        type="primary",
                    )
