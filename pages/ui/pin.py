"""The control that pins what a task's page is showing."""

from collections.abc import Sequence
from typing import Any

import streamlit as st

from core.common.errors import UserError
from core.common.language import tr
from medrounds.dataset import Dataset
from medrounds.roles import Role
from medrounds.stories.offers import case_class
from medrounds.stories.story import LONGEST_NOTE, LONGEST_TITLE, Stories, Story
from pages.ui import actions, navigation

CHOSEN = "chosen_story"


def pin_control(
    dataset: Dataset, subject: str | Sequence[str], **options: str | bool | None
) -> None:
    """A button that pins a case to a story. `subject` and `options` are those of `Story.pin`."""
    if dataset.may(Role.ANNOTATOR):
        label = tr("Pin to a story")
        with actions.following("pin", width="content"):
            is_pressed = st.button(label, icon=":material/keep:", key="pin")
        if is_pressed:
            st.dialog(label)(_form)(dataset, subject, options)


def pinned_to(story: Story) -> str:
    """What to report after a pin."""
    return tr("Pinned to “{title}”.", title=story.title)


def _form(dataset: Dataset, subject: str | Sequence[str], options: dict[str, Any]) -> None:
    if (version := dataset.models.live_numbers().latest) is None:
        st.info(tr("This data set has no live model yet, so there is nothing to present."))
        navigation.link("models", tr("Train its model"), dataset)
        return
    kind, stories = case_class(dataset), Stories(dataset.workspace)
    known = {story.id: story for story in stories.all() if story.may_edit()}

    def pin(title: str, note: str, story_id: int | None = None, **chosen: Any) -> Story:
        is_new = story_id is None or bool(title.strip())
        story = stories.create(title) if is_new else stories.get(story_id or 0)
        try:
            story.pin(dataset, subject, note=note, **options | chosen)
        except UserError:
            if is_new:
                story.delete()
            raise
        return story

    def report(story: Story) -> str:
        st.session_state[CHOSEN] = story.id
        return pinned_to(story)

    st.text(kind.subject_text(dataset, subject, options))
    about = dataset.id, subject, options
    with actions.form(
        "pin.pin", about=about, shown=version, now=lambda: dataset.models.live_numbers().latest
    ) as form:
        _story_fields(form, known)
        if findings := kind.findings(dataset):
            asked = st.query_params.get("finding", "")
            st.selectbox(
                tr("The finding to ask about"),
                findings,
                [*findings].index(asked) if asked in findings else None,
                findings.__getitem__,
                key=form.field("finding"),
                placeholder=tr("The one that scores highest"),
            )
        label = tr("Note, shown with the model’s answer")
        st.text_area(label, max_chars=LONGEST_NOTE, key=form.field("note"))
        form.submit(tr("Pin"), pin, done=report, type="primary")


def _story_fields(form: actions.Form, known: dict[int, Story]) -> None:
    if known:
        last = st.session_state.get(CHOSEN)
        st.selectbox(
            tr("Story"),
            known,
            [*known].index(last) if last in known else 0,
            lambda story_id: known[story_id].title,
            key=form.field("story_id"),
        )
    st.text_input(
        tr("Or the title of a new story") if known else tr("Title of the new story"),
        "" if known else tr("My story"),
        LONGEST_TITLE,
        key=form.field("title"),
    )
