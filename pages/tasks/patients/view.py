"""How the shared pages show patients' X-rays."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from pydantic import TypeAdapter
from starlette.routing import Route

from core.common.language import tr_noop
from core.medst import questions
from core.questions import Question
from pages.task_view import ImportWording, TaskView, Topic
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

    def term_title(self, term: str) -> str:
        return questions.title(term)
