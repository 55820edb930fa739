"""Lets no request or websocket through, to our routes or Streamlit's, without a session."""

import logging
from urllib.parse import urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from core.common.errors import UserError
from core.common.language import tr
from medrounds.store.database import Unavailable
from medrounds.workspace import ForbiddenError, SignedOutError
from pages.web import language, session, sign_in, single_sign_on

HEALTH = "/health"
# A story's link carries a key of its own, which its routes check.
SHARED = "/shared/"
# Programs send a token, which `pages.web.api.Gate` checks. No cookie counts there.
API = "/api/v1"
OPEN_PATHS = {sign_in.SIGN_IN, sign_in.INVITATION, HEALTH, language.SWITCH}
HEADERS = {
    # The browser itself refuses to contact another host, whatever a page may come to contain.
    "Content-Security-Policy": "default-src 'self' 'unsafe-inline' 'unsafe-eval' blob: data:; "
    "form-action 'self'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """Middleware that checks the origin and the session, and adds the security headers.

    It also turns a `UserError` into a response, so routes need not catch one.
    """

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        connection = HTTPConnection(scope)
        try:
            await run_in_threadpool(_admit, connection)
            return await self.app(scope, receive, send_with_headers)
        except ClientDisconnect:
            return None  # A widget aborted a request whose reply it no longer needs.
        except (UserError, Unavailable) as error:
            refusal: ASGIApp = _refusal(connection, error)
        if scope["type"] == "websocket":
            refusal = WebSocketClose(code=1008)
        return await refusal(scope, receive, send_with_headers)


def _admit(connection: HTTPConnection) -> None:
    # SameSite does not tell this port from another on the same machine; the Origin does.
    origin = connection.headers.get("origin")
    if origin is not None and urlsplit(origin).netloc != connection.headers.get("host"):
        raise ForbiddenError(tr("Requests from other sites are refused."))
    path = connection.scope["path"]
    if not (
        path in OPEN_PATHS or path.startswith((SHARED, f"{API}/")) or single_sign_on.is_open(path)
    ):
        connection.state.workspace = session.from_cookies(connection.cookies)
    # Streamlit's files belong to no data set, so no role can be checked. See `pages.web.downloads`.
    if path.startswith("/media/"):
        raise ForbiddenError(tr("This download is no longer offered. Reload the page."))


def _refusal(connection: HTTPConnection, error: Exception) -> Response:
    if isinstance(error, Unavailable):
        logging.getLogger(__name__).warning("The database refused a request: %s", error.orig)
        return PlainTextResponse(
            tr("The database is not available for now. Try again shortly."), 503
        )
    if not isinstance(error, SignedOutError):
        return PlainTextResponse(str(error), 403 if isinstance(error, ForbiddenError) else 400)
    path, query = connection.url.path, connection.url.query
    if (
        path == "/"
        and single_sign_on.is_configured()
        and single_sign_on.provider_cookies(connection)
    ):
        return RedirectResponse(single_sign_on.PATH, status_code=303)
    is_a_page = connection.scope.get("method") == "GET"
    return sign_in.sign_in_page(f"{path}?{query}".rstrip("?") if is_a_page else "/")
