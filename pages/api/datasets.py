"""Routes that describe data sets, and read and write their labels."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request
from pydantic import BaseModel, Field, JsonValue
from starlette.responses import Response

from medrounds.data.label_pages import label_page
from medrounds.dataset import Dataset
from medrounds.labelling import Decision
from pages.tasks import topics_of
from pages.web.api import AnyDataset, Body, InSight, as_json, with_database

MOST_READ, MOST_WRITTEN = 10_000, 1_000
router = APIRouter()


class Summary(BaseModel):
    """A data set in which the caller has a role."""

    name: str
    task: str
    items: int
    live_version: int | None = Field(description="The model that answers `predict`.")


class Asked(BaseModel):
    """A question that labels answer, and its usual values."""

    question: str
    title: str
    values: list[JsonValue]


class Details(Summary):
    """A data set with the questions that are asked of its items."""

    questions: list[Asked]


class Label(Body):
    """An answer to a question about an item."""

    item: str = Field(description="The item's id.")
    question: str = Field(max_length=1_000)
    value: JsonValue = Field(description="When writing, null withdraws the caller's own answer.")


class HeldLabel(Label):
    """A label as it holds now."""

    source: str = Field(description="import, votes or ruling.")


class LabelPage(BaseModel):
    """Some labels, in the order of the items."""

    labels: list[HeldLabel]
    next: str | None = Field(description="Give it as `after` for the next page. Null at the end.")


class NewLabels(Body):
    """Answers that are saved together or not at all."""

    labels: list[Label] = Field(min_length=1, max_length=MOST_WRITTEN)
    request_id: str | None = Field(
        None, pattern=r"^[\w.:-]{1,64}$", description="A request with this id counts only once."
    )


class Change(Body):
    """One saved request."""

    change: str = Field(pattern=r"^[\w.:-]{1,100}$", description="What `undo` takes.")


def _summary(dataset: Dataset) -> dict[str, Any]:
    described = {"name": dataset.name, "task": dataset.task.name, "items": dataset.item_count()}
    return described | {"live_version": dataset.models.live_number()}


@router.get("/datasets", response_model=list[Summary])
async def list_datasets(request: Request) -> Response:
    """List the data sets in which the caller has a role."""
    datasets = request.state.workspace.datasets
    return as_json(await with_database(lambda: list(map(_summary, datasets(blinded=True)))))


@router.get("/datasets/{name:path}/labels", response_model=LabelPage)
async def read_labels(
    dataset: InSight,
    question: Annotated[str | None, Query(description="Only the answers to this.")] = None,
    item: Annotated[str | None, Query(description="Only this item's labels.")] = None,
    after: Annotated[str | None, Query(description="The last page's `next`.")] = None,
    limit: Annotated[int, Query(ge=1, le=MOST_READ)] = 1_000,
) -> Response:
    """Read the labels that hold now, a page at a time. Disputes are left out. Needs a viewer."""
    labels, following = await with_database(label_page, dataset, question, item, after, limit)
    return as_json({"labels": labels, "next": following})


@router.post("/datasets/{name:path}/labels", response_model=Change)
async def write_labels(dataset: AnyDataset, body: NewLabels) -> Response:
    """Save labels as the caller's own answers, like those given on a page. Needs an annotator."""
    decisions = [Decision(each.item, each.question, each.value) for each in body.labels]
    # Ids are the whole workspace's, and two programs may well both count from 1.
    own = body.request_id and f"api-{dataset.id}-{dataset.workspace.user.id}-{body.request_id}"
    return as_json(
        {"change": await with_database(lambda: dataset.record(decisions, request_id=own))}
    )


@router.post("/datasets/{name:path}/undo", response_model=Change)
async def undo(dataset: AnyDataset, body: Change) -> Response:
    """Take back one of the caller's own changes. Needs an annotator."""
    return as_json({"change": await with_database(dataset.undo, body.change)})


@router.get("/datasets/{name:path}", response_model=Details)
async def describe_dataset(dataset: AnyDataset) -> Response:
    """Describe a data set, and list the questions that its labels answer. Needs a viewer."""

    def describe() -> dict[str, Any]:
        questions = [
            {"question": key, "title": topic.title, "values": [c.values[0] for c in topic.choices]}
            for key, topic in topics_of(dataset).items()
        ]
        return _summary(dataset) | {"questions": questions}

    return as_json(await with_database(describe))
