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
from pages.ui import actions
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
        order = [each.case.stamp for each in pinned]
        for each in pinned:
            dataset = story.workspace.dataset_by_id(each.dataset_id)
            with st.container(border=True):
                _case(story, dataset, each.case, order)
        if not any(each.case.standing in ("typical", "failing") for each in pinned):
            st.caption(tr("Good cases alone mislead. “Add cases” offers typical and failing ones."))


def standing_badge(standing: Standing | None) -> None:
    """A badge that says whether a case is typical, failing or one of the best."""
    st.badge(tr(STANDING_NAMES[standing]), color=STANDING_COLOURS[standing])


def _case(story: Story, dataset: TaskDataset, case: Case, order: list[str]) -> None:
    place = order.index(case.stamp)
    about, notes, buttons = st.columns([5, 5, 2.4], vertical_alignment="center")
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
    label = tr("Note, shown with the model’s answer")
    notes.text_area(
        label,
        case.note,
        placeholder=label,
        height=88,
        max_chars=LONGEST_NOTE,
        label_visibility="collapsed",
        **_saving("present.note", story, case, "note", tr("The note is saved.")),
    )
    with buttons:
        done = (
            tr("Case {number} now opens with the model’s answer.", number=place + 1)
            if case.asks_first
            else tr("Case {number} now asks the audience first.", number=place + 1)
        )
        saving = _saving("present.ask_first", story, case, "asks_first", done)
        # Not a checkbox, which a double click would turn off and on again.
        st.segmented_control(
            tr("Ask the audience first"),
            [True, False],
            default=case.asks_first,
            required=True,
            format_func=lambda asks: tr("Ask first") if asks else tr("Show at once"),
            label_visibility="collapsed",
            **saving,
        )
        with st.container(horizontal=True, gap="xsmall"):
            _move_and_unpin(story, case, order)
        _update(story, dataset, case, place + 1)


def _saving(name: str, story: Story, case: Case, field: str, done: str) -> dict[str, Any]:
    return actions.on_change(
        name,
        lambda value: story.update(case.stamp, **{field: value}),
        about=case.stamp,
        shown=getattr(case, field),
        now=lambda: getattr(story.find(case.stamp).case, field),
        done=done,
    )


def _move_and_unpin(story: Story, case: Case, order: list[str]) -> None:
    place = order.index(case.stamp)
    for label, to in ((tr("Up"), place - 1), (tr("Down"), place + 1)):
        actions.button(
            "present.move",
            label,
            partial(story.move, case.stamp, to),
            about=(case.stamp, to),
            shown=order,
            now=story.stamps,
            done=tr("Moved case {number} to place {place}.", number=place + 1, place=to + 1),
            disabled=to not in range(len(order)),
        )
    actions.button(
        "present.unpin",
        tr("Unpin"),
        partial(story.remove, case.stamp),
        about=case.stamp,
        done=tr("Unpinned “{case}”.", case=_short_summary(case)),
    )


def _update(story: Story, dataset: TaskDataset, case: Case, number: int) -> None:
    """Also for the same version, since a case keeps the labels of the day that it was pinned."""
    registry = Registry(dataset)
    if (live := registry.live_numbers().latest) is not None:
        actions.button(
            "present.update",
            tr("Update the labels")
            if live == case.version
            else tr("Update to version {number}", number=live),
            partial(story.refresh, case.stamp),
            about=case.stamp,
            shown=live,
            now=lambda: registry.live_numbers().latest,
            done=tr(
                "Case {number} now shows version {version} and today’s labels.",
                number=number,
                version=live,
            ),
            type="tertiary",
            icon=":material/refresh:",
        )


def _short_summary(case: Case) -> str:
    text = case.summary()
    return text if len(text) <= 40 else text[:39] + "…"
