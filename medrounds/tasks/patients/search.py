"""Reports as searchable text and as a corpus, and an entity class as finding phrases."""

from functools import lru_cache

import numpy as np

from core.common.errors import UserError
from core.common.language import tr, tr_noop, trn
from core.formats.entities.prose import SHORTEST_WITH_PLURAL
from core.medst import lexicon, questions, reports
from core.medst.questions import FINDING, LATERAL, PRESENT
from core.vocabulary import Vocabulary
from medrounds.cache import ITEMS, cached_until
from medrounds.contract.search import Aliases, Documents, Member, Texts
from medrounds.tasks.patients.dataset import PatientDataset
from medrounds.tasks.patients.tables import corrections


class ReportTexts(Texts[PatientDataset]):
    """A text for each visit: its report, as corrected."""

    heading = tr_noop("Patients")
    kind = "report"
    most_read = 2_000  # Most reports that name a finding deny it, so more are read.
    shows_group = is_patient_data = has_findings = True
    corpus_texts = {"reports": ""}
    class_uses = {"phrases": ""}
    class_summary = tr_noop("Findings: {findings:,}. Phrases: {phrases:,}.")

    def count_text(self, total: int) -> str:
        return trn("{count:,} visit", "{count:,} visits", total)

    def documents(self) -> Documents:
        return _reports(self.dataset)

    def text_of(self, item: str) -> str:
        return self.dataset.visit_of(item).report

    def labelled_with(self, documents: Documents, query: str) -> tuple[str, np.ndarray]:
        """Many patient sets have findings and no reports, so their labels are searched too."""
        finding = self.dataset.finding_name(query)
        return finding, self._has_answer(documents, FINDING.of(finding), PRESENT)

    def is_denied(self, before: str, term: str, after: str) -> bool:
        return _is_denied(before, term, after)

    def known_terms(self) -> Aliases:
        return {name: [] for name in self.finding_names()} | lexicon.SYNONYMS

    def finding_names(self) -> list[str]:
        return self.dataset.finding_names()

    def vocabulary(
        self, used: Vocabulary, members: list[Member], finding: str | None
    ) -> dict[str, object]:
        if finding is not None and not questions.is_name(finding := lexicon.finding_name(finding)):
            raise UserError(
                tr("A finding's name has 1 to {most} characters.", most=questions.LONGEST_NAME)
            )
        phrases: dict[str, str] = {}
        for member in members:
            own = list(filter(None, map(lexicon.spaced, member.terms)))
            names = list(filter(questions.is_name, map(lexicon.finding_name, own)))
            if name := finding or next(iter(names), None):
                plurals = [p + "s" for p in own if len(p) >= SHORTEST_WITH_PLURAL and p.isascii()]
                for phrase in [*own, *(plural for plural in plurals if not plural.endswith("ss"))]:
                    # The common findings keep their meaning, since imported labels rest on it.
                    if lexicon.finding_name(phrase) not in lexicon.SYNONYMS:
                        phrases.setdefault(phrase, name)
                if name not in lexicon.SYNONYMS:
                    phrases[lexicon.spaced(name)] = name
        if not phrases:
            raise UserError(tr("Every member of this class is a finding phrase already."))
        return {"phrases": phrases, "finding": finding}


@lru_cache(maxsize=16_384)
def _is_denied(before: str, term: str, after: str) -> bool:
    """By the rule that reads reports for training, as in “no pneumothorax”."""
    start, end = len(before), len(before) + len(term)
    found = reports.mentions(before + term + after, [term])
    return any(each.denied and each.start < end and start < each.end for each in found)


@cached_until(ITEMS, corrections, maxsize=16)
def _reports(dataset: PatientDataset) -> Documents:
    items, text = dataset.items("id", "group", "visit", "view"), dataset.reports().fillna("")
    rows = items.assign(text=text, empty=text == "", lateral=items["view"] == LATERAL)
    rows = rows.sort_values(["empty", "lateral"], kind="stable")
    # Films of one day, or of unknown time, can each have a report of their own.
    is_another = ~(rows["empty"] | rows["lateral"] | rows.duplicated(["group", "visit", "text"]))
    visits = rows[~rows.duplicated(["group", "visit"]) | is_another].sort_index()
    return Documents(visits.index.to_numpy(), visits["id"], visits["group"], [visits["text"]])
