"""A story's cases in order, with their notes."""

from functools import partial
from typing import Any

import streamlit as st

from core.common.language import tr
from medrounds.contract.cases import Case, Standing
from medrounds.stories.document import STANDING_NAMES
from medrounds.stories.story import LONGEST_NOTE, Story
from medrounds.task_scope import TaskDataset
from medrounds.versions import Registry
from pages.ui import controls
from pages.ui.text import literal

STANDING_COLOURS: dict[Standing | None, Any] = {
    "typical": "blue",
    "failing": "orange",
    "best": "green",
    None: "gray",
}


def show(story: Story) -> None:
    """The story's cases, with controls for those who may change it."""
    if not (pinned := story.pinned()):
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
            st.text(f"{number}. {case.headline()}")
    else:
        for place, each in enumerate(pinned):
            dataset = story.workspace.dataset_by_id(each.dataset_id)
            with st.container(border=True):
                _case(story, dataset, each.case, place, len(pinned))
        if not any(each.case.standing in ("typical", "failing") for each in pinned):
            st.caption(tr("Good cases alone mislead. “Add cases” offers typical and failing ones."))


def standing_badge(standing: Standing | None) -> None:
    """A badge that says whether a case is typical, failing or one of the best."""
    st.badge(tr(STANDING_NAMES[standing]), color=STANDING_COLOURS[standing])


def _case(story: Story, dataset: TaskDataset, case: Case, place: int, count: int) -> None:
    about, notes, order = st.columns([5, 5, 2.4], vertical_alignment="center")
    with about, st.container(horizontal=True, vertical_alignment="center", wrap=False):
        if image := case.thumbnail():
            st.image(image, width=84)
        with st.container(gap="xxsmall"):
            st.markdown(f"**{place + 1}\\. {literal(case.headline())}**")
            st.text(_short_summary(case))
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
        if (live := Registry(dataset).live_number()) not in (None, case.version):
            st.button(
                tr("Update to version {number}", number=live),
                f"refresh_{case.stamp}",
                type="tertiary",
                icon=":material/refresh:",
                on_click=controls.attempt(partial(story.refresh, case.stamp)),
            )


def _short_summary(case: Case) -> str:
    text = case.summary()
    return text if len(text) <= 40 else text[:39] + "…"
