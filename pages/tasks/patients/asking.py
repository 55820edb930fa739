"""The bodies of the viewer's requests. They may hold a report's words, which no address may."""

from pydantic import BaseModel, Field, FiniteFloat, NonNegativeInt

QUESTIONS = ("overview", "details", "map", "patch", "occlusion", "alignment", "similar")


class Asked(BaseModel, frozen=True):
    """Which visit, phrase and point an insight is wanted for. Visits are places in the timeline.

    `source` is the report as shown, with the places of the first and last word selected in it.
    """

    visit: NonNegativeInt = 0
    prior: NonNegativeInt | None = None
    phrase: str = Field(default="", max_length=500)
    source: tuple[str, NonNegativeInt, NonNegativeInt] | None = None
    laterals: bool = True
    view: int = Field(default=0, ge=0, le=1)
    x: FiniteFloat = 0
    y: FiniteFloat = 0


class Text(BaseModel, frozen=True):
    """A corrected report, a phrase that gets a box, or the name of a new finding."""

    report: str | None = None
    phrase: str = Field(default="", max_length=500)
    finding: str | None = None
