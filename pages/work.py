"""The Queue page: labelling the items that a work queue hands out."""

import uuid

import streamlit as st

from core.common.language import tr, trn
from medrounds.dataset import Dataset
from medrounds.team.queues import WorkQueue
from pages.tasks import topics_of
from pages.ui import actions, controls
from pages.web import session
from pages.web.routes import claim_url
from pages.widgets.labeler import Queue, labeler


def render() -> None:
    """Draw the labeler for the chosen queue, with its guidelines."""
    queues = {queue.id: (dataset, queue) for dataset, queue in session.workspace().open_queues()}
    if not queues:
        st.info(tr("No queue is open to you. A reviewer can start one on the Team page."))
        return
    main, side = st.columns([3.4, 1], gap="medium")
    with side:
        dataset, queue = queues[_choose(queues)]
        controls.sample_badge(dataset)
        _guidelines(queue)
        _bring_back(dataset, queue)
    with main:
        topic = topics_of(dataset).get(queue.question)
        if topic is None:
            st.info(tr("This queue's question is no longer asked here. A reviewer can close it."))
            return
        with st.container(key="card_question"):
            st.text(topic.title)
        labeler(
            dataset,
            # Under a new name the browser forgets what it has skipped.
            f"queue {queue.id} {actions.result('work.bring_back')}",
            topic.choices,
            lambda: Queue([], empty=tr("Nothing is left for you in this queue.")),
            layout="card",
            blind=queue.hides_model,
            source=claim_url(queue),
        )


def _choose(queues: dict[int, tuple[Dataset, WorkQueue]]) -> int:
    asked = st.query_params.get("queue")
    key = actions.selector("queue")
    st.session_state[key] = next((each for each in queues if str(each) == asked), min(queues))
    return st.selectbox(
        tr("Queue"),
        queues,
        format_func=lambda each: f"{queues[each][1].name} · {queues[each][0].name}",
        key=key,
        on_change=lambda: st.query_params.update(queue=st.session_state[key]),
        label_visibility="collapsed",
    )


def _guidelines(queue: WorkQueue) -> None:
    with st.container(border=True, height=470):
        st.subheader(tr("Guidelines"), anchor=False)
        st.text(queue.guidelines or tr("None were written for this queue."))
    if queue.hides_model:
        st.caption(tr("You see neither the model's view nor your colleagues' answers."))
    else:
        st.caption(tr("You do not see your colleagues' answers."))


def _bring_back(dataset: Dataset, queue: WorkQueue) -> None:
    actions.button(
        "work.bring_back",
        tr("Bring back what I skipped"),
        lambda: (dataset.queues.bring_back_skipped(queue), uuid.uuid4().hex),
        about=queue.id,
        done=lambda result: trn(
            "Brought back {count:,} skipped item.",
            "Brought back {count:,} skipped items.",
            result[0],
        ),
    )
