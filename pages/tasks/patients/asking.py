"""The bodies of the viewer's requests. They may hold a report's words, which no address may."""

from collections.abc import Sequence

from pydantic import BaseModel, Field, FiniteFloat, NonNegativeInt

from core.common.errors import UserError
from core.common.language import tr
from core.medst.visits import Radiograph, Visit

OF_MODEL = ("overview", "details", "patch", "alignment", "similar")
OF_MAP = ("map", "worth", "change", "occlusion")
"""These need no trained model, but for the last."""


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

    def visit_in(self, visits: Sequence[Visit]) -> Visit:
        """The visit that is meant. Raises a `UserError` if it or the prior is not there."""
        if max(self.visit, self.prior or 0) >= len(visits):
            raise UserError(tr("This patient's visits have changed. Open the patient again."))
        return visits[self.visit]

    def compared_in(self, visits: Sequence[Visit]) -> tuple[Radiograph, Radiograph]:
        """The prior's and the visit's image in `view`. Raises a `UserError` if one is missing."""
        visit = self.visit_in(visits)
        both = [] if self.prior is None else [visits[self.prior], visit]
        images = [image for each in both if (image := (each.frontal, each.lateral)[self.view])]
        if len(images) < 2:
            raise UserError(tr("Comparing needs an earlier visit with the same view."))
        return images[0], images[1]


class Text(BaseModel, frozen=True):
    """A corrected report, a phrase that gets a box, or the name of a new finding."""

    report: str | None = None
    phrase: str = Field(default="", max_length=500)
    finding: str | None = None
