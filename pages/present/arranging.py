"""A story's cases in order, with their notes."""

from functools import partial
from typing import Any

import streamlit as st

from core.common.language import tr
from medrounds.dataset import Dataset
from medrounds.stories import wording
from medrounds.stories.case import Case, Standing
from medrounds.stories.story import LONGEST_NOTE, Story
from pages.ui import controls
from pages.ui.text import literal

STANDING_COLOURS: dict[Standing | None, Any] = {
    "typical": "blue",
    "failing": "orange",
    "best": "green",
    None: "gray",
}


def show(story: Story) -> None:
    if not (rows := story.rows()):
        st.info(
            tr(
                "This story has no cases yet. Choose some under “Add cases”, or pin one from the "
                "Entities, QA or Patients page."
            )
        )
    elif not story.may_edit():
        shown = story.edition()
        st.title(literal(shown.title))
        st.caption(tr("Give your own answer first, then see the model’s."))
        for number, case in enumerate(shown.cases, 1):
            st.text(f"{number}. {wording.headline(case)}")
    else:
        for place, (row, case) in enumerate(rows):
            with st.container(border=True):
                _case(story, story.workspace.dataset_by_id(row.dataset_id), case, place, len(rows))
        if not any(case.standing in ("typical", "failing") for _, case in rows):
            st.caption(tr("Good cases alone mislead. “Add cases” offers typical and failing ones."))


def standing_badge(standing: Standing | None) -> None:
    st.badge(tr(wording.STANDINGS[standing]), color=STANDING_COLOURS[standing])


def _case(story: Story, dataset: Dataset, case: Case, place: int, count: int) -> None:
    about, notes, order = st.columns([5, 5, 2.4], vertical_alignment="center")
    with about, st.container(horizontal=True, vertical_alignment="center", wrap=False):
        if case.pictures:
            st.image(next(each.image for each in case.pictures if not each.is_prior), width=84)
        with st.container(gap="xxsmall"):
            st.markdown(f"**{place + 1}\\. {literal(wording.headline(case))}**")
            st.text(_glimpse(case))
            with st.container(horizontal=True, vertical_alignment="center"):
                standing_badge(case.standing)
                source = tr("{name}, version {number}", name=dataset.name, number=case.version)
                st.caption(literal(source), width="content")
    note, asks = f"note_{case.stamp}", f"asks_{case.stamp}"
    st.session_state[note], st.session_state[asks] = case.note, case.asks_first
    notes.text_area(
        tr("Note, shown with the model’s answer"),
        placeholder=tr("Note, shown with the model’s answer"),
        key=note,
        height=88,
        max_chars=LONGEST_NOTE,
        label_visibility="collapsed",
        on_change=controls.attempt(
            lambda: story.update(case.stamp, note=st.session_state[note]), tr("The note is saved.")
        ),
    )
    with order:
        st.checkbox(
            tr("Ask the audience first"),
            key=asks,
            on_change=controls.attempt(
                lambda: story.update(case.stamp, asks_first=st.session_state[asks])
            ),
        )
        with st.container(horizontal=True, gap="xsmall"):
            for name, label, action, is_possible in (
                ("up", tr("Up"), partial(story.move, case.stamp, place - 1), place > 0),
                ("down", tr("Down"), partial(story.move, case.stamp, place + 1), place < count - 1),
                ("unpin", tr("Unpin"), partial(story.remove, case.stamp), True),
            ):
                key = f"{name}_{case.stamp}"
                st.button(label, key, disabled=not is_possible, on_click=controls.attempt(action))
        if (live := dataset.models.live_number()) not in (None, case.version):
            st.button(
                tr("Update to version {number}", number=live),
                f"refresh_{case.stamp}",
                type="tertiary",
                icon=":material/refresh:",
                on_click=controls.attempt(partial(story.refresh, case.stamp)),
            )


def _glimpse(case: Case) -> str:
    text = ", ".join(case.header[:1] or case.examples) or case.passages[0].text
    return text if len(text) <= 40 else text[:39] + "…"
