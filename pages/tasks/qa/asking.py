"""Any question: the best answers, retrieved and re-ranked, or an answer of the user's own."""

from functools import partial

import streamlit as st

from core.common.errors import UserError
from core.common.files import text_digest
from core.common.language import tr
from core.kkbert.questions import LABEL
from medrounds.roles import Role
from medrounds.tasks.qa import asking
from medrounds.tasks.qa.dataset import MAX_TYPED_LENGTH, QADataset
from pages.tasks.qa import inspector
from pages.tasks.qa.wording import CHOICES, LABELS, scored
from pages.ui import actions, controls

TOPS = (5, 10, 20, 50)
MOST_QUESTION_CHARACTERS = 500
"""The question is kept in the address, which a server takes only up to some length."""
ASKED, INSPECTED = "qa_asked", "qa_inspected"
QUESTION, OWN = "ask", "qa_own_answer"


@st.fragment
def show(dataset: QADataset) -> None:
    """Draw the Ask tab: a typed question, its best answers, and the chosen pair inspected."""
    left, right = st.columns([1, 1.9])
    answer: str | None = None
    handicap = 0.0
    with left, controls.errors_shown():
        question = st.text_input(
            tr("Question"),
            placeholder="高血压能喝酒吗？",
            max_chars=MOST_QUESTION_CHARACTERS,
            key=QUESTION,
            bind="query-params",
            persist_state="session",
        ).strip()
        own = st.text_input(tr("Your own answer (optional)"), max_chars=MAX_TYPED_LENGTH, key=OWN)
        if answer := own.strip():
            _own_answer(dataset)
        elif question:
            answer, handicap = _best_answers(dataset, question)
    with right, controls.errors_shown():
        if answer:
            item = dataset.item_of(question, answer)
            inspector.show(dataset, question, answer, item, asked=True, handicap=handicap)
        else:
            st.info(
                tr(
                    "Type a question to find its best answers. Type an answer too, to inspect that pair."
                )
            )


def _own_answer(dataset: QADataset) -> None:
    """The buttons judge what the two fields hold at the click."""
    with st.container(horizontal=True, gap="xsmall"):
        for choice in CHOICES:
            actions.button(
                "qa.judge_own_answer",
                tr(choice.label),
                partial(_judge, dataset, choice.values[0]),
                about=(dataset.id, choice.values),
                reads={"question": QUESTION, "answer": OWN},
                needs=(dataset, Role.ANNOTATOR),
            )


def _judge(dataset: QADataset, judgement: str, question: str, answer: str) -> None:
    dataset.judge(dataset.add_pair(question, answer), judgement)


def _asked(dataset: QADataset, question: str, top: int) -> list[str]:
    """The question's best answers, kept so that they stay in place while the user judges them."""
    wish = dataset.id, dataset.import_revision, dataset.models.live_number(), question, top
    # The bar's place is always there, or the answers below would be drawn twice as it comes and goes.
    with controls.page_progress() as progress:
        if st.session_state.get(ASKED, [None])[0] != wish:
            st.session_state[ASKED] = (
                wish,
                dataset.ask(question, top, progress=progress)["answer"].tolist(),
            )
    return st.session_state[ASKED][1]


def _best_answers(dataset: QADataset, question: str) -> tuple[str | None, float]:
    """Draw them whole, each with its own buttons. Return the one to inspect, and its handicap."""
    if dataset.models.live_number() is None:
        st.caption(
            tr("Finding answers needs a trained model. Until then, type an answer yourself.")
        )
        return None, 0
    answers = _asked(dataset, question, st.session_state.get("qa_top", TOPS[0]))
    scores = dataset.compare_answers(question, answers).set_index("answer")
    of_question, chosen = st.session_state.get(INSPECTED, (None, None))
    chosen = chosen if of_question == question and chosen in answers else answers[0]
    with st.container(height=400, border=False, gap="xsmall"):
        for place, (answer, probability, is_match, _) in enumerate(scores.itertuples()):
            with st.container(border=True, gap="xxsmall", key=f"qa-answer-{place}"):
                _card(dataset, question, answer, scored(probability, is_match), answer == chosen)
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        label = tr("Answers shown")
        st.segmented_control(
            label, TOPS, default=TOPS[0], required=True, key="qa_top", label_visibility="collapsed"
        )
        count = len(asking.index(dataset).rows)
        st.caption(
            tr("The best of {count:,} answers.", count=count)
            if asking.searches_meaning(dataset)
            else tr("The best of {count:,} answers, among those with similar words.", count=count)
        )
    return chosen, float(scores.at[chosen, "handicap"])


def _card(dataset: QADataset, question: str, answer: str, score: str, is_chosen: bool) -> None:
    def judge(judgement: str, typed: str, own: str) -> None:
        if (typed.strip(), own.strip()) != (question, ""):
            raise UserError(tr("The texts have changed, so nothing was judged. Look again."))
        st.session_state[INSPECTED] = question, answer
        _judge(dataset, judgement, question, answer)

    item = dataset.item_of(question, answer)
    label = None if item is None else dataset.answers_about(item).get(LABEL)
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        st.markdown(" · ".join([score, tr(LABELS[label])]))
        st.button(
            tr("Shown on the right") if is_chosen else tr("Why this score?"),
            key=f"qa_inspect_{text_digest(question, answer)}",
            on_click=st.session_state.update,
            args=({INSPECTED: (question, answer)},),
            disabled=is_chosen,
            type="tertiary",
        )
    st.text(answer)
    with st.container(horizontal=True, gap="xsmall"):
        for choice in CHOICES:
            actions.button(
                "qa.judge_found_answer",
                tr(choice.label),
                partial(judge, choice.values[0]),
                about=(dataset.id, question, answer, choice.values),
                reads={"typed": QUESTION, "own": OWN},
                needs=(dataset, Role.ANNOTATOR),
            )
