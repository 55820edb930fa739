"""The web server around the pages: its guard, routes, worker and sign-in link."""

import sys
import threading
import time
import tomllib
import webbrowser
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import psutil
import streamlit as st
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.routing import Mount, Route

import medrounds
from medrounds import logs
from medrounds.background import worker
from medrounds.settings import Settings
from medrounds.tasks import TASKS
from medrounds.team import accounts
from pages import api, history, shell
from pages.present import routes as story_routes
from pages.tasks import view_of
from pages.web import host_config, images, language, session, single_sign_on
from pages.web.guard import API, Guard
from pages.web.routes import ROUTES
from pages.widgets import scripts

CONFIG = Path(__file__).parents[1] / ".streamlit" / "config.toml"
LOOPBACK = ["127.0.0.1", "localhost", "[::1]"]
TRIM_SECONDS = 5
EVERY_INTERFACE = ("0.0.0.0", "::")


def app_options() -> dict[str, Any]:
    """The keyword arguments for `st.App`: routes, middleware, and what runs at start-up."""
    logs.keep_private()
    settings = Settings()
    public = [urlsplit(settings.public_url).hostname or ""] if settings.public_url else []
    hosts = [*LOOPBACK, *settings.allowed_hosts, *public]
    return {
        "secrets": single_sign_on.streamlit_secrets(),
        "routes": [Mount(API, api.application()), *routes()],
        "middleware": [
            Middleware(TrustedHostMiddleware, allowed_hosts=hosts, www_redirect=False),
            Middleware(language.LanguageOfRequest),
            Middleware(Guard),
            Middleware(host_config.HostConfig),
            Middleware(scripts.PreloadModules),
        ],
        "lifespan": _lifespan,
        "on_script_error": shell.show_error,
    }


def serve(host: str, port: int | None) -> None:
    """Run the web server until it is stopped. With no `port`, Streamlit chooses one."""
    config = dict(_dotted(tomllib.loads(CONFIG.read_text(encoding="utf-8"))))
    config |= {"server.address": host} | ({} if port is None else {"server.port": port})
    # Streamlit puts the launcher's folder first on the path; this one is there already.
    sys.argv = [str(Path(medrounds.__file__).parents[1] / "app.py")]
    st.App(shell.main, **app_options()).run(config=config)


def routes() -> Iterator[Route]:
    """Every address that the server answers beside Streamlit's own and the HTTP interface."""
    yield from (*ROUTES, *images.ROUTES, *scripts.ROUTES, *language.ROUTES, *story_routes.ROUTES)
    yield from history.ROUTES
    for task in TASKS.values():
        yield from view_of(task).routes()


def _dotted(section: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in section.items():
        if isinstance(value, dict):
            yield from _dotted(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


@asynccontextmanager
async def _lifespan(_app: st.App) -> AsyncIterator[None]:
    workspace = session.server_workspace()
    host = st.get_option("server.address") or LOOPBACK[0]
    host = LOOPBACK[0] if host in EVERY_INTERFACE else f"[{host}]" if ":" in host else host
    settings = Settings()
    link = (settings.public_url or f"http://{host}:{st.get_option('server.port')}").rstrip("/")
    # Under a service manager this is printed into a log, which is no place for a key.
    if not accounts.Authenticator(workspace.database).has_password(accounts.OWNER):
        link += f"/sign-in?token={workspace.sign_in_link_token()}"
    print(f"\nMedRounds is running on {workspace.folder}. Sign in at:\n\n    {link}\n", flush=True)
    if st.get_option("server.address") not in (*LOOPBACK, "::1") and not settings.public_url:
        print(
            "Other machines can reach this without TLS, passwords and all. See docs/deployment.md."
        )
    if settings.open_browser:
        threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()
    if hasattr(psutil, "heap_trim"):
        threading.Thread(target=_give_memory_back, daemon=True).start()
    with worker.beside_server(workspace, settings.start_worker):
        yield


def _give_memory_back() -> None:
    """Each rerun has a thread of its own, and glibc keeps what each thread has freed."""
    while True:
        time.sleep(TRIM_SECONDS)
        psutil.heap_trim()
