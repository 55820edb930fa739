"""What every route of the HTTP interface stands on: tokens, limits, threads and errors.

Programs get threads of their own, and use a model one at a time. So however busy they are, a
page never waits for a thread that they hold.
"""

import json
import math
import time
from collections import Counter
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

import pandas as pd
from anyio import CapacityLimiter, to_thread
from cachetools import TTLCache
from fastapi import Depends, Path, Request
from pydantic import BaseModel
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from core.common.errors import UserError
from core.common.language import tr
from medrounds.dataset import Dataset
from medrounds.labelling import check_text
from medrounds.roles import ForbiddenError, SignedOutError
from medrounds.settings import Settings
from medrounds.store.database import Unavailable
from medrounds.workspace import Workspace
from pages.web import session
from pages.web.guard import API

DESCRIPTION_PATH = "/openapi.json"
JSON_BYTES, FILE_BYTES = 4 * 1024**2, 128 * 1024**2
AT_ONCE_EACH, AT_ONCE_IN_ALL = 4, 16
WINDOW_SECONDS = 60

Result = TypeVar("Result")
_MODEL_THREAD, _DATABASE_THREADS = CapacityLimiter(1), CapacityLimiter(2)


class Refusal(BaseModel):
    """Why a request was refused."""

    error: str


class Body(BaseModel, extra="forbid", coerce_numbers_to_str=True):
    """A request's JSON. An unknown field is refused, since it is most often a misspelt one."""


async def with_model(work: Callable[..., Result], *arguments: Any) -> Result:
    """Do work that may use a model, when the programs that asked earlier have had their turn."""
    return await to_thread.run_sync(work, *arguments, limiter=_MODEL_THREAD)


async def with_database(work: Callable[..., Result], *arguments: Any) -> Result:
    """Do short work, which need not wait for a model."""
    return await to_thread.run_sync(work, *arguments, limiter=_DATABASE_THREADS)


def as_json(content: Any, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    """A response that no cache may keep. As ASCII, since an error may quote invalid Unicode."""
    headers = {"Cache-Control": "no-store"} | (headers or {})
    return Response(json.dumps(content, default=str), status, headers, "application/json")


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """A table's rows as JSON values. What is missing becomes null."""
    return json.loads(table.to_json(orient="records", double_precision=15))


def refusal(_request: Request | None, error: Exception) -> Response:
    """The answer to an error that the caller can mend, or can wait out."""
    if isinstance(error, HTTPException):
        return as_json({"error": error.detail}, error.status_code, dict(error.headers or {}))
    if isinstance(error, SignedOutError):
        message = tr("Send a valid token in the header “Authorization: Bearer TOKEN”.")
        return as_json({"error": message}, 401, {"WWW-Authenticate": "Bearer"})
    if isinstance(error, UserError):
        return as_json({"error": str(error)}, 403 if isinstance(error, ForbiddenError) else 400)
    message = tr("The database is not available for now. Try again shortly.")
    return as_json({"error": message}, 503, {"Retry-After": "5"})


class Gate:
    """Middleware that checks the token and the limits, before any of the body is read."""

    def __init__(self, app: ASGIApp) -> None:
        self.app, self._per_minute = app, Settings().api_requests_per_minute
        self._windows: TTLCache[int, list[float]] = TTLCache(100_000, WINDOW_SECONDS)
        self._at_work: Counter[int] = Counter()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] == API + DESCRIPTION_PATH:
            return await self.app(scope, receive, send)
        headers = Headers(scope=scope)
        most = FILE_BYTES if scope["path"].endswith("/predict/files") else JSON_BYTES
        try:
            workspace = await with_database(_holder, headers.get("authorization", ""))
            self._count(person := workspace.user.id)
            _check_size(headers.get("content-length", ""), most)
        except (HTTPException, UserError, Unavailable) as error:
            return await refusal(None, error)(scope, receive, send)
        scope.setdefault("state", {})["workspace"] = workspace
        self._at_work[person] += 1
        try:
            # A body that states no length is counted as it comes.
            return await RequestBodyLimitMiddleware(self.app, most)(scope, receive, send)
        finally:
            self._at_work[person] -= 1

    def _count(self, person: int) -> None:
        """Raise if one more request of this person's would pass a limit."""
        window = self._windows.setdefault(person, [time.monotonic(), 0])
        if window[1] >= self._per_minute:
            wait = math.ceil(window[0] + WINDOW_SECONDS - time.monotonic())
            message = tr("A person may send {most:,} requests a minute.", most=self._per_minute)
            raise HTTPException(429, message, {"Retry-After": str(max(wait, 1))})
        if self._at_work[person] >= AT_ONCE_EACH:
            message = tr("A person may have {most} requests under way at once.", most=AT_ONCE_EACH)
            raise HTTPException(429, message, {"Retry-After": "1"})
        if self._at_work.total() >= AT_ONCE_IN_ALL:
            raise HTTPException(
                503, tr("The server is busy. Try again shortly."), {"Retry-After": "1"}
            )
        window[1] += 1


def _holder(authorization: str) -> Workspace:
    scheme, _, token = authorization.partition(" ")
    if scheme.lower() != "bearer":
        raise SignedOutError
    return session.server_workspace().signed_in(token.strip(), "api")


def _check_size(length: str, most: int) -> None:
    if length.isdecimal() and int(length) > most:
        raise HTTPException(413, tr("This request may hold {most} MB at most.", most=most >> 20))


Name = Annotated[str, Path(description="The data set's name.")]


def _find(workspace: Workspace, name: str, in_sight: bool) -> Dataset:
    check_text(name)
    for dataset in workspace.datasets() if in_sight else ():
        if dataset.name == name:
            return dataset
    if (found := workspace.find_dataset(name)) is None:
        raise HTTPException(404, tr("This data set does not exist, or you have no role in it."))
    if in_sight and found not in workspace.datasets():
        raise ForbiddenError(
            tr("While a blind queue is open, its annotators may only write labels.")
        )
    return found


async def _any_dataset(request: Request, name: Name) -> Dataset:
    return await with_database(_find, request.state.workspace, name, False)


async def _dataset_in_sight(request: Request, name: Name) -> Dataset:
    return await with_database(_find, request.state.workspace, name, True)


AnyDataset = Annotated[Dataset, Depends(_any_dataset)]
"""The data set that the path names, if the caller has a role in it."""
InSight = Annotated[Dataset, Depends(_dataset_in_sight)]
"""The same, unless a blind queue hides its model and its labels from the caller."""

Kind = TypeVar("Kind", bound=Dataset)


def of_kind(dataset: Dataset, kind: type[Kind]) -> Kind:
    """The data set as its task's class. Raises a `UserError` if it is of another task."""
    if not isinstance(dataset, kind):
        raise UserError(tr("This is not offered for data sets of {task}.", task=dataset.task.name))
    return dataset
