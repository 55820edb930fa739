"""The HTTP interface for programs, under `/api/v1`. docs/pipelines.md introduces it."""

from importlib.metadata import version
from typing import Any

from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.security import HTTPBearer
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import HTTPConnection
from starlette.responses import Response

from core.common.errors import UserError
from medrounds.store.database import Unavailable
from medrounds.tasks import TASKS
from pages.api import datasets, predicting
from pages.tasks import view_of
from pages.web import api
from pages.web.guard import API

REFUSALS = {
    400: "The request cannot be carried out. `error` names the cause.",
    401: "The token is missing, has expired or was revoked.",
    403: "The caller's role does not allow this.",
    404: "There is no such data set, or the caller has no role in it.",
    413: "The request is over a limit of size.",
    422: "The request does not have the described form.",
    429: "The caller is over a limit of rate. `Retry-After` gives the seconds to wait.",
    503: "The server is busy. `Retry-After` gives the seconds to wait.",
}


class _Bearer(HTTPBearer):
    """Only describes the token. `api.Gate` checks it, before the body is read."""

    async def __call__(self, request: HTTPConnection) -> None:
        return None


def application() -> FastAPI:
    """The interface, to be mounted at `API`."""
    responses: dict[int | str, dict[str, Any]] = {
        status: {"model": api.Refusal, "description": text} for status, text in REFUSALS.items()
    }
    app = FastAPI(
        title="MedRounds",
        version=version("medrounds"),
        servers=[{"url": API}],
        root_path_in_servers=False,
        openapi_url=api.DESCRIPTION_PATH,
        docs_url=None,  # Those pages load scripts from other hosts.
        redoc_url=None,
        redirect_slashes=False,
        # A request may hold patient data, so no setting of the environment may export one.
        telemetry={"auto_configure": False, "exclude": lambda _: True},
        middleware=[Middleware(api.Gate)],
        dependencies=[Depends(_Bearer(scheme_name="token"))],
        responses=responses,
        generate_unique_id_function=lambda route: route.name,
    )
    for error in (HTTPException, UserError, Unavailable):
        app.add_exception_handler(error, api.refusal)
    app.add_exception_handler(RequestValidationError, _malformed)
    own = [router for task in TASKS.values() if (router := view_of(task).api())]
    # A name may hold slashes, so the route that ends with it comes last.
    for router in (predicting.router, *own, datasets.router):
        app.include_router(router)
    return app


def _malformed(_request: Request, error: Any) -> Response:
    first = error.errors()[0]
    return api.as_json({"error": f"{'.'.join(map(str, first['loc']))}: {first['msg']}"}, 422)
