"""How the shared pages show patients' X-rays."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from pydantic import TypeAdapter
from starlette.routing import Route

from core.common.language import tr, tr_noop
from core.formats.imported import WHOLE_DATASET
from core.medst import questions
from core.questions import Question
from medrounds.team.actions import Change
from pages.task_view import ImportWording, TaskView, Topic, shortened
from pages.widgets.labeler import Row

if TYPE_CHECKING:
    from medrounds.tasks.patients.dataset import PatientDataset


class PatientView(TaskView["PatientDataset"]):
    """`TaskView` explains each member."""

    title = tr_noop("Patients")
    icon = ":material/radiology:"
    import_wording = ImportWording(
        formats=[
            tr_noop(
                "**Images with a table** that names each one's patient, date, view and report."
            ),
            tr_noop("A folder of DICOM files, or a patient's CD."),
            tr_noop("COCO files, or an export of Label Studio, doccano or Prodigy."),
            tr_noop("MIMIC-CXR, CheXpert and other public sets as they are published."),
        ],
        columns={
            "patient": tr_noop("Patient"),
            "visit": tr_noop("Visit"),
            "date": tr_noop("Date"),
            "report": tr_noop("Report"),
            "findings": tr_noop("Findings"),
        },
    )

    def render(self) -> None:
        from pages.tasks.patients import page

        page.render(self.task)

    def address(self, dataset: PatientDataset, item: str, question: str) -> dict[str, str]:
        if item == WHOLE_DATASET:
            return {}
        known, subject = dataset.lookup(), questions.asked_about(question)
        place = {"patient": known.handle(known.patient_of(item)), "image": known.handle(item)}
        is_finding = questions.is_name(subject) and subject != questions.OVERALL
        return place | ({"finding": subject} if is_finding else {})

    def topics(self, dataset: PatientDataset) -> list[Topic]:
        from pages.tasks.patients import cards

        return cards.topics(dataset)

    def candidates(self, dataset: PatientDataset, question: str) -> list[str]:
        from pages.tasks.patients import cards

        return cards.candidates(dataset, question)

    def cards(
        self, dataset: PatientDataset, question: str, items: Sequence[str], blind: bool
    ) -> list[Row]:
        from pages.tasks.patients import cards

        return cards.cards(dataset, question, items, blind)

    def suspects(self, dataset: PatientDataset) -> list[tuple[str, str]]:
        from pages.tasks.patients import cards

        return cards.suspects(dataset)

    def routes(self) -> Sequence[Route]:
        from pages.tasks.patients.routes import ROUTES

        return ROUTES

    def question(self, kind: str, subject: object) -> Question:
        if kind != questions.PROGRESSION.name:
            return super().question(kind, subject)
        return questions.PROGRESSION.of(TypeAdapter(questions.Comparison).validate_python(subject))

    def item_titles(self, dataset: PatientDataset, items: Sequence[str]) -> list[str]:
        from pages.tasks.patients.cards import item_title

        known = dataset.rows_of(items) >= 0
        return [
            item_title(dataset, x) if is_there else x
            for x, is_there in zip(items, known, strict=True)
        ]

    def question_title(self, dataset: PatientDataset, question: str, item: str) -> str | None:
        from pages.tasks.patients import cards

        return cards.describe(dataset, question)

    def answer_title(self, dataset: PatientDataset, question: str, value: Any) -> str | None:
        from core.medst.visits import stored_text

        if question in questions.BOX:
            box = tr_noop(
                "a box of {width:.0f} by {height:.0f} pixels, {x:.0f} from the left and {y:.0f} from the top"
            )
            boxes = [tr(box, x=x, y=y, width=width, height=height) for x, y, width, height in value]
            return "; ".join(boxes) or tr("no box")
        if question in questions.MAP:
            return tr("Map right") if value["right"] else tr("Map wrong")
        if question == questions.REPORT:
            return f"“{shortened(stored_text(dataset.workspace.files, value))}”"
        return tr(value) if value in (*questions.PRESENCE, *questions.CHANGES) else None

    def answer_picture(
        self, dataset: PatientDataset, item: str, question: str, value: Any
    ) -> str | None:
        from pages.tasks.patients.cards import boxed_url

        if question in questions.MAP:
            return boxed_url(dataset, item, [value["region"]])
        return boxed_url(dataset, item, value) if question in questions.BOX else None

    def describe(self, dataset: PatientDataset, changes: Sequence[Change]) -> str | None:
        from pages.tasks.patients import cards

        return cards.describe_boxing(dataset, changes)

    def term_title(self, term: str) -> str:
        return questions.title(term)
