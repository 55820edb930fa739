"""A patient as a case: one visit beside its prior, one finding, and where the model looked."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

from pydantic import model_validator

from core.common.errors import UserError
from core.common.language import tr, tr_noop, trn
from core.medst import held_out, measures, questions, reports
from core.medst.questions import ABSENT, BOX, CHANGES, FINDING, PRESENT
from core.medst.visits import Visit, progressions, steps
from medrounds.contract.cases import Case, Offer, Options, Passage, Performance, Poll, stored_as
from medrounds.masking import Masker, identifiers_in
from medrounds.models.imported import live_import
from medrounds.stories.offers import live_version
from medrounds.tasks.patients.dataset import PatientDataset
from medrounds.tasks.patients.pictures import HEAT, Picture, heat_map
from medrounds.tasks.patients.story_wording import CLINICAL_NAMES, clinical_name, time_before

if TYPE_CHECKING:
    from medrounds.tasks.patients.live import LivePatientModel

THRESHOLD = 0.5
DERIVABLE = {(PRESENT, "stable"), (PRESENT, "worsening"), (ABSENT, "improving")}
VIEWS = {"frontal": tr_noop("from the front"), "lateral": tr_noop("from the side")}


class PatientCase(Case, frozen=True):
    """`about` is the finding. `header` holds the patient's id, sex and age."""

    figure = Path(__file__).with_suffix(".html")
    colours: ClassVar = HEAT
    answer_names = {
        PRESENT: tr_noop("Yes"),
        ABSENT: tr_noop("No"),
        "improving": tr_noop("Better"),
        "stable": tr_noop("The same"),
        "worsening": tr_noop("Worse"),
    }
    sample_notes = {
        "best": tr_noop(
            "We start with the model at its best. The colour shows where it looked, and the "
            "dashed box where the finding really is."
        ),
        "typical": tr_noop(
            "The best case is a poor guide, so here is one from the middle of its results."
        ),
        "failing": tr_noop(
            "The same model, wrong. A map is drawn whatever the answer, so a convincing "
            "picture is no proof."
        ),
    }

    about: str = ""
    pictures: list[Picture] = []
    reports: list[Passage] = stored_as("passages", default=[])
    days_since_prior: float | None = None
    map_performance: Performance | None = stored_as("map_worth", default=None)
    change_performance: Performance | None = stored_as("change_worth", default=None)
    has_predicted_boxes: bool = False
    credit: str = ""
    header: list[str] = []
    has_only_recorded_labels: bool = False
    """False only in a case from 0.1.0, whose label for the change may have been derived."""

    @model_validator(mode="after")
    def _without_derived_label(self) -> Self:
        """0.1.0 did not note which labels it had derived, so any that it could have is dropped."""
        finding, *changes = self.polls
        for at, change in enumerate(changes, 1):
            if not self.has_only_recorded_labels and (finding.label, change.label) in DERIVABLE:
                self.polls[at] = change.replace(label=None)
        return self

    @classmethod
    def capture(
        cls,
        dataset: PatientDataset,
        patient: str,
        *,
        image: str | None = None,
        finding: str | None = None,
    ) -> Self:
        """The visit of `image`, by default the latest, with `finding` or the highest-scoring one."""
        live_version(dataset)
        timeline, live = dataset.timeline(patient, every_image=True), dataset.live_model()
        visit = dataset.visit_of(image) if image else (steps(timeline) or timeline)[-1]
        if visit.patient != str(patient):
            raise UserError(tr("That image is another patient's."))
        scores = live.scores(visit)
        name = _finding(scores, finding and live.model.finding_name(finding))
        prior = next((v for v in steps(timeline) if v.step == (visit.step or 0) - 1), None)
        label = visit.findings().get(name)
        asked = Poll(
            topic="finding",
            about=name,
            item=visit.main.id,
            question=FINDING.of(name),
            options=(PRESENT, ABSENT),
            model=PRESENT if scores[name] > THRESHOLD else ABSENT,
            label=label if label in (PRESENT, ABSENT) else None,
            score=scores[name],
            threshold=THRESHOLD,
        )
        change = _change(live, timeline, prior, visit, name) if prior else []
        mentions = reports.mentions(visit.report, [name], dataset.phrases())
        marks = [(each.start, each.end) for each in mentions if each.finding == name]
        days = [each.day for each in (prior, visit) if each and each.day is not None]
        main = visit.main
        return cls(
            task=dataset.task.name,
            item=main.id,
            subject=visit.patient,
            options={"image": main.id, "finding": name},
            version=live.version.number,
            is_sample=dataset.is_sample,
            is_held_out=main.record["split"] == "test",
            about=name,
            has_only_recorded_labels=True,
            polls=[asked, *change],
            performance=Performance.of(
                live.measure(measures.AUROC, name), measures.WITHOUT_LATERALS
            ),
            map_performance=Performance.of(live.measure(measures.POINTING, name)),
            change_performance=Performance.of(
                live.measure(measures.PROGRESSION),
                measures.PAPER_SVM,
            ),
            pictures=[
                *([Picture.of(prior.main).replace(is_prior=True)] if prior else []),
                *_mapped(live, visit, name),
            ],
            days_since_prior=days[1] - days[0] if len(days) == 2 else None,
            reports=[Passage(text=visit.report, marks=marks)] if visit.report else [],
            **cls.details_of(dataset, visit),
        )

    @staticmethod
    def details_of(dataset: PatientDataset, visit: Visit) -> dict[str, Any]:
        """The fields that say whose visit it is, and where its image comes from."""
        main, records = visit.main, dataset.lookup().records_of(visit.patient)
        identifiers = identifiers_in(records, "group", "id", "visit", "file")
        # Without a licence, an address is no credit and may lead into a hospital's archive.
        credit = map(main.get, ["license", "url"] * bool(main.get("license")))
        header = visit.patient, main.get("sex"), main.get("age")
        return {
            "credit": " · ".join(filter(None, credit)),
            "header": [str(each) for each in header if each],
            # A visit with no id of its own is named after its day, which identifies nobody.
            "identifiers": [each for each in identifiers if not each.startswith("day ")],
        }

    @classmethod
    def candidates(cls, dataset: PatientDataset) -> list[Offer]:
        """Each labelled finding of the test visits whose scores came with the model."""
        known, scores = dataset.lookup(), held_out.predictions(live_version(dataset).folder)
        rows = {
            known.by_tag[t]: row for t, row in scores.to_dict("index").items() if t in known.by_tag
        }
        found = []
        visits = dataset.visits_of(rows)
        for item in rows:
            patient = known.patient_of(item)
            for name, score in rows[item].items():
                if (label := visits[item].answers.get(FINDING.of(name))) in (PRESENT, ABSENT):
                    margin = (score - THRESHOLD) * (1 if label == PRESENT else -1)
                    options = {"image": item, "finding": name}
                    found.append(Offer(patient, options, name, margin, label == PRESENT))
        return found

    @classmethod
    def poll_text(cls, poll: Poll) -> str:
        if poll.topic != "change":
            return tr("Are there signs of {finding}?", finding=clinical_name(poll.about))
        if poll.about == questions.OVERALL:
            return tr("How has the whole picture changed since the earlier visit?")
        return tr("How has it changed since the earlier visit?")

    @classmethod
    def subject_text(
        cls, dataset: PatientDataset, subject: str | Sequence[str], options: Options
    ) -> str:
        visits = dataset.timeline(str(subject), every_image=True)
        for number, visit in enumerate(visits, 1):
            if options.get("image") in [each.id for each in visit.images]:
                values = {"patient": subject, "number": number, "count": len(visits)}
                return tr("Patient {patient}, visit {number} of {count}", **values)
        return str(subject)

    @classmethod
    def findings(cls, dataset: PatientDataset) -> dict[str, str]:
        if imported := live_import(dataset):
            names = list(map(FINDING.subject, imported.questions()))
        else:
            names = dataset.live_model().model.knowledge.findings
        return {name: questions.title(name) for name in sorted(names)}

    @classmethod
    def offer_title(cls, offer: Offer) -> str:
        return f"{offer.subject} · {questions.title(offer.summary)}"

    def feedback_topic(self) -> str:
        return self.about

    @classmethod
    def feedback_title(cls, dataset: PatientDataset, item: str, topic: str) -> str:
        return f"{dataset.lookup().patient_of(item)} · {questions.title(topic)}"

    def finding_title(self) -> str:
        """The finding's name, in the reader's language."""
        return clinical_name(self.about)

    def picture_title(self, picture: Picture) -> str:
        """When it was taken, from which side, and its date unless that is masked."""
        when = time_before(self.days_since_prior) if picture.is_prior else tr("This visit")
        return " · ".join(filter(None, [when, tr(VIEWS[picture.view]), picture.date]))

    def describe_performance(self, performance: Performance) -> str:
        claim = tr_noop(
            "In {units} kept out of training, this model ranked a visit with {finding} above one "
            "without {model} of the time"
        )
        return performance.sentence(claim, units=_units(performance), finding=self.finding_title())

    def map_text(self) -> str:
        """How often the map points at the finding, or that nobody has measured it."""
        if (found := self.map_performance) is None:
            return tr("Nobody has measured whether this map points at the right place.")
        claim = tr_noop(
            "In {units} kept out of training, the map pointed at the finding {model} of the time"
        )
        return found.sentence(claim, units=_units(found))

    def remark(self, poll: Poll) -> str:
        if poll.topic != "change":
            return super().remark(poll)
        if self.change_performance is None:
            return tr("Its sense of change has not been measured.")
        claim = tr_noop(
            "Averaged over better, same and worse, it gets {model} of held-out changes right"
        )
        return self.change_performance.sentence(claim)

    def summary(self) -> str:
        return str(self.subject)

    def source(self) -> str:
        return self.credit

    def thumbnail(self) -> str | None:
        return next((each.image for each in self.pictures if not each.is_prior), None)

    def text_masked(self, masker: Masker) -> Self:
        case = super().text_masked(masker)
        if self.about in CLINICAL_NAMES:  # The id of a patient 19 is not in "covid 19".
            case = case.replace(polls=self.polls)
        return case.replace(
            about=case.polls[0].about,
            reports=[report.masked(masker) for report in self.reports],
            credit=masker.text(self.credit, known_only=True),
        )

    def masked(self, masker: Masker) -> Self:
        return self.text_masked(masker).replace(
            header=[] if masker.by_rule else list(map(masker.text, self.header)),
            pictures=[
                each.masked() if masker.by_rule else each.replace(date=masker.text(each.date))
                for each in self.pictures
            ],
        )

    def redacted(self, *, reports: bool, edges: bool) -> Self:
        return self.replace(
            reports=self.reports if reports else [],
            pictures=[each if edges else each.with_edges_covered() for each in self.pictures],
        )


def _units(performance: Performance) -> str:
    return trn("{count:,} patient", "{count:,} patients", performance.units)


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
    live: "LivePatientModel", timeline: list[Visit], prior: Visit, visit: Visit, name: str
) -> list[Poll]:
    """Asked whether or not the finding is there, so that being asked gives nothing away.

    Only a change that someone recorded is a label. Where only that of the whole picture was, the
    question is about the whole picture.
    """
    chances = live.changes(prior, visit)
    recorded = {
        each.finding: each.change
        for each in progressions(timeline)
        if each.stated and (each.prior.main, each.current.main) == (prior.main, visit.main)
    }
    known = [each for each in (name, questions.OVERALL) if each in chances]
    return [
        Poll(
            topic="change",
            about=about,
            item=visit.main.id,
            question=questions.progression(about, prior.main.id),
            options=CHANGES,
            model=max(chances[about], key=chances[about].__getitem__),
            label=recorded.get(about),
        )
        for about in sorted(known, key=lambda each: each not in recorded)[:1]
    ]


def _mapped(live: "LivePatientModel", visit: Visit, name: str) -> list[Picture]:
    output = live.predict(visit)
    maps = live.model.maps(output, name)
    return [
        Picture.of(image).replace(
            heat=heat_map(frame.spread(maps[view])) if frame else "",
            boxes=image.answers.get(BOX.of(name)) or [],
        )
        for view, (image, frame) in enumerate(
            zip((visit.frontal, visit.lateral), output.frames, strict=True)
        )
        if image
    ]
