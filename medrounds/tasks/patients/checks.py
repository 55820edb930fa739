"""Which answers the log takes about a radiograph."""

from typing import Any

from core.common.errors import UserError
from core.common.files import FileStore
from core.common.language import tr
from core.formats.imported import WHOLE_DATASET
from core.medst import questions
from core.medst.questions import BOX, FINDING, MAP, PROGRESSION, REPORT, VIEW
from core.questions import Question
from core.vocabulary import is_vocabulary
from medrounds.labelling import Decision
from medrounds.tasks.patients.lookup import ImageLookup

MOST_BOXES = 100


def check(decision: Decision, known: ImageLookup, files: FileStore) -> None:
    """Raise a `UserError` unless the question can be asked of this image and allows this value."""
    item, question, value, _ = decision
    if item == WHOLE_DATASET and is_vocabulary(question, value):
        return
    record = known.record(item)

    def is_stored(name: Any) -> bool:
        return questions.is_stored_text(name) and files.path(name).is_file()

    if question == VIEW:
        _one_of(value, questions.VIEWS)
    elif question == REPORT:
        if value is not None and not is_stored(value):
            raise UserError(tr("A report's text stays out of the log. Use `correct_report`."))
    elif question in FINDING:
        _named(FINDING.subject(question))
        _one_of(value, questions.PRESENCE)
    elif question in PROGRESSION:
        finding, prior = PROGRESSION.subject(question)
        _named(finding)
        _one_of(value, questions.CHANGES)
        if not prior and value is None:  # A queue's question, which leaves the prior to each card.
            return
        others = [r for r in known.records_of(record["group"]) if r["visit"] != record["visit"]]
        if prior not in (questions.tag(other["id"]) for other in others):
            raise UserError(
                tr("The prior must be an image from another visit of the same patient.")
            )
    elif question in BOX or question in MAP:
        if not is_stored(key := Question(question).subject):
            _named(key)
        if value is not None and question in MAP and not questions.is_verdict(value):
            raise UserError(
                tr("A verdict on a map holds `right`, true or false, and its `region`.")
            )
        if value is not None:
            _on_image(value if question in BOX else [value["region"]], record)
    else:
        asked = ", ".join(
            [*(kind.prefix for kind in (FINDING, BOX, MAP, PROGRESSION)), VIEW, REPORT]
        )
        raise UserError(
            tr(
                "“{question}” is not asked of radiographs. Choose from: {asked}.",
                question=question,
                asked=asked,
            )
        )


def _one_of(value: Any, allowed: tuple[str, ...]) -> None:
    if value not in (*allowed, None):
        raise UserError(
            tr(
                "“{value}” is not an answer here. Choose from: {allowed}.",
                value=value,
                allowed=", ".join(allowed),
            )
        )


def _named(name: str) -> None:
    if not questions.is_name(name):
        raise UserError(
            tr(
                "A finding's name is 1 to {longest_name} characters of words "
                "in lower case, such as “effusion”.",
                longest_name=questions.LONGEST_NAME,
            )
        )


def _on_image(boxes: Any, record: dict[str, Any]) -> None:
    if (
        not isinstance(boxes, list)
        or len(boxes) > MOST_BOXES
        or not all(map(questions.is_box, boxes))
    ):
        raise UserError(
            tr(
                "Give at most {most_boxes} boxes, each as x, y and a positive width and height.",
                most_boxes=MOST_BOXES,
            )
        )
    width, height = record["width"], record["height"]
    # Half a pixel allows for rounding.
    if any(min(x, y) < 0 or x + w > width + 0.5 or y + h > height + 0.5 for x, y, w, h in boxes):
        raise UserError(
            tr(
                "The box leaves the image, which is {width} by {height} pixels.",
                width=width,
                height=height,
            )
        )
