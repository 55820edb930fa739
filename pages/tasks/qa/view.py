"""How the shared pages show questions and answers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from pydantic import TypeAdapter

from core.common.language import tr_noop
from core.questions import Question
from pages.task_view import ImportWording, TaskView, Topic
from pages.widgets.labeler import Row

if TYPE_CHECKING:
    from fastapi import APIRouter

    from medrounds.tasks.qa.dataset import QADataset


class QAView(TaskView["QADataset"]):
    """`TaskView` explains each member."""

    title = tr_noop("QA")
    icon = ":material/forum:"
    import_wording = ImportWording(
        formats=[
            tr_noop(
                "**A table with `question` and `answer`** (问题, 答案), and `id` and `label` if you have "
                "them. If every pair is labelled as a match, pairs that do not match are sampled for you."
            ),
            tr_noop("The cMedQA, webMedQA or Toyhom files as they are published."),
            tr_noop("Conversations, Huatuo, or an export of Label Studio, doccano or Prodigy."),
            tr_noop("Under More files: a knowledge graph and synonyms, as tables or `.spo`."),
        ],
        options={"graph": tr_noop("A knowledge graph"), "aliases": tr_noop("Synonyms")},
        columns={
            "question": tr_noop("Question"),
            "answer": tr_noop("Answer"),
            "department": tr_noop("Department"),
        },
        tables={
            "graph": tr_noop("Triples: {count:,}."),
            "aliases": tr_noop("Synonyms: {count:,}."),
        },
    )

    def render(self) -> None:
        from pages.tasks.qa import page

        page.render(self.task)

    def address(self, dataset: QADataset, item: str, question: str) -> dict[str, str]:
        return {"view": "pairs", "item": item} if item else {"view": "graph", "list": "edits"}

    def topics(self, dataset: QADataset) -> list[Topic]:
        from pages.tasks.qa import cards

        return cards.topics(dataset)

    def candidates(self, dataset: QADataset, question: str) -> list[str]:
        from pages.tasks.qa import cards

        return cards.candidates(dataset, question)

    def cards(
        self, dataset: QADataset, question: str, items: Sequence[str], blind: bool
    ) -> list[Row]:
        from pages.tasks.qa import cards

        return cards.cards(dataset, question, items, blind)

    def question(self, kind: str, subject: object) -> Question:
        from core.kkbert.injection import Place
        from core.kkbert.questions import KEYWORD

        if kind != KEYWORD.name:
            return super().question(kind, subject)
        span = TypeAdapter(tuple[Literal[0, 1], int, int]).validate_python(subject)
        return KEYWORD.of(Place(*span))

    def question_title(self, dataset: QADataset, question: str, item: str) -> str | None:
        from pages.tasks.qa.wording import describe_question

        is_there = item and dataset.rows_of([item])[0] >= 0
        return describe_question(question, dataset.texts(item) if is_there else ("", ""))

    def answer_title(self, dataset: QADataset, question: str, value: object) -> str | None:
        from pages.tasks.qa.wording import describe_answer

        return describe_answer(question, value)

    def suspects(self, dataset: QADataset) -> list[tuple[str, str]]:
        from pages.tasks.qa import cards

        return cards.suspects(dataset)

    def api(self) -> APIRouter:
        from pages.tasks.qa.api import router

        return router
