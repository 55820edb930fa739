"""A data set's stored images, for the people who have a role in it."""

from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from medrounds.dataset import Dataset

IMAGE_SUFFIXES = {".gif", ".jpeg", ".jpg", ".png", ".webp", ".bmp"}
IMMUTABLE = {"Cache-Control": "private, max-age=86400, immutable"}


def image_url(dataset: Dataset, name: str) -> str:
    """The address of the stored file with this name."""
    return f"/api/datasets/{dataset.id}/images/{name}"


def _image(request: Request) -> Response:
    name = request.path_params["name"]
    dataset = request.state.workspace.dataset_by_id(request.path_params["dataset"])
    path = dataset.workspace.files.path(name)
    if not (dataset.holds_file(name) and path.suffix in IMAGE_SUFFIXES and path.is_file()):
        return Response(status_code=404)
    return FileResponse(path, headers=IMMUTABLE)


ROUTES = [Route("/api/datasets/{dataset:int}/images/{name}", _image)]
