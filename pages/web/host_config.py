"""The settings that Streamlit's front end asks of its host, which no option of Streamlit sets."""

from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

PATH = "/_stcore/host-config"
SETTINGS = {
    # Its dialog about a lost connection takes the keys, while the outbox lets people work on.
    "blockErrorDialogs": True,
    "allowedOrigins": [],
    "useExternalAuthToken": False,
    "enableCustomParentMessages": False,
    "metricsUrl": "",
}


class HostConfig:
    """Middleware that answers in Streamlit's place, since an app may not have a route there."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_asked = scope["type"] == "http" and scope["path"] == PATH
        headers = {"Cache-Control": "no-cache"}
        await (JSONResponse(SETTINGS, headers=headers) if is_asked else self.app)(
            scope, receive, send
        )
