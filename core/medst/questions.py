"""What can be asked about an image, as it is written in the label log.

    finding:NAME              present, absent or uncertain
    box:KEY                   [[x, y, width, height], ...] in the image's pixels; [] is none
    map:KEY                   {"right": true or false, "region": the box that was hot}
    progression:NAME@PRIOR    improving, stable or worsening; PRIOR is the `tag` of the prior image
    view                      frontal or lateral
    report                    the stored name of a corrected report

Findings, progression and the report are said of a whole visit. People's answers to them are logged
on the visit's lead image (see `core.medst.leads`), and PRIOR is then the prior's lead.

A KEY is a finding's name, or the stored name of a phrase. Stored text may speak of a patient, so
the log only points to it.
"""

import hashlib
import math
import re
from typing import Any, NamedTuple

from core.common.files import text_digest
from core.common.language import tr, tr_noop
from core.medst.lexicon import CHINESE, finding_name, spaced
from core.questions import OPEN_END, Question, QuestionKind, QuestionSet


class Comparison(NamedTuple):
    """What a progression is about: a finding, and the `tag` of the prior image."""

    finding: str
    prior: str


FINDING = QuestionKind[str]("finding")
BOX = QuestionKind[str]("box")
MAP = QuestionKind[str]("map")
PROGRESSION = QuestionKind[Comparison](
    "progression", OPEN_END.join, lambda text: Comparison(*text.rpartition(OPEN_END)[::2])
)
VIEW, REPORT = Question("view"), Question("report")
OF_VISIT = QuestionSet(FINDING, PROGRESSION, REPORT)
"""The questions about a whole visit."""
PRESENT, ABSENT, UNCERTAIN = PRESENCE = (
    tr_noop("present"),
    tr_noop("absent"),
    tr_noop("uncertain"),
)
IMPROVING, STABLE, WORSENING = CHANGES = (
    tr_noop("improving"),
    tr_noop("stable"),
    tr_noop("worsening"),
)
FRONTAL, LATERAL = VIEWS = ("frontal", "lateral")
UNDATED = "undated"
"""The visit of all of a patient's images that have neither a time nor a study id."""
OVERALL = "overall"
"""In place of a finding: the progression of the whole picture."""
LONGEST_NAME = 40

TRANSLATED_FINDINGS = {
    *(
        tr_noop("atelectasis"),
        tr_noop("cardiomegaly"),
        tr_noop("consolidation"),
        tr_noop("covid 19"),
    ),
    *(
        tr_noop("edema"),
        tr_noop("effusion"),
        tr_noop("emphysema"),
        tr_noop("enlarged cardiomediastinum"),
    ),
    *(tr_noop("fibrosis"), tr_noop("fracture"), tr_noop("ground glass"), tr_noop("hernia")),
    *(tr_noop("infiltration"), tr_noop("lung lesion"), tr_noop("mass"), tr_noop("nodule")),
    *(
        tr_noop("opacity"),
        tr_noop("pleural other"),
        tr_noop("pleural thickening"),
        tr_noop("pneumonia"),
    ),
    *(tr_noop("pneumothorax"), tr_noop("support devices")),
}
_STORED_TEXT = re.compile(r"[0-9a-f]{64}\.txt")


def title(finding: str) -> str:
    """In the reader's language. A finding that is not a common one stays as its set spells it."""
    if finding in TRANSLATED_FINDINGS:
        return tr(finding)
    return finding_name(finding) if CHINESE.search(finding) and is_name(finding) else finding


def tag(item: str) -> str:
    """Stands for an image's id, which may hold the patient's."""
    return text_digest(item)[:16]


def progression(finding: str, prior: str) -> Question:
    """The question how a finding has changed since the image with the id `prior`."""
    return PROGRESSION.of(Comparison(finding, tag(prior)))


def asked_about(question: str) -> str:
    """The finding, or the stored name of the phrase, that a question names. "" if it names none."""
    comparison = PROGRESSION.find(question)
    return comparison.finding if comparison else Question(question).subject


def text_name(text: str) -> str:
    """The name under which the file store keeps this text."""
    return hashlib.sha256(text.encode()).hexdigest() + ".txt"


def is_stored_text(key: Any) -> bool:
    return isinstance(key, str) and bool(_STORED_TEXT.fullmatch(key))


def is_name(key: str) -> bool:
    """Whether a key is a finding's name. The first release put spaces between Chinese characters."""
    return 0 < len(key) <= LONGEST_NAME and key in (name := finding_name(key), spaced(name))


def is_box(box: Any) -> bool:
    return (
        isinstance(box, list | tuple)
        and len(box) == 4
        and all(isinstance(n, int | float) and math.isfinite(n) for n in box)
        and min(box[2:]) > 0
    )


def is_verdict(value: Any) -> bool:
    return (
        isinstance(value, dict)
        and value.keys() == {"right", "region"}
        and isinstance(value["right"], bool)
        and is_box(value["region"])
    )


def clipped(box: list[float], width: int, height: int) -> list[float] | None:
    """The part of the box that lies on the image, if any."""
    x, y = max(box[0], 0), max(box[1], 0)
    right, bottom = min(box[0] + box[2], width), min(box[1] + box[3], height)
    inside = [round(float(n), 2) for n in (x, y, right - x, bottom - y)]
    return inside if min(inside[2:]) > 0 else None
