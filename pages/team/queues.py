"""Starting, watching and closing work queues."""

from functools import partial
from typing import Any

import streamlit as st

from core.common.language import tr, trn
from medrounds.dataset import Dataset
from medrounds.team.queues import MOST_COPIES, MOST_GUIDELINES, WorkQueue
from pages.task_view import Topic
from pages.tasks import candidates_of, topics_of
from pages.ui import actions, navigation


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

    def create(name: str, question: str, most: int, percent: int, **options: Any) -> WorkQueue:
        items = candidates_of(dataset, question)[:most]
        return dataset.queues.create(name, question, items, overlap=percent / 100, **options)

    with actions.form("team.start_queue", about=dataset.id, border=True) as form:
        st.text_input(tr("Name of a new queue"), max_chars=100, key=form.field("name"))
        st.selectbox(
            tr("Question"), topics, 0, lambda key: topics[key].title, key=form.field("question")
        )
        with st.container(horizontal=True):
            st.number_input(tr("Items, at most"), 1, value=1000, step=100, key=form.field("most"))
            why = tr("For measuring agreement.")
            st.number_input(tr("Shared, in %"), 0, 100, 20, 5, help=why, key=form.field("percent"))
            st.number_input(tr("People on those"), 2, MOST_COPIES, 2, key=form.field("copies"))
        st.toggle(tr("Hide the model's view"), True, key=form.field("hides_model"))
        st.text_area(tr("Guidelines"), "", 150, MOST_GUIDELINES, key=form.field("guidelines"))
        form.submit(
            tr("Start the queue"),
            create,
            done=lambda queue: tr("Started the queue “{name}”.", name=queue.name),
            type="primary",
        )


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
        _open_or_close(dataset, queue)
        with st.popover(tr("Guidelines"), key=f"guidelines_{queue.id}"):
            _guidelines(dataset, queue)
        if queue.is_open:
            navigation.link("work", tr("Work on it"), queue=str(queue.id))


def _open_or_close(dataset: Dataset, queue: WorkQueue) -> None:
    closed = tr("Closed the queue “{name}”.", name=queue.name)
    actions.button(
        "team.close_queue",
        tr("Close") if queue.is_open else tr("Open again"),
        lambda: dataset.queues.set_open(queue, not queue.is_open),
        about=queue.id,
        shown=queue.is_open,
        now=lambda: dataset.queues.get(queue).is_open,
        done=closed if queue.is_open else tr("Opened the queue “{name}” again.", name=queue.name),
    )


def _guidelines(dataset: Dataset, queue: WorkQueue) -> None:
    with actions.form(
        "team.guidelines",
        about=queue.id,
        shown=queue.guidelines,
        now=lambda: dataset.queues.get(queue.name).guidelines,
    ) as form:
        key = form.field("guidelines")
        st.text_area(tr("Shown beside the labeler"), queue.guidelines, 250, key=key, width=460)
        form.submit(
            tr("Save"),
            partial(dataset.queues.set_guidelines, queue),
            done=tr("Saved the guidelines of “{name}”.", name=queue.name),
        )
