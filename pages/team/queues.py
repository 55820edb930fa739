"""Starting, watching and closing work queues."""

import streamlit as st

from core.common.language import tr, trn
from medrounds.dataset import Dataset
from medrounds.team.queues import MOST_COPIES, MOST_GUIDELINES, WorkQueue
from pages.task_view import Topic
from pages.tasks import topics_of, view_of
from pages.ui import controls, navigation


def show(dataset: Dataset) -> None:
    """Draw the data set's queues, and the form that starts a new one."""
    topics = topics_of(dataset)
    existing, new = st.columns([1.3, 1], gap="large")
    with new:
        _new_queue(dataset, topics)
    with existing:
        queues = sorted(dataset.queues.all(), key=lambda queue: (not queue.is_open, -queue.id))
        if not queues:
            st.info(
                tr("A queue shares one question out among people. Start the first on the right.")
            )
        for queue in queues:
            with st.container(border=True):
                _queue(dataset, queue, topics)


def _new_queue(dataset: Dataset, topics: dict[str, Topic]) -> None:
    if not topics:
        st.info(
            tr("There is no question to ask yet. Save a class on the data set's own page first.")
        )
        return
    with st.form("new_queue"):
        name = st.text_input(tr("Name of a new queue"), max_chars=100)
        question = st.selectbox(tr("Question"), topics, format_func=lambda key: topics[key].title)
        with st.container(horizontal=True):
            most = st.number_input(tr("Items, at most"), 1, value=1000, step=100)
            percent = st.number_input(
                tr("Shared, in %"), 0, 100, 20, 5, help=tr("For measuring agreement.")
            )
            copies = st.number_input(tr("People on those"), 2, MOST_COPIES, 2)
        hides_model = st.toggle(tr("Hide the model's view"), True)
        guidelines = st.text_area(tr("Guidelines"), max_chars=MOST_GUIDELINES, height=150)
        if st.form_submit_button(tr("Start the queue"), type="primary"):
            with controls.errors_shown():
                dataset.queues.create(
                    name,
                    question,
                    view_of(dataset.task).candidates(dataset, question)[:most],
                    overlap=percent / 100,
                    copies=copies,
                    hides_model=hides_model,
                    guidelines=guidelines,
                )
                st.rerun()


def _queue(dataset: Dataset, queue: WorkQueue, topics: dict[str, Topic]) -> None:
    with st.container(key=f"card_queue_{queue.id}"):
        st.text(queue.name)
    st.text(topics[queue.question].title if queue.question in topics else queue.question)
    progress, shares = dataset.queues.progress(queue), dataset.queues.shares(queue)
    working = int((shares["holding"] > 0).sum())
    state = (
        trn("{count:,} person at work", "{count:,} people at work", working)
        if queue.is_open
        else tr("closed to new work")
    )
    st.progress(
        progress.done / max(progress.wanted, 1),
        tr(
            "{done:,} of {wanted:,} answers · {state}",
            done=progress.done,
            wanted=progress.wanted,
            state=state,
        ),
    )
    model = tr("The model is hidden.") if queue.hides_model else tr("The model is shown.")
    shared = tr(
        "{overlap:.0%} of the items go to {copies} people.",
        overlap=queue.overlap,
        copies=queue.copies,
    )
    st.caption(f"{shared} {model}")
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button(
            tr("Close") if queue.is_open else tr("Open again"),
            key=f"open_{queue.id}",
            on_click=controls.attempt(lambda: dataset.queues.set_open(queue, not queue.is_open)),
        )
        with st.popover(tr("Guidelines")):
            key = f"guidelines_{queue.id}"
            st.text_area(tr("Shown beside the labeler"), queue.guidelines, 250, key=key, width=460)
            save = controls.attempt(
                lambda: dataset.queues.set_guidelines(queue, st.session_state[key]), tr("Saved.")
            )
            st.button(tr("Save"), key=f"save_{key}", on_click=save)
        if queue.is_open:
            navigation.link("work", tr("Work on it"), queue=str(queue.id))
