"""Why a pair got its score: its triples and keywords, and what each of them adds."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from core.kkbert.graph import Triple
from core.kkbert.injection import SIDES, Verdict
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

    `shares` splits the calibrated log-odds by source. The encoder reads `side_length` characters of
    each side.
    """

    pair: Pair
    segmenter: str
    side_length: int
    probability: float | None = None
    threshold: float | None = None
    shares: dict[str, float] = field(default_factory=dict)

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
        return {name: getattr(self, name) for name in plain + scores} | {"rejected": rejected}


def explain(pair: Pair, preprocessor: Preprocessor, matcher: "Matcher | None") -> Explanation:
    """Prepare the pair and, if there is a `matcher`, score it and split the score by source."""
    prepared = preprocessor.prepare(pair, with_absent=True)
    scores: dict[str, Any] = {}
    if matcher:
        from core.kkbert.predictor import SOURCES

        [shares], calibration = matcher.shares([prepared]), matcher.calibration
        scaled = dict(zip(SOURCES, (calibration.slope * shares).tolist(), strict=True))
        scaled["texts" if preprocessor.settings.evidence else "network"] += calibration.intercept
        scores = {
            "probability": float(calibration.probability(shares.sum())),
            "threshold": calibration.threshold,
            "shares": {source: share for source, share in scaled.items() if share},
        }
    given = prepared.texts, prepared.sides, prepared.candidates, prepared.keywords
    return Explanation(
        *given, pair, preprocessor.segmenter.name, preprocessor.settings.side_length, **scores
    )


def without(pair: Pair, *parts: Triple | str) -> Pair:
    """The pair with these triples and keywords switched off."""
    return pair._replace(
        wrong_triples=pair.wrong_triples | {part for part in parts if isinstance(part, Triple)},
        dropped=pair.dropped | {part for part in parts if isinstance(part, str)},
    )


def effects(explanation: Explanation, matcher: "Matcher") -> list[Effect]:
    """Score the pair without each triple and keyword in turn. The largest change comes first."""
    parts: list[Triple | str] = [
        *explanation.triples[:MOST_REMOVALS],
        *list(explanation.keywords)[:MOST_REMOVALS],
    ]
    whole, *rest = matcher.score([explanation.pair, *(without(explanation.pair, p) for p in parts)])
    found = [Effect(part, float(p), float(p - whole)) for part, p in zip(parts, rest, strict=True)]
    return sorted(found, key=lambda effect: -abs(effect.change))
