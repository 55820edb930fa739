"""The live model, kept loaded, and what it says of imported visits."""

from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from core.common.errors import UserError
from core.common.language import tr
from core.medst import questions
from core.medst.geometry import holds
from core.medst.predictor import PatientModel, VisitOutput
from core.medst.questions import ABSENT, BOX, FINDING, PRESENT, PROGRESSION
from core.medst.retrieval import VisitIndex
from core.medst.visits import Visit
from core.metrics import Measure
from medrounds.cache import MODEL, cached_until
from medrounds.versions import Version

if TYPE_CHECKING:
    from medrounds.tasks.patients.dataset import PatientDataset

REMEMBERED_VISITS = 200
"""Of about 600 KB each, with two views."""


class LiveModel:
    def __init__(self, version: Version, cache: Path) -> None:
        self.version = version
        self.model = model = PatientModel.load(version.folder, cache)
        self._predict = lru_cache(REMEMBERED_VISITS)(
            lambda pair: model.predict_views([model.views(pair)])[0]
        )

    def predict(self, visit: Visit, *, laterals: bool = True) -> VisitOutput:
        return self._predict(self.model.pair(visit, laterals))

    def scores(self, visit: Visit, *, laterals: bool = True) -> dict[str, float]:
        found = self.predict(visit, laterals=laterals).probabilities.tolist()
        return dict(zip(self.model.knowledge.findings, found, strict=True))

    def changes(self, prior: Visit, current: Visit) -> dict[str, dict[str, float]]:
        """By finding, the probability of improving, stable and worsening."""
        found = self.model.changes(
            *(self.model.progression_features(self.predict(v)) for v in (prior, current))
        )
        return {
            finding: dict(zip(questions.CHANGES, row, strict=True))
            for finding, row in zip(self.model.knowledge.progressions, found.tolist(), strict=True)
        }

    def measure(self, metric: str, part: str | None = None) -> Measure | None:
        return next(
            (m for m in self.version.measures if (m.metric, m.part) == (metric, part)), None
        )

    @cached_property
    def index(self) -> VisitIndex:
        return VisitIndex(self.version.folder)

    def similar(
        self, dataset: "PatientDataset", visit: Visit
    ) -> Iterator[tuple[dict[str, Any], float]]:
        """The closest visit of each other patient, as its image's item and the cosine, best first."""
        known, patients = dataset.catalogue(), {visit.patient}
        for tag, cosine in self.index.nearest(visit.main.id, self.predict(visit).vector):
            if (
                tag in known.by_tag
                and (item := known.record(known.by_tag[tag]))["group"] not in patients
            ):
                patients.add(item["group"])
                yield item, cosine

    def answer(self, timeline: Sequence[Visit], visit: Visit, item: str, question: str) -> Any:
        """In the label's own words. For a box: that box if the map peaks in it, and False if not."""
        if question in FINDING:
            score = self.scores(visit).get(FINDING.subject(question))
            return None if score is None else PRESENT if score > 0.5 else ABSENT
        if question in PROGRESSION:
            finding, tag = PROGRESSION.subject(question)
            priors = (v for v in timeline if tag in (questions.tag(i.id) for i in v.images))
            chances = (prior := next(priors, None)) and self.changes(prior, visit).get(finding)
            return max(chances, key=chances.__getitem__) if chances else None
        image = next(image for image in visit.images if image.id == item)
        if question in BOX and (boxes := image.answers.get(question)):
            phrase = image.text(BOX.subject(question))
            peak = self.model.peak(self.predict(visit), phrase, int(image is visit.lateral))
            return peak and any(holds(box, *peak) for box in boxes) and boxes
        return None


@cached_until(MODEL, maxsize=3)
def live_model(dataset: "PatientDataset") -> LiveModel:
    version = dataset.models.live()
    if version is None:
        raise UserError(
            tr(
                "“{name}” has no live model. Train one: medrounds train {name} --promote",
                name=dataset.name,
            )
        )
    return LiveModel(version, dataset.workspace.cache)
