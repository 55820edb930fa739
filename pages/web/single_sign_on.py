"""OpenID Connect through `st.login`.

The provider only says who someone is. That is traded at once for one of our own sessions, so
expiry, revocation and roles work as they do with a password.
"""

import json
import secrets
import time
from functools import cache
from typing import Any

import streamlit as st
from starlette.requests import HTTPConnection

from core.common.errors import UserError
from core.common.language import tr
from medrounds.settings import Settings
from medrounds.team.accounts import Authenticator
from pages.web import session

PATH = "/single-sign-on"
# What `st.login` needs before there is a session. Media, uploads and our own routes stay shut.
OPEN_PATHS = {PATH, "/auth/login", "/oauth2callback", "/favicon.png"} | {
    f"/_stcore/{name}" for name in ("stream", "health", "host-config")
}
# Streamlit remembers a login for a month, which must not outlast a revoked session.
FRESH_SECONDS = 300


@cache
def is_configured() -> bool:
    """Whether the settings name an identity provider."""
    return Settings().oidc_metadata_url is not None


def streamlit_secrets() -> dict[str, Any] | None:
    """The secrets that `st.login` needs, or None if there is no identity provider."""
    if not is_configured():
        return None
    settings = Settings()
    if not (settings.public_url and settings.oidc_client_id and settings.oidc_client_secret):
        raise UserError(
            tr(
                "Single sign-on also needs MEDROUNDS_PUBLIC_URL, MEDROUNDS_OIDC_CLIENT_ID and "
                "MEDROUNDS_OIDC_CLIENT_SECRET."
            )
        )
    auth = {
        "server_metadata_url": settings.oidc_metadata_url,
        "client_id": settings.oidc_client_id,
        "client_secret": settings.oidc_client_secret,
        "redirect_uri": f"{settings.public_url.rstrip('/')}/oauth2callback",
        "cookie_secret": secrets.token_urlsafe(32),
    }
    return {"auth": auth}


def is_open(path: str) -> bool:
    """Whether single sign-on needs this path before there is a session."""
    return is_configured() and (path in OPEN_PATHS or path.startswith("/static/"))


def provider_cookies(connection: HTTPConnection) -> list[str]:
    """The names of Streamlit's login cookies, which exist until our own session starts."""
    return [name for name in connection.cookies if name.startswith("_streamlit_user")]


def render() -> None:
    """Send the user to the identity provider or, on their return, start their session."""
    claims: Any = st.user.to_dict()
    is_fresh = claims.get("is_logged_in") and time.time() - claims.get("iat", 0) < FRESH_SECONDS
    if not is_fresh or st.session_state.get("another_account"):
        st.login()
        return
    authenticator = Authenticator(session.server_workspace().database, st.context.ip_address or "")
    try:
        if not claims.get("email") or claims.get("email_verified") in (False, "false"):
            raise UserError(tr("The identity provider gave no verified email address for you."))
        token = authenticator.handover_for(claims["email"], f"{claims['iss']} {claims['sub']}")
    except UserError as error:
        st.text(str(error))
        st.button(tr("Use another account"), key="another_account")
        return
    address = json.dumps(f"/sign-in?token={token}")
    st.html(f"<script>location.replace({address})</script>", unsafe_allow_javascript=True)
