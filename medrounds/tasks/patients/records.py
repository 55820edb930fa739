"""A patient data set's images and labels as visits. The task's services take this, and not the facade."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd
import sqlalchemy as sa

from core.common.errors import UserError
from core.common.language import tr
from core.formats import limits
from core.medst import questions, visits
from core.medst.lexicon import SYNONYMS, name_among, words
from core.medst.questions import FINDING, MAP, OF_VISIT
from core.medst.visits import Radiograph, Visit
from core.questions import QuestionKind
from core.vocabulary import finding_phrases
from medrounds.cache import ITEMS, LABELS, cached_until
from medrounds.dataset import Dataset
from medrounds.labelling import Decision
from medrounds.roles import Role
from medrounds.store import label_queries, log, schema
from medrounds.tasks.patients import checks
from medrounds.tasks.patients.lookup import ImageLookup

AnswersByItem = dict[str, dict[str, Any]]
"""By item and question."""


class PatientRecords(Dataset):
    """An item is one image. `core.medst.questions` lists what can be said of it."""

    def check_decision(self, decision: Decision) -> None:
        checks.check(decision, self.lookup(), self.workspace.files)

    def as_logged(self, decisions: Sequence[Decision]) -> list[Decision]:
        """What is said of a visit goes to its lead image, whichever image it was said of."""
        about = {each.item for each in decisions if each.question in OF_VISIT}
        if not about:
            return list(decisions)
        known = self.lookup()
        images = known.leads.ids[known.rows_of_patients(about)]
        # A later import can give a visit another lead. Its earlier answers stay where they are.
        earlier = self._labels_on(images, schema.BY_PEOPLE)[["item", "question"]].to_numpy()
        in_use = {known.leads.place(*place): tuple(place) for place in earlier}
        places = (known.leads.place(each.item, each.question) for each in decisions)
        logged = (in_use.get(place, place) for place in places)
        return [
            each._replace(item=item, question=question)
            for each, (item, question) in zip(decisions, logged, strict=True)
        ]

    def answers(self, question: str) -> pd.DataFrame:
        """For each image. People's answer about a visit stands in the rows of all its images."""
        found = super().answers(question)
        by_people = np.flatnonzero(found["source"].isin([log.VOTES, log.RULING]))
        if not (question in OF_VISIT and len(by_people)):
            return found
        leads = self.lookup().leads.rows
        answered = np.full(len(leads), -1)
        answered[leads[by_people]] = by_people
        rows = np.where(answered[leads] < 0, np.arange(len(leads)), answered[leads])
        return found.iloc[rows].reset_index(drop=True)

    @cached_until(ITEMS)
    def lookup(self) -> ImageLookup:
        """The indexes over the items."""
        return ImageLookup(self.items(), f"{self.workspace.identity} {self.id}")

    @cached_until(LABELS)
    def finding_names(self) -> list[str]:
        """The findings on which anything has been said."""
        return sorted({*self.phrases().values(), *self.subjects(FINDING)})

    def subjects(self, kind: QuestionKind[str]) -> list[str]:
        """What the logged questions of this kind are about."""
        question, found = schema.label.c.question, []
        about = label_queries.starts_with(question, kind.prefix, self.workspace.database.is_sqlite)
        # From one question to the next through the index, since DISTINCT would read every label.
        first = sa.select(sa.func.min(question)).filter_by(dataset_id=self.id)
        with self.reading() as connection:
            asked = connection.scalar(first.where(about))
            while asked:
                found.append(kind.subject(asked))
                asked = connection.scalar(first.where(question > asked, about))
        return found

    @cached_until(LABELS)
    def phrases(self) -> dict[str, str]:
        """The terms of the entity classes that serve as findings here, each with its finding."""
        return finding_phrases(self.facts())

    def finding_name(self, phrase: str) -> str:
        """This data set's name for a finding, in whichever spelling or language it is given."""
        return name_among(phrase, self.finding_names(), self.phrases())

    def timeline(self, patient_id: str, *, every_image: bool = False) -> list[Visit]:
        """The patient's visits in order, with all corrections applied."""
        return visits.in_order(self._images_of(str(patient_id)), every_image=every_image)

    @cached_until(ITEMS, LABELS, maxsize=32)
    def _images_of(self, patient: str) -> list[Radiograph]:
        return self._with_labels(self.lookup().records_of(patient))

    def visits_of(self, items: Collection[str], *where: sa.ColumnElement[bool]) -> dict[str, Visit]:
        """The visit of each of these images, and of their patients' other images, by image.

        With `where`, the visits have only those labels.
        """
        known = self.lookup()
        images = self._with_labels(known.records_at(known.rows_of_patients(items).tolist()), *where)
        timelines = visits.patients(images, every_image=True).values()
        return {i.id: visit for own in timelines for visit in own[::-1] for i in visit.images}

    def corrected_images(self) -> set[str]:
        """The images on which a person's answer or a dispute stands."""
        return set(self.read_labels(schema.BY_PEOPLE)["item"])

    def read_labels(self, *where: sa.ColumnElement[bool]) -> pd.DataFrame:
        """Labels and disputes with their `event_id`, oldest first."""
        return self._read(label_queries.labels, *where)

    def _with_labels(
        self, records: list[dict[str, Any]], *where: sa.ColumnElement[bool]
    ) -> list[Radiograph]:
        labels = self._labels_on([record["id"] for record in records], *where)
        return visits.radiographs(records, self.lookup().leads, labels, self.workspace.files)

    def _labels_on(self, items: Collection[str], *where: sa.ColumnElement[bool]) -> pd.DataFrame:
        """Their labels and disputes, oldest first."""
        parts = [
            self._read(label_queries.labels, *where, among=few)
            for few in [*log.chunks(items)] or [[]]
        ]
        return parts[0] if len(parts) == 1 else pd.concat(parts).sort_values("event_id")

    def labels_of(self, items: Collection[str]) -> AnswersByItem:
        """What is logged on each of these images. The value is None where people disagree."""
        return visits.answers_by_item(self._labels_on(items))

    def own_answers_on(self, items: Collection[str]) -> AnswersByItem:
        """This user's latest answers. Those about a visit are under its lead image."""
        own = schema.label_event.c.lane == log.personal_lane(self.workspace.user.id)
        return self.lookup().leads.gather(self._read(label_queries.votes, own, among=items))

    def verdict_versions(self, items: Collection[str]) -> dict[tuple[str, str], int | None]:
        """By image and question, the version that was live when its verdict on a map was given.

        It is this user's own verdict if there is one, as in `own_answers_on`.
        """
        event = schema.label_event.c
        verdicts = event.question.startswith(MAP.prefix), event.value.is_not(None)
        events = self._read(label_queries.history, *verdicts, among=items)
        is_own = events["lane"] == log.personal_lane(self.workspace.user.id)
        rows = pd.concat([events[~is_own], events[is_own]])[["item", "question", "version_shown"]]
        return {(item, asked): None if pd.isna(v) else int(v) for item, asked, v in rows.to_numpy()}

    def prior_of(self, visit: Visit) -> Visit | None:
        """The visit just before this one in time, if that is known."""
        if not visit.step:
            return None
        return visits.steps(self.timeline(visit.patient, every_image=True))[visit.step - 1]

    def visit_of(self, item: str) -> Visit:
        """The visit that holds this image."""
        own = self.timeline(self.lookup().patient_of(item), every_image=True)
        return next(visit for visit in own if item in (image.id for image in visit.images))

    def phrase_key(self, phrase: str, *, store: bool = True) -> str:
        """What stands for a phrase in the log: a finding's name, or else the name of stored text."""
        if not words(phrase):
            raise UserError(tr("A phrase needs at least one word."))
        if (name := self.finding_name(phrase)) in SYNONYMS or name in self.finding_names():
            return name
        return self.store_text(name) if store else questions.text_name(name)

    def store_text(self, text: str) -> str:
        """Keep text outside the log, where it can be erased, and return the name that points to it."""
        self.require(Role.ANNOTATOR)
        if len(text) > limits.CELL_CHARACTERS:
            raise UserError(
                tr(
                    "The text is over the limit of {cell_characters:,} characters.",
                    cell_characters=limits.CELL_CHARACTERS,
                )
            )
        text = text.encode(errors="replace").decode().strip()
        return self.workspace.files.add_bytes(text.encode(), ".txt")
