"""A patient as a case: one visit beside its prior, one finding, and where the model looked."""

from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from core.common.errors import UserError
from core.common.language import tr
from core.medst import held_out, lexicon, measures, questions
from core.medst.questions import ABSENT, BOX, CHANGES, FINDING, PRESENT
from core.medst.visits import Radiograph, Visit, progressions, steps
from medrounds.stories.case import Ask, Case, Offer, Passage, Picture, Worth, data_url, live_version
from medrounds.stories.figures import HEAT
from medrounds.stories.masking import identifiers_in
from medrounds.tasks.patients import previews
from medrounds.tasks.patients.dataset import PatientDataset

if TYPE_CHECKING:
    from medrounds.tasks.patients.live import LiveModel

LONGEST_SIDE, MAP_SIDE = 1000, 200
THRESHOLD = 0.5


def freeze(
    dataset: PatientDataset, patient: str, *, image: str | None = None, finding: str | None = None
) -> Case:
    """By default the latest visit, and the finding that scores highest in it."""
    live_version(dataset)
    timeline, live = dataset.timeline(patient, every_image=True), dataset.live_model()
    visit = dataset.visit_of(image) if image else (steps(timeline) or timeline)[-1]
    if visit.patient != str(patient):
        raise UserError(tr("That image is another patient's."))
    scores = live.scores(visit)
    name = _finding(scores, finding and live.model.finding_name(finding))
    prior = next((v for v in steps(timeline) if v.step == (visit.step or 0) - 1), None)
    said = visit.findings().get(name)
    asked = Ask(
        topic="finding",
        about=name,
        item=visit.main.id,
        question=FINDING.of(name),
        options=(PRESENT, ABSENT),
        model=PRESENT if scores[name] > THRESHOLD else ABSENT,
        label=said if said in (PRESENT, ABSENT) else None,
        score=scores[name],
        threshold=THRESHOLD,
    )
    change = _change(live, timeline, prior, visit, name) if prior else []
    mentions = lexicon.mentions(visit.report, [name], dataset.phrases())
    marks = [(each.start, each.end) for each in mentions if each.finding == name]
    days = [each.day for each in (prior, visit) if each and each.day is not None]
    main, records = visit.main, dataset.catalogue().records_of(visit.patient)
    identifiers = identifiers_in(records, "group", "id", "visit", "file")
    return Case(
        task=dataset.task.name,
        item=main.id,
        subject=visit.patient,
        options={"image": main.id, "finding": name},
        version=live.version.number,
        is_sample=dataset.is_sample,
        is_held_out=main.record["split"] == "test",
        about=name,
        asks=[asked, *change],
        worth=Worth.of(live.measure(measures.AUROC, name), measures.WITHOUT_LATERALS),
        map_worth=Worth.of(live.measure(measures.POINTING, name)),
        change_worth=Worth.of(
            live.measure(measures.PROGRESSION) or live.measure(measures.DERIVED_PROGRESSION),
            measures.PAPER_SVM,
        ),
        pictures=[
            *([_picture(prior.main).replace(is_prior=True)] if prior else []),
            *_mapped(live, visit, name),
        ],
        days_since_prior=days[1] - days[0] if len(days) == 2 else None,
        passages=[Passage(text=visit.report, marks=marks)] if visit.report else [],
        # Without a licence, an address is no credit and may lead into a hospital's archive.
        credit=" · ".join(
            filter(None, map(main.get, ["license", "url"] * bool(main.get("license"))))
        ),
        header=[str(each) for each in (visit.patient, main.get("sex"), main.get("age")) if each],
        # A visit with no id of its own is named after its day, which identifies nobody.
        identifiers=[each for each in identifiers if not each.startswith("day ")],
    )


def candidates(dataset: PatientDataset) -> list[Offer]:
    """Each labelled finding of the test visits whose scores came with the model."""
    known, scores = dataset.catalogue(), held_out.predictions(live_version(dataset).folder)
    rows = {known.by_tag[t]: row for t, row in scores.to_dict("index").items() if t in known.by_tag}
    found = []
    visits = dataset.visits_of(rows)
    for item in rows:
        patient = known.patient_of(item)
        for name, score in rows[item].items():
            if (said := visits[item].answers.get(FINDING.of(name))) in (PRESENT, ABSENT):
                margin = (score - THRESHOLD) * (1 if said == PRESENT else -1)
                options = {"image": item, "finding": name}
                found.append(Offer(patient, options, name, margin, said == PRESENT))
    return found


def _finding(scores: dict[str, float], wanted: str | None) -> str:
    if not scores:
        raise UserError(tr("This model has learned no findings, so it has no answer to present."))
    name = wanted or max(scores, key=scores.__getitem__)
    if name not in scores:
        message = tr(
            "The model has not learned “{finding}”. Choose from: {known}.",
            finding=wanted,
            known=", ".join(scores),
        )
        raise UserError(message)
    return name


def _change(
    live: "LiveModel", timeline: list[Visit], prior: Visit, visit: Visit, name: str
) -> list[Ask]:
    """Asked only where one of the two visits has the finding, by its label or by the model."""
    chances = live.changes(prior, visit).get(name)
    seen = (
        v.findings().get(name) == PRESENT or live.scores(v)[name] > THRESHOLD
        for v in (prior, visit)
    )
    if not (chances and any(seen)):
        return []
    labels = {(p.prior.main.id, p.current.main.id, p.finding): p for p in progressions(timeline)}
    label = labels.get((prior.main.id, visit.main.id, name))
    return [
        Ask(
            topic="change",
            about=name,
            item=visit.main.id,
            question=questions.progression(name, prior.main.id),
            options=CHANGES,
            model=max(chances, key=chances.__getitem__),
            label=label.change if label else None,
        )
    ]


def _picture(image: Radiograph) -> Picture:
    return Picture(
        image=data_url(previews.within(image.path, LONGEST_SIDE), "JPEG"),
        size=image.size,
        view=image.view,
        date=(image.get("date") or "")[:10],
    )


def _mapped(live: "LiveModel", visit: Visit, name: str) -> list[Picture]:
    output = live.predict(visit)
    maps = live.model.maps(output, live.model.phrase(name))
    return [
        _picture(image).replace(
            heat=_heat(frame.spread(maps[view])) if frame else "",
            boxes=image.answers.get(BOX.of(name)) or [],
        )
        for view, (image, frame) in enumerate(
            zip((visit.frontal, visit.lateral), output.frames, strict=True)
        )
        if image
    ]


def _heat(values: np.ndarray) -> str:
    """Low values fade out, so that the anatomy stays readable."""
    (small := Image.fromarray(values)).thumbnail((MAP_SIDE, MAP_SIDE))
    level = np.asarray(small).clip(0, 1)
    stops = np.linspace(0, 1, len(HEAT))
    channels = [np.interp(level, stops, channel) for channel in zip(*HEAT, strict=True)]
    pixels = np.dstack([*channels, 255 * (2.2 * level).clip(0, 1)])
    return data_url(Image.fromarray(pixels.round().astype(np.uint8)), "PNG")
