"""A story full screen, for those signed in and for the holder of a link."""

from collections.abc import Awaitable, Callable

from pydantic import ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route

from core.common.errors import UserError
from core.common.language import tr
from medrounds.stories import document, feedback, sharing
from medrounds.stories.feedback import Reply
from medrounds.stories.story import Stories, Story
from pages.web import session

PRIVATE = {"Cache-Control": "no-store", "X-Robots-Tag": "noindex"}
LONGEST_REPLY = 20_000


def story_url(story: Story, *, masked: bool = True) -> str:
    """The path at which a signed-in user sees the story full screen."""
    return f"/stories/{story.id}{'' if masked else '?masked=no'}"


def _story(request: Request) -> Story:
    return Stories(request.state.workspace).get(request.path_params["story"])


def _present(request: Request) -> Response:
    story = _story(request)
    shown = story.edition(masked=request.query_params.get("masked") != "no")
    page = document.render(
        shown.title,
        shown.cases,
        is_masked=shown.is_masked,
        answers_to=f"{story_url(story)}/answers",
        back_to=f"/present?story={story.id}",
        reader=str(story.workspace.user.id),
    )
    return HTMLResponse(document.with_script(page), headers=PRIVATE)


def _open_link(request: Request) -> Response:
    token = request.path_params["token"]
    shared = sharing.open_link(session.server_workspace(), token)
    page = document.render(
        shared.title,
        [each.case for each in shared.pinned],
        is_masked=shared.is_masked,
        answers_to=f"{sharing.PATH}{token}/answers" if shared.takes_answers else None,
    )
    return HTMLResponse(document.with_script(page), headers=PRIVATE)


def _page(show: Callable[[Request], Response]) -> Callable[[Request], Response]:
    def endpoint(request: Request) -> Response:
        try:
            return show(request)
        except UserError as error:
            return HTMLResponse(document.notice(str(error)), 404, PRIVATE)

    return endpoint


def _answer(request: Request, reply: Reply) -> None:
    feedback.give(_story(request), reply)


def _answer_by_link(request: Request, reply: Reply) -> None:
    feedback.give_by_link(session.server_workspace(), request.path_params["token"], reply)


def _taking(store: Callable[[Request, Reply], None]) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        body = b""
        # Anyone can reach a link's route, so the body is never read beyond the limit.
        async for chunk in request.stream():
            if len(body := body + chunk) > LONGEST_REPLY:
                return PlainTextResponse(tr("This answer is too long."), 413)
        try:
            await run_in_threadpool(store, request, Reply.model_validate_json(body))
        except ValidationError:
            raise UserError(tr("This answer cannot be read.")) from None
        except sharing.LinkGoneError as error:
            return PlainTextResponse(str(error), 404)
        return Response(status_code=204)

    return endpoint


ROUTES = [
    Route("/stories/{story:int}", _page(_present)),
    Route("/stories/{story:int}/answers", _taking(_answer), methods=["POST"]),
    Route(sharing.PATH + "{token}", _page(_open_link)),
    Route(sharing.PATH + "{token}/answers", _taking(_answer_by_link), methods=["POST"]),
    # The guard lets this prefix through, so nothing under it may fall to Streamlit's own routes.
    Route(sharing.PATH + "{token:path}", _page(_open_link)),
]
