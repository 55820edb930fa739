"""Routes that apply a data set's live model to rows or files."""

import base64
import shutil
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
from fastapi import APIRouter, File, Query, Request, UploadFile
from pydantic import BaseModel, Field, JsonValue
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import Response

from core.common.errors import UserError
from core.common.language import tr
from core.common.progress import in_steps, silent
from core.common.scratch import scratch_folder
from core.formats.archives import inside
from core.formats.reading import Reading
from medrounds.contract.inference import Inference
from medrounds.dataset import Dataset
from medrounds.models import predicting
from pages.web.api import Body, InSight, as_json, records, with_database, with_model

MOST_FILES = 100
ROWS_IN_A_TURN = 64
"""After so many rows, another program's request gets the model."""
PACKED = (".zip", ".gz", ".tgz")
router = APIRouter()


class Rows(Body):
    """Input as JSON."""

    rows: list[dict[str, JsonValue]] = Field(
        min_length=1,
        description="`question` and `answer` for QA, `text` for entities. An `id` is given back.",
    )


class Problem(BaseModel):
    """A row or file that was left out."""

    file: str
    line: int | None = Field(description="For `rows`, the place in the list, from 1.")
    problem: str


class Predictions(BaseModel):
    """The same rows as `medrounds predict` writes."""

    rows: list[dict[str, JsonValue]] = Field(description="Each has `id` and `version`.")
    problems: list[Problem]
    notes: list[str]


@router.post("/datasets/{name:path}/predict", response_model=Predictions)
async def predict(request: Request, dataset: InSight, body: Rows) -> Response:
    """Apply the live model to rows of text. A bad row is listed, and the rest go on. Needs a viewer."""
    return await _answer(request, dataset, body.rows, None)


@router.post(
    "/datasets/{name:path}/predict/files",
    response_model=Predictions,
    form_limits={"max_files": MOST_FILES, "max_fields": 0},
)
async def predict_files(
    request: Request,
    dataset: InSight,
    files: Annotated[list[UploadFile], File(description="Images, documents or tables.")],
    maps: Annotated[
        bool, Query(description="Add images' attention maps, as PNG data URLs.")
    ] = False,
) -> Response:
    """Apply the live model to uploaded files, which are not kept. Needs a viewer."""
    with scratch_folder() as scratch:
        paths = await with_database(_save, files, scratch / "in")
        (scratch / "maps").mkdir()
        return await _answer(request, dataset, paths, scratch / "maps" if maps else None)


def _save(files: list[UploadFile], folder: Path) -> list[Path]:
    paths = []
    for upload in files:
        name = (upload.filename or "").replace("\\", "/").rpartition("/")[2]
        path = inside(folder, name) if 0 < len(name.encode(errors="replace")) < 256 else None
        if path is None or path in paths or path == folder.resolve():
            raise UserError(
                tr("The file name “{name}” is used twice, or is not a plain name.", name=name)
            )
        if path.suffix.lower() in PACKED:  # What it unpacks to would be outside the limit of size.
            raise UserError(tr("Unpack “{name}”, and send the files in it.", name=name))
        folder.mkdir(exist_ok=True)
        with path.open("wb") as target:
            shutil.copyfileobj(upload.file, target)
        paths.append(path)
    return paths


async def _answer(
    request: Request, dataset: Dataset, source: predicting.Source, maps: Path | None
) -> Response:
    reading, rows = Reading(), []
    inference, batches = await with_database(_read, dataset, source, reading)
    for at, batch in enumerate(batches):
        if at and await request.is_disconnected():
            raise ClientDisconnect
        rows += await with_model(_predict, dataset, inference, batch, reading, maps)
    problems = [
        {"file": path.name, "line": line, "problem": why} for path, line, why in reading.problems
    ]
    return as_json({"rows": rows, "problems": problems, "notes": reading.notes})


def _read(
    dataset: Dataset, source: predicting.Source, reading: Reading
) -> tuple[Inference, list[pd.DataFrame]]:
    """All the input first, so that too much of it is refused before a model is used."""
    inference, count = predicting.inference_of(dataset), 0
    batches: list[pd.DataFrame] = []
    most = inference.most_per_request
    too_many = HTTPException(413, tr("Send at most {most:,} rows or images at once.", most=most))
    if isinstance(source, list) and len(source) > most:
        raise too_many
    for rows in predicting.read(inference, source, reading):
        if (count := count + len(rows)) + len(reading.problems) > most:
            raise too_many
        batches += in_steps(rows, ROWS_IN_A_TURN, "", silent)
    return inference, batches


def _predict(
    dataset: Dataset, inference: Inference, batch: pd.DataFrame, reading: Reading, maps: Path | None
) -> list[dict[str, Any]]:
    rows = records(predicting.predict_rows(dataset, inference, batch, reading, maps))
    for row in rows if maps else ():
        row["maps"] = {
            name: _data_url(Path(maps or "", file)) for name, file in row["maps"].items()
        }
    return rows


def _data_url(png: Path) -> str:
    return f"data:image/png;base64,{base64.b64encode(png.read_bytes()).decode()}"
