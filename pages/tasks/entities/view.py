"""How the shared pages show entities."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from starlette.routing import Route

from core.common.language import tr_noop
from core.multiexpan import questions
from core.multiexpan.questions import CLASS
from medrounds.team.actions import Change
from pages.task_view import ImportWording, TaskView, Topic
from pages.widgets.labeler import Row

if TYPE_CHECKING:
    from fastapi import APIRouter

    from medrounds.tasks.entities.dataset import EntityDataset


class EntityView(TaskView["EntityDataset"]):
    """`TaskView` explains each member."""

    title = tr_noop("Entities")
    icon = ":material/hub:"
    import_wording = ImportWording(
        formats=[
            tr_noop(
                "**Your documents.** Text, Word or PDF files, or a table with a text in each row. "
                "Their terms are discovered."
            ),
            tr_noop(
                "Documents with a list called `terms` (or given under More files). Images named "
                "after a term are taken too."
            ),
            tr_noop(
                "A term list alone, one a line, or a table with `name`, `aliases` and `class`."
            ),
            tr_noop(
                "PubTator, CoNLL or brat files, or an export of Label Studio, doccano or Prodigy."
            ),
            tr_noop(
                "The MESED, CGExpan or UltraWiki folders, or `entities.jsonl` with `sentences.jsonl`."
            ),
        ],
        options={
            "terms": tr_noop("The term list"),
            "discover": tr_noop("These are documents: discover their terms, also beside a list"),
        },
        columns={"classes": tr_noop("Classes"), "documents": tr_noop("Documents")},
        tables={
            "documents": tr_noop("Documents: {count:,}."),
            "sentences": tr_noop("Sentences: {count:,}."),
            "mentions": tr_noop("Mentions: {count:,}."),
        },
    )

    def render(self) -> None:
        from pages.tasks.entities import page

        page.render(self.task, self.view_of)

    def address(self, dataset: EntityDataset, item: str, question: str) -> dict[str, str]:
        if item:
            return {"view": "entity", "entity": item, "set": CLASS.find(question) or ""}
        if pair := questions.SAME_AS.find(question):
            return {"view": "entity", "entity": pair[0]}
        keys = (kind.find(question) for kind in questions.ABOUT_A_CLASS)
        return {"view": "classes", "set": key} if (key := next(filter(None, keys), None)) else {}

    def topics(self, dataset: EntityDataset) -> list[Topic]:
        from pages.tasks.entities import cards

        return cards.topics(dataset)

    def candidates(self, dataset: EntityDataset, question: str) -> list[str]:
        from pages.tasks.entities import cards

        return cards.candidates(dataset, question)

    def cards(
        self, dataset: EntityDataset, question: str, items: Sequence[str], blind: bool
    ) -> list[Row]:
        from pages.tasks.entities import cards

        return cards.cards(dataset, question, items, blind)

    def question_title(self, dataset: EntityDataset, question: str, item: str) -> str | None:
        from pages.tasks.entities import wording

        return wording.subject(dataset, question)

    def answer_title(self, dataset: EntityDataset, question: str, value: Any) -> str | None:
        from pages.tasks.entities import wording

        return wording.answer(question, value)

    def describe(self, dataset: EntityDataset, changes: Sequence[Change]) -> str | None:
        from pages.tasks.entities import wording

        return wording.describe(dataset, changes)

    def routes(self) -> Sequence[Route]:
        from pages.tasks.entities.routes import ROUTES

        return ROUTES

    def api(self) -> APIRouter:
        from pages.tasks.entities.api import router

        return router
