"""Review's view of what stories' audiences said."""

from functools import partial
from typing import Any

import streamlit as st

from core.common.language import tr, trn
from core.medst import questions
from medrounds.dataset import Dataset
from medrounds.stories import feedback, wording
from medrounds.stories.feedback import Answer, Feedback, Said
from pages.tasks import view_of
from pages.ui import controls, navigation
from pages.ui.text import literal

MOST_SHOWN = 20
WIDTHS = [4, 1.5, 1.5, 1.8, 2.6]


def show(dataset: Dataset, _wording: object = None) -> None:
    if not (waiting := feedback.waiting(dataset)):
        st.info(tr("No feedback is waiting. It comes from “What do you think?” in a story."))
        return
    st.caption(
        trn(
            "{count:,} reply is waiting. It trains nothing unless you make an answer your ruling.",
            "{count:,} replies are waiting. They train nothing unless you make an answer your ruling.",
            len(waiting),
        )
    )
    for each in waiting[:MOST_SHOWN]:
        with st.container(border=True, gap="xsmall"):
            _reply(dataset, each)


def _reply(dataset: Dataset, reply: Feedback) -> None:
    said = reply.said
    person = reply.person or tr("{name}, by link", name=said.name or tr("A visitor"))
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"**{literal(person)}**", width="content")
        time = f"{reply.time:%Y-%m-%d %H:%M}"
        st.caption(tr("{time} UTC · model version {number}", time=time, number=said.version))
        if said.question:
            place = view_of(dataset.task).address(dataset, said.item, said.question)
            navigation.link(dataset.task.name, tr("Open the case"), dataset, **place)
        done = controls.attempt(partial(feedback.close, dataset, reply.id))
        st.button(tr("Done with this"), f"close_{reply.id}", on_click=done)
    st.text(_subject(dataset, said))
    if said.comment:
        st.text(f"“{said.comment}”")
    if said.answers:
        headings = ["", tr("Their answer"), tr("The model"), tr("Label when pinned")]
        for column, heading in zip(st.columns(WIDTHS), headings, strict=False):
            column.caption(heading)
    for place, answer in enumerate(said.answers):
        _answer(dataset, reply, place, answer)
    if said.is_held_out and dataset.task.name != "entities" and any(map(_is_news, said.answers)):
        st.caption(
            tr(
                "This case is held out. Correcting only those that the model fails flatters its score."
            )
        )


def _subject(dataset: Any, said: Said) -> str:
    if dataset.task.name != "patients":
        return said.about
    return f"{dataset.catalogue().patient_of(said.item)} · {questions.title(said.about)}"


def _is_news(answer: Answer) -> bool:
    return answer.can_be_ruled and answer.given != answer.ask.label


def _answer(dataset: Dataset, reply: Feedback, place: int, answer: Answer) -> None:
    ask = answer.ask
    *columns, last = st.columns(WIDTHS, vertical_alignment="center")
    texts = [wording.question(ask), *map(wording.answer, (answer.given, ask.model, ask.label))]
    for column, text in zip(columns, texts, strict=True):
        column.text(text)
    if answer.is_ruled:
        last.badge(tr("Made a ruling"), color="green", icon=":material/gavel:")
    elif _is_news(answer):
        adopt = controls.attempt(partial(feedback.adopt, dataset, reply.id, place))
        last.button(tr("Make it my ruling"), f"adopt_{reply.id}_{place}", on_click=adopt)
