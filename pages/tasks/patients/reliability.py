"""How far to trust a map or a score, in sentences. A `Sentence` is a text and a tone.

The tone is plain, strong, good or warn. No figure was measured on a patient that taught the map.
"""

from typing import TYPE_CHECKING

import numpy as np

from core.common.language import tr, tr_noop, trn
from core.medst import lexicon, measures, questions, reports
from core.metrics import FEWEST_UNITS, LIVE, MODEL, Measure

if TYPE_CHECKING:
    from core.medst.explain import Occlusion
    from medrounds.tasks.patients.live import LivePatientModel
    from medrounds.tasks.patients.live_map import LiveMap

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


def of_map(found: "LiveMap", denied: bool, is_held_out: bool) -> list[Sentence]:
    """What a map rests on, and how often its version hit a held-out box.

    `denied` says that the report denies the phrase. `is_held_out` is said of the patient on show.
    """
    if not found.exists and is_held_out:
        return [(tr("There is no map yet. Draw a box on a patient who is not held out."), "plain")]
    if not found.exists:
        return [(tr("There is no map yet. Draw one box, and every visit gets one."), "plain")]
    sentences = [(basis(found), "strong")]
    if unlearned := found.unlearned:
        if len(unlearned) == len(lexicon.words(found.phrase.name)):
            return [(tr("The model never learned this phrase, so its map means nothing."), "warn")]
        text = tr(
            "The model never learned “{words}”, so trust this map less.", words=", ".join(unlearned)
        )
        sentences.append((text, "warn"))
    if found.is_waiting:
        sentences.append(
            (tr("Newer boxes will count once the radiographs have been read."), "warn")
        )
    if denied:
        sentences.append(
            (tr("The report denies this. The map shows where the model would look."), "plain")
        )
    if found.phrase.zones and not found.phrase.is_place:
        sentences.append((tr("A fixed rule keeps it to the place that you named."), "plain"))
    return [*sentences, *(_of_version(found, found.version) if found.version else [])]


def basis(found: "LiveMap") -> str:
    """What a map rests on, such as “version 2 and 14 new boxes”."""
    verdicts = sum(region.is_verdict for region in found.new_regions)
    boxes = len(found.new_regions) - verdicts
    if live := found.version:
        parts = [tr("version {number}", number=live.version.number)]
        parts += [trn("{count:,} new box", "{count:,} new boxes", boxes)] * bool(boxes)
        parts += [trn("{count:,} new verdict", "{count:,} new verdicts", verdicts)] * bool(verdicts)
    elif found.drawn.has_boxes:
        parts = [trn("{count:,} box", "{count:,} boxes", boxes)] * bool(boxes)
        parts += [trn("{count:,} verdict", "{count:,} verdicts", verdicts)] * bool(verdicts)
    else:
        return tr("This is a fixed zone of the image, and nothing that a model sees.")
    if len(parts) > 1:
        parts = [tr("{these} and {last}", these=", ".join(parts[:-1]), last=parts[-1])]
    return tr("This map rests on {basis}.", basis=parts[0])


def _of_version(found: "LiveMap", live: "LivePatientModel") -> list[Sentence]:
    name, sentences = found.phrase.name, []
    named = [name, *(x.finding for x in reports.mentions(name, live.model.knowledge.findings))]
    measure = next(filter(None, (live.measure(measures.POINTING, part) for part in named)), None)
    if measure is None:
        why = tr("Not measured: no image that is held out for scoring had a box for this phrase.")
        return [(why, "warn")]
    if measure.part != name or found.phrase.zones:
        part = questions.title(str(measure.part))
        sentences.append((tr("What was measured is “{part}” alone.", part=part), "plain"))
    measured = tr(
        "In {patients}, this version's map peaked inside the drawn box {share} of the time. "
        "The finding's usual location: {baseline}.",
        **_figures(measure),
    )
    return [*sentences, (measured, "plain"), _verdict(measure)]


def _verdict(measure: Measure) -> Sentence:
    verdict, tone = VERDICTS[measure.verdict(_baseline(measure))]
    return tr(verdict), tone


def of_new_boxes(found: "LiveMap") -> list[Sentence]:
    """How often the map finds a new box when it is made without that patient."""
    if not (found.drawn.has_boxes and found.new_regions):
        return []
    if (measure := found.left_out()) is None:
        return [(tr("Not measured yet: that takes boxes drawn on two training patients."), "warn")]
    measured = tr(
        "Leaving each of {patients} out, it peaked inside their new box {share} of the time. "
        "The usual location: {baseline}.",
        **_figures(measure)
        | {"patients": trn("{count:,} patient", "{count:,} patients", measure.units)},
    )
    return [(measured, "plain"), _verdict(measure)]


def of_change(found: "LiveMap") -> list[Sentence]:
    """What the map of change rests on, and how often its version's found a new finding."""
    live, sentences = found.version, [(basis(found), "strong")]
    if not (live and (measure := live.measure(measures.CHANGE_POINTING))):
        return [
            *sentences,
            (tr("This map of change is not measured on held-out patients."), "warn"),
        ]
    measured = tr(
        "In {patients} with any new finding, this version's map of change peaked in its box "
        "{share} of the time. The current image's map alone: {baseline}.",
        **_figures(measure),
    )
    is_better = measure.verdict(_baseline(measure)) == "better"
    return [*sentences, (measured, "plain" if is_better else "warn")]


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
