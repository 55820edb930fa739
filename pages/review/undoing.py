"""Taking back anyone's bulk edit, or one person's work."""

from datetime import UTC, date, datetime, time
from functools import partial

import streamlit as st

from core.common.errors import UserError
from core.common.language import tr, trn
from medrounds.dataset import Dataset
from medrounds.team.actions import read_action
from pages.ui import actions
from pages.wording import Wording

EDITS_ON_A_PAGE = 7


def show(dataset: Dataset, wording: Wording) -> None:
    """Draw the bulk edits that can be undone, and the form that undoes one person's work."""
    edits, people = st.columns([2.2, 1], gap="large")
    with edits:
        _bulk_edits(dataset, wording)
    with people:
        _one_persons_work(dataset)


def _bulk_edits(dataset: Dataset, wording: Wording) -> None:
    st.subheader(tr("Bulk edits"), anchor=False)
    edits = dataset.review.bulk_edits()
    if edits.empty:
        st.info(tr("No change of several answers at once still stands."))
        return
    st.caption(tr("Answers that were changed again since are left as they are."))
    listing, start = st.container(gap="xsmall"), 0
    if (pages := -(-len(edits) // EDITS_ON_A_PAGE)) > 1:
        label = tr("Page, of {pages:,}", pages=pages)
        start = (st.number_input(label, 1, pages, width=180, key="bulk_page") - 1) * EDITS_ON_A_PAGE
    for edit in edits[start : start + EDITS_ON_A_PAGE].to_dict("records"):
        action = read_action(dataset, edit["request"])
        with listing.container(horizontal=True, vertical_alignment="center"):
            when = f"{action.time:%Y-%m-%d %H:%M} UTC · {edit['person']}"
            st.text(f"{wording.action(action)}\n{when}", width="stretch")
            actions.button(
                "review.undo_change",
                tr("Undo this change"),
                partial(dataset.review.undo_change, action.id),
                about=action.id,
                done=_undid,
                disabled=not action.stands,
                help=None if action.stands else tr("All of it has been changed since."),
            )


def _one_persons_work(dataset: Dataset) -> None:
    def undo(person: str | None, day: date, at: time) -> int:
        if person is None:
            raise UserError(tr("Choose whose work to undo."))
        return dataset.review.undo_person(person, datetime.combine(day, at))

    st.subheader(tr("One person's work"), anchor=False)
    with actions.form("review.undo_person", about=dataset.id) as form:
        anyone = tr("Choose someone")
        people = dataset.review.authors()
        st.selectbox(tr("Whose"), people, None, placeholder=anyone, key=form.field("person"))
        with st.container(horizontal=True):
            st.date_input(tr("Since"), datetime.now(UTC).date(), key=form.field("day"))
            st.time_input(tr("At (UTC)"), time(), key=form.field("at"))
        form.submit(tr("Undo their work"), undo, done=_undid)
    st.caption(
        tr(
            "Their answers, rulings and class edits go back to what they were. Nothing is deleted: "
            "this is one more bulk edit, and can be undone in turn."
        )
    )


def _undid(answers: int) -> str:
    return trn("Undid {count:,} answer.", "Undid {count:,} answers.", answers)
