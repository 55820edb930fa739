"""Serves the widgets' JavaScript modules as they are written, with no build step.

Every address holds a hash of all the modules. A browser may therefore keep them for good, and never
runs old ones after an upgrade. Below the hash the addresses mirror `pages/`, so that relative
imports mean the same in a browser, an editor and Node.
"""

from pathlib import Path

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from core.common.files import text_digest

PAGES = Path(__file__).parents[1]
# Read once, so that an upgrade under a running server cannot put new code at an old address.
MODULES = {
    path.relative_to(PAGES).as_posix(): path.read_text(encoding="utf-8")
    for path in sorted(PAGES.glob("**/static/**/*.js"))
}
BASE = f"/js/{text_digest(*MODULES, *MODULES.values())[:12]}"


def module_url(path: Path) -> str:
    """The address of a JavaScript file that lies in a `static` folder under `pages/`."""
    return f"{BASE}/{path.relative_to(PAGES).as_posix()}"


async def _module(request: Request) -> Response:
    name = request.url.path.removeprefix(f"{BASE}/")
    if name not in MODULES:
        return Response(status_code=404)
    headers = {"Cache-Control": "private, max-age=31536000, immutable"}
    return Response(MODULES[name], media_type="text/javascript", headers=headers)


def _preloads(page: str) -> str:
    """The shared modules and the page's own. More would hold up Streamlit's, which come after."""
    own = (name for name in MODULES if name.startswith(("widgets/", f"tasks{page}/")))
    return ",".join(f"<{BASE}/{name}>;rel=modulepreload" for name in own)


class PreloadModules:
    """Has the browser fetch a page's modules while Streamlit starts, and not import by import later.

    It goes after the guard, which says who is signed in.
    """

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_links(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).append("Link", _preloads(scope["path"]))
            await send(message)

        # Stories and downloads lie deeper than the app's pages, and use no widgets.
        is_page = (
            "workspace" in scope.get("state", {})
            and scope["path"].count("/") == 1
            and "text/html" in Headers(scope=scope).get("accept", "")
        )
        await self.app(scope, receive, send_with_links if is_page else send)


ROUTES = [Route("/js/{path:path}", _module)]
