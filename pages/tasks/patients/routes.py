"""What the patient viewer asks of the server directly, so that no page has to rerun."""

import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from core.common.errors import UserError
from core.common.language import tr
from medrounds.tasks.patients import previews
from medrounds.tasks.patients.dataset import PatientDataset
from pages.tasks.patients import chart
from pages.tasks.patients.asking import QUESTIONS, Asked, Text
from pages.web.images import IMMUTABLE

PRIVATE = {"Cache-Control": "no-store"}

Handler = Callable[[PatientDataset, dict[str, Any], bytes], Any]


def _endpoint(handler: Handler) -> Callable[[Request], Awaitable[Response]]:
    def answer(request: Request, body: bytes) -> Response:
        try:
            dataset = request.state.workspace.dataset_by_id(request.path_params["dataset"])
            if not isinstance(dataset, PatientDataset):
                raise UserError(tr("This data set holds no patients."))
            found = handler(dataset, request.path_params, body)
        except ValidationError as error:
            return JSONResponse({"error": error.errors()[0]["msg"]}, 400)
        return found if isinstance(found, Response) else JSONResponse(found, headers=PRIVATE)

    async def endpoint(request: Request) -> Response:
        return await run_in_threadpool(answer, request, await request.body())

    return endpoint


def _picture(render: Callable[[Path], tuple[bytes, str]]) -> Handler:
    def handler(dataset: PatientDataset, path: dict[str, Any], _: bytes) -> Response:
        if path["name"] not in dataset.lookup().stored_images:
            raise UserError(tr("This data set has no such image."))
        content, kind = render(dataset.workspace.files.path(path["name"]))
        return Response(content, media_type=kind, headers=IMMUTABLE)

    return handler


def _chart(dataset: PatientDataset, path: dict[str, Any], _: bytes) -> dict[str, Any]:
    patient = dataset.lookup().patient_of_handle(path["patient"])
    return {"readAt": time.time()} | chart.chart(dataset, patient)


def _insight(dataset: PatientDataset, path: dict[str, Any], body: bytes) -> dict[str, Any]:
    if path["question"] not in QUESTIONS:
        raise UserError(
            tr("The model can be asked for: {questions}.", questions=", ".join(QUESTIONS))
        )
    from pages.tasks.patients.insights import Insights

    patient = dataset.lookup().patient_of_handle(path["patient"])
    return getattr(Insights(dataset, patient, Asked.model_validate_json(body)), path["question"])()


def _text(dataset: PatientDataset, _: dict[str, Any], body: bytes) -> dict[str, str]:
    """Returns the key that a decision then carries in place of the text."""
    text = Text.model_validate_json(body)
    if text.finding is not None:
        return {"key": dataset.finding_name(text.finding)}
    return {
        "key": dataset.phrase_key(text.phrase)
        if text.report is None
        else dataset.store_text(text.report)
    }


_BASE = "/api/patients/{dataset:int}"
ROUTES = [
    Route(f"{_BASE}/images/{{name}}", _endpoint(_picture(previews.full))),
    Route(f"{_BASE}/thumbnails/{{name}}", _endpoint(_picture(previews.thumbnail))),
    Route(f"{_BASE}/texts", _endpoint(_text), methods=["POST"]),
    Route(f"{_BASE}/charts/{{patient}}", _endpoint(_chart)),
    Route(f"{_BASE}/charts/{{patient}}/{{question}}", _endpoint(_insight), methods=["POST"]),
]
