"""The sign-in, invitation and account forms. They are plain HTML: only a route can set a cookie."""

from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from starlette.concurrency import run_in_threadpool
from starlette.requests import HTTPConnection, Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from core.common.errors import UserError
from core.common.language import tr
from medrounds.settings import Settings
from medrounds.team import accounts
from medrounds.team.accounts import Authenticator, ThrottledError
from medrounds.team.tokens import DAYS, MOST_DAYS
from medrounds.workspace import SignedOutError
from pages.web import language, session, single_sign_on

SIGN_IN = "/sign-in"
INVITATION = "/invitation"
ACCOUNT = "/account"
TOKENS = "/account/tokens"
SIGN_OUT = "/sign-out"
Fields = Mapping[str, str]

_HERE = Path(__file__).parent
_TEMPLATES = Environment(
    loader=FileSystemLoader(_HERE / "templates"), autoescape=True, undefined=StrictUndefined
)
_COMMON = {
    "tr": tr,
    "language": language,
    "icon": (_HERE.parent / "icon.svg").read_text("utf-8"),
    "shortest_password": accounts.PASSWORD_LENGTHS[0],
}


def sign_in_page(
    destination: str = "/", problem: UserError | None = None, name: str = ""
) -> Response:
    """The sign-in form, which leads on to the path `destination`. `name` is filled in already."""
    provider = single_sign_on.PATH if single_sign_on.is_configured() else None
    return _page(
        "sign_in.html", problem, 401, destination=destination, name=name, single_sign_on=provider
    )


def _sign_in(request: Request, fields: Fields) -> Response:
    name, destination = fields.get("name", ""), fields.get("next", "/")
    try:
        if request.method == "POST":
            token = _authenticator(request).with_password(name, fields.get("password", ""))
        elif "token" in fields:
            token = _authenticator(request).with_link(fields["token"])
        else:
            return sign_in_page()
    except UserError as error:
        return sign_in_page(destination, error, name)
    is_local = destination.startswith("/") and not destination.startswith("//")
    return _start_session(request, token, destination if is_local else "/")


def _invitation(request: Request, fields: Fields) -> Response:
    """Only the POST spends the invitation, so a mail scanner that opens the link does no harm."""
    authenticator, token, problem = _authenticator(request), fields.get("token", ""), None
    try:
        invited = authenticator.invited(token)
    except SignedOutError as error:
        return sign_in_page(problem=error)
    if request.method == "POST":
        try:
            return _start_session(
                request, authenticator.with_invitation(token, _chosen_password(fields))
            )
        except UserError as error:
            problem = error
    return _page("invitation.html", problem, name=invited.name, token=token)


def _account(request: Request, fields: Fields) -> Response:
    name, problem = request.state.workspace.user.name, None
    if request.method == "POST":
        try:
            old, new = fields.get("current", ""), _chosen_password(fields)
            return _start_session(
                request, _authenticator(request).with_new_password(name, old, new)
            )
        except UserError as error:
            problem = error
    has_password = _authenticator(request).has_password(name)
    return _page(
        "account.html",
        problem,
        name=name,
        has_password=has_password,
        single_sign_on=single_sign_on.is_configured(),
    )


def _tokens(request: Request, fields: Fields) -> Response:
    tokens, secret, problem = request.state.workspace.tokens, None, None
    if request.method == "POST":
        try:
            if "revoke" in fields:
                tokens.revoke(fields["revoke"])
            else:
                days = fields.get("days", "")[:9]
                secret = tokens.create(fields.get("name", ""), int(days) if days.isdecimal() else 0)
        except UserError as error:
            problem = error
    held = tokens.table().to_dict("records")
    return _page("tokens.html", problem, tokens=held, secret=secret, days=DAYS, most_days=MOST_DAYS)


def _sign_out(request: Request, _fields: Fields) -> Response:
    _authenticator(request).sign_out(request.cookies[session.cookie_name()])
    response = RedirectResponse("/", status_code=303)
    response.delete_cookie(session.cookie_name())
    # The next person at this computer must not find its cached images. Unsent decisions stay.
    response.headers["Clear-Site-Data"] = '"cache"'
    return response


def _authenticator(connection: HTTPConnection) -> Authenticator:
    address = connection.client.host if connection.client else ""
    return Authenticator(session.server_workspace().database, address)


def _start_session(request: Request, token: str, destination: str = "/") -> Response:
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


def _page(
    template: str, problem: UserError | None, status: int = 200, **values: object
) -> Response:
    if problem:
        status = 429 if isinstance(problem, ThrottledError) else max(status, 400)
    html = _TEMPLATES.get_template(template).render(_COMMON, problem=problem, **values)
    return HTMLResponse(html, status, {"Cache-Control": "no-store"})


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
    Route(TOKENS, _with_fields(_tokens), methods=["GET", "POST"]),
    Route(SIGN_OUT, _with_fields(_sign_out), methods=["POST"]),
]
