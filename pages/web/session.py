"""Who is asking, and in which workspace."""

from collections.abc import Mapping
from functools import cache

import streamlit as st

from core.common.files import text_digest
from medrounds.workspace import Workspace


@cache
def server_workspace() -> Workspace:
    """The workspace as its owner. Only start-up and sign-in may use it directly."""
    return Workspace()


def cookie_name(of: Workspace | None = None) -> str:
    """The name of the session cookie for a workspace, by default this server's."""
    # Browsers share cookies across ports, so two workspaces on one machine need two names.
    return f"medrounds_{text_digest(str((of or server_workspace()).folder))[:8]}"


def from_cookies(cookies: Mapping[str, str]) -> Workspace:
    """The workspace as the user whose session this is. Raises `SignedOutError` if none is."""
    return server_workspace().signed_in(cookies.get(cookie_name(), ""))


def workspace() -> Workspace:
    """The workspace, acting as whoever is looking at this page."""
    return from_cookies(st.context.cookies)
