"""Files that a page offers, written when they are asked for and sent to that session alone.

Streamlit's own download button serves any signed-in person who has its address, holds the file in
memory, and tells large files apart by a sample of their bytes: a second export after a correction
could be the first one again.
"""

import secrets
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import streamlit as st
from starlette.background import BackgroundTask
from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.routing import Route

from core.common.language import tr
from core.common.scratch import scratch_folder
from pages.web import session

PATH = "/api/downloads/"


@dataclass
class _Offer:
    session: str | None
    file_name: str
    write: Callable[[Path], object]
    key: str = field(default_factory=secrets.token_urlsafe)


_offers: WeakValueDictionary[str, _Offer] = WeakValueDictionary()
"""Each lasts as long as the Streamlit session that holds it."""


def download(label: str, file_name: str, write: Callable[[Path], object], **button: Any) -> None:
    """Draw a button that calls `write(path)` when pressed, and sends the file to the browser.

    No role is checked here: `write` must call a service that checks it.
    """
    own = st.session_state.setdefault("downloads", {})
    if button.get("disabled"):
        own.pop((label, file_name), None)
        address = PATH
    else:
        new = _Offer(session.workspace().access.session, file_name, write)
        offer = own.setdefault((label, file_name), new)
        offer.write, _offers[offer.key], address = write, offer, PATH + offer.key
    st.link_button(label, address, icon=":material/download:", **button)


def _send(request: Request) -> Response:
    offer = _offers.get(request.path_params["key"])
    if offer is None or offer.session != request.state.workspace.access.session:
        return PlainTextResponse(tr("This download is no longer offered. Reload the page."), 404)
    # If the writing or the sending fails, the folder goes with its last reference.
    scratch = ExitStack()
    offer.write(path := scratch.enter_context(scratch_folder()) / offer.file_name)
    return FileResponse(
        path,
        headers={"Cache-Control": "no-store"},
        filename=offer.file_name,
        background=BackgroundTask(scratch.close),
    )


ROUTES = [Route(PATH + "{key}", _send)]
