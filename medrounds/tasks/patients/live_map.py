"""One phrase's map as it stands now: the live version, if any, with every box drawn so far."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
from torch import Tensor

from core.common.errors import UserError
from core.common.language import tr, tr_noop
from core.common.progress import Progress
from core.medst import lexicon, maps, measures
from core.medst.backbone import ImageStem, file_version
from core.medst.geometry import EncodedViews, Frame, Layer
from core.medst.maps import Layers, PhraseMap
from core.medst.output import VisitOutput
from core.medst.questions import VIEW
from core.medst.regions import Region, usual_location
from core.medst.visits import Visit
from core.metrics import MODEL, Measure, compare
from medrounds.store import schema
from medrounds.tasks.patients import learning
from medrounds.tasks.patients.live import LivePatientModel, live_patient_model
from medrounds.tasks.patients.records import PatientRecords

MOST_LEFT_OUT = 100
"""The latest boxes, on which a map is tried."""


class LiveMap:
    """`regions` teach it, and `drawn` draws it.

    `version` and its `query` vector are None if no trained version has a part in this map. Without
    `wait`, it raises `StillReadingError` where it would have to encode many images. If the version
    knows the phrase, it `is_waiting` instead, and leaves out the newer boxes.
    """

    def __init__(self, dataset: PatientRecords, text: str, wait: Progress | None = None) -> None:
        if not lexicon.words(text):
            raise UserError(tr("A phrase needs at least one word."))
        self._dataset, self.phrase = dataset, learning.read_phrase(dataset, text)
        live = live_patient_model(dataset) if dataset.models.live_number() else None
        self._taught = learning.taught(dataset, self.phrase.name)
        if live and not live.model.settings.imported_boxes:
            self._taught = [each for each in self._taught if not each.is_imported]
        self.regions = [each.region for each in self._taught]
        self.is_waiting = False
        try:
            estimates = learning.estimates(dataset, self.regions, wait)
        except learning.StillReadingError:
            if not (live and live.model.was_taught(self.phrase.name)):
                raise
            # Until then the version's own map is shown.
            estimates = live.model.phrase_map(self.phrase.name).estimates
            self.is_waiting, self._taught, self.regions = True, [], []
        self.drawn = PhraseMap(self.phrase, estimates)
        self.version: LivePatientModel | None = None
        self.query: Tensor | None = None
        if live and live.model.knowledge.vocabulary:
            trained = replace(
                live.model.phrase_map(self.phrase.name, estimates), phrase=self.phrase
            )
            if (query := live.model.query(trained)) is not None:
                self.drawn, self.version, self.query = trained, live, query

    @property
    def exists(self) -> bool:
        """Whether a version, a box or a place draws anything."""
        return self.version is not None or self.drawn.has_boxes or self.phrase.is_place

    @property
    def unlearned(self) -> list[str]:
        """The words that the version in this map never learned."""
        return self.version.model.unlearned(self.phrase.name) if self.version else []

    @cached_property
    def new_regions(self) -> list[Region]:
        """The regions that the version in this map has not learned from: all, if there is none."""
        if not self.version:
            return self.regions
        new = learning.unlearned_by(self._dataset, self.version.version.run_id, self._taught)
        return [each.region for each in new]

    def logits(self, visit: Visit, *, laterals: bool = True) -> Layers:
        """The map's logits in the visit's frontal and lateral."""
        return self._logits(self.drawn, visit, laterals)

    def attention(self, visit: Visit) -> Layers:
        """The map on the visit's frontal and lateral, with 1 at its peak."""
        return self.drawn.attention(self.logits(visit))

    def of_file(self, path: Path) -> Layer:
        """The map on any image file, read as a frontal. Raises a `UserError` if there is none."""
        layer = None
        if self.exists:
            output = self.version.model.predict_file(path) if self.version else None
            is_read = output and not self.drawn.estimates[0]
            image = (
                output.frozen[0]
                if output and is_read
                else self._stem.encoded_file(file_version(path))
            )
            logits = self._joined(
                self.drawn, output, (image, None), [image.frame if image else None, None]
            )
            layer = self.drawn.attention(logits)[0]
        if layer is None:
            raise UserError(
                tr(
                    "There is no map of “{phrase}” yet: no live model knows it, and no frontal "
                    "image of a training patient has a box for it. Draw one, or train a model.",
                    phrase=self.phrase.name,
                )
            )
        return layer

    def left_out(self) -> Measure | None:
        """How often the peak is in a new box, each time without any region of that patient.

        A box that is the map's own accepted proposal is not asked: the peak is in it by design.
        """
        boxes = [each for each in self.regions if not each.is_verdict]
        asked = [x for x in self.new_regions if not (x.is_verdict or x.was_proposed)][
            -MOST_LEFT_OUT:
        ]
        if not asked or len({each.patient for each in boxes}) < 2:
            return None
        visits = self._dataset.visits_of(
            {x.image.id for x in asked}, schema.label.c.question == VIEW
        )
        hits = np.array([self._is_found(each, visits[each.image.id]) for each in asked])
        outcomes = {MODEL: hits, measures.USUAL_LOCATION: usual_location(boxes, asked)}
        patients = [each.patient for each in asked]
        return compare(measures.POINTING, outcomes, unit=tr_noop("patients"), groups=patients)

    def _is_found(self, region: Region, visit: Visit) -> bool:
        others = [x for x in self.regions if x.patient != region.patient]
        estimates = learning.learner(self._dataset).estimates(others)
        # The words for a place would give the box away.
        drawn = replace(self.drawn, estimates=estimates, phrase=maps.Phrase(self.phrase.name))
        return region.holds(
            maps.peak(drawn.attention(self._logits(drawn, visit, True))[region.view])
        )

    @cached_property
    def _stem(self) -> ImageStem:
        return learning.learner(self._dataset).stem

    def _logits(self, drawn: PhraseMap, visit: Visit, laterals: bool) -> Layers:
        images = visit.frontal, visit.lateral if laterals or not visit.frontal else None
        output = self.version.predict(visit, laterals=laterals) if self.version else None
        is_shared = self.version and self.version.model.image_stem is self._stem
        read = output.frozen if output and is_shared else (None, None)
        frontal, lateral = (
            own or (self._stem.encoded(image) if image and estimate else None)
            for own, image, estimate in zip(read, images, drawn.estimates, strict=True)
        )
        frames = [Frame.around(*image.size) if image else None for image in images]
        return self._joined(drawn, output, (frontal, lateral), frames)

    def _joined(
        self,
        drawn: PhraseMap,
        output: VisitOutput | None,
        frozen: EncodedViews,
        frames: Sequence[Frame | None],
    ) -> Layers:
        learned: Layers = None, None
        if self.version and output:
            learned = self.version.model.learned(output, self.query)
        return drawn.logits(frames, learned, drawn.evidence(frozen))
