"""What the browser asks for outside Streamlit: saving decisions, and a queue's next items."""

import json
import time
from typing import Any

from pydantic import BaseModel, Field, ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from core.common.errors import UserError
from core.common.language import tr, tr_noop
from core.questions import Question
from medrounds import labelling
from medrounds.data.importing.history import check_not_replaced
from medrounds.dataset import Dataset
from medrounds.jobs import heartbeats
from medrounds.labelling import ANYTHING, Decision
from medrounds.store.database import Unavailable
from medrounds.team.queues import WorkQueue
from medrounds.workspace import SignedOutError, Workspace
from pages.tasks import cards_of, view_of
from pages.web import downloads, session, sign_in
from pages.web.guard import HEALTH
from pages.widgets.labeler import row_data
from pages.widgets.outbox import outbox_scope


class SentQuestion(BaseModel):
    """A question in parts, for one whose text the browser was not given."""

    kind: str
    subject: str | list[str | int] | None = None


class SentDecision(BaseModel):
    """A `Decision` as the browser sends it."""

    item: str
    question: str | SentQuestion
    value: Any
    previous: Any = Field(default_factory=lambda: ANYTHING)


class SentNote(BaseModel):
    """A flag, comment or skip as the browser sends it."""

    key: str = Field(alias="item")
    question: str
    kind: str
    text: str = ""


class Sent(BaseModel):
    """One entry of a browser's outbox: decisions, rulings, a note, or an earlier entry's undoing."""

    id: str = Field(pattern=r"^[\w.:-]{8,100}$")
    dataset: int
    decisions: list[SentDecision] = []
    ruling: bool = False
    note: SentNote | None = None
    undo: str | None = Field(None, pattern=r"^[\w.:-]{1,100}$")
    version: int | None = Field(None, ge=0, lt=2**31)
    read_at: float | None = Field(None, alias="readAt", ge=0, lt=2**35)


async def save_decisions(request: Request) -> Response:
    """Save a browser's outbox, and answer with the reason for each entry that was refused.

    The answer comes after the commits. If the request fails, the browser sends everything again.
    """
    outbox = await _list_of(dict, request)
    refused, held_out = await run_in_threadpool(_save, _sender(request), outbox)
    # As ASCII, since a reason may quote text that is not valid Unicode.
    answer = json.dumps({"refused": refused, "heldOut": held_out, "time": time.time()})
    return Response(answer, media_type="application/json")


def _save(workspace: Workspace, outbox: list[dict[str, Any]]) -> tuple[dict[str, str], list[str]]:
    """The reasons for refusals by id, and the last entry's id if it only tests the model.

    A bad entry is refused alone, or it would hold up those behind it for good.
    """
    refused, held_out = {}, []
    for entry in outbox:
        try:
            sent = Sent.model_validate(entry)
            _carry_out(dataset := workspace.dataset_by_id(sent.dataset), sent)
            if entry is outbox[-1] and dataset.only_tests({each.item for each in sent.decisions}):
                held_out.append(sent.id)
        except SignedOutError:
            raise
        except UserError as error:
            refused[str(entry.get("id"))] = str(error)
        except ValidationError as error:
            first = error.errors()[0]
            refused[str(entry.get("id"))] = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
    return refused, held_out


def _carry_out(dataset: Dataset, sent: Sent) -> None:
    decisions = [
        Decision(each.item, _question(dataset, each.question), each.value, each.previous)
        for each in sent.decisions
    ]
    if sent.read_at is not None:
        check_not_replaced(dataset, {each.item for each in decisions}, sent.read_at, sent.id)
    if sent.undo:
        labelling.undo(dataset, sent.undo, sent.id, keep_later=True)
    elif sent.note:
        dataset.notes.add(**dict(sent.note), note_id=sent.id)
    elif sent.ruling:
        dataset.review.rule(decisions, request_id=sent.id, version_shown=sent.version)
    else:
        dataset.record(decisions, request_id=sent.id, version_shown=sent.version)


def _question(dataset: Dataset, sent: str | SentQuestion) -> Question:
    if isinstance(sent, str):
        return Question(sent)
    return view_of(dataset.task).question(sent.kind, sent.subject)


def claim_url(queue: WorkQueue) -> str:
    """The address at which the labeler claims its next items from this queue."""
    return f"/api/datasets/{queue.dataset_id}/queues/{queue.id}/claim"


async def claim(request: Request) -> Response:
    """Lease a queue's next items to the user, and answer with their cards.

    The body lists the items whose cards the browser has already.
    """
    known = set(await _list_of(str, request))
    place = request.path_params["dataset"], request.path_params["queue"]
    return JSONResponse(await run_in_threadpool(_hand, _sender(request), *place, known))


def _hand(workspace: Workspace, dataset_id: int, queue_id: int, known: set[str]) -> dict[str, Any]:
    read_at, dataset = time.time(), workspace.dataset_by_id(dataset_id)
    hand = dataset.queues.hand(queue_id)
    queue, held = hand.queue, hand.items
    new = [key for key in held if key not in known]
    rows = cards_of(dataset, queue.question, new, queue.hides_model) if new else []
    return {
        "held": held,
        "rows": list(map(row_data, rows)),
        "progress": vars(hand.progress),
        "readAt": read_at,
        # A claim renews any lease that is more than half over.
        "safeSeconds": queue.lease_seconds / 2,
    }


def _sender(request: Request) -> Workspace:
    """Signing in as someone else in another tab must not give them this tab's unsent work."""
    workspace = request.state.workspace
    if request.headers.get("x-outbox") not in (None, outbox_scope(workspace)):
        raise SignedOutError
    return workspace


async def _list_of(kind: type, request: Request) -> list[Any]:
    try:
        body = await request.json()
    except ValueError:
        raise UserError(tr_noop("The request is not JSON.")) from None
    if not isinstance(body, list) or not all(isinstance(each, kind) for each in body):
        raise UserError(tr("The request must be a list of {kind}.", kind=kind.__name__))
    return body


def health(_request: Request) -> Response:
    """Whether the database and a worker are up. It needs no sign-in, so it tells nothing else."""
    try:
        workers = heartbeats.alive(session.server_workspace().database)
    except Unavailable:
        return JSONResponse({"database": False, "worker": None}, status_code=503)
    return JSONResponse({"database": True, "worker": bool(workers)})


ROUTES = [
    *sign_in.ROUTES,
    *downloads.ROUTES,
    Route(HEALTH, health),
    Route("/api/decisions", save_decisions, methods=["POST"]),
    Route("/api/datasets/{dataset:int}/queues/{queue:int}/claim", claim, methods=["POST"]),
]
