"""The live model's predictions for a data set's own visits."""

import threading
from collections.abc import Sequence
from functools import cached_property
from operator import attrgetter
from typing import Any

from cachetools import RRCache, cached

from core.medst import questions
from core.medst.geometry import holds
from core.medst.output import VisitOutput
from core.medst.predictor import PatientModel
from core.medst.questions import ABSENT, BOX, FINDING, PRESENT, PROGRESSION
from core.medst.regions import Region
from core.medst.retrieval import VisitIndex
from core.medst.visits import Visit
from core.metrics import Measure
from medrounds.cache import MODEL, cached_until
from medrounds.models.live import LiveModel, live_model, no_live_model
from medrounds.tasks.patients.records import PatientRecords

CACHED_BYTES = 400 << 20
"""About 550 visits of one view. Random ones make room, so a longer series slows down by degrees."""
RERANKED = 40


class LivePatientModel:
    """The live `version` and its `model`, with a cache of recent visits' outputs."""

    def __init__(self, live: LiveModel[PatientModel]) -> None:
        self.version = live.version
        self.model = model = live.model
        outputs: RRCache[Any, VisitOutput] = RRCache(CACHED_BYTES, getsizeof=attrgetter("nbytes"))
        self._predict = cached(outputs, lock=threading.Lock())(
            lambda pair: model.predict_pairs([pair])[0]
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

    def similar(self, dataset: PatientRecords, visit: Visit) -> list[tuple[Visit, float]]:
        """The closest visit of some other patients, with its cosine.

        Those whose labelled findings are most like this visit's come first.
        """
        known, closest = dataset.lookup(), dict[str, tuple[str, float]]()
        output = self.predict(visit)
        # The first release's versions were indexed by the vector that is aligned with reports.
        vector = (
            output.vector if self.index.width == len(output.vector) else self.model.likeness(output)
        )
        for tag, cosine in self.index.nearest(visit.main.id, vector):
            if (item := known.by_tag.get(tag)) and len(closest) <= RERANKED:
                closest.setdefault(known.patient_of(item), (item, cosine))
        closest.pop(visit.patient, None)
        visits, own = dataset.visits_of([item for item, _ in closest.values()]), visit.present()

        def overlap(other: Visit) -> float:
            both = own | other.present()
            return len(own & other.present()) / len(both) if both else float(bool(other.findings()))

        found = [(visits[item], cosine) for item, cosine in closest.values()]
        return sorted(found, key=lambda each: -overlap(each[0])) if visit.findings() else found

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
            phrase = Region(image, BOX.subject(question), boxes).phrase
            peak = self.model.peak(self.predict(visit), phrase, int(image is visit.lateral))
            return peak and any(holds(box, *peak) for box in boxes) and boxes
        return None


@cached_until(MODEL, maxsize=3)
def live_patient_model(dataset: PatientRecords) -> LivePatientModel:
    """The data set's live model. Raises a `UserError` if it has none."""
    if (live := live_model(dataset)) is None:
        raise no_live_model(dataset)
    return LivePatientModel(live)
