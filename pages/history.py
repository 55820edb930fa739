"""What the header shows of a person's actions: the report of the latest, and their history."""

from datetime import UTC
from typing import Any
from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from core.common.language import tr
from medrounds.dataset import Dataset
from medrounds.team.actions import Action, own_actions
from medrounds.workspace import Workspace
from pages.tasks import view_of
from pages.ui import actions
from pages.wording import Wording

PAGE = 20
MOST_REVERSED = 200


def entries(workspace: Workspace, found: list[Action]) -> list[dict[str, Any]]:
    """These actions as `widgets/static/history.js` takes them."""
    datasets = {each.dataset_id: workspace.dataset_by_id(each.dataset_id) for each in found}
    wordings = {key: Wording(dataset) for key, dataset in datasets.items()}
    in_sight = workspace.datasets()
    return [
        {
            "id": action.id,
            "dataset": dataset.id,
            "datasetName": dataset.name,
            "time": action.time.replace(tzinfo=UTC).isoformat(),
            "words": wordings[dataset.id].action(action),
            "state": "undone" if action.is_undone else "stands" if action.stands else "replaced",
            "ruling": action.is_ruling,
            "address": _address(dataset, action) if dataset in in_sight else None,
            "reversal": [
                {"item": item, "question": question, "value": before, "previous": value}
                for item, question, value, before in action.changes[:MOST_REVERSED]
            ],
        }
        for action in found
        for dataset in [datasets[action.dataset_id]]
    ]


def _address(dataset: Dataset, action: Action) -> str | None:
    if not action.changes:
        return None
    item, question, *_ = action.changes[-1]
    place = view_of(dataset.task).address(dataset, item, question)
    return f"/{dataset.task.name}?{urlencode({'dataset': dataset.id, **place})}"


def latest_report(workspace: Workspace) -> dict[str, Any] | None:
    """What this session's latest action did, for the header. It is put into words only once."""
    if (report := actions.latest_report()) is None:
        return None
    if report.shown is None:
        # Set first, so that a fault in a task's wording cannot break every later page.
        words = report.words or tr("Nothing changed.")
        report.shown = {"id": report.id, "words": words, "isRefusal": report.is_refusal}
        for action in own_actions(workspace, 1, only=report.request) if report.request else []:
            report.shown["words"] = report.words or tr("Saved.")
            [entry], dataset = (
                entries(workspace, [action]),
                workspace.dataset_by_id(action.dataset_id),
            )
            report.shown |= {"entry": entry, "words": report.words or entry["words"]}
            report.shown["isHeldOut"] = dataset.only_tests({each.item for each in action.changes})
    return report.shown


def _history(request: Request) -> Response:
    workspace, asked = request.state.workspace, request.query_params
    after, only = (asked.get(name, "").replace("\0", "") or None for name in ("after", "only"))
    found = own_actions(workspace, PAGE + 1, after=after, only=only)
    return JSONResponse({"entries": entries(workspace, found[:PAGE]), "more": len(found) > PAGE})


ROUTES = [Route("/api/history", _history)]
