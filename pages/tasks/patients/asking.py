"""What the viewer sends with a question. It travels in a body, since it may hold a report's words."""

from pydantic import BaseModel, Field, FiniteFloat, NonNegativeInt

QUESTIONS = ("overview", "details", "map", "patch", "occlusion", "alignment", "similar")


class Asked(BaseModel, frozen=True):
    """`source` is a report as it is shown, with the first and last of the words chosen in it."""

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
