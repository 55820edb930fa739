"""A case as it was when it was pinned. It holds numbers and no sentences, so any language can tell it."""

import base64
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from io import BytesIO
from typing import Any, Literal, Self

from PIL import Image
from pydantic import BaseModel, Field

from core.common.errors import UserError
from core.common.language import tr
from core.metrics import LIVE, MODEL, Measure
from medrounds.dataset import Dataset
from medrounds.models.registry import Version

Standing = Literal["typical", "failing", "best"]
STANDINGS: tuple[Standing, ...] = ("typical", "failing", "best")
Topic = Literal["finding", "change", "pair", "member"]


class Frozen(BaseModel, frozen=True):
    def replace(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


class Passage(Frozen, frozen=True):
    text: str
    marks: list[tuple[int, int]] = []


class Picture(Frozen, frozen=True):
    """`image` and `heat` are data URLs. Boxes are x, y, width and height within `size`."""

    image: str
    size: tuple[int, int]
    view: str
    is_prior: bool = False
    date: str = ""
    heat: str = ""
    boxes: list[list[float]] = []


class Worth(Frozen, frozen=True):
    """A held-out measure of the pinned version, beside the strongest baseline."""

    model: float
    baseline: float
    baseline_name: str
    units: int
    verdict: str

    @classmethod
    def of(cls, measure: Measure | None, *not_baselines: str) -> "Worth | None":
        if measure is None:
            return None
        rivals = [name for name in measure.scores if name not in (MODEL, LIVE, *not_baselines)]
        strongest = max(rivals, key=lambda name: measure.scores[name].value)
        return cls(
            model=measure.scores[MODEL].value,
            baseline=measure.scores[strongest].value,
            baseline_name=strongest,
            units=measure.units,
            verdict=measure.verdict(strongest),
        )


class Ask(Frozen, frozen=True):
    """One thing to decide. `item` and `question` place it in the label log, and are never shown.

    With no `question`, the log has no place for it. The model says yes from a score of `threshold`.
    """

    topic: Topic
    about: str = ""
    item: str
    question: str
    options: Sequence[str]
    model: str
    label: str | None = None
    score: float | None = None
    threshold: float | None = None
    evidence: Passage | None = None


class Case(Frozen, frozen=True):
    """`subject` and `options` would pin it again. `identifiers` are what masking looks for."""

    stamp: str = Field(default_factory=lambda: uuid.uuid4().hex)
    task: str
    item: str
    subject: str | list[str]
    options: dict[str, Any] = {}
    version: int
    is_sample: bool
    is_held_out: bool
    standing: Standing | None = None
    asks: list[Ask]
    worth: Worth | None
    about: str = ""
    examples: list[str] = []
    passages: list[Passage] = []
    facts: list[tuple[str, str, str]] = []
    pictures: list[Picture] = []
    days_since_prior: float | None = None
    map_worth: Worth | None = None
    change_worth: Worth | None = None
    credit: str = ""
    header: list[str] = []
    identifiers: list[str] = []
    note: str = ""
    asks_first: bool = True


@dataclass(frozen=True)
class Offer:
    """A held-out case worth pinning. `margin` is below zero where the model is wrong."""

    subject: str | list[str]
    options: dict[str, Any]
    summary: str
    margin: float
    is_positive: bool = True
    standing: Standing | None = None


def live_version(dataset: Dataset) -> Version:
    if (version := dataset.models.live()) is None:
        message = tr("“{name}” has no live model to present. Train one first.", name=dataset.name)
        raise UserError(message)
    return version


def measure_of(version: Version, metric: str, part: str | None = None) -> Measure | None:
    return next((m for m in version.measures if (m.metric, m.part) == (metric, part)), None)


def data_url(image: Image.Image, kind: str) -> str:
    """Of the pixels alone: Pillow would otherwise copy a file's comment."""
    image.info = {}
    image.save(content := BytesIO(), kind, quality=88)
    return f"data:{Image.MIME[kind]};base64,{base64.b64encode(content.getvalue()).decode()}"


def from_data_url(url: str) -> Image.Image:
    return Image.open(BytesIO(base64.b64decode(url.partition(",")[2])))
