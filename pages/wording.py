"""The log's questions, answers, items and actions, in the reader's words."""

import json
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import streamlit as st

from core.common.language import tr, trn
from core.formats.imported import WHOLE_DATASET
from core.vocabulary import VOCABULARY
from medrounds.dataset import Dataset
from medrounds.team.actions import Action, Change
from pages.task_view import Topic
from pages.tasks import topics_of, view_of

TIME = st.column_config.DatetimeColumn(format="YYYY-MM-DD HH:mm:ss")
MOST_NAMED = 3
"""An action on more items than this gives their number instead of their names."""


class Wording:
    """Puts one data set's log into the reader's words, which its task's `TaskView` supplies."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset, self._view = dataset, view_of(dataset.task)

    @cached_property
    def topics(self) -> dict[str, Topic]:
        """The questions that one key answers, with the same values for every item."""
        topics = topics_of(self._dataset).items()
        return {question: each for question, each in topics if not self._dataset.proposes(question)}

    def question(self, question: str, item: str = WHOLE_DATASET) -> str:
        """The question's title. Some, such as a keyword's, can say more if given their `item`."""
        if question in VOCABULARY:
            return tr("Entity class in use")
        if question in self.topics:
            return self.topics[question].title
        return self._view.question_title(self._dataset, question, item) or question

    def answer(self, question: str, value: Any) -> str:
        """The label of the choice with this value, or else the task's words for it."""
        for choice in self.topics[question].choices if question in self.topics else []:
            if choice.values[0] == value:
                return tr(choice.label)
        if value is None:
            return tr("(withdrawn)")
        if question in VOCABULARY:
            return value["class_name"]
        if title := self._view.answer_title(self._dataset, question, value):
            return title
        if isinstance(value, bool):
            return tr("Yes") if value else tr("No")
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
        return [
            tr("(the data set)") if not key else key if title == key else f"{title} ({key})"
            for key, title in zip(keys, self._view.item_titles(self._dataset, keys), strict=True)
        ]

    def action(self, action: Action) -> str:
        """What the action did, in one line."""
        changes = action.changes
        count = trn("{count:,} answer changed", "{count:,} answers changed", action.size)
        if not changes:
            return count
        words = self._view.describe(self._dataset, changes) or self._changes(changes) or count
        return tr("Ruling: {action}", action=words) if action.is_ruling else words

    def _changes(self, changes: list[Change]) -> str | None:
        """None if they are too many and too unlike for one line."""
        items = list(dict.fromkeys(change.item for change in changes))
        alike = {(each.question, repr(each.value)): each for each in changes}.values()
        if len(alike) > (MOST_NAMED if len(items) == 1 else 1):
            return None
        said = "; ".join(
            f"{self.question(question, item)} → {self.answer(question, value)}"
            for item, question, value, _ in alike
        )
        if items == [WHOLE_DATASET]:
            return said
        if len(items) > MOST_NAMED:
            return f"{trn('{count:,} item', '{count:,} items', len(items))} · {said}"
        return f"{', '.join(self._view.item_titles(self._dataset, items))} · {said}"
