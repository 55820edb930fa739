"""Which language a browser is served in: its own, unless its user has switched."""

import io
from collections.abc import Mapping
from contextvars import ContextVar
from functools import cache, lru_cache
from pathlib import Path
from urllib.parse import urlsplit

import streamlit as st
from babel.messages.catalog import Catalog
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po
from starlette.requests import HTTPConnection, Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send
from streamlit.runtime.scriptrunner import get_script_run_ctx

from core.common.language import Catalogue, load_catalogue, read_catalogues_from

LOCALES = Path(__file__).parents[1] / "locales"
ENGLISH, CHINESE = "en", "zh-CN"
NAMES = {ENGLISH: "English", CHINESE: "中文"}
COOKIE = "medrounds_language"
SWITCH = "/language"
YEAR = 365 * 86_400

_of_request = ContextVar("language", default=ENGLISH)


def current() -> str:
    """The language tag of the page, fragment, callback or route that is running."""
    context = get_script_run_ctx(suppress_warning=True)
    return _of_session(context.session_id) if context else _of_request.get()


@lru_cache(maxsize=1024)
def _of_session(_session_id: str) -> str:
    """Streamlit builds these anew at each reading. A switch loads the page as a new session."""
    return _chosen(st.context.cookies, st.context.headers)


def _chosen(cookies: Mapping[str, str], headers: Mapping[str, str]) -> str:
    if cookies.get(COOKIE) in NAMES:
        return cookies[COOKIE]
    # Browsers list their languages best first.
    wishes = (wish.strip()[:2].lower() for wish in headers.get("accept-language", "").split(","))
    return (
        CHINESE
        if next((wish for wish in wishes if wish in ("en", "zh")), None) == "zh"
        else ENGLISH
    )


def read_messages(language: str) -> Catalog:
    """All of a language's `.po` files as one catalogue, with that language's plural rule."""
    merged = Catalog(locale=language.replace("-", "_"), fuzzy=False)
    for path in sorted((LOCALES / str(merged.locale_identifier)).glob("*.po")):
        with path.open("rb") as stream:
            for message in read_po(stream, merged.locale):
                if message.id:
                    merged[message.id] = message
    return merged


@cache
def compiled(language: str) -> bytes:
    """The language's catalogue as an `.mo` file, which a background process can be given."""
    write_mo(file := io.BytesIO(), read_messages(language))
    return file.getvalue()


@cache
def catalogue(language: str) -> Catalogue:
    """The translations into the language with this tag. For English there are none."""
    return load_catalogue(compiled(language))


read_catalogues_from(lambda: catalogue(current()))


class LanguageOfRequest:
    """Middleware, so that routes and refusals answer in the browser's language too."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "lifespan":
            connection = HTTPConnection(scope)
            _of_request.set(_chosen(connection.cookies, connection.headers))
        await self.app(scope, receive, send)


def _switch(request: Request) -> Response:
    came_from = urlsplit(request.headers.get("referer", ""))
    path = "/" + came_from.path.lstrip("/\\")
    response = RedirectResponse(f"{path}?{came_from.query}".rstrip("?"), status_code=303)
    response.set_cookie(COOKIE, _other(), max_age=YEAR, httponly=True, samesite="lax")
    return response


def _other() -> str:
    return ENGLISH if current() == CHINESE else CHINESE


def switch_link() -> str:
    """Markup for the link that changes language and comes back to the same view."""
    return f'<a class="language" href="{SWITCH}" target="_self" lang="{_other()}">{NAMES[_other()]}</a>'


ROUTES = [Route(SWITCH, _switch)]
