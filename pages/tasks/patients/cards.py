"""Radiographs as the cards of work queues and the Review page."""

from collections.abc import Sequence

from core.common.language import tr, tr_noop
from core.medst import held_out, lexicon, questions
from core.medst.questions import ABSENT, FINDING, PRESENT, PROGRESSION, UNCERTAIN
from core.medst.visits import Visit, steps, stored_text
from core.questions import Question
from medrounds.labelling import Decision
from medrounds.store.log import RULING
from medrounds.tasks.patients.dataset import PatientDataset
from pages.task_view import Topic
from pages.tasks.patients import chart
from pages.widgets.labeler import Choice, Row

PRESENCE = [
    Choice(tr_noop("Present"), [PRESENT], "yes"),
    Choice(tr_noop("Absent"), [ABSENT], "no"),
    Choice(tr_noop("Uncertain"), [UNCERTAIN], "warn"),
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
    return tr(sentences[Question(question).kind], subject=questions.title(text))


def topics(dataset: PatientDataset) -> list[Topic]:
    """The data set's findings, then the common ones, so that labelling can start from nothing."""
    names = dict.fromkeys([*dataset.finding_names(), *lexicon.SYNONYMS])
    findings = [
        Topic(FINDING.of(name), describe(dataset, FINDING.of(name)), PRESENCE) for name in names
    ]
    return [*findings, Topic(questions.VIEW, tr("Which view is this?"), VIEWS)]


def candidates(dataset: PatientDataset, question: str) -> list[str]:
    """Images without an answer come first. A finding is asked only of each visit's lead image."""
    known, answered = dataset.lookup(), dataset.answers(question)["value"].notna().to_numpy()
    asked = known.is_lead | (question == questions.VIEW)
    ids = known.items["id"]
    return ids[asked & ~answered].tolist() + ids[asked & answered].tolist()


def cards(dataset: PatientDataset, question: str, items: Sequence[str], blind: bool) -> list[Row]:
    """Each image or visit. No card shows the model's view, and a blind one hides the report too."""
    return [_card(dataset, question, item, blind) for item in items]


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
    if question in questions.OF_VISIT:
        shown = [
            (image, f"{chart.when(visit)}, {tr(chart.VIEWS[image.view])}") for image in visit.images
        ]
        if prior := _prior(dataset, visit, question):
            shown.insert(0, (prior.main, tr("Prior: {time}", time=chart.when(prior))))
    else:
        shown = [(image, chart.when(visit)) for image in visit.images if image.id == item]
    return Row(
        item=item,
        questions=[question],
        answers=[None],
        title=describe(dataset, question),
        lines=[[(visit.report, "muted")]] if visit.report and not blind else [],
        badges=[tr("Research use, not for diagnosis"), *[tr("Synthetic")] * dataset.is_sample],
        figures=[(chart.image_url(dataset, image.stored), caption) for image, caption in shown],
    )


def _prior(dataset: PatientDataset, visit: Visit, question: str) -> Visit | None:
    if question in PROGRESSION:
        item = dataset.lookup().by_tag.get(PROGRESSION.subject(question).prior)
        return dataset.visit_of(item) if item else None
    return (
        steps(dataset.timeline(visit.patient, every_image=True))[visit.step - 1]
        if visit.step
        else None
    )
