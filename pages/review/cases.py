"""Disputes and flags, each in its task's own view, ruled by one key."""

from collections import Counter
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import pandas as pd
import streamlit as st

from core.common.files import text_digest
from core.common.language import tr, tr_noop, trn
from medrounds.dataset import Dataset
from medrounds.team.review import Case, Kind
from pages.tasks import cards_of, suspects_of, view_of
from pages.ui import actions, controls, joining
from pages.widgets.labeler import Choice, Queue, Row, Run, labeler
from pages.wording import TIME, Wording

ROWS = 20
MOST_RULED = 200
Shown = Kind | Literal["suspect"]
KINDS: dict[Shown, tuple[str, str]] = {
    "disputed": (
        tr_noop("Disputed"),
        tr_noop("No answer has a majority, so these stay out of training."),
    ),
    "outvoted": (tr_noop("Outvoted"), tr_noop("A majority holds, and someone answered otherwise.")),
    "flagged": (tr_noop("Flagged"), tr_noop("Someone asked for a reviewer's eye.")),
    "suspect": (
        tr_noop("Doubted by the model"),
        tr_noop("The live model doubts these labels, the worst first."),
    ),
    "ruled": (
        tr_noop("Ruled"),
        tr_noop("A ruling holds whatever the votes are. A key changes it."),
    ),
}
NOTE_FROM = {"flag": tr_noop("Flag from {person}: "), "comment": tr_noop("Comment from {person}: ")}
# For questions whose answers are no fixed choices, such as a box, a key takes one of those given.
MOST_GIVEN = 4


def show(dataset: Dataset, wording: Wording) -> None:
    """Draw the cases of one kind, such as disputes, in a labeler whose keys are rulings."""
    main, side = st.columns([3.4, 1], gap="medium")
    with side:
        kind = _choose_kind()
        st.caption(tr(KINDS[kind][1]))
        blind = not st.toggle(tr("Show the model's view"))
        counts = _counts(dataset, kind)
        if counts:
            question = _choose_question(list(counts), wording)
            if len(counts) > 1:
                st.caption(tr("{questions:,} questions have such cases.", questions=len(counts)))
    with main:
        if counts:
            with st.container(key="card_question"):
                st.text(wording.question(question))
            _rule(dataset, wording, kind, question, blind)
        else:
            st.info(
                tr("There are none. They come from shared items, flags and a live model's doubts.")
            )


def _unruled_suspects(dataset: Dataset) -> list[Case]:
    doubted = suspects_of(dataset)
    return [case for case in dataset.review.about(doubted) if case.ruling is None]


def _counts(dataset: Dataset, kind: Shown) -> dict[str, int]:
    if kind == "suspect":
        return Counter(case.question for case in _unruled_suspects(dataset))
    return dataset.review.counts(kind)


def _cases(dataset: Dataset, kind: Shown, question: str) -> list[Case]:
    if kind == "suspect":
        return [case for case in _unruled_suspects(dataset) if case.question == question][:ROWS]
    return dataset.review.cases(kind, question, MOST_RULED if kind == "ruled" else ROWS)


def _choose_kind() -> Shown:
    asked = st.query_params.get("cases")
    st.session_state["cases"] = asked if asked in KINDS else "disputed"
    return st.radio(
        tr("Show"),
        KINDS,
        format_func=lambda kind: tr(KINDS[kind][0]),
        key="cases",
        on_change=lambda: st.query_params.update(cases=st.session_state["cases"]),
    )


def _choose_question(questions: list[str], wording: Wording) -> str:
    """The address holds a hash, since a question may quote a patient's report."""
    tags = {text_digest(question)[:10]: question for question in questions}
    asked = st.query_params.get("question")
    st.session_state["question"] = asked if asked in tags else next(iter(tags))
    tag = st.selectbox(
        tr("Question"),
        tags,
        format_func=lambda tag: wording.question(tags[tag]),
        key="question",
        on_change=lambda: st.query_params.update(question=st.session_state["question"]),
    )
    return tags[tag]


@st.fragment
def _rule(dataset: Dataset, wording: Wording, kind: Shown, question: str, blind: bool) -> None:
    topic = wording.topics.get(question)

    def load() -> Queue:
        cases = _cases(dataset, kind, question)
        keys, notes = [case.item for case in cases], dataset.notes.open()
        notes = notes[(notes["question"] == question) & (notes["kind"] != "skip")]
        shown = {row.item: row for row in cards_of(dataset, question, keys, blind)}
        rows = [
            _row(_with_pictures(dataset, shown[case.item], case, blind), case, notes, wording)
            for case in cases
            if case.item in shown
        ]
        left = _counts(dataset, kind).get(question, 0)
        empty = tr("That was the last one for this question.")
        return Queue(
            rows,
            trn(
                "{count:,} case here. Your key is the ruling.",
                "{count:,} cases here. Your key is the ruling.",
                left,
            ),
            empty,
        )

    with controls.errors_shown():
        choices = topic.choices if topic else _numbered_choices(_cases(dataset, kind, question))
        name = f"review {kind} {question} {blind}"
        item = labeler(
            dataset,
            name,
            choices,
            load,
            layout="card",
            height=470,
            follow=True,
            ruling=True,
            blind=blind,
        )
        with actions.following("case"):
            joining.item_links(dataset, item)


def _numbered_choices(cases: list[Case]) -> list[Choice]:
    most = min(MOST_GIVEN, max((len(_given(case)) for case in cases), default=0))
    return [Choice(tr("Answer {number}", number=at + 1), [], "yes") for at in range(most)]


def _given(case: Case) -> list[Any]:
    """People's different answers. They may be lists, so no set can hold them."""
    values = list(case.votes.values())
    return [value for at, value in enumerate(values) if value not in values[:at]]


def _with_pictures(dataset: Dataset, card: Row, case: Case, blind: bool) -> Row:
    """With a picture of each answer, where the task can draw one, beside any of the model's."""
    given = enumerate(_given(case), 1)
    answers = [(value, tr("Answer {number}", number=number)) for number, value in given]
    answers += [(case.imported, tr("the imported file"))] * (case.imported is not None)
    draw = partial(view_of(dataset.task).answer_picture, dataset, case.item, case.question)
    pictures = [(url, caption) for value, caption in answers if (url := draw(value))]
    return replace(card, figures=[*pictures, *([] if blind and pictures else card.figures)])


def _row(card: Row, case: Case, notes: pd.DataFrame, wording: Wording) -> Row:
    values, is_fixed = _given(case), case.question in wording.topics
    lines: list[list[Run]] = [
        [
            ("" if is_fixed else tr("Answer {number}: ", number=number), "strong"),
            (wording.answer(case.question, value), "strong"),
            (f" — {', '.join(name for name, own in case.votes.items() if own == value)}", ""),
        ]
        for number, value in enumerate(values, 1)
    ]
    if case.imported is not None:
        lines.append(
            [
                (wording.answer(case.question, case.imported), "strong"),
                (" — " + tr("the imported file"), ""),
            ]
        )
    lines += [
        [(tr(NOTE_FROM[note.kind], person=note.person), "muted"), (note.text or "—", "")]
        for note in notes[notes["item"] == case.item].itertuples()
    ]
    options = None if is_fixed else [[value] for value in values]
    return replace(
        card, questions=[case.question], answers=[case.ruling], aside=lines, options=options
    )


def notes(dataset: Dataset, wording: Wording) -> None:
    """Draw the open flags, comments and skips, with a button that closes the selected ones."""
    found = dataset.notes.open()[::-1]
    if found.empty:
        st.info(tr("No flag, comment or skip is open. People add them in a queue with F, N and S."))
        return
    table = pd.DataFrame(
        {
            tr("Time (UTC)"): found["time"],
            tr("Person"): found["person"],
            tr("Kind"): found["kind"].map(
                {"skip": tr("Skip"), "flag": tr("Flag"), "comment": tr("Comment")}
            ),
            tr("Item"): wording.items(found["item"]),
            tr("Question"): list(map(wording.question, found["question"], found["item"])),
            tr("Text"): found["text"],
        }
    )
    key = f"notes_{text_digest(*found['id'])}"
    chosen = st.dataframe(
        table,
        hide_index=True,
        on_select="rerun",
        column_config={tr("Time (UTC)"): TIME},
        key=key,
    )["selection"]["rows"]
    actions.button(
        "review.close_notes",
        tr("Close the selected"),
        lambda state: _close(dataset, found["id"].iloc[state["selection"]["rows"]].tolist()),
        about=key,
        reads={"state": key},
        done=lambda count: trn("Closed {count:,} note.", "Closed {count:,} notes.", count),
        disabled=not chosen,
        help=tr("A closed skip may be handed to that person again."),
    )


def _close(dataset: Dataset, ids: list[str]) -> int:
    dataset.notes.close(*ids)
    return len(ids)
