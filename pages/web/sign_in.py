"""The sign-in, invitation and account forms. They are plain HTML: only a route can set a cookie."""

from collections.abc import Awaitable, Callable, Mapping
from html import escape
from pathlib import Path
from string import Template

from starlette.concurrency import run_in_threadpool
from starlette.requests import HTTPConnection, Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from core.common.errors import UserError
from core.common.language import tr
from medrounds.settings import Settings
from medrounds.team import accounts
from medrounds.team.accounts import Authenticator, ThrottledError
from medrounds.workspace import SignedOutError
from pages.web import language, session, single_sign_on

SIGN_IN = "/sign-in"
INVITATION = "/invitation"
ACCOUNT = "/account"
SIGN_OUT = "/sign-out"
HERE = Path(__file__).parent
Fields = Mapping[str, str]


def sign_in_page(
    destination: str = "/", problem: UserError | None = None, name: str = ""
) -> Response:
    fields = _field(tr("User name"), "name", "username", value=name) + _password(
        tr("Password"), "password"
    )
    body = _form(SIGN_IN, fields + _hidden("next", destination), tr("Sign in"))
    if single_sign_on.is_configured():
        body += f'<a class="button" href="{single_sign_on.PATH}">{tr("Use single sign-on")}</a>'
    body += _note(
        tr(
            "No password? Ask an administrator for an invitation. If you started MedRounds yourself, "
            "open the sign-in link that it printed in the terminal."
        )
    )
    return _page(tr("Sign in"), body, problem, 401)


def _sign_in(request: Request, fields: Fields) -> Response:
    name, destination = fields.get("name", ""), fields.get("next", "/")
    try:
        if request.method == "POST":
            token = _door(request).with_password(name, fields.get("password", ""))
        elif "token" in fields:
            token = _door(request).with_link(fields["token"])
        else:
            return sign_in_page()
    except UserError as error:
        return sign_in_page(destination, error, name)
    is_local = destination.startswith("/") and not destination.startswith("//")
    return _admitted(request, token, destination if is_local else "/")


def _invitation(request: Request, fields: Fields) -> Response:
    """Only the POST spends the invitation, so a mail scanner that opens the link does no harm."""
    authenticator, token, problem = _door(request), fields.get("token", ""), None
    try:
        invited = authenticator.invited(token)
    except SignedOutError as error:
        return sign_in_page(problem=error)
    if request.method == "POST":
        try:
            return _admitted(
                request, authenticator.with_invitation(token, _chosen_password(fields))
            )
        except UserError as error:
            problem = error
    body = _note(tr("You will sign in as “{name}”.", name=invited.name))
    body += _form(INVITATION, _hidden("token", token) + _new_password(), tr("Set the password"))
    return _page(tr("Choose a password"), body, problem)


def _account(request: Request, fields: Fields) -> Response:
    name, problem = request.state.workspace.user.name, None
    if request.method == "POST":
        try:
            old, new = fields.get("current", ""), _chosen_password(fields)
            return _admitted(request, _door(request).with_new_password(name, old, new))
        except UserError as error:
            problem = error
    body = _form(SIGN_OUT, "", tr("Sign out"))
    if _door(request).has_password(name):
        body += _note(tr("A new password signs you out everywhere else."))
        body += _form(
            ACCOUNT, _password(tr("Current password"), "current") + _new_password(), tr("Change it")
        )
    else:
        body += _note(
            tr("You have no password. An invitation from the Team page lets you set one.")
        )
    return _page(name, f'{body}<p><a href="/">{tr("Back to MedRounds")}</a></p>', problem)


def _sign_out(request: Request, _fields: Fields) -> Response:
    _door(request).sign_out(request.cookies[session.cookie_name()])
    response = RedirectResponse("/", status_code=303)
    response.delete_cookie(session.cookie_name())
    # The next person at this computer must not find its cached images. Unsent decisions stay.
    response.headers["Clear-Site-Data"] = '"cache"'
    return response


def _door(connection: HTTPConnection) -> Authenticator:
    address = connection.client.host if connection.client else ""
    return Authenticator(session.server_workspace().database, address)


def _admitted(request: Request, token: str, destination: str = "/") -> Response:
    response = RedirectResponse(destination, status_code=303)
    public = (Settings().public_url or "").rstrip("/")
    response.set_cookie(
        session.cookie_name(),
        token,
        max_age=int(accounts.lifetime("session").total_seconds()),
        httponly=True,
        samesite="lax",
        secure=request.url.scheme == "https" or public == f"https://{request.url.netloc}",
    )
    for name in single_sign_on.provider_cookies(request):
        response.delete_cookie(name)
    return response


def _chosen_password(fields: Fields) -> str:
    if fields.get("password") != fields.get("again"):
        raise UserError(tr("The two passwords differ."))
    return fields.get("password", "")


def _page(title: str, body: str, problem: UserError | None, status: int = 200) -> Response:
    if problem:
        body = f'<p role="alert">{escape(str(problem))}</p>{body}'
        status = 429 if isinstance(problem, ThrottledError) else max(status, 400)
    frame, icon = ((HERE / name).read_text("utf-8") for name in ("sign_in.html", "../icon.svg"))
    html = Template(frame).substitute(
        title=escape(title),
        icon=icon,
        body=body,
        language=language.current(),
        switch=language.switch_link(),
    )
    return HTMLResponse(html, status, {"Cache-Control": "no-store"})


def _form(action: str, fields: str, button: str) -> str:
    press = f'<button class="primary">{escape(button)}</button>'
    return f'<form method="post" action="{action}">{fields}{press}</form>'


def _field(label: str, name: str, purpose: str, kind: str = "text", value: str = "") -> str:
    attributes = f'name="{name}" type="{kind}" autocomplete="{purpose}" value="{escape(value)}"'
    return f"<label>{escape(label)}<input {attributes} required autofocus></label>"


def _password(label: str, name: str, purpose: str = "current-password") -> str:
    return _field(label, name, purpose, "password")


def _new_password() -> str:
    label = tr("New password, of {least} characters or more", least=accounts.PASSWORD_LENGTHS[0])
    return _password(label, "password", "new-password") + _password(
        tr("Once more"), "again", "new-password"
    )


def _hidden(name: str, value: str) -> str:
    return f'<input type="hidden" name="{name}" value="{escape(value)}">'


def _note(text: str) -> str:
    return f'<p class="note">{escape(text)}</p>'


def _with_fields(
    handle: Callable[[Request, Fields], Response],
) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        fields: Mapping[str, object] = request.query_params
        if request.method == "POST":
            fields = await request.form(max_files=0, max_fields=8, max_part_size=2**14)
        return await run_in_threadpool(handle, request, {k: str(v) for k, v in fields.items()})

    return endpoint


ROUTES = [
    Route(SIGN_IN, _with_fields(_sign_in), methods=["GET", "POST"]),
    Route(INVITATION, _with_fields(_invitation), methods=["GET", "POST"]),
    Route(ACCOUNT, _with_fields(_account), methods=["GET", "POST"]),
    Route(SIGN_OUT, _with_fields(_sign_out), methods=["POST"]),
]
