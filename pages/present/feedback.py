"""Review's view of what stories' audiences said."""

from functools import partial

import streamlit as st

from core.common.language import tr, trn
from medrounds.dataset import Dataset
from medrounds.stories import feedback
from medrounds.stories.feedback import Answer, Feedback
from medrounds.stories.offers import case_class
from pages.tasks import view_of
from pages.ui import actions, navigation
from pages.ui.text import literal

MOST_SHOWN = 20
WIDTHS = [4, 1.5, 1.5, 1.8, 2.6]


def show(dataset: Dataset, _wording: object = None) -> None:
    """The replies that are waiting for a reviewer, oldest first."""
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
    content, kind = reply.content, case_class(dataset)
    person = reply.person or tr("{name}, by link", name=content.name or tr("A visitor"))
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"**{literal(person)}**", width="content")
        time = f"{reply.time:%Y-%m-%d %H:%M}"
        st.caption(tr("{time} UTC · model version {number}", time=time, number=content.version))
        if content.question:
            address = view_of(dataset.task).address(dataset, content.item, content.question)
            navigation.link(dataset.task.name, tr("Open the case"), dataset, **address)
        actions.button(
            "feedback.close",
            tr("Done with this"),
            partial(feedback.close, dataset, reply.id),
            about=reply.id,
            shown=content.said,
            now=partial(_said_now, dataset, reply),
            done=tr("Closed the reply of {name}.", name=person),
        )
    st.text(kind.feedback_title(dataset, content.item, content.about))
    if content.comment:
        st.text(f"“{content.comment}”")
    if content.answers and not content.is_blind:
        st.badge(tr("Not blind: the model’s answer had been shown before"), color="orange")
    if content.answers:
        headings = ["", tr("Their answer"), tr("The model"), tr("Label when pinned")]
        for column, heading in zip(st.columns(WIDTHS), headings, strict=False):
            column.caption(heading)
    for place, answer in enumerate(content.answers):
        _answer(dataset, reply, place, answer)
    if content.is_held_out and kind.rulings_bias_score and any(map(_is_news, content.answers)):
        st.caption(
            tr(
                "This case is held out. Correcting only those that the model fails flatters its score."
            )
        )


def _is_news(answer: Answer) -> bool:
    return answer.can_be_ruled and answer.given != answer.poll.label


def _answer(dataset: Dataset, reply: Feedback, place: int, answer: Answer) -> None:
    poll, kind = answer.poll, case_class(dataset)
    *columns, last = st.columns(WIDTHS, vertical_alignment="center")
    texts = [kind.poll_text(poll), *map(kind.answer_text, (answer.given, poll.model, poll.label))]
    for column, text in zip(columns, texts, strict=True):
        column.text(text)
    if answer.is_ruled:
        last.badge(tr("Made a ruling"), color="green", icon=":material/gavel:")
    elif _is_news(answer):
        with last:
            actions.button(
                "feedback.adopt",
                tr("Make it my ruling"),
                partial(feedback.adopt, dataset, reply.id, place),
                about=(reply.id, place),
                shown=reply.content.said,
                now=partial(_said_now, dataset, reply),
            )


def _said_now(dataset: Dataset, reply: Feedback) -> tuple[str, ...] | None:
    """Its author can change a reply while a reviewer is reading it."""
    return next((e.content.said for e in feedback.waiting(dataset) if e.id == reply.id), None)
