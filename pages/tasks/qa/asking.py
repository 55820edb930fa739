"""Any question: the best answers, retrieved and re-ranked, or an answer of the user's own."""

from functools import partial

import pandas as pd
import streamlit as st

from core.common.language import tr, tr_parts
from medrounds.roles import Role
from medrounds.tasks.qa import asking
from medrounds.tasks.qa.dataset import MAX_TYPED_LENGTH, QADataset
from pages.tasks.qa import inspector
from pages.tasks.qa.wording import CHOICES
from pages.ui import controls

TOPS = (5, 10, 20, 50)
ASKED = "qa_asked"


@st.fragment
def show(dataset: QADataset) -> None:
    """Draw the Ask tab: a typed question, its best answers, and the chosen pair inspected."""
    left, right = st.columns([1, 2.3])
    answer = None
    with left, controls.errors_shown():
        question = st.text_input(
            tr("Question"), placeholder="高血压能喝酒吗？", max_chars=MAX_TYPED_LENGTH
        ).strip()
        own = st.text_input(tr("Your own answer (optional)"), max_chars=MAX_TYPED_LENGTH).strip()
        answer = own or (_best_answer(dataset, question) if question else None)
    if not answer:
        right.info(
            tr(
                "Type a question to find its best answers. Type an answer too, to inspect "
                "that pair."
            )
        )
        return
    with left, st.container(horizontal=True, gap="xsmall"):
        for choice in CHOICES:
            save = controls.attempt(
                partial(_judge, dataset, question, answer, choice.values[0]), tr("Saved.")
            )
            st.button(
                tr(choice.label),
                on_click=save,
                disabled=not (question and dataset.may(Role.ANNOTATOR)),
            )
        st.button(tr("Undo"), on_click=controls.attempt(dataset.undo, tr("Undone.")))
    with right:
        _inspect(dataset, question, answer)


@st.fragment
def _inspect(dataset: QADataset, question: str, answer: str) -> None:
    with controls.errors_shown():
        inspector.show(dataset, question, answer, dataset.item_of(question, answer))


def _judge(dataset: QADataset, question: str, answer: str, judgement: str) -> None:
    dataset.judge(dataset.add_pair(question, answer), judgement)


def _asked(dataset: QADataset, question: str, top: int) -> tuple[pd.DataFrame, str]:
    """The question's best answers, kept so that they stay the same while the user reads them."""
    wish = dataset.import_revision, dataset.models.live_number(), question, top
    if st.session_state.get(ASKED, [None])[0] != wish:
        with controls.page_progress() as progress:
            found = dataset.ask(question, top, progress=progress)
        index = asking.index(dataset).index
        source = tr(
            "From {count:,} answers ({index}), re-ranked by the model.",
            count=len(index),
            index=tr_parts(index.description),
        )
        st.session_state[ASKED] = wish, found, source
    return st.session_state[ASKED][1:]


def _best_answer(dataset: QADataset, question: str) -> str | None:
    version = dataset.models.live()
    if version is None:
        st.caption(
            tr("Finding answers needs a trained model. Until then, type an answer yourself.")
        )
        return None
    top = st.session_state.get("qa_top", TOPS[0])
    found, source = _asked(dataset, question, top)
    columns = {
        "probability": st.column_config.NumberColumn(tr("Match"), format="%.0f%%", width=55),
        "answer": st.column_config.TextColumn(tr("Answer"), width=225),
        "retrieved": st.column_config.NumberColumn(
            tr("Before"), help=tr("Its place before re-ranking"), width=55
        ),
    }
    table = st.dataframe(
        found.assign(probability=100 * found["probability"]),
        column_order=list(columns),
        column_config=columns,
        hide_index=True,
        height="content" if len(found) <= TOPS[0] else 235,
        on_select="rerun",
        selection_mode="single-row-required",
        key=f"qa_answers {dataset.id} {version} {top} {question}",
    )
    st.segmented_control(tr("Answers shown"), TOPS, default=TOPS[0], required=True, key="qa_top")
    st.caption(source)
    return found["answer"][next(iter(table["selection"]["rows"]), 0)]
