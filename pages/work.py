"""The Queue page: labelling the items that a work queue hands out."""

import streamlit as st

from core.common.language import tr
from medrounds.dataset import Dataset
from medrounds.team.queues import WorkQueue
from pages.tasks import topics_of
from pages.ui import controls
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
        st.button(tr("Bring back what I skipped"), on_click=_bring_back, args=[dataset, queue])
    with main:
        topic = topics_of(dataset).get(queue.question)
        if topic is None:
            st.info(tr("This queue's question is no longer asked here. A reviewer can close it."))
            return
        with st.container(key="card_question"):
            st.text(topic.title)
        labeler(
            dataset,
            f"queue {queue.id} {st.session_state.get('skips_brought_back', 0)}",
            topic.choices,
            lambda: Queue([], empty=tr("Nothing is left for you in this queue.")),
            layout="card",
            blind=queue.hides_model,
            source=claim_url(queue),
        )


def _choose(queues: dict[int, tuple[Dataset, WorkQueue]]) -> int:
    asked = st.query_params.get("queue")
    st.session_state["queue"] = next((key for key in queues if str(key) == asked), min(queues))
    return st.selectbox(
        tr("Queue"),
        queues,
        format_func=lambda key: f"{queues[key][1].name} · {queues[key][0].name}",
        key="queue",
        on_change=lambda: st.query_params.update(queue=st.session_state["queue"]),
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
    controls.attempt(lambda: dataset.queues.bring_back_skipped(queue))()
    st.session_state["skips_brought_back"] = st.session_state.get("skips_brought_back", 0) + 1
