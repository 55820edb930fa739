"""The log's questions, values and items, in the words that the labeler uses for them."""

import json
from collections.abc import Iterable
from typing import Any

import streamlit as st

from core.common.language import tr
from core.vocabulary import VOCABULARY
from medrounds.dataset import Dataset
from pages.tasks import topics_of

TIME = st.column_config.DatetimeColumn(format="YYYY-MM-DD HH:mm:ss")


class Wording:
    """Puts one data set's questions, answers and items into the reader's words."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        self.topics = topics_of(dataset)

    def question(self, question: str) -> str:
        """The question's title, or its stored text if no queue can ask it."""
        if question in VOCABULARY:
            return tr("Entity class in use")
        return self.topics[question].title if question in self.topics else question

    def answer(self, question: str, value: Any) -> str:
        """The label of the choice with this value, or else the value as text."""
        for choice in self.topics[question].choices if question in self.topics else []:
            if choice.values[0] == value:
                return tr(choice.label)
        if value is None:
            return tr("(withdrawn)")
        if question in VOCABULARY:
            return value["class_name"]
        return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)

    def find_item(self, text: str) -> str:
        """The id of the item whose id or name is `text`. If there is none, `text` itself."""
        if self._dataset.rows_of([text])[0] < 0:
            items = self._dataset.items("id", *self._dataset.task.identity)
            for column in items.columns[1:]:
                if (found := items[column].astype("str") == text).any():
                    return items["id"].iloc[found.argmax()]
        return text

    def items(self, keys: Iterable[str]) -> list[str]:
        """For each id, the start of the item's name or text, followed by the id."""
        keys = list(keys)
        rows, items = (
            self._dataset.rows_of(keys),
            self._dataset.items(*self._dataset.task.identity, "id"),
        )
        names = items.iloc[:, 0].take(rows).tolist()
        return [
            f"{str(name)[:60]} ({key})" if row >= 0 else key or tr("(the data set)")
            for key, row, name in zip(keys, rows, names, strict=True)
        ]
