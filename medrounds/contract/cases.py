"""What a story stores of one case. Each task subclasses `Case` in its `story.py`.

A case holds numbers and no sentences, so that it can be shown in any language and needs no model.
Cases are stored as JSON: a field that is renamed must keep its stored key as an alias.
"""

import uuid
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

from pydantic import BaseModel, Field

from core.common.language import tr, tr_noop
from core.metrics import LIVE, MODEL, Measure
from medrounds.masking import HIDDEN, Masker

Standing = Literal["typical", "failing", "best"]
STANDINGS: tuple[Standing, ...] = ("typical", "failing", "best")
UNSURE = "unsure"
Subject = str | list[str]
Options = dict[str, str | bool | None]

_BASELINES = {
    "TF-IDF": tr_noop("simple word matching"),
    "Always no": tr_noop("always saying no"),
    "Frozen backbone with a probe": tr_noop("a simple classifier on general image features"),
    "Usual location": tr_noop("always pointing at the usual place"),
    "Chance": tr_noop("guessing"),
    "Commonest answer": tr_noop("always giving the commonest answer"),
    "The middle of the image": tr_noop("always pointing at the middle"),
}
_VERDICTS = {
    "better": tr_noop("{comparison}, so it does better."),
    "worse": tr_noop("{comparison}, so it does worse."),
    "within noise": tr_noop("{comparison}; any gap may be chance."),
    "too few labels": tr_noop("{comparison}; that is too few to tell them apart."),
}


def stored_as(key: str, **field: Any) -> Any:
    """A field whose key in the stored JSON differs from its name."""
    return Field(validation_alias=key, serialization_alias=key, **field)


class Immutable(BaseModel, frozen=True, validate_by_name=True, serialize_by_alias=True):
    """A value that is stored as JSON. Stored keys that it has no field for are ignored."""

    def replace(self, **changes: object) -> Self:
        """A copy with these fields changed. The new values are not validated."""
        return self.model_copy(update=changes)


class Passage(Immutable, frozen=True):
    """A text, with the start and end of each span to highlight."""

    text: str
    marks: list[tuple[int, int]] = []

    def masked(self, masker: Masker) -> Self:
        """A copy with its identifiers hidden. The marks keep their places."""
        return self.replace(text=masker.text(self.text))

    def pieces(self) -> list[tuple[str, bool]]:
        """The text in pieces, each with whether to highlight it. Masked text is never marked."""
        inside = {at for start, end in self.marks for at in range(start, end)}
        runs = groupby(enumerate(self.text), lambda each: each[0] in inside and each[1] != HIDDEN)
        return [("".join(letter for _, letter in run), is_marked) for is_marked, run in runs]


class Performance(Immutable, frozen=True):
    """A held-out score of the pinned version, beside the strongest baseline.

    `units` counts the patients, questions or classes that it was measured on.
    """

    model: float
    baseline: float
    baseline_name: str
    units: int
    verdict: str

    @classmethod
    def of(cls, measure: Measure | None, *not_baselines: str) -> Self | None:
        """None if nothing was measured. `not_baselines` names rows, such as ablations, to skip."""
        if measure is None:
            return None
        rivals = [name for name in measure.scores if name not in (MODEL, LIVE, *not_baselines)]
        strongest = max(rivals, key=lambda name: measure.scores[name].value)
        return cls(
            model=measure.scores[MODEL].value,
            baseline=measure.scores[strongest].value,
            baseline_name=strongest,
            units=measure.units,
            verdict=measure.verdict(strongest),
        )

    def sentence(self, claim: str, **values: str) -> str:
        """Translate `claim`, fill in `{model}` and `values`, and add how the baseline did."""
        comparison = tr(
            "{claim}, against {baseline:.0%} for {name}",
            claim=tr(claim, model=f"{self.model:.0%}", **values),
            baseline=self.baseline,
            name=tr(_BASELINES.get(self.baseline_name, self.baseline_name)),
        )
        return tr(_VERDICTS[self.verdict], comparison=comparison)


class Poll(Immutable, frozen=True):
    """One question for the audience, with the model's answer and the label.

    `item` and `question` say where an answer belongs in the label log, and are never shown. An
    empty `question` means that the log has no place for it. The model says yes above `threshold`.
    """

    topic: str
    about: str = ""
    item: str
    question: str
    options: Sequence[str]
    model: str
    label: str | None = None
    score: float | None = None
    threshold: float | None = None
    evidence: Passage | None = None

    def masked(self, masker: Masker) -> Self:
        """A copy with the identifiers in its subject and its evidence hidden."""
        evidence = self.evidence and self.evidence.masked(masker)
        return self.replace(about=masker.text(self.about), evidence=evidence)


@dataclass(frozen=True)
class Offer:
    """A held-out case that could be pinned. `margin` is below zero where the model is wrong."""

    subject: Subject
    options: Options
    summary: str
    margin: float
    is_positive: bool = True
    standing: Standing | None = None


class Case(Immutable, ABC, frozen=True):
    """What one model version said of one item, as it was when the case was pinned.

    `stamp` is its id. `subject` and `options` are what `capture` needs to make it again.
    `identifiers` are the patient's ids and names, which masking looks for in the whole story.
    `imported_as` is the version's name, if it holds another model's imported predictions.
    """

    figure: ClassVar[Path]
    """The Jinja2 template of its figure. What gives the answer away has the class `revealed`."""
    answer_names: ClassVar[Mapping[str, str]]
    """What the audience reads for each option of a poll, untranslated."""
    polls_in_figure: ClassVar[bool] = False
    """Whether the figure shows the polls. Otherwise they stand beside it."""
    rulings_bias_score: ClassVar[bool] = True
    """Whether a ruling on a held-out case changes the labels that the model is scored against."""
    sample_notes: ClassVar[Mapping[Standing, str]] = {}
    """The task's part of the sample story: the kinds of case to show, each with its note."""
    sample_position: ClassVar[int] = 0
    """Where that part stands in the sample story, the lowest first."""

    stamp: str = Field(default_factory=lambda: uuid.uuid4().hex)
    task: str
    item: str
    subject: Subject
    options: Options = {}
    version: int
    imported_as: str = ""
    is_sample: bool
    is_held_out: bool
    standing: Standing | None = None
    polls: list[Poll] = stored_as("asks")
    performance: Performance | None = stored_as("worth")
    identifiers: list[str] = []
    note: str = ""
    asks_first: bool = True

    @classmethod
    @abstractmethod
    def capture(cls, *arguments: Any, **options: Any) -> Self:
        """Run the live model and keep what it says. Takes a data set, a subject and options."""

    @classmethod
    def candidates(cls, dataset: Any) -> list[Offer]:
        """Labelled cases of the task's data set. Leave out any whose answer the model was taught."""
        return []

    @classmethod
    def subject_text(cls, dataset: Any, subject: str | Sequence[str], options: Options) -> str:
        """What `capture` would pin, for the person who is about to confirm it."""
        return subject if isinstance(subject, str) else ", ".join(subject)

    @classmethod
    def findings(cls, dataset: Any) -> dict[str, str]:
        """If `capture` takes a `finding`: each that the live model scores, with its title."""
        return {}

    @classmethod
    @abstractmethod
    def poll_text(cls, poll: Poll) -> str:
        """The poll's question, in the reader's language."""

    @abstractmethod
    def describe_performance(self, performance: Performance) -> str:
        """One sentence on how often the pinned version is right, against the baseline."""

    @abstractmethod
    def summary(self) -> str:
        """Text that tells this case from others in a list. It is not masked."""

    @classmethod
    def answer_text(cls, value: str | None) -> str:
        """An answer or a label, in the reader's language."""
        if value is None:
            return tr("No label")
        return tr("Not sure") if value == UNSURE else tr(cls.answer_names[value])

    @classmethod
    def offer_title(cls, offer: Offer) -> str:
        """What an offer is called in a list."""
        return offer.summary[:80]

    @classmethod
    def offer_outcome(cls, offer: Offer) -> str:
        """How the model did on an offered case."""
        label, model = (
            tr("Yes") if says else tr("No")
            for says in (offer.is_positive, offer.is_positive == (offer.margin >= 0))
        )
        return tr("Label: {label} · Model: {model}", label=label, model=model)

    def feedback_topic(self) -> str:
        """What feedback on this case stores to say what it is about, since the case may go."""
        return self.summary()

    @classmethod
    def feedback_title(cls, dataset: Any, item: str, topic: str) -> str:
        """The heading in Review of feedback on `item`, from the stored `feedback_topic`."""
        return topic

    def headline(self) -> str:
        """The title of its slide."""
        return self.poll_text(self.polls[0])

    def performance_text(self) -> str:
        """How often the pinned version is right, or that nobody knows."""
        if self.performance is None:
            return tr(
                "Nobody knows yet how often this model is right: it has no held-out score for this."
            )
        return self.describe_performance(self.performance)

    def remark(self, poll: Poll) -> str:
        """The small print under the model's answer."""
        if poll.score is None or poll.threshold is None:
            return ""
        return tr(
            "Its score is {score:.0f} out of 100. It says yes above {threshold:.0f}.",
            score=100 * poll.score,
            threshold=100 * poll.threshold,
        )

    def tally(self) -> str:
        """How the model did on all the polls together. Shown only with `polls_in_figure`."""
        return ""

    def source(self) -> str:
        """The credit that its content's licence asks for, if any."""
        return ""

    def thumbnail(self) -> str | None:
        """A data URL of its main image, if it has images."""
        return None

    def text_masked(self, masker: Masker) -> Self:
        """A copy with its free text masked. A subclass must add each field of text that it has."""
        polls = [poll.masked(masker) for poll in self.polls]
        return self.replace(
            polls=polls, note=masker.text(self.note), imported_as=masker.text(self.imported_as)
        )

    def masked(self, masker: Masker) -> Self:
        """Like `text_masked`, and also without the patient's own header fields and dates."""
        return self.text_masked(masker)

    def redacted(self, *, reports: bool, edges: bool) -> Self:
        """A copy that keeps its reports, and the top and bottom of its images, only if asked to."""
        return self
