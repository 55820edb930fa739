"""How far to trust a map or a score, in sentences. A `Sentence` is a text and a tone.

The tone is plain, good or warn. Every figure was measured on held-out patients.
"""

from typing import TYPE_CHECKING

import numpy as np

from core.common.language import tr, tr_noop, trn
from core.medst import lexicon, measures, questions, reports
from core.metrics import FEWEST_UNITS, LIVE, MODEL, Measure

if TYPE_CHECKING:
    from core.medst.explain import Occlusion
    from medrounds.tasks.patients.live import LivePatientModel

Sentence = tuple[str, str]

VERDICTS = {
    "better": (tr_noop("Better than the usual location."), "good"),
    "worse": (tr_noop("Worse than the usual location."), "warn"),
    "within noise": (tr_noop("Not shown to beat the usual location."), "warn"),
    "too few labels": (tr_noop("That is too few patients to tell."), "warn"),
}


def _baseline(measure: Measure) -> str:
    return next(system for system in measure.scores if system not in (MODEL, LIVE))


def _figures(measure: Measure) -> dict[str, str]:
    """The values for a sentence about a measure: `patients`, `share` and `baseline`."""
    score = measure.scores[MODEL]
    share = f"{score.value:.0%}"
    if score.low < score.high:  # Resampling a handful of equal outcomes gives no interval.
        share = tr("{share} ({low:.0%} to {high:.0%})", share=share, low=score.low, high=score.high)
    return {
        "patients": trn("{count:,} held-out patient", "{count:,} held-out patients", measure.units),
        "share": share,
        "baseline": f"{measure.scores[_baseline(measure)].value:.0%}",
    }


def of_map(live: "LivePatientModel", phrase: str, denied: bool) -> list[Sentence]:
    """How often this phrase's map hit the drawn box. `denied` says that the report denies it."""
    model, name = live.model, live.model.finding_name(phrase)
    sentences = []
    if unlearned := model.unlearned(phrase):
        if len(unlearned) == len(lexicon.words(name)):
            return [(tr("The model never learned this phrase, so its map means nothing."), "warn")]
        text = tr(
            "The model never learned “{words}”, so trust this map less.", words=", ".join(unlearned)
        )
        sentences.append((text, "warn"))
    if denied:
        sentences.append(
            (tr("The report denies this. The map shows where the model would look."), "plain")
        )
    named = [name, *(each.finding for each in reports.mentions(phrase, model.knowledge.findings))]
    measure = next(filter(None, (live.measure(measures.POINTING, part) for part in named)), None)
    if measure is None:
        return [
            *sentences,
            (tr("Not measured: no held-out image had a box for this phrase."), "warn"),
        ]
    if measure.part != name:
        sentences.append(
            (
                tr("What was measured is “{part}” alone.", part=questions.title(str(measure.part))),
                "plain",
            )
        )
    measured = tr(
        "In {patients}, the map peaked inside the drawn box {share} of the time. "
        "The finding's usual location: {baseline}.",
        **_figures(measure),
    )
    verdict, tone = VERDICTS[measure.verdict(_baseline(measure))]
    return [*sentences, (measured, "plain"), (tr(verdict), tone)]


def of_score(live: "LivePatientModel", finding: str) -> str:
    """A finding's AUROC, beside its baseline."""
    measure = live.measure(measures.AUROC, finding)
    if measure is None:
        return tr("This is not measured on held-out patients.")
    return tr(
        "AUROC {share} in {patients}. A probe on the frozen backbone: {baseline}.",
        **_figures(measure),
    )


def of_progression(live: "LivePatientModel") -> Sentence:
    """How accurately the model tells change between visits, beside chance."""
    measure = live.measure(measures.PROGRESSION) or live.measure(measures.DERIVED_PROGRESSION)
    if measure is None:
        return tr("The model's sense of change is not measured on held-out patients."), "warn"
    text = tr(
        "Change: balanced accuracy {share} in {patients}. Chance: {baseline}.", **_figures(measure)
    )
    beats_chance = measure.units >= FEWEST_UNITS and measure.gains[_baseline(measure)].low > 0
    return text, "plain" if beats_chance else "warn"


def of_alignment(live: "LivePatientModel") -> str:
    """How often an image was matched with its own report, beside chance."""
    measure = live.measure(measures.ALIGNMENT)
    if measure is None:
        return tr("This is not measured on held-out patients.")
    return tr(
        "In {patients}, an image chose its own report {share} of the time. Chance: {baseline}.",
        **_figures(measure),
    )


def of_occlusion(test: "Occlusion") -> list[Sentence]:
    """Whether hiding the hottest region mattered more than hiding random ones."""

    def shown(logit: float) -> str:
        return f"{1 / (1 + np.exp(-logit)):.1%}" if test.is_probability else f"{logit:.2f}"

    tries = len(test.without_random)
    figures = tr(
        "The score is {whole}. With the hot region hidden it is {hot}, "
        "and with a random one {random} (median of {tries}).",
        whole=shown(test.whole),
        hot=shown(test.without_hot),
        random=shown(float(np.median(test.without_random))),
        tries=tries,
    )
    if test.beaten == tries:
        return [
            (figures, "plain"),
            (tr("The hot region mattered more than every random one."), "good"),
        ]
    doubt = tr(
        "The hot region mattered more than only {beaten} of the {tries} random ones.",
        beaten=test.beaten,
        tries=tries,
    )
    return [(figures, "plain"), (doubt, "warn")]
