"""What the name box asks of the server directly, so that no page has to rerun for a letter."""

from collections import Counter
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from core.common.errors import UserError
from core.common.language import tr
from core.multiexpan.name_index import key_of
from medrounds.dataset import Dataset

OPTIONS = 8
LONGEST_TYPED = 200


def names_url(dataset: Dataset) -> str:
    """The address from which the name box gets completions."""
    return f"/api/datasets/{dataset.id}/names"


async def names(request: Request) -> Response:
    """Complete a name. The typed text comes as the body, since an address ends up in logs."""
    typed = (await request.body()).decode(errors="replace")[:LONGEST_TYPED]
    return JSONResponse(await run_in_threadpool(_options, request, typed))


def _options(request: Request, typed: str) -> list[dict[str, Any]]:
    dataset = request.state.workspace.dataset_by_id(request.path_params["dataset"])
    if dataset.task.name != "entities":
        raise UserError(tr("This data set holds no entities."))
    known = dataset.lookup()
    found = known.complete(typed, OPTIONS)
    options: list[dict[str, Any]] = [
        {
            "id": entity,
            "name": name,
            "label": name if term == name else f"{term} → {name}",
            "isExact": key_of(term) == key_of(typed),
        }
        for (entity, term), name in zip(found, known.names(e for e, _ in found), strict=True)
    ]
    repeated = Counter(option["label"] for option in options)
    for option in options:
        if repeated[option["label"]] > 1:
            option["label"] += f" (id {option['id']})"
    return options


ROUTES = [Route("/api/datasets/{dataset:int}/names", names, methods=["POST"])]
