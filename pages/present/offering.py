"""Typical, failing and best cases of a data set, each one press from the story."""

from functools import partial

import streamlit as st

from core.common.language import tr, tr_noop
from medrounds.contract.cases import Offer, Standing
from medrounds.dataset import Dataset
from medrounds.roles import Role
from medrounds.stories.offers import case_class, offers
from medrounds.stories.scope import PinnedCase
from medrounds.stories.story import Story
from pages.present.arranging import standing_badge
from pages.ui import actions, controls, jobs, navigation
from pages.ui.pin import pinned_to
from pages.web import session

COLUMNS: dict[Standing, str] = {
    "typical": tr_noop("From the middle of its results, right or wrong."),
    "failing": tr_noop("Its worst mistakes first."),
    "best": tr_noop("Where it is right and surest."),
}


def show(story: Story) -> None:
    """A choice of data set, and the cases of it that can be pinned to `story`."""
    datasets = {
        each.id: each
        for each in session.workspace().datasets()
        if each.task.story_case() and each.may(Role.ANNOTATOR)
    }
    if not datasets:
        controls.invite_import()
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        asked = st.query_params.get("dataset")
        chosen = st.selectbox(
            tr("Data set"),
            datasets,
            next((at for at, key in enumerate(datasets) if str(key) == asked), 0),
            format_func=lambda dataset_id: datasets[dataset_id].name,
            label_visibility="collapsed",
            width=340,
        )
        dataset = datasets[chosen]
        controls.sample_badge(dataset)
        st.caption(
            tr("These were held out from training. Pin any other case from its own page."),
            width="content",
        )
    if dataset.models.live_numbers().latest is None:
        st.info(tr("This data set has no live model yet, so there is nothing to present."))
        navigation.link("models", tr("Train its model"), dataset)
        jobs.background_work(dataset)
        jobs.run_problems(dataset)
        return
    with st.spinner(tr("Choosing the cases…")):
        found = offers(dataset)
    if not found:
        st.info(tr("No held-out case has a label yet, so none can be called typical or failing."))
        return
    pinned = story.pinned()
    for column, (standing, meaning) in zip(st.columns(3), COLUMNS.items(), strict=True):
        with column:
            standing_badge(standing)
            own = [offer for offer in found if offer.standing == standing]
            st.caption(tr(meaning) if own else tr("There is none among the cases that were tried."))
            for offer in own:
                _offer(story, dataset, offer, pinned)


def _offer(story: Story, dataset: Dataset, offer: Offer, pinned: list[PinnedCase]) -> None:
    def state(cases: list[PinnedCase]) -> tuple[bool, int | None]:
        is_pinned = any(
            (each.dataset_id, each.case.subject) == (dataset.id, offer.subject)
            and offer.options.items() <= each.case.options.items()
            for each in cases
        )
        return is_pinned, dataset.models.live_numbers().latest

    is_pinned, _ = shown = state(pinned)
    with st.container(border=True, horizontal=True, vertical_alignment="center", wrap=False):
        with st.container(gap="xxsmall"):
            st.text(case_class(dataset).offer_title(offer))
            st.caption(case_class(dataset).offer_outcome(offer))
        actions.button(
            "present.pin",
            tr("Pinned") if is_pinned else tr("Pin"),
            partial(story.pin, dataset, offer),
            about=(story.id, dataset.id, offer.subject, offer.options, offer.standing),
            shown=shown,
            now=lambda: state(story.pinned()),
            done=pinned_to(story),
            icon=":material/keep:",
            disabled=is_pinned,
        )
