"""The Home page: a card for each data set, with the work that waits there."""

import streamlit as st

from core.common.language import tr, trn
from medrounds.dataset import Dataset
from medrounds.roles import Role
from medrounds.stories import feedback
from pages.ui import controls, jobs, navigation, scores
from pages.ui.text import literal
from pages.web import session


def render() -> None:
    """Draw the page."""
    workspace = session.workspace()
    datasets, in_sight = workspace.datasets(blinded=True), workspace.datasets()
    _welcome_newcomer(in_sight)
    st.title("MedRounds")
    st.caption(
        tr("See what a model does, correct it, and retrain it. For research, not for diagnosis.")
    )
    if not datasets and workspace.is_admin:
        controls.invite_import()
    elif not datasets:
        st.info(tr("You have no role in any data set yet. Ask an administrator to give you one."))
    for start in range(0, len(datasets), 3):
        for column, dataset in zip(st.columns(3), datasets[start : start + 3], strict=False):
            with column.container(border=True, height="stretch"):
                _card(dataset, dataset in in_sight)


def _welcome_newcomer(datasets: list[Dataset]) -> None:
    """Send a user who has only the untouched sample to its page, once a session."""
    if st.session_state.get("welcomed") or "chosen_datasets" in st.session_state:
        return
    st.session_state["welcomed"] = True
    if datasets and all(dataset.is_sample and not dataset.is_corrected() for dataset in datasets):
        st.switch_page(navigation.page(datasets[0].task.name))


def _card(dataset: Dataset, in_sight: bool) -> None:
    with st.container(key=f"card_{dataset.id}"):
        st.text(dataset.name)
    controls.sample_badge(dataset)
    _work_waiting(dataset)
    if not in_sight:
        st.caption(tr("Its other pages are closed to annotators while a blind queue is open."))
        return
    with st.container(horizontal=True):
        st.metric(tr(dataset.task.item_noun).capitalize(), f"{dataset.item_count():,}")
        st.metric(tr("Corrections not yet learned"), f"{dataset.models.unlearned_corrections():,}")
    live = dataset.models.live()
    trained = len(dataset.models.versions())
    none_live = trn(
        "No model is live ({count:,} version trained).",
        "No model is live ({count:,} versions trained).",
        trained,
    )
    if live:
        scores.summary(live)
    else:
        st.text(none_live)
    jobs.background_work(dataset)
    jobs.run_problems(dataset)
    with st.container(horizontal=True):
        navigation.link(dataset.task.name, tr("Open"), dataset)
        navigation.link("models", tr("Models"), dataset)


def _work_waiting(dataset: Dataset) -> None:
    for queue in dataset.queues.all() if dataset.may(Role.ANNOTATOR) else []:
        if queue.is_open:
            progress = dataset.queues.progress(queue)
            label = trn(
                "{name}: {count:,} answer to go",
                "{name}: {count:,} answers to go",
                progress.wanted - progress.done,
                name=queue.name,
            )
            navigation.link("work", literal(label), queue=str(queue.id))
    if dataset.may(Role.REVIEWER):
        if disputes := sum(dataset.review.counts("disputed").values()):
            label = trn("{count:,} dispute to rule on", "{count:,} disputes to rule on", disputes)
            navigation.link("review", label, dataset, cases="disputed")
        if flags := sum(dataset.review.counts("flagged").values()):
            label = trn("{count:,} flag to rule on", "{count:,} flags to rule on", flags)
            navigation.link("review", label, dataset, cases="flagged")
        if replies := len(feedback.waiting(dataset)):
            label = trn(
                "{count:,} reply from a story to read",
                "{count:,} replies from stories to read",
                replies,
            )
            navigation.link("review", label, dataset, view="feedback")
