"""A data set of patients' radiographs, as users of the Python API meet it."""

import warnings
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import sqlalchemy as sa

from core.common.errors import UserError
from core.common.language import tr
from core.common.progress import Progress
from core.formats import limits
from core.medst import questions, visits
from core.medst.lexicon import SYNONYMS, name_among, words
from core.medst.questions import ABSENT, BOX, FINDING, MAP, OF_VISIT, PRESENT, REPORT, VIEW
from core.medst.visits import Radiograph, Visit
from core.vocabulary import finding_phrases
from medrounds.cache import ITEMS, LABELS, cached_until
from medrounds.dataset import Dataset
from medrounds.labelling import Decision
from medrounds.roles import Role
from medrounds.store import label_queries, log, schema
from medrounds.tasks.patients import checks, tables
from medrounds.tasks.patients.lookup import ImageLookup
from medrounds.terminal import progress_bar

if TYPE_CHECKING:
    from medrounds.tasks.patients.live import LivePatientModel

AnswersByItem = dict[str, dict[str, Any]]
"""By item and question."""


class PatientDataset(Dataset):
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
        return ImageLookup(self.items(), f"{self.workspace.identity} {self.id}")

    @cached_until(LABELS)
    def finding_names(self) -> list[str]:
        """The findings on which anything has been said."""
        question, names = schema.label.c.question, set(self.phrases().values())
        about = label_queries.starts_with(
            question, FINDING.prefix, self.workspace.database.is_sqlite
        )
        # From one question to the next through the index, since DISTINCT would read every label.
        first = sa.select(sa.func.min(question)).filter_by(dataset_id=self.id)
        with self.reading() as connection:
            found = connection.scalar(first.where(about))
            while found:
                names.add(FINDING.subject(found))
                found = connection.scalar(first.where(question > found, about))
        return sorted(names)

    @cached_until(LABELS)
    def phrases(self) -> dict[str, str]:
        """The terms of the entity classes that serve as findings here, each with its finding."""
        return finding_phrases(self.facts())

    def finding_name(self, phrase: str) -> str:
        """This data set's name for a finding, in whichever spelling or language it is given."""
        return name_among(phrase, self.finding_names(), self.phrases())

    def patients(
        self,
        search: str = "",
        *,
        finding: str | None = None,
        least_visits: int = 1,
        lateral: bool = False,
        report: bool = False,
        split: str | None = None,
    ) -> pd.DataFrame:
        """`patient`, `visits`, `lateral`, `report`, `split`. `search` looks in ids and reports."""
        return tables.patients(self, search.strip(), finding, least_visits, lateral, report, split)

    def timeline(self, patient_id: str, *, every_image: bool = False) -> list[Visit]:
        """The patient's visits in order, with all corrections applied."""
        return visits.in_order(self._images_of(str(patient_id)), every_image=every_image)

    @cached_until(ITEMS, LABELS, maxsize=32)
    def _images_of(self, patient: str) -> list[Radiograph]:
        return self._with_labels(self.lookup().records_of(patient))

    def visits_of(self, items: Collection[str]) -> dict[str, Visit]:
        """The visit of each of these images, and of their patients' other images, by image."""
        known = self.lookup()
        images = self._with_labels(known.records_at(known.rows_of_patients(items).tolist()))
        timelines = visits.patients(images, every_image=True).values()
        return {i.id: visit for own in timelines for visit in own[::-1] for i in visit.images}

    def corrected_images(self) -> set[str]:
        """The images on which a person's answer or a dispute stands."""
        return set(self._read(label_queries.labels, schema.BY_PEOPLE)["item"])

    def _with_labels(self, records: list[dict[str, Any]]) -> list[Radiograph]:
        labels = self._labels_on([record["id"] for record in records])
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

    def visit_of(self, item: str) -> Visit:
        own = self.timeline(self.lookup().patient_of(item), every_image=True)
        return next(visit for visit in own if item in (image.id for image in visit.images))

    def visits(self, patient_id: str) -> pd.DataFrame:
        """A row for each frontal image or lone lateral, in time order, those of unknown time last.

        `day` is missing where the set gives only an order, and `step` where it gives none.
        """
        return tables.visit_rows(self.timeline(patient_id))

    def live_model(self) -> "LivePatientModel":
        """The first call imports torch and loads the model."""
        from medrounds.tasks.patients.live import live_patient_model

        return live_patient_model(self)

    def attention(self, image_path: str | Path, phrase: str) -> np.ndarray:
        """Where the live model sees a phrase in any image file: its height by its width, peak 1."""
        model = self.live_model().model
        found = model.attention(Path(image_path).expanduser(), phrase)
        if unlearned := model.unlearned(phrase):
            message = f"The model never learned “{', '.join(unlearned)}”, so this map means little."
            warnings.warn(message, stacklevel=2)
        return found

    def findings(
        self, image_paths: Sequence[str | Path] | str | Path, *, progress: Progress | None = None
    ) -> pd.DataFrame:
        """A row for each image file, and the live model's probability of each finding."""
        paths = [image_paths] if isinstance(image_paths, str | Path) else list(image_paths)
        model = self.live_model().model
        with progress_bar(progress) as report:
            found = model.findings([Path(path).expanduser() for path in paths], report)
        return pd.DataFrame(found, list(map(str, paths)), model.knowledge.findings)

    def live_answer(self, item: str, question: str) -> Any:
        if self.models.live_number() is None:
            return None
        timeline = self.timeline(self.lookup().patient_of(item), every_image=True)
        return self.live_model().answer(timeline, self.visit_of(item), item, question)

    def reports(self) -> pd.Series:
        """For each row of `items`, its report: the visit's corrected one, or else the imported."""
        return tables.reports(self)

    def boxes(self) -> pd.DataFrame:
        """`item`, `phrase`, `x`, `y`, `width` and `height`, in each image's own pixels."""
        return tables.boxes(self)

    def labelled_items(self) -> pd.DataFrame:
        return tables.labelled_items(self)

    def judge(self, item: str, finding: str, judgement: str | None) -> None:
        """Say that a finding is present, absent or uncertain. None withdraws what you said."""
        self.record([Decision(item, FINDING.of(self.finding_name(finding)), judgement)])

    def judge_progression(self, item: str, prior: str, finding: str, change: str | None) -> None:
        """From the image `prior` to `item`: improving, stable or worsening."""
        self.record(
            [Decision(item, questions.progression(self.finding_name(finding), prior), change)]
        )

    def draw(self, item: str, phrase: str, *boxes: Sequence[float]) -> None:
        """Say where a phrase is, as x, y, width and height. This replaces its earlier boxes.

        A box around a finding that is labelled absent also says that it is present.
        """
        drawn = [[float(n) for n in box] for box in boxes]
        decisions = [Decision(item, BOX.of(key := self.phrase_key(phrase)), drawn)]
        if drawn and self.visit_of(item).answers.get(FINDING.of(key)) == ABSENT:
            decisions.append(Decision(item, FINDING.of(key), PRESENT))
        self.record(decisions)

    def judge_map(self, item: str, phrase: str, right: bool, region: Sequence[float]) -> None:
        """Say whether the phrase is in `region`, where the map was hot."""
        verdict = {"right": right, "region": [float(n) for n in region]}
        self.record([Decision(item, MAP.of(self.phrase_key(phrase)), verdict)])

    def correct_view(self, item: str, view: str | None) -> None:
        self.record([Decision(item, VIEW, view)])

    def correct_report(self, item: str, text: str) -> None:
        self.record([Decision(item, REPORT, self.store_text(text))])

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
