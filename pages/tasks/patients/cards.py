"""Radiographs as the cards of work queues and the Review page."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from core.common.language import tr, tr_noop, trn
from core.medst import held_out, lexicon, questions
from core.medst.questions import (
    ABSENT,
    BOX,
    FINDING,
    MAP,
    OVERALL,
    PRESENT,
    PROGRESSION,
    UNCERTAIN,
    Comparison,
)
from core.medst.visits import Visit, stored_text
from core.questions import Question
from medrounds.labelling import Decision
from medrounds.store.log import RULING
from medrounds.tasks.patients import tables
from medrounds.tasks.patients.dataset import PatientDataset
from medrounds.team.actions import Change
from pages.task_view import Topic
from pages.tasks.patients import chart, reliability
from pages.widgets.labeler import Choice, Row

PRESENCE = [
    Choice(tr_noop("Present"), [PRESENT], "yes"),
    Choice(tr_noop("Absent"), [ABSENT], "no"),
    Choice(tr_noop("Uncertain"), [UNCERTAIN], "warn"),
]
PROPOSAL = [Choice(tr_noop("Accept the box"), [], "yes"), Choice(tr_noop("Reject"), [], "no")]
"""Each card has its own values for these."""
CHANGES = [
    Choice(tr_noop("Improving"), [questions.IMPROVING], "yes"),
    Choice(tr_noop("Stable"), [questions.STABLE], "warn"),
    Choice(tr_noop("Worsening"), [questions.WORSENING], "no"),
]
VIEWS = [
    Choice(tr_noop("Frontal"), [questions.FRONTAL], "yes"),
    Choice(tr_noop("Lateral"), [questions.LATERAL], "no"),
]


def describe(dataset: PatientDataset, question: str) -> str:
    """Any question about an image, as a sentence in the reader's language."""
    sentences = {
        FINDING.name: tr_noop("Is there {subject}?"),
        questions.BOX.name: tr_noop("Where is “{subject}”?"),
        questions.MAP.name: tr_noop("Is the map of “{subject}” right?"),
        PROGRESSION.name: tr_noop("How has it changed since the prior: {subject}?"),
        questions.VIEW: tr_noop("Which view is this?"),
        questions.REPORT: tr_noop("What does the report say?"),
    }
    text = stored_text(dataset.workspace.files, questions.asked_about(question))
    subject = tr("the whole picture") if text == OVERALL else questions.title(text)
    return tr(sentences[Question(question).kind], subject=subject)


def describe_boxing(dataset: PatientDataset, changes: Sequence[Change]) -> str | None:
    """An action on one image's boxes, without their coordinates. None for any other action."""
    boxed = [each for each in changes if each.question in BOX]
    if len(boxed) != 1 or boxed[0].value is None or dataset.rows_of([boxed[0].item])[0] < 0:
        return None
    item, question, boxes, _ = boxed[0]
    phrase = questions.title(stored_text(dataset.workspace.files, BOX.subject(question)))
    said = (
        trn(
            "{count:,} box for “{phrase}”",
            "{count:,} boxes for “{phrase}”",
            len(boxes),
            phrase=phrase,
        )
        if boxes
        else tr("No box for “{phrase}”", phrase=phrase)
    )
    return f"{item_title(dataset, item)} · {said}"


def topics(dataset: PatientDataset) -> list[Topic]:
    """The data set's findings, then the common ones, so that labelling can start from nothing.

    Boxes are asked for where a map can propose one, and changes where patients have several visits.
    """
    own = dataset.finding_names()
    asked = [(FINDING.of(name), PRESENCE) for name in dict.fromkeys([*own, *lexicon.SYNONYMS])]
    mapped = [*dataset.subjects(BOX), *(own if dataset.models.live_number() else [])]
    asked += [(BOX.of(key), PROPOSAL) for key in dict.fromkeys(mapped)]
    if (dataset.lookup().patients["visits"] > 1).any():
        asked += [(PROGRESSION.of(Comparison(name, "")), CHANGES) for name in (OVERALL, *own)]
    return [
        Topic(question, describe(dataset, question), choices)
        for question, choices in (*asked, (questions.VIEW, VIEWS))
    ]


def candidates(dataset: PatientDataset, question: str) -> list[str]:
    """Images without an answer come first. A finding is asked only of each visit's lead image."""
    if question in BOX:
        from medrounds.tasks.patients.what_next import boxes_next

        return boxes_next(dataset, question, None)
    known = dataset.lookup()
    if question in PROGRESSION:
        later, earlier = tables.successive_visits(dataset)
        said = dataset.answers(FINDING.of(PROGRESSION.subject(question).finding))["value"]
        # Where neither visit has the finding, there is little to ask.
        seen = (said == PRESENT).to_numpy(int) - (said == ABSENT).to_numpy(int)
        order = (-np.maximum(seen[later], seen[earlier])).argsort(kind="stable")
        return known.leads.ids[later[order]].tolist()
    answered = dataset.answers(question)["value"].notna().to_numpy()
    asked = known.is_lead | (question == questions.VIEW)
    ids = known.items["id"]
    return ids[asked & ~answered].tolist() + ids[asked & answered].tolist()


def cards(dataset: PatientDataset, question: str, items: Sequence[str], blind: bool) -> list[Row]:
    """Each image or visit. Only a box's card shows the model's view, and a blind one no report."""
    rows = [_card(dataset, question, item, blind) for item in items]
    return _with_proposals(dataset, question, rows) if question in BOX and not blind else rows


def suspects(dataset: PatientDataset) -> list[tuple[str, str]]:
    """Labels that the live model doubts, as long as they still stand and nobody has ruled on them."""
    live, items = dataset.models.live(), dataset.lookup().by_tag
    doubts = (
        [each for each in held_out.suspect_labels(live.folder) if each.image in items]
        if live
        else []
    )
    visits = dataset.visits_of({items[each.image] for each in doubts})
    standing = [
        Decision(items[each.image], each.question, None)
        for each in doubts
        if visits[items[each.image]].answers.get(each.question) == each.answer
    ]
    places = dict.fromkeys((each.item, each.question) for each in dataset.as_logged(standing))
    labels = dataset.labels(among={item for item, _ in places}, by_people=True)
    ruled = set(map(tuple, labels.loc[labels["source"] == RULING, ["item", "question"]].values))
    return [place for place in places if place not in ruled]


def _card(dataset: PatientDataset, question: str, item: str, blind: bool) -> Row:
    visit = dataset.visit_of(item)
    timeline = dataset.timeline(visit.patient, every_image=True)
    time = chart.when(visit, timeline)
    if question in questions.OF_VISIT:
        shown = [(image, f"{time}, {tr(chart.VIEWS[image.view])}") for image in visit.images]
        named = PROGRESSION.find(question)
        prior = (
            _visit_tagged(dataset, named.prior)
            if named and named.prior
            else dataset.prior_of(visit)
        )
        if prior:
            shown.insert(0, (prior.main, tr("Prior: {time}", time=chart.when(prior, timeline))))
        if prior and named and not named.prior:
            question = questions.progression(
                named.finding, dataset.lookup().leads.of(prior.main.id)
            )
    else:
        shown = [(image, time) for image in visit.images if image.id == item]
    return Row(
        item=item,
        questions=[question],
        answers=[None],
        title=describe(dataset, question),
        name=item_title(dataset, item),
        lines=[[(visit.report, "muted")]] if visit.report and not blind else [],
        badges=[tr("Research use, not for diagnosis"), *[tr("Synthetic")] * dataset.is_sample],
        figures=[(chart.image_url(dataset, image.stored), caption) for image, caption in shown],
    )


def _visit_tagged(dataset: PatientDataset, tag: str) -> Visit | None:
    item = dataset.lookup().by_tag.get(tag)
    return dataset.visit_of(item) if item else None


def item_title(dataset: PatientDataset, item: str) -> str:
    """An image's patient and time."""
    visit = dataset.visit_of(item)
    time = chart.when(visit, dataset.timeline(visit.patient, every_image=True))
    return tr("Patient {patient}, {time}", patient=visit.patient, time=time)


def boxed_url(dataset: PatientDataset, item: str, boxes: Sequence[Sequence[float]]) -> str:
    """The address of an image with these boxes, given in its pixels, drawn on it."""
    image = next(each for each in dataset.visit_of(item).images if each.id == item)
    shares = (np.reshape(boxes, (-1, 4)) / (image.size * 2)).clip(0, 1)
    drawn = ";".join(",".join(f"{share:.4f}" for share in box) for box in shares)
    return "/".join(filter(None, [chart.image_url(dataset, image.stored), drawn]))


def _with_proposals(dataset: PatientDataset, question: str, rows: Sequence[Row]) -> list[Row]:
    """Offer the map's region on each card. Either answer is also a verdict on the map."""
    from medrounds.tasks.patients.live_map import LiveMap

    key, items = BOX.subject(question), [row.item for row in rows]
    found = LiveMap(dataset, stored_text(dataset.workspace.files, key))
    basis, own = (
        reliability.basis(found) if found.exists else "",
        dataset.own_answers(MAP.of(key), items),
    )

    def offered(row: Row) -> Row:
        visit = dataset.visit_of(row.item)
        view = int(visit.frontal is None or visit.frontal.id != row.item)
        if not (found.exists and (layer := found.attention(visit)[view])):
            note = tr(
                "There is no map of this view yet. Skip it, or draw a box on the Patients page."
            )
            return replace(row, options=[], lines=[[(note, "strong")], *row.lines])
        region = found.drawn.region(layer, view)
        [(_, caption)] = row.figures
        return replace(
            row,
            questions=[question, MAP.of(key)],
            answers=[None, own.get(row.item)],
            options=[
                [[region] * right, {"right": right, "region": region}] for right in (True, False)
            ],
            lines=[[(tr("Is it in the yellow box?"), "strong")], [(basis, "muted")], *row.lines],
            figures=[(boxed_url(dataset, row.item, [region]), caption)],
        )

    return list(map(offered, rows))
