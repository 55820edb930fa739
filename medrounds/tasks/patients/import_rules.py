"""How files are compared with a data set of patients."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import ClassVar

import pandas as pd

from core.common.language import tr
from core.formats.imported import Imported
from core.formats.reading import Mapping
from core.formats.xray.people import SEVERAL_ISSUERS
from core.medst import questions
from core.medst.lexicon import finding_name
from core.medst.questions import ABSENT, FINDING, PROGRESSION
from core.questions import Question, QuestionSet
from medrounds.contract.import_rules import Rules, free_id, with_ids
from medrounds.store.log import encode
from medrounds.tasks.patients.dataset import PatientDataset
from medrounds.tasks.patients.tables import is_overruled


class PatientRules(Rules[PatientDataset]):
    question_columns: ClassVar = {
        "findings": FINDING,
        "boxes": questions.BOX,
        "maps": questions.MAP,
        "progression": PROGRESSION,
    }
    table_keys: ClassVar = {"reference": ["item", "question"]}

    def answered(self, mappings: Sequence[Mapping], asked: pd.Series) -> pd.Series:
        headers = [header for mapping in mappings for header in mapping.headers]
        named = [Question(each).subject for each in headers if each.lower() in FINDING]
        return super().answered(mappings, asked) | asked.isin(
            [FINDING.of(finding_name(name)) for name in named]
        )

    def without_corrections(self, imported: Imported, facts: pd.DataFrame) -> Imported:
        columns = [questions.VIEW, questions.REPORT]
        is_corrected = any(len(self.dataset.labels(question)) for question in columns)
        return self._as_imported(imported, columns) if is_corrected else imported

    def renamed(self, imported: Imported, ids: dict[str, str]) -> Imported:
        imported = self._with_known_people(imported)
        if not ids:
            return imported
        imported = super().renamed(self._with_own_patients(imported, ids), ids)
        tags = {questions.tag(old): new for old, new in ids.items()}

        def renamed(question: str) -> str:
            if (about := PROGRESSION.find(question)) and about.prior in tags:
                return questions.progression(about.finding, tags[about.prior])
            return question

        def with_priors(labels: pd.DataFrame) -> pd.DataFrame:
            return labels.assign(question=labels["question"].map(renamed))

        tables = {
            name: with_priors(rows) if name == "reference" else rows
            for name, rows in imported.tables.items()
        }
        return replace(imported, labels=with_priors(imported.labels), tables=tables)

    def refers_to(self, labels: pd.DataFrame, ids: Collection[str]) -> pd.Series:
        asked = labels["question"]
        priors = asked[PROGRESSION.mask(asked)].map(lambda each: PROGRESSION.subject(each).prior)
        return priors.isin(map(questions.tag, ids)).reindex(asked.index, fill_value=False)

    def judged_together(self, ids: Collection[str]) -> tuple[list[str], QuestionSet]:
        leads = self.dataset.lookup().leads.among(ids) if ids else []
        return list({*leads} - {*ids}), questions.OF_VISIT

    def as_logged(self, labels: pd.DataFrame) -> pd.DataFrame:
        """An export repeats people's answers about a visit in the row of each of its images."""
        leads = self.dataset.lookup().leads
        visits = self.dataset.visits_of(self.dataset.corrected_images())

        def logged(item: str, question: str, value: object) -> tuple[str, str, object]:
            visit = visits.get(item)
            if pd.isna(value) and is_overruled(visit, question):
                question, value = FINDING.of(questions.BOX.subject(question)), encode(ABSENT)
            question = leads.question(question)
            holders = [i.id for i in visit.as_imported if question in i.of_visit] if visit else []
            item, question = leads.place(next(iter(holders), item), question)
            return item, question, value

        columns = ["item", "question", "value"]
        rows = [logged(*row) for row in labels[columns].to_numpy()]
        return labels.assign(**pd.DataFrame(rows, labels.index, columns, dtype="str"))

    def _with_known_people(self, imported: Imported) -> Imported:
        """An id from another issuer is another patient. Another sex under a stored id is told."""
        items, notes = imported.items, list(imported.notes)
        if not (facts := [column for column in ("issuer", "sex") if column in items]):
            return imported
        stored = self.dataset.items("patient", *facts)

        def differs(column: str) -> pd.Series:
            if column not in facts or column not in stored:
                return pd.Series(False, items.index)
            known = stored[column].replace("", None).groupby(stored["patient"]).first()
            held = items["patient"].map(known)
            return held.notna() & (items[column] != "") & (items[column] != held)

        if (is_other := differs("issuer")).any():
            apart = items["patient"].mask(is_other, items["patient"] + " (" + items["issuer"] + ")")
            items = items.assign(patient=apart, group=apart)
            notes.append(
                tr(SEVERAL_ISSUERS, count=apart[is_other].nunique(), id=apart[is_other].min())
            )
        if len(doubtful := items["patient"][differs("sex")]):
            notes.append(
                tr(
                    "Patients whom the data set has with another sex, and who may be other people: "
                    "{count:,}, such as “{id}”. If they are, take this import back.",
                    count=doubtful.nunique(),
                    id=doubtful.min(),
                )
            )
        return replace(imported, items=items, notes=notes)

    def _with_own_patients(self, imported: Imported, ids: dict[str, str]) -> Imported:
        """Keep apart the patients of a batch whose numbering starts again.

        Such a batch gives another image the id, the patient and the visit of a stored one. The
        namesakes share a split, in case they are one person after all.
        """
        items, stored = imported.items, self.dataset.items().set_index("id")
        now, holder = stored.reindex(items["id"].map(ids)), stored.reindex(items["id"])
        patients = items["patient"].to_numpy()
        is_moved = items["id"].isin(ids).to_numpy()
        has_same_patient = holder["patient"].to_numpy() == patients
        is_same_place = has_same_patient & (holder["visit"].to_numpy() == items["visit"].to_numpy())
        recognised = (has_same_patient & ~is_moved) | (now["patient"].to_numpy() == patients)
        namesakes = set(patients[is_moved & is_same_place]) - set(patients[recognised])
        if not namesakes:
            return imported
        earlier = zip(patients, now["patient"], strict=True)
        known = {own: held for own, held in earlier if str(held).startswith(f"{own}~")}
        taken = {*stored["patient"], *patients}
        names = {own: known.get(own) or free_id(own, taken) for own in sorted(namesakes)}
        splits = stored.groupby("patient")["split"].first()[list(names)]
        items = items.assign(split=items["patient"].map(splits).fillna(items.get("split", "")))
        note = tr(
            "Patients whose id was taken, and who are kept apart: {count:,}, such as “{example}”.",
            count=len(names),
            example=min(names.values()),
        )
        items = with_ids(with_ids(items, "patient", names), "group", names)
        return replace(imported, items=items, notes=[*imported.notes, note])
