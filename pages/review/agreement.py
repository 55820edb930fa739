"""How far people agree, and how each of them is getting on."""

import json

import pandas as pd
import streamlit as st

from core.common.language import tr
from medrounds.dataset import Dataset
from pages.ui import controls
from pages.wording import TIME, Wording

SHARE = st.column_config.NumberColumn(format="percent")
SCORE = st.column_config.NumberColumn(format="%.2f")


def show(dataset: Dataset, wording: Wording) -> None:
    """Draw the tables of agreement between people who answered the same items."""
    overall = dataset.review.agreement()
    if overall.empty:
        st.info(
            tr(
                "No item has two people's answers yet. Start a queue with an overlap on the Team page."
            )
        )
        return
    left, right = st.columns(2, gap="large")
    with left:
        st.subheader(tr("Krippendorff's alpha"), anchor=False)
        table = overall.assign(question=overall["question"].map(wording.question))
        _table(table, [tr("Question"), *_shares(), "α"])
        st.caption(
            tr(
                "1 is full agreement and 0 is what chance gives. It is empty where only one answer "
                "was ever given, and unsteady on fewer than some dozens of items."
            )
        )
        _between_classes(dataset, wording)
    with right:
        question = st.selectbox(tr("Question"), overall["question"], format_func=wording.question)
        _confusion(dataset, wording, question)
        st.subheader(tr("Cohen's kappa, the least agreed first"), anchor=False)
        pairs = dataset.review.pairwise(question).sort_values("kappa")
        _table(pairs, [tr("Person"), tr("With"), *_shares(), "κ"])


def _confusion(dataset: Dataset, wording: Wording, question: str) -> None:
    confusion = dataset.review.confusion(question).round(1)
    answers = list(map(json.loads, confusion.index))
    if any(isinstance(each, list | dict) for each in answers):
        return  # No two boxes are the same, so they would each have a row and a column.
    names = [wording.answer(question, each) for each in answers]
    st.subheader(tr("Which answers meet on one item"), anchor=False)
    st.dataframe(confusion.set_axis(names).set_axis(names, axis=1))
    st.caption(tr("Each answer counts once. Whatever lies off the diagonal is disagreement."))


def _shares() -> list[str]:
    return [tr("Items"), tr("Agree"), tr("By chance")]


def _between_classes(dataset: Dataset, wording: Wording) -> None:
    yes = {question: topic.choices[0].values[0] for question, topic in wording.topics.items()}
    found = dataset.review.class_confusion(yes)
    if not found.empty:
        st.subheader(tr("Classes taken for one another"), anchor=False)
        titles = {column: found[column].map(wording.question) for column in ("question", "instead")}
        names = [tr("One person said yes to"), tr("Another said no, and yes to"), tr("Items")]
        _table(found.assign(**titles), names)


def _table(table: pd.DataFrame, names: list[str]) -> None:
    st.dataframe(
        table.round(3).set_axis(names, axis=1),
        hide_index=True,
        column_config={tr("Agree"): SHARE, tr("By chance"): SHARE, "α": SCORE, "κ": SCORE},
        height=controls.table_height(len(table), 250),
        placeholder="",
    )


def people(dataset: Dataset, _wording: Wording) -> None:
    """Draw a table of each person's answers, speed and rulings."""
    table = dataset.review.people()
    if table.empty:
        st.info(tr("Nobody has answered anything here yet."))
        return
    names = [
        tr("Person"),
        tr("Answers given"),
        tr("Ruled on"),
        tr("Upheld"),
        tr("Seconds a decision"),
        tr("Last active (UTC)"),
    ]
    table = table.set_axis(names, axis=1).set_index(tr("Person"))
    for queue in dataset.queues.all():
        done = dataset.queues.shares(queue).set_index("person")["done"]
        table[tr("In “{name}”", name=queue.name)] = done.reindex(table.index, fill_value=0)
    formats = {tr("Seconds a decision"): SCORE, tr("Last active (UTC)"): TIME}
    st.dataframe(
        table.sort_values(tr("Answers given"), ascending=False),
        column_config=formats,
        placeholder="",
    )
    st.caption(
        tr(
            "Pace is the median time between decisions, breaks of five minutes aside. Rulings fall "
            "mostly on disputes, so the share upheld is lower than a person's accuracy."
        )
    )
