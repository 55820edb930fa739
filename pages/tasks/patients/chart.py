"""One patient as the viewer shows them before any model is asked: visits, images, reports, labels."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from core.common.language import tr, tr_noop
from core.medst import lexicon, questions, reports
from core.medst.visits import Radiograph, Visit, clock_of
from core.questions import Question
from medrounds.tasks.patients.dataset import PatientDataset

SPLITS = {
    "train": tr_noop("Used for training, so scores here flatter the model"),
    "dev": tr_noop("Held out for tuning"),
    "test": tr_noop("Held out for scoring"),
}
VIEWS = {questions.FRONTAL: tr_noop("Frontal"), questions.LATERAL: tr_noop("Lateral")}


def image_url(dataset: PatientDataset, stored: str, *, small: bool = False) -> str:
    """The address of a stored image as a browser can show it, or of its thumbnail."""
    return f"/api/patients/{dataset.id}/{'thumbnails' if small else 'images'}/{stored}"


def chart(dataset: PatientDataset, patient: str) -> dict[str, Any]:
    """All that the viewer needs to show a patient, as JSON. It loads no model."""
    visits = dataset.timeline(patient, every_image=True)
    images = {image.id: image for visit in visits for image in visit.images}
    leads, held = dataset.lookup().leads, dataset.labels_of(list(images))
    for item, image in images.items():
        held[item] = {q: v for q, v in held[item].items() if q not in questions.OF_VISIT}
        held[item] |= image.of_visit if leads.of(item) == item else {}
    own = dataset.own_answers_on(list(images))
    # People see their own answers, also where a colleague's differs.
    answers = {item: held[item] | own[item] for item in images}
    keys = {Question(q).subject for each in answers.values() for q in each}
    phrases, versions = dataset.phrases(), dataset.verdict_versions(list(images))
    first, handle = visits[0].main, dataset.lookup().handle

    def described(image: Radiograph) -> dict[str, Any]:
        unrecorded = not image.get("view") and questions.VIEW not in image.answers
        corrected = image.view != (image.get("view") or image.view)
        return {
            "item": image.id,
            "handle": handle(image.id),
            "url": image_url(dataset, image.stored),
            "thumbnail": image_url(dataset, image.stored, small=True),
            "size": image.size,
            "view": image.view,
            "hasBurnedInText": image.get("burned_in") == "yes",
            "title": tr("View not recorded")
            if unrecorded
            else f"{tr(VIEWS[image.view])} {'' if corrected else _projection(image)}".strip(),
        }

    return {
        "patient": patient,
        "about": " · ".join(
            filter(None, [first.get("sex"), first.get("age"), tr(SPLITS[first.record["split"]])])
        ),
        "isHeldOut": first.record["split"] != "train",
        "order": _order(visits),
        "visits": [
            {
                "title": when(visit, visits),
                "step": visit.step,
                "position": visit.day if visit.day is not None else visit.main.get("order"),
                "gap": _gap(before, visit),
                "images": [image and described(image) for image in (visit.frontal, visit.lateral)],
                "leads": (own_leads := leads.among(image.id for image in visit.as_imported)),
                "tags": list(map(questions.tag, own_leads)),
                "imported": _listed(
                    {
                        leads.question(question): value
                        for question, value in visit.answers.items()
                        if question not in visit.by_people
                    }
                ),
                "report": (text := _shown_report(visit, [answers[lead] for lead in own_leads])),
                "words": _words(text, phrases),
                "credit": " · ".join(
                    filter(None, map(visit.main.get, ["other_notes", "license", "url"]))
                ),
            }
            for before, visit in zip([None, *visits], visits, strict=False)
        ],
        "answers": {item: _listed(each) for item, each in answers.items()},
        "own": {item: _listed(own[item]) for item in images},
        "drawnBy": {
            item: _listed({q: version for (of, q), version in versions.items() if of == item})
            for item in images
        },
        "disputed": {
            item: [_in_parts(q) for q, value in held[item].items() if value is None]
            for item in images
        },
        "phrases": {key: first.text(key) for key in keys if questions.is_stored_text(key)},
    }


def _in_parts(text: str) -> dict[str, object]:
    """A question as the viewer knows it, and as `PatientView.question` reads it back."""
    question = Question(text)
    subject = questions.PROGRESSION.find(question) or question.subject or None
    return {"kind": question.kind, "subject": subject}


def _listed(answers: dict[str, Any]) -> list[dict[str, object]]:
    return [{"question": _in_parts(text), "value": value} for text, value in answers.items()]


def _projection(image: Radiograph) -> str:
    return (image.get("projection") or "").upper() if image.view == questions.FRONTAL else ""


def _shown_report(visit: Visit, answers: list[dict[str, Any]]) -> str:
    corrected = next(filter(None, (each.get(questions.REPORT) for each in answers)), None)
    return visit.main.text(corrected) if corrected else visit.report


def _words(report: str, phrases: dict[str, str]) -> list[dict[str, Any]]:
    """The report in pieces. Clicking a word of a finding's name selects from `first` to `last`."""
    words = [unit for unit in lexicon.units(report) if unit.is_word]
    terms: dict[int, tuple[int, int]] = {}
    for mention in reports.mentions(report, phrases=phrases):
        own = [at for at, word in enumerate(words) if mention.start <= word.start < mention.end]
        terms |= dict.fromkeys(own, (own[0], own[-1]))
    ends = [word.start for word in words[1:]] + [len(report)]
    return [
        {
            "before": "" if at else report[: word.start],
            "text": report[word.start : word.end],
            "after": report[word.end : end],
            "term": terms.get(at),
        }
        for at, (word, end) in enumerate(zip(words, ends, strict=False))
    ]


def when(visit: Visit, timeline: Sequence[Visit]) -> str:
    """A visit's date, day or number, for a title. Those of one day have their times too."""
    if visit.step is None:
        return tr("Time unknown")
    if visit.day is None:
        return tr("No. {number:g}", number=visit.main.get("order") or 0)
    if not (date := visit.main.get("date")):
        return tr("Day {day:g}", day=visit.day)
    that_day = {other.main.get("date") for other in timeline if other.day == visit.day}
    return date[: 16 if len(that_day) > 1 else 10].replace("T", " ")


def _gap(before: Visit | None, visit: Visit) -> str:
    if before is None or before.step is None or visit.step is None:
        return ""
    dates = [each.main.get("date") for each in (before, visit)]
    if before.day == visit.day and all(dates) and dates[0] != dates[1]:
        earlier, later = map(datetime.fromisoformat, dates)
        return tr("+{hours:.2g} h", hours=abs(later - earlier).total_seconds() / 3600)
    if before.step == visit.step:
        return tr("same visit")
    return (
        ""
        if visit.day is None or before.day is None
        else tr("+{days:g} d", days=visit.day - before.day)
    )


def _order(visits: Sequence[Visit]) -> dict[str, Any]:
    placed = [visit for visit in visits if visit.step is not None]
    if not placed:
        doubt = len({visit.key for visit in visits}) > 1 or len(visits) > 1
        text = (
            tr("The order of these images is unknown.")
            if doubt
            else tr("The time of this visit is unknown.")
        )
        return {"text": text, "doubt": doubt}
    images = [image for visit in placed for image in visit.images]
    sources = [
        image.get("order_from") for image in images if image.get(clock_of(images)) is not None
    ]
    sentences = [tr("Ordered by {source}.", source=tr(sources[0] or ""))]
    if unplaced := len(visits) - len(placed):
        sentences.append(tr("Images of unknown time, shown last: {count:,}.", count=unplaced))
    moments = [(visit.step, visit.main.get("date")) for visit in placed]
    if tied := len(set(moments)) < len(moments):
        sentences.append(tr("The order within one visit is unknown."))
    return {"text": " ".join(sentences), "doubt": bool(unplaced or tied)}
