"""The entity task's own routes in the HTTP interface."""

import pandas as pd
from fastapi import APIRouter
from pydantic import BaseModel, Field
from starlette.responses import Response

from core.common.errors import UserError
from core.common.language import tr
from medrounds.labelling import check_text
from medrounds.models.predicting import with_version
from medrounds.tasks.entities.dataset import EntityDataset
from pages.web.api import Body, InSight, as_json, of_kind, records, with_model

MOST = 1_000
router = APIRouter()


class Expansion(Body):
    """Either `seeds`, with any `rejected`, or a `class`. An entity is an id, a name or an alias."""

    seeds: list[str] = Field([], max_length=MOST)
    rejected: list[str] = Field([], max_length=MOST)
    class_name: str | None = Field(None, alias="class", description="Expand from its judgements.")
    top: int = Field(100, ge=1, le=MOST)


class Candidate(BaseModel):
    """An entity that may belong."""

    id: str
    name: str
    score: float


class Candidates(BaseModel):
    """The likeliest members, the best first."""

    rows: list[Candidate]
    version: int = Field(description="0 if no version is live.")


@router.post("/datasets/{name:path}/expand", response_model=Candidates)
async def expand(dataset: InSight, body: Expansion) -> Response:
    """List the entities that belong with some seeds, or in a class. Needs a viewer."""
    entities = of_kind(dataset, EntityDataset)
    check_text(*body.seeds, *body.rejected, body.class_name or "")
    if bool(body.seeds or body.rejected) == bool(body.class_name):
        raise UserError(tr("Give either seeds or a class."))

    def ranked() -> pd.DataFrame:
        if body.class_name:
            return entities.expand_class(body.class_name, body.top)
        return entities.expand(body.seeds, body.rejected, body.top)

    found, version = await with_model(lambda: with_version(entities, ranked, imported=True))
    return as_json({"rows": records(found[[*Candidate.model_fields]]), "version": version})
