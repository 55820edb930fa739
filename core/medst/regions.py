"""Boxes and verdicts on maps as regions to learn from, and the learner that needs nothing else."""

import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd

from core.medst import questions
from core.medst.backbone import ImageStem
from core.medst.estimate import BACKGROUND_IMAGES, VERDICT, Background, Estimate, Lesson, patches_of
from core.medst.geometry import Box, EncodedImage, Frame, holds
from core.medst.maps import Estimates, Phrase
from core.medst.questions import ABSENT, BOX, FINDING, MAP, VIEWS
from core.medst.visits import Radiograph, Visit

MOST_REGIONS = 300
"""An estimate takes this many of a phrase's regions. More would cost time and add little."""
CACHED_LESSONS = 8192
USUAL_GRID = 64
_UNIT_SQUARE = Frame(1, 1, 0, 0, 1)


@dataclass(frozen=True)
class Region:
    """Boxes on an image where a phrase is or, if not `inside`, where it was judged not to be."""

    image: Radiograph
    key: str
    boxes: list[Box]
    inside: bool = True
    is_verdict: bool = False

    @property
    def phrase(self) -> str:
        """The finding's name, or the phrase without its words for places."""
        is_name = questions.is_name(self.key)
        return self.key if is_name else Phrase.read(self.image.text(self.key), ()).name

    @property
    def patient(self) -> str:
        """The patient's id."""
        return self.image.record["group"]

    @property
    def view(self) -> int:
        """0 for a frontal image, and 1 for a lateral."""
        return VIEWS.index(self.image.view)

    @property
    def was_proposed(self) -> bool:
        """Whether its box is a map's own region, which someone accepted."""
        verdict = self.image.answers.get(MAP.of(self.key))
        return verdict is not None and self.boxes == [verdict["region"]]

    def holds(self, point: tuple[float, float] | None) -> bool:
        """Whether there is a point, and it lies in one of the boxes."""
        return point is not None and any(holds(box, *point) for box in self.boxes)


def drawn_regions(visit: Visit) -> list[Region]:
    """The boxes that were drawn on the visit's images or imported with them, phrase by phrase."""
    return [
        Region(image, key, boxes)
        for image in visit.images
        for key, boxes in BOX.select(image.answers).items()
        if boxes
    ]


def teaching_regions(visit: Visit) -> list[Region]:
    """The visit's boxes, and its verdicts on phrases that have no box.

    A disputed finding teaches nothing, nor does a box around one that is absent.
    """
    judged = [
        Region(image, key, [verdict["region"]], verdict["right"], is_verdict=True)
        for image in visit.images
        for key, verdict in MAP.select(image.answers).items()
        if not image.answers.get(BOX.of(key))
    ]
    return [
        each
        for each in (*drawn_regions(visit), *judged)
        if not (each.inside and visit.answers.get(FINDING.of(each.key)) == ABSENT)
        if not visit.is_disputed(FINDING.of(each.key))
    ]


def usual_location(known: Sequence[Region], asked: Sequence[Region]) -> np.ndarray:
    """Whether each asked region holds the point that most of other patients' boxes of its kind cover."""
    covered: dict[tuple[object, ...], np.ndarray] = defaultdict(lambda: np.zeros((USUAL_GRID,) * 2))
    patients = {region.patient for region in asked}
    for region in known:
        shares = (np.array(region.boxes) / (region.image.size * 2)).tolist()
        own = _UNIT_SQUARE.coverage(shares, USUAL_GRID)
        covered[region.phrase, region.view] += own
        if region.patient in patients:
            covered[region.phrase, region.view, region.patient] += own

    def hit(region: Region) -> bool:
        kind = region.phrase, region.view
        counts = covered[kind] - covered[*kind, region.patient]
        # The middle of the tied cells, which is the image's centre if nothing is known.
        tied = np.argwhere(counts >= counts.max() - 1e-4)
        row, column = (
            tied[np.linalg.norm(tied - tied.mean(0), axis=1).argmin()] + 0.5
        ) / USUAL_GRID
        width, height = region.image.size
        return region.holds((column * width, row * height))

    return np.array([hit(region) for region in asked])


def background_rows(items: pd.DataFrame, is_lateral: np.ndarray, view: int) -> list[int]:
    """The rows of the training images that a view's `Background` is made from.

    They are the first by their hashes, so the choice is random and later imports change it little.
    """
    rows = np.flatnonzero((items["split"] == "train").to_numpy() & (is_lateral == view))
    return rows[items["image"].iloc[rows].argsort().to_numpy()[:BACKGROUND_IMAGES]].tolist()


class BoxLearner:
    """Makes estimates from regions. `images(view)` gives those of its `background_rows`."""

    def __init__(self, stem: ImageStem, images: Callable[[int], Sequence[Radiograph]]) -> None:
        self.stem, self.images = stem, images
        self._backgrounds: dict[int, Background] = {}
        self._fitting = threading.Lock()
        self._seen: set[str] = set()
        self.mean_patch = lru_cache(CACHED_LESSONS)(
            lambda image: patches_of(stem.encoded(image)).mean(0)
        )
        self._lesson = lru_cache(CACHED_LESSONS)(self._learn)

    def background(self, view: int) -> Background:
        """What is usual in this view. The first call reads its images."""
        with self._fitting:
            if view not in self._backgrounds:
                self._backgrounds[view] = Background([*map(self._read, self.images(view))])
            return self._backgrounds[view]

    def estimates(self, regions: Sequence[Region]) -> Estimates:
        """Each view's estimate from one phrase's regions, of which the last count if there are many."""
        frontal, lateral = ([each for each in regions if each.view == view] for view in (0, 1))
        return self._estimate(frontal, 0), self._estimate(lateral, 1)

    def _estimate(self, regions: Sequence[Region], view: int) -> Estimate | None:
        def lesson(region: Region) -> Lesson:
            weight = (VERDICT if region.is_verdict else 1) * (1 if region.inside else -1)
            return self._lesson(region.image, view, tuple(map(tuple, region.boxes)), weight)

        lessons = list(map(lesson, regions[-MOST_REGIONS:]))
        return self.background(view).estimate(lessons) if lessons else None

    def _learn(self, image: Radiograph, view: int, boxes: Sequence[Box], weight: float) -> Lesson:
        return self.background(view).lesson(self._read(image), boxes, weight)

    def unseen(self, images: Sequence[Radiograph]) -> list[Radiograph]:
        """Those of these images that it has not read yet."""
        return [image for image in images if image.stored not in self._seen]

    def _read(self, image: Radiograph) -> EncodedImage:
        encoded = self.stem.encoded(image)
        self._seen.add(image.stored)
        return encoded
