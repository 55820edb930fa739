"""A pair's reading with the model's verdict, and what each triple and keyword adds to it."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from core.kkbert.injection import SIDES, Verdict
from core.kkbert.knowledge import Triple
from core.kkbert.reading import Pair, Reader, Reading

if TYPE_CHECKING:
    from core.kkbert.predictor import Matcher

MOST_REMOVALS = 40


class Attention(NamedTuple):
    """`weights[i, j]` is how much piece i attends to piece j, the mean over heads; rows sum to 1.

    A piece is a span of its side's text after injection. [CLS] and [SEP] have empty spans.
    """

    side: np.ndarray
    spans: np.ndarray
    marked: np.ndarray
    weights: np.ndarray


class Effect(NamedTuple):
    """The probability with one triple or keyword switched off, and how far that moves it."""

    part: Triple | str
    probability: float
    change: float


@dataclass(frozen=True)
class Explanation(Reading):
    """`probability` and `threshold` are None until a model is trained.

    `shares` splits the calibrated log-odds by source. The encoder reads `side_length` characters
    of each side.
    """

    pair: Pair
    segmenter: str
    side_length: int
    probability: float | None = None
    threshold: float | None = None
    shares: dict[str, float] = field(default_factory=dict)

    @property
    def match(self) -> bool | None:
        if self.probability is None or self.threshold is None:
            return None
        return self.probability >= self.threshold

    def as_dict(self) -> dict[str, Any]:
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
        return {name: getattr(self, name) for name in plain + scores} | {"rejected": rejected}


def explain(pair: Pair, reader: Reader, matcher: "Matcher | None") -> Explanation:
    reading = reader.read(pair, with_absent=True)
    scores: dict[str, Any] = {}
    if matcher:
        from core.kkbert.predictor import SOURCES

        [shares], calibration = matcher.shares([reading]), matcher.calibration
        scaled = dict(zip(SOURCES, (calibration.slope * shares).tolist(), strict=True))
        scaled["texts" if reader.settings.evidence else "network"] += calibration.intercept
        scores = {
            "probability": float(calibration.probability(shares.sum())),
            "threshold": calibration.threshold,
            "shares": {source: share for source, share in scaled.items() if share},
        }
    given = reading.texts, reading.sides, reading.candidates, reading.keywords
    return Explanation(*given, pair, reader.segmenter.name, reader.settings.side_length, **scores)


def without(pair: Pair, *parts: Triple | str) -> Pair:
    """The pair with these triples and keywords switched off."""
    return pair._replace(
        wrong_triples=pair.wrong_triples | {part for part in parts if isinstance(part, Triple)},
        dropped=pair.dropped | {part for part in parts if isinstance(part, str)},
    )


def effects(explanation: Explanation, matcher: "Matcher") -> list[Effect]:
    """Each triple and keyword removed in turn, those that move the score most first."""
    parts: list[Triple | str] = [
        *explanation.triples[:MOST_REMOVALS],
        *list(explanation.keywords)[:MOST_REMOVALS],
    ]
    whole, *rest = matcher.score([explanation.pair, *(without(explanation.pair, p) for p in parts)])
    found = [Effect(part, float(p), float(p - whole)) for part, p in zip(parts, rest, strict=True)]
    return sorted(found, key=lambda effect: -abs(effect.change))
