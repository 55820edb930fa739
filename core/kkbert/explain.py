"""Why a pair got its score: its triples and keywords, and which of its words met."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from core.kkbert.calibration import after_judgement, lowered
from core.kkbert.graph import Triple
from core.kkbert.injection import SIDES, Verdict
from core.kkbert.meetings import Meetings
from core.kkbert.preprocessing import Pair, PreparedPair, Preprocessor

if TYPE_CHECKING:
    from core.kkbert.predictor import Matcher

MOST_REMOVALS = 40


class Effect(NamedTuple):
    """The probability with one triple or keyword switched off, and how far that moves it."""

    part: Triple | str
    probability: float
    change: float


@dataclass(frozen=True)
class Explanation(PreparedPair):
    """A prepared pair with its score. `probability` and `threshold` are None without a model.

    `shares` splits the calibrated log-odds by source, and `meetings` by word: None with the paper's
    head, which is no sum over words. `read` has the characters that the network reads of each side.
    `model_probability` is the probability before any person's judgement moved it.
    """

    pair: Pair
    segmenter: str
    side_length: int
    read: tuple[int, ...]
    probability: float | None = None
    model_probability: float | None = None
    threshold: float | None = None
    shares: dict[str, float] = field(default_factory=dict)
    meetings: Meetings | None = None

    @property
    def match(self) -> bool | None:
        """Whether the model calls the pair a match, or None without a model."""
        if self.probability is None or self.threshold is None:
            return None
        return self.probability >= self.threshold

    def as_dict(self) -> dict[str, Any]:
        """The explanation as values that JSON can hold, with the rejected triples and the reasons."""
        plain = [
            "question",
            "answer",
            "triples",
            "keywords",
            "question_mask",
            "answer_mask",
            "mask",
        ]
        scores = ["probability", "threshold", "match", "shares", "segmenter", "side_length"]
        rejected = [
            {"triple": each.triple, "side": SIDES[each.mention.side], "reason": each.verdict}
            for each in self.candidates
            if each.verdict != Verdict.KEPT
        ]
        met = self.meetings.table().to_dict("records") if self.meetings else []
        more = {"meetings": met, "rejected": rejected}
        return {name: getattr(self, name) for name in plain + scores} | more

    def judged(self, is_match: bool | None) -> "Explanation":
        """The explanation once a person has judged the pair, which moves its score to that side."""
        from scipy.special import logit

        if is_match is None or self.probability is None or self.threshold is None:
            return self
        moved = float(
            after_judgement(np.array(self.probability), self.threshold, np.array(is_match))
        )
        share = float(logit(moved) - sum(self.shares.values()))
        return replace(self, probability=moved, shares=self.shares | {"judgement": share})

    def behind(self, handicap: float) -> "Explanation":
        """The explanation as Ask has it, where an answer loses `handicap` to the best one."""
        if not handicap or self.probability is None:
            return self
        moved = float(lowered(np.array(self.probability), np.array(handicap)))
        return replace(self, probability=moved, shares=self.shares | {"behind": -handicap})


def explain(pair: Pair, preprocessor: Preprocessor, matcher: "Matcher | None") -> Explanation:
    """Prepare the pair and, if there is a `matcher`, score it and split the score."""
    prepared, settings = preprocessor.prepare(pair, with_absent=True), preprocessor.settings
    scores: dict[str, Any] = {}
    if matcher:
        from scipy.special import expit

        shares, meetings = matcher.split(prepared)
        scores = dict.fromkeys(
            ["probability", "model_probability"], float(expit(sum(shares.values())))
        )
        scores |= {
            "threshold": matcher.calibration.threshold,
            "shares": shares,
            "meetings": meetings,
        }
    limit = settings.side_length
    read = tuple(
        len(side.opening(limit).text if settings.reads_texts_alone else side.text[:limit])
        for side in prepared.sides
    )
    given = prepared.texts, prepared.sides, prepared.candidates, prepared.keywords
    return Explanation(*given, pair, preprocessor.segmenter.name, limit, read, **scores)


def without(pair: Pair, *parts: Triple | str) -> Pair:
    """The pair with these triples and keywords switched off."""
    return pair._replace(
        wrong_triples=pair.wrong_triples | {part for part in parts if isinstance(part, Triple)},
        dropped=pair.dropped | {part for part in parts if isinstance(part, str)},
    )


def effects(explanation: Explanation, matcher: "Matcher") -> list[Effect]:
    """The model's own score without each triple and keyword in turn, the largest change first."""
    parts: list[Triple | str] = [
        *explanation.triples[:MOST_REMOVALS],
        *list(explanation.keywords)[:MOST_REMOVALS],
    ]
    variants = matcher.preprocessor.what_ifs(explanation, explanation.pair, parts)
    whole, *rest = matcher.probability(matcher.features(variants))
    found = [Effect(part, float(p), float(p - whole)) for part, p in zip(parts, rest, strict=True)]
    return sorted(found, key=lambda effect: -abs(effect.change))
