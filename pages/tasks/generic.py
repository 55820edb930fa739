"""The page and the cards of a task that has no view of its own, made from what it declares."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import streamlit as st

from core.common.language import tr, trn
from medrounds.dataset import Dataset
from medrounds.roles import Role
from pages.task_view import TaskView, Topic
from pages.ui import controls, jobs, navigation
from pages.ui.lineage import show_label_lineage
from pages.widgets.labeler import Choice, Queue, Row, Run, labeler

ROWS = 30


class GenericView(TaskView):
    """Shows an item as the text of its `identity` columns. `TaskView` explains each member."""

    def render(self) -> None:
        with st.container(horizontal=True, vertical_alignment="center"):
            with st.container(width=260):
                dataset = controls.choose_dataset(self.task)
            controls.sample_badge(dataset)
            navigation.link("models", tr("Models"), dataset)
        jobs.background_work(dataset)
        jobs.run_problems(dataset)
        if topics := {topic.question: topic for topic in self.topics(dataset)}:
            st.fragment(self._browse)(dataset, topics)
        else:
            st.dataframe(dataset.items().head(1000), hide_index=True)

    def address(self, dataset: Dataset, item: str, question: str) -> dict[str, str]:
        return {"item": item, "question": question}

    def topics(self, dataset: Dataset) -> list[Topic]:
        return [
            Topic(
                asked.question,
                tr(asked.title),
                [Choice(answer, [answer], tone) for answer, tone in asked.answers.items()],
            )
            for asked in self.task.questions
        ]

    def candidates(self, dataset: Dataset, question: str) -> list[str]:
        answered = dataset.answers(question)["value"].notna().to_numpy()
        return dataset.items("id")["id"].iloc[np.argsort(answered, kind="stable")].tolist()

    def cards(
        self, dataset: Dataset, question: str, items: Sequence[str], blind: bool
    ) -> list[Row]:
        texts, cards = dataset.items(*self.task.identity), []
        for item, row in zip(items, dataset.rows_of(items), strict=True):
            cells = [] if row < 0 else texts.iloc[row].dropna()
            guess = None if blind or row < 0 else dataset.live_answer(item, question)
            note = "" if guess is None else tr("The model says: {answer}", answer=tr(str(guess)))
            lines: list[list[Run]] = [[(str(cell), "")] for cell in cells]
            cards.append(Row(item, [question], [None], item, lines, note=note))
        return cards

    def _browse(self, dataset: Dataset, topics: dict[str, Topic]) -> None:
        main, side = st.columns([2.2, 1], gap="medium")
        linked, asked = st.query_params.get("item"), st.query_params.get("question")
        with side:
            topic = topics[
                st.selectbox(
                    tr("Question"),
                    topics,
                    [*topics].index(asked) if asked in topics else 0,
                    format_func=lambda question: topics[question].title,
                )
            ]
            words = st.text_input(tr("Search")).split()
            unlabelled = st.toggle(tr("To label"))
        name = f"{dataset.id} {topic.question} {words} {unlabelled} {linked}"
        # The list is a window that follows the cursor. A link places it, unless a filter is set.
        if st.session_state.get("generic_list") == name:
            first = (st.session_state.get("labeler", {}).get("place") or {}).get("item")
        else:
            first = None
        st.session_state["generic_list"] = name
        first = first or (None if words or unlabelled else linked)
        with main, controls.errors_shown():
            choices = topic.choices if dataset.may(Role.ANNOTATOR) else []
            load = partial(self._window, dataset, topic, words, unlabelled, first)
            item = labeler(dataset, name, choices, load, height=470, follow=True)
            if item is not None:
                titles = {question: each.title for question, each in topics.items()}
                with side:
                    show_label_lineage(dataset, item, lambda each: titles.get(each, each))

    def _window(
        self, dataset: Dataset, topic: Topic, words: list[str], unlabelled: bool, first: str | None
    ) -> Queue:
        """The rows that pass the filters, from the item `first` on."""
        labels = dataset.answers(topic.question)["value"]
        passes = labels.isna().to_numpy() if unlabelled else np.ones(len(labels), bool)
        if words:
            passes = passes & dataset.text_search("id", *self.task.identity).holding_all(words)
        found = np.flatnonzero(passes)
        shown = found[found >= (dataset.rows_of([first])[0] if first else 0)][:ROWS]
        items = dataset.items("id")["id"].iloc[shown].tolist()
        own = dataset.own_answers(topic.question, items)
        cards = self.cards(dataset, topic.question, items, blind=False)
        rows = [
            replace(
                card,
                answers=[own.get(card.item)],
                badges=[tr("No label") if pd.isna(label) else tr(str(label))],
            )
            for card, label in zip(cards, labels.iloc[shown], strict=True)
        ]
        return Queue(rows, trn("{count:,} item", "{count:,} items", len(found)))
