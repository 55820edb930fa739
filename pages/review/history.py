"""Who changed what."""

import pandas as pd
import streamlit as st

from core.common.language import tr, tr_noop
from medrounds.dataset import Dataset
from medrounds.store import log
from pages.wording import TIME, Wording

EVENTS = 1000
SOURCES = {log.IMPORT: tr_noop("Import"), log.RULING: tr_noop("Ruling or edit")}


def show(dataset: Dataset, wording: Wording) -> None:
    """Draw the latest events of the label log, filtered by item, person and question."""
    with st.container(horizontal=True):
        typed = st.text_input(tr("Item"), placeholder=tr("Its id, or exactly its name")).strip()
        person = st.selectbox(
            tr("Person"), dataset.review.authors(), index=None, placeholder=tr("Anyone")
        )
        question = st.selectbox(
            tr("Class or question"), wording.topics, None, wording.question, placeholder=tr("Any")
        )
    item = wording.find_item(typed) if typed else None
    events = dataset.history(item, person=person, question=question, last=EVENTS)[::-1]
    if events.empty:
        st.info(tr("Nothing in the log matches."))
        return
    sources = events["lane"].map(SOURCES).fillna(tr_noop("Vote")).map(tr)
    table = pd.DataFrame(
        {
            tr("Time (UTC)"): events["time"],
            tr("Person"): events["author"],
            tr("Kind"): sources.mask(events["undoes"].notna(), tr("Undo")),
            tr("Item"): wording.items(events["item"]),
            tr("Question"): list(map(wording.question, events["question"], events["item"])),
            tr("Became"): list(map(wording.answer, events["question"], events["value"])),
            tr("Model shown"): events["version_shown"].astype("Int64"),
        }
    )
    st.dataframe(
        table, hide_index=True, height=490, column_config={tr("Time (UTC)"): TIME}, placeholder=""
    )
    if len(events) == EVENTS:
        st.caption(tr("The latest {most:,}. The Data page exports every change.", most=EVENTS))
