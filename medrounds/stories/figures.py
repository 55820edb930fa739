"""Each task's figure. Whatever gives the model's answer away has the class `revealed`."""

from markupsafe import Markup

from core.common.language import tr, tr_noop, trn
from core.medst import questions
from medrounds.stories import wording
from medrounds.stories.case import Ask, Case, Passage, Picture
from medrounds.stories.markup import Child, choices, marked, tag, verdict

# Plasma, as in the patient viewer: its lightness rises steadily, so it reads without colour vision.
HEAT = [(13, 8, 135), (126, 3, 168), (204, 71, 120), (248, 149, 64), (240, 249, 33)]
LEAD_IN = 36
SHORT_PAIR, LONG_PAIR = 120, 300
VIEWS = {"frontal": tr_noop("from the front"), "lateral": tr_noop("from the side")}


def figure(case: Case) -> Markup:
    source = [
        tr("Model version {number}", number=case.version),
        tr("Synthetic sample, not clinical data") if case.is_sample else "",
        case.credit,
        tr("For research, not for diagnosis"),
    ]
    body = {"patients": _patient, "qa": _pair, "entities": _expansion}[case.task](case)
    return tag(f"figure.{case.task}", body, tag("figcaption", " · ".join(filter(None, source))))


def _patient(case: Case) -> list[Child]:
    stops = ", ".join(f"rgb{colour}" for colour in HEAT)
    legend = [
        tag(
            "span",
            tr("Where it looked for {finding}:", finding=questions.title(case.about)),
            " ",
            tr("least"),
            tag("span.scale", style=f"background: linear-gradient(to right, {stops})"),
            tr("most"),
        ),
        tag("span", tag("span.box"), tr("Where the label puts it"))
        if any(picture.boxes for picture in case.pictures)
        else None,
    ]
    return [
        tag("p.header", " · ".join(case.header)) if case.header else None,
        tag("div.pictures", (_picture(case, picture) for picture in case.pictures)),
        tag("p.legend.revealed", legend),
        tag("p.small.revealed", wording.map_worth(case.map_worth)),
        (_passage(tr("The report"), report, "report.revealed") for report in case.passages),
    ]


def _picture(case: Case, picture: Picture) -> Markup:
    if not picture.is_prior:
        when = tr("This visit")
    elif case.days_since_prior is None:
        when = tr("The earlier visit")
    else:
        when = trn("{count:,} day earlier", "{count:,} days earlier", round(case.days_since_prior))
    title = " · ".join(filter(None, [when, tr(VIEWS[picture.view]), picture.date]))
    width, height = picture.size
    whole = {"width": width, "height": height, "preserveAspectRatio": "none"}
    boxes = [dict(zip(("x", "y", "width", "height"), box, strict=True)) for box in picture.boxes]
    drawing = tag(
        "svg",
        tag("image", href=picture.image, **whole),
        tag("image.heat.revealed", href=picture.heat, **whole) if picture.heat else None,
        (tag(f"rect.revealed.{part}", **box) for box in boxes for part in ("under", "over")),
        viewBox=f"0 0 {width} {height}",
        role="img",
        aria_label=title,
    )
    # A checkbox, so that the preview, which has no script, can be searched for burnt-in text too.
    enlarge = tag("input", type="checkbox", aria_label=tr("Enlarge: {image}", image=title))
    share = f"--aspect: {width / height:.3f}"
    return tag("label.picture", enlarge, tag("span", title), drawing, style=share)


def _pair(case: Case) -> list[Child]:
    question, answer = case.passages
    facts = (
        tag("li", tag("b", head), f" — {relation} → ", tag("b", tail))
        for head, relation, tail in case.facts
    )
    length = len(question.text + answer.text)
    size = "short" if length < SHORT_PAIR else "long" if length > LONG_PAIR else ""
    return [
        _passage(tr("The patient asks"), question, size),
        _passage(tr("The answer"), answer, size),
        tag("p.legend.revealed", tag("mark", tr("Key words that the model picked out"))),
        tag("div.facts.revealed", tag("h3", tr("Known facts that it was given")), tag("ul", facts))
        if case.facts
        else tag("p.small.revealed", tr("It knew no fact that joins the words of this pair.")),
    ]


def _passage(title: str, passage: Passage, classes: str = "") -> Markup:
    return tag(f"div.passage.{classes}", tag("h3", title), tag("p", marked(passage)), tabindex=0)


def _expansion(case: Case) -> list[Child]:
    examples = (tag("span.chip", name) for name in case.examples)
    return [
        tag("div.examples", tag("h3", tr("Given these examples")), examples),
        tag("ol", (_candidate(case, place, ask) for place, ask in enumerate(case.asks))),
    ]


def _candidate(case: Case, place: int, ask: Ask) -> Markup:
    return tag(
        "li",
        tag("span.rank.revealed", str(place + 1)),
        tag(
            "div.candidate",
            tag("b", ask.about),
            tag("p.small.revealed", marked(_near_mention(ask.evidence))) if ask.evidence else None,
        ),
        choices(ask, case.stamp, place),
        tag("span.yours", tr("You:"), " ", tag("b"), data_place=place, hidden=True),
        tag("span.revealed", verdict(ask)),
        data_rank=place,
    )


def _near_mention(sentence: Passage) -> Passage:
    """So that the mention is in sight on one line."""
    [(start, end)] = sentence.marks
    if start <= 2 * LEAD_IN:
        return sentence
    cut = start - LEAD_IN
    return Passage(text="…" + sentence.text[cut:], marks=[(start - cut + 1, end - cut + 1)])
