"""What the patient viewer asks of the server directly, so that no page has to rerun."""

import time
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, TypeAdapter, ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from core.common.errors import UserError
from core.common.language import tr
from medrounds.tasks.patients import previews
from medrounds.tasks.patients.dataset import PatientDataset
from pages.tasks.patients import chart
from pages.tasks.patients.asking import OF_MAP, OF_MODEL, Asked, Text
from pages.web.images import IMMUTABLE

PRIVATE = {"Cache-Control": "no-store"}

Share = Annotated[float, Field(ge=0, le=1)]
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


def _picture(render: Callable[[Path], tuple[bytes, str]]) -> Callable[..., Response]:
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
    question, asked = path["question"], Asked.model_validate_json(body)
    if question not in (*OF_MODEL, *OF_MAP):
        choices = ", ".join([*OF_MODEL, *OF_MAP])
        raise UserError(tr("The model can be asked for: {questions}.", questions=choices))
    from medrounds.tasks.patients.learning import StillReadingError
    from pages.tasks.patients.insights import Insights
    from pages.tasks.patients.map_insights import MapInsights

    patient = dataset.lookup().patient_of_handle(path["patient"])
    insights = MapInsights if question in OF_MAP else Insights
    try:
        return getattr(insights(dataset, patient, asked), question)()
    except StillReadingError as error:
        return {"error": str(error), "isTemporary": True}


def _registration(dataset: PatientDataset, path: dict[str, Any], body: bytes) -> dict[str, Any]:
    """How the prior image lies over the current one. It needs no model."""
    from core.medst.registration import GOOD_MATCH, register

    visits = dataset.timeline(dataset.lookup().patient_of_handle(path["patient"]), every_image=True)
    prior, current = Asked.model_validate_json(body).compared_in(visits)
    matrix, match = register(prior.path, current.path)
    return {"matrix": matrix.tolist(), "isGood": match >= GOOD_MATCH}


def _boxed(dataset: PatientDataset, path: dict[str, Any], _: bytes) -> Response:
    """An image with boxes drawn on it. The address holds them, so a card shows what it offers."""
    given = [box.split(",") for box in path["boxes"].split(";")]
    boxes = TypeAdapter(list[tuple[Share, Share, Share, Share]]).validate_python(given)
    return _picture(partial(previews.with_boxes, boxes=boxes))(dataset, path, b"")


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
    Route(f"{_BASE}/images/{{name}}/{{boxes}}", _endpoint(_boxed)),
    Route(f"{_BASE}/thumbnails/{{name}}", _endpoint(_picture(previews.thumbnail))),
    Route(f"{_BASE}/texts", _endpoint(_text), methods=["POST"]),
    Route(f"{_BASE}/charts/{{patient}}", _endpoint(_chart)),
    Route(f"{_BASE}/charts/{{patient}}/registration", _endpoint(_registration), methods=["POST"]),
    Route(f"{_BASE}/charts/{{patient}}/{{question}}", _endpoint(_insight), methods=["POST"]),
]
