"""Who changed what, and taking it back."""

from collections.abc import Callable
from datetime import UTC, datetime, time

import pandas as pd
import streamlit as st

from core.common.language import tr, tr_noop, trn
from medrounds.dataset import Dataset
from medrounds.store import log
from pages.ui import actions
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
            tr("Question"): events["question"].map(wording.question),
            tr("Became"): list(map(wording.answer, events["question"], events["value"])),
            tr("Model shown"): events["version_shown"].astype("Int64"),
        }
    )
    st.dataframe(
        table, hide_index=True, height=490, column_config={tr("Time (UTC)"): TIME}, placeholder=""
    )
    if len(events) == EVENTS:
        st.caption(tr("The latest {most:,}. The Data page exports every change.", most=EVENTS))


def undo(dataset: Dataset, wording: Wording) -> None:
    """Draw the forms that undo a bulk edit, or one person's work."""
    edits, people = st.columns([2.2, 1], gap="large")
    with edits:
        _bulk_edits(dataset, wording)
    with people:
        _one_persons_work(dataset)


def _bulk_edits(dataset: Dataset, wording: Wording) -> None:
    st.subheader(tr("Bulk edits"), anchor=False)
    changes = dataset.review.changes(at_least=2)
    changes = changes[~changes["is_undone"]].set_index("request")
    if changes.empty:
        st.info(tr("No change of several answers at once still stands."))
        return

    def describe(request: str) -> str:
        change = changes.loc[request]
        about = wording.question(change["question"])
        about = (
            about
            if change["questions"] == 1
            else trn("{count:,} question", "{count:,} questions", change["questions"])
        )
        answers = trn("{count:,} answer changed", "{count:,} answers changed", change["answers"])
        return f"{change['time']:%Y-%m-%d %H:%M} UTC · {change['person']} · {answers} · {about}"

    request = st.selectbox(tr("Bulk edit"), changes.index, format_func=describe)
    st.button(
        tr("Undo this change"), on_click=_reporting(lambda: dataset.review.undo_change(request))
    )
    st.caption(tr("Answers that were changed again since are left as they are."))


def _one_persons_work(dataset: Dataset) -> None:
    st.subheader(tr("One person's work"), anchor=False)
    person = (
        st.selectbox(
            tr("Whose"), dataset.review.authors(), index=None, placeholder=tr("Choose someone")
        )
        or ""
    )
    with st.container(horizontal=True):
        day = st.date_input(tr("Since"), datetime.now(UTC).date())
        since = datetime.combine(day, st.time_input(tr("At (UTC)"), time()))
    undo_it = _reporting(lambda: dataset.review.undo_person(person, since))
    st.button(tr("Undo their work"), disabled=not person, on_click=undo_it)
    st.caption(
        tr(
            "Their answers, rulings and class edits go back to what they were. Nothing is deleted: "
            "this is one more bulk edit, and can be undone in turn."
        )
    )


def _reporting(action: Callable[[], int]) -> Callable[[], None]:
    return lambda: actions.perform(
        "review.undo",
        action,
        done=lambda count: trn("Undid {count:,} answer.", "Undid {count:,} answers.", count),
    )
