"""The QA task's own routes in the HTTP interface."""

from fastapi import APIRouter
from pydantic import BaseModel, Field
from starlette.responses import Response

from core.common.progress import silent
from medrounds.labelling import check_text
from medrounds.models.predicting import with_version
from medrounds.tasks.qa.dataset import QADataset
from pages.web.api import Body, InSight, as_json, of_kind, records, with_model

router = APIRouter()


class AskedQuestion(Body):
    """A question in a patient's words."""

    question: str
    top: int = Field(10, ge=1, le=100)


class Answer(BaseModel):
    """One of the data set's answers, with the live model's verdict on it."""

    answer: str
    probability: float
    match: bool


class Answers(BaseModel):
    """The best answers, the likeliest first."""

    rows: list[Answer]
    version: int


@router.post("/datasets/{name:path}/ask", response_model=Answers)
async def ask(dataset: InSight, body: AskedQuestion) -> Response:
    """Find a question's best answers among all of a QA data set's. Needs a viewer."""
    pairs = of_kind(dataset, QADataset)
    check_text(body.question)
    found, version = await with_model(
        with_version, pairs, lambda: pairs.ask(body.question, body.top, progress=silent)
    )
    return as_json({"rows": records(found[[*Answer.model_fields]]), "version": version})
