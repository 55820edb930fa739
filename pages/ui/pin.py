"""The control that pins what a task's page is showing."""

from collections.abc import Mapping, Sequence
from typing import Any

import streamlit as st

from core.common.language import tr
from medrounds.dataset import Dataset
from medrounds.roles import Role
from medrounds.stories.story import LONGEST_NOTE, LONGEST_TITLE, Stories
from pages.ui import controls, navigation
from pages.ui.text import literal

CHOSEN, PINNED = "chosen_story", "pinned_message"


def pin_control(
    dataset: Dataset,
    subject: str | Sequence[str],
    *,
    findings: Mapping[str, str] | None = None,
    **options: str | bool | None,
) -> None:
    """A button that pins a case to a story. The model is not run until the user confirms.

    `subject` and `options` are those of `Story.pin`. With `findings`, which has a title for each
    name, the user chooses the option `finding` among them.
    """
    if message := st.session_state.pop(PINNED, None):
        st.toast(literal(message), icon=":material/keep:")
    label = tr("Pin to a story")
    if dataset.may(Role.ANNOTATOR) and st.button(label, icon=":material/keep:", key="pin"):
        st.dialog(label)(_form)(dataset, subject, findings, options)


def _form(
    dataset: Dataset,
    subject: str | Sequence[str],
    findings: Mapping[str, str] | None,
    options: dict[str, Any],
) -> None:
    if dataset.models.live_number() is None:
        st.info(tr("This data set has no live model yet, so there is nothing to present."))
        navigation.link("models", tr("Train its model"), dataset)
        return
    stories = Stories(dataset.workspace)
    known = {story.id: story for story in stories.all() if story.may_edit()}
    choices, last = [*known, 0], st.session_state.get(CHOSEN)
    chosen = st.selectbox(
        tr("Story"),
        choices,
        choices.index(last) if last in known else 0,
        format_func=lambda story_id: known[story_id].title if story_id else tr("New story"),
    )
    with st.form("pin_form", border=False):
        if not chosen:
            title = st.text_input(tr("Title of the new story"), tr("My story"), LONGEST_TITLE)
        if findings:
            st.text(subject)
            asked = st.query_params.get("finding")
            finding = st.selectbox(
                tr("The finding to ask about"),
                findings,
                [*findings].index(asked) if asked in findings else None,
                findings.__getitem__,
                placeholder=tr("The one that scores highest"),
            )
            options = options | {"finding": finding}
        note = st.text_area(tr("Note, shown with the model’s answer"), max_chars=LONGEST_NOTE)
        if not st.form_submit_button(tr("Pin"), type="primary"):
            return
    with controls.errors_shown():
        story = known[chosen] if chosen else stories.create(title)
        st.session_state[CHOSEN] = story.id
        story.pin(dataset, subject, note=note, **options)
        st.session_state[PINNED] = tr("Pinned to “{title}”.", title=story.title)
        st.rerun()
