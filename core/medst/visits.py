"""Images, with their labels laid over them, as each patient's visits in order."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

from core.common.files import FileStore
from core.medst import questions
from core.medst.leads import Leads
from core.medst.questions import FINDING, FRONTAL, LATERAL, OF_VISIT, PRESENT, REPORT, VIEW

CLOCKS = ["date", "day", "order"]
"""The columns that can place an image in time."""


@dataclass(frozen=True)
class Radiograph:
    """`record` is the imported item, and `answers` what currently holds of it, by question.

    `of_visit` has people's answers about its whole visit, with None for a dispute. Those that hold
    are in `answers` too.
    """

    record: Mapping[str, Any]
    answers: Mapping[str, Any]
    files: FileStore
    of_visit: Mapping[str, Any] = field(default_factory=dict)

    def __eq__(self, other: object) -> bool:
        """The same picture, whatever is said of it, so what a model saw outlasts a correction."""
        return isinstance(other, Radiograph) and (self.id, self.stored) == (other.id, other.stored)

    def __hash__(self) -> int:
        return hash(self.stored)

    def get(self, column: str) -> Any:
        """The item's value, or None where it is empty."""
        value = self.record.get(column)
        return None if value != value or value == "" else value

    @property
    def id(self) -> str:
        """The item's id."""
        return self.record["id"]

    @property
    def stored(self) -> str:
        """The image's name in the file store."""
        return self.record["image"]

    @property
    def path(self) -> Path:
        """The stored image file."""
        return self.files.path(self.stored)

    @property
    def size(self) -> tuple[int, int]:
        """The width and height in pixels."""
        return int(self.record["width"]), int(self.record["height"])

    @property
    def view(self) -> str:
        """Frontal or lateral: as corrected, else as imported, else frontal."""
        return self.answers.get(VIEW) or self.get("view") or FRONTAL

    def text(self, key: str) -> str:
        """The report or phrase that a key in the label log stands for."""
        return stored_text(self.files, key)


def radiographs(
    records: Iterable[Mapping[str, Any]], leads: Leads, labels: Any, files: FileStore
) -> list[Radiograph]:
    """Lay a table of labels, oldest first, over whole patients' images. None is a dispute.

    An imported label stays with its image, until people answer that question about the visit.
    """
    is_shared = (labels["source"] != "import") & OF_VISIT.mask(labels["question"])
    own, shared = answers_by_item(labels[~is_shared]), leads.gather(labels[is_shared])
    images = []
    for record in records:
        answers, of_visit = own[record["id"]], shared.get(leads.of(record["id"]), {})
        if of_visit:
            answers = {q: v for q, v in answers.items() if leads.question(q) not in of_visit}
        holding = {q: v for q, v in (answers | of_visit).items() if v is not None}
        images.append(Radiograph(record, holding, files, of_visit))
    return images


def stored_text(files: FileStore, key: str) -> str:
    """The text that a key stands for. A finding's name stands for itself."""
    return files.checked(key).read_bytes().decode() if questions.is_stored_text(key) else key


@dataclass(frozen=True)
class Visit:
    """A frontal image with its lateral, or either alone: what the model reads at once.

    `step` counts the patient's distinct times from 0, and is None if this one's is unknown. Two
    frontal images of one study are two `Visit`s with one `key` and one step.
    """

    key: str
    frontal: Radiograph | None
    lateral: Radiograph | None
    step: int | None
    day: float | None
    images: list[Radiograph] = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "images", [i for i in (self.frontal, self.lateral) if i])

    @property
    def main(self) -> Radiograph:
        """The frontal image or, without one, the lateral."""
        return self.images[0]

    @property
    def patient(self) -> str:
        """The patient's id."""
        return self.main.record["group"]

    @cached_property
    def as_imported(self) -> list[Radiograph]:
        """The images in an order that no corrected view changes: the imported frontal first."""
        return sorted(self.images, key=lambda image: (image.get("view") == LATERAL, image.id))

    @cached_property
    def by_people(self) -> dict[str, Any]:
        """People's answers about the visit, by question. None is a dispute."""
        return {q: v for image in self.as_imported[::-1] for q, v in image.of_visit.items()}

    @cached_property
    def answers(self) -> dict[str, Any]:
        """What holds of the visit, by question: people's answers over imported ones."""
        said = {q: v for image in self.as_imported[::-1] for q, v in image.answers.items()}
        said |= self.by_people
        return {q: v for q, v in said.items() if q in OF_VISIT and v is not None}

    @property
    def report(self) -> str:
        """The corrected report, else the imported one, else an empty string."""
        if corrected := self.answers.get(REPORT):
            return self.main.text(corrected)
        return next(filter(None, (image.get("report") for image in self.as_imported)), "")

    def findings(self) -> dict[str, str]:
        """What is said of each finding. A box says `present` where nothing else is said."""
        said: dict[str, str] = {}
        for image in self.images:
            boxed = [key for key, boxes in questions.BOX.select(image.answers).items() if boxes]
            said |= dict.fromkeys(filter(questions.is_name, boxed), PRESENT)
        said = {
            name: value for name, value in said.items() if not self.is_disputed(FINDING.of(name))
        }
        return said | FINDING.select(self.answers)

    def present(self) -> set[str]:
        """The findings that are said to be present."""
        return {name for name, said in self.findings().items() if said == PRESENT}

    def is_disputed(self, question: str) -> bool:
        """Whether people disagree on it. Nothing may then stand in for their answer."""
        return self.by_people.get(question, True) is None


def answers_by_item(labels: Any) -> dict[str, dict[str, Any]]:
    """From a table of `item`, `question` and `value`."""
    answers: dict[str, dict[str, Any]] = defaultdict(dict)
    columns = (labels[column].tolist() for column in ("item", "question", "value"))
    for item, question, value in zip(*columns, strict=True):
        answers[item][question] = value
    return answers


def patients(images: Iterable[Radiograph], *, every_image: bool = False) -> dict[str, list[Visit]]:
    """Group images into each patient's visits, as `in_order` gives them, by the patient's id."""
    grouped = defaultdict(list)
    for image in images:
        grouped[image.record["group"]].append(image)
    return {key: in_order(own, every_image=every_image) for key, own in grouped.items()}


def in_order(images: Sequence[Radiograph], *, every_image: bool = False) -> list[Visit]:
    """One patient's visits, those of unknown time last.

    With `every_image`, a lateral beyond the number of frontals gets a visit of its own too.
    """
    clock = clock_of(images)
    studies = defaultdict(list)
    for image in sorted(images, key=lambda i: (_time(i, clock) is None, _time(i, clock) or 0)):
        studies[image.record["visit"]].append(image)
    times = {key: _time(study[0], clock) for key, study in studies.items()}
    known = sorted({time for time in times.values() if time is not None})
    visits = []
    for key, study in studies.items():
        time = times[key]
        step = None if time is None else known.index(time)
        day = time if clock == "day" else None
        if clock == "date" and time is not None:
            day = float(int(time) - int(known[0]))
        frontals, laterals = ([i for i in study if i.view == view] for view in (FRONTAL, LATERAL))
        for at in range(max(len(frontals), len(laterals) * (every_image or not frontals))):
            frontal, lateral = (v[min(at, len(v) - 1)] if v else None for v in (frontals, laterals))
            visits.append(Visit(key, frontal, lateral, step, day))
    return visits


def clock_of(images: Sequence[Radiograph]) -> str:
    """The column that places most of these images in time."""
    return max(CLOCKS, key=lambda c: sum(i.get(c) is not None for i in images))


def _time(image: Radiograph, clock: str) -> float | None:
    value = image.get(clock)
    if value is not None and clock == "date":
        return (datetime.fromisoformat(value) - datetime.min).total_seconds() / 86_400
    return value


def steps(visits: Sequence[Visit]) -> list[Visit]:
    """One visit for each known time, so that a study with two frontal images counts once."""
    first: dict[int, Visit] = {}
    for visit in visits:
        if visit.step is not None:
            first.setdefault(visit.step, visit)
    return list(first.values())


@dataclass(frozen=True)
class Progression:
    """A label: how a finding changed from the `prior` visit to the `current` one."""

    prior: Visit
    current: Visit
    finding: str
    change: str
    stated: bool
    """False if it only follows from the finding being present or absent at the two visits."""


def progressions(visits: Sequence[Visit]) -> list[Progression]:
    """One patient's progression labels. A stated one replaces the one that would be derived."""
    found = {}
    derived = {
        (questions.ABSENT, PRESENT): questions.WORSENING,
        (PRESENT, questions.ABSENT): questions.IMPROVING,
        (PRESENT, PRESENT): questions.STABLE,
    }
    for prior, current in pairwise(steps(visits)):
        before = prior.findings()
        for finding, now in current.findings().items():
            if change := derived.get((before.get(finding, ""), now)):
                key = prior.main.id, current.main.id, finding
                found[key] = Progression(prior, current, finding, change, False)
    by_tag = {questions.tag(image.id): v for v in reversed(visits) for image in v.images}
    for current in visits:
        said = {q: v for q, v in current.answers.items() if q not in current.by_people}
        for (finding, tag), change in questions.PROGRESSION.select(
            said | current.by_people
        ).items():
            if earlier := by_tag.get(tag):
                key = earlier.main.id, current.main.id, finding
                found[key] = Progression(earlier, current, finding, change, True)
    return [each for each in found.values() if each.change]  # A dispute has none.
