"""The live model's predictions for a data set's own visits."""

from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

from core.medst import questions
from core.medst.geometry import holds
from core.medst.predictor import PatientModel, VisitOutput
from core.medst.questions import ABSENT, BOX, FINDING, PRESENT, PROGRESSION
from core.medst.retrieval import VisitIndex
from core.medst.visits import Visit
from core.metrics import Measure
from medrounds.cache import MODEL, cached_until
from medrounds.models.live import LiveModel, live_model, no_live_model

if TYPE_CHECKING:
    from medrounds.tasks.patients.dataset import PatientDataset

CACHED_VISITS = 200
"""Of about 600 KB each, with two views."""


class LivePatientModel:
    """The live `version` and its `model`, with a cache of recent visits' outputs."""

    def __init__(self, live: LiveModel[PatientModel]) -> None:
        self.version = live.version
        self.model = model = live.model
        self._predict = lru_cache(CACHED_VISITS)(
            lambda pair: model.predict_views([model.views(pair)])[0]
        )

    def predict(self, visit: Visit, *, laterals: bool = True) -> VisitOutput:
        """The model's output for a visit. Without `laterals` it reads only the frontal, if any."""
        return self._predict(self.model.pair(visit, laterals))

    def scores(self, visit: Visit, *, laterals: bool = True) -> dict[str, float]:
        """The probability of each finding that the model has learned, by name."""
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
        """The version's held-out score on this metric, or on one part of it. None if it has none."""
        return next(
            (m for m in self.version.measures if (m.metric, m.part) == (metric, part)), None
        )

    @cached_property
    def index(self) -> VisitIndex:
        """The version's index of similar visits."""
        return VisitIndex(self.version.folder)

    def similar(
        self, dataset: "PatientDataset", visit: Visit
    ) -> Iterator[tuple[dict[str, Any], float]]:
        """The closest visit of each other patient, as its image's item and the cosine, best first."""
        known, patients = dataset.lookup(), {visit.patient}
        for tag, cosine in self.index.nearest(visit.main.id, self.predict(visit).vector):
            if (
                tag in known.by_tag
                and (item := known.record(known.by_tag[tag]))["group"] not in patients
            ):
                patients.add(item["group"])
                yield item, cosine

    def answer(self, timeline: Sequence[Visit], visit: Visit, item: str, question: str) -> Any:
        """The model's answer to a question, in the form of a label, or None if it has no answer.

        For a box question it is the labelled boxes if the map peaks in one of them, and False if
        not.
        """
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
def live_patient_model(dataset: "PatientDataset") -> LivePatientModel:
    """The data set's live model. Raises a `UserError` if it has none."""
    if (live := live_model(dataset)) is None:
        raise no_live_model(dataset)
    return LivePatientModel(live)
