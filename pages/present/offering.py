"""Typical, failing and best cases of a data set, each one press from the story."""

from functools import partial

import streamlit as st

from core.common.language import tr, tr_noop
from core.medst import questions
from medrounds.dataset import Dataset
from medrounds.roles import Role
from medrounds.stories.case import Case, Offer, Standing
from medrounds.stories.offers import offers
from medrounds.stories.story import Story
from pages.present.arranging import standing_badge
from pages.ui import controls, navigation

COLUMNS: dict[Standing, str] = {
    "typical": tr_noop("From the middle of its results, right or wrong."),
    "failing": tr_noop("Its worst mistakes first."),
    "best": tr_noop("Where it is right and surest."),
}


def show(story: Story) -> None:
    datasets = {each.id: each for each in story.workspace.datasets() if each.may(Role.ANNOTATOR)}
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
    if dataset.models.live_number() is None:
        st.info(tr("This data set has no live model yet, so there is nothing to present."))
        navigation.link("models", tr("Train its model"), dataset)
        controls.background_work(dataset)
        controls.run_problems(dataset)
        return
    with st.spinner(tr("Choosing the cases…")):
        found = offers(dataset)
    if not found:
        st.info(tr("No held-out case has a label yet, so none can be called typical or failing."))
        return
    pinned = [case for row, case in story.rows() if row.dataset_id == dataset.id]
    for column, (standing, meaning) in zip(st.columns(3), COLUMNS.items(), strict=True):
        with column:
            standing_badge(standing)
            own = [(at, offer) for at, offer in enumerate(found) if offer.standing == standing]
            st.caption(tr(meaning) if own else tr("There is none among the cases that were tried."))
            for at, offer in own:
                _offer(story, dataset, offer, f"offer_{at}", pinned)


def _offer(story: Story, dataset: Dataset, offer: Offer, key: str, pinned: list[Case]) -> None:
    is_pinned = any(
        case.subject == offer.subject and offer.options.items() <= case.options.items()
        for case in pinned
    )
    with st.container(border=True, horizontal=True, vertical_alignment="center", wrap=False):
        with st.container(gap="xxsmall"):
            if dataset.task.name == "patients":
                st.text(f"{offer.subject} · {questions.title(offer.summary)}")
            else:
                st.text(offer.summary[:80])
            st.caption(_outcome(dataset, offer))
        st.button(
            tr("Pinned") if is_pinned else tr("Pin"),
            key,
            icon=":material/keep:",
            disabled=is_pinned,
            on_click=controls.attempt(partial(story.pin, dataset, offer)),
        )


def _outcome(dataset: Dataset, offer: Offer) -> str:
    is_right = offer.margin >= 0
    if dataset.task.name == "entities":
        return tr("It finds the members.") if is_right else tr("It prefers outsiders to members.")
    label, model = (
        tr("Yes") if says else tr("No")
        for says in (offer.is_positive, offer.is_positive == is_right)
    )
    return tr("Label: {label} · Model: {model}", label=label, model=model)
