"""How files are compared with a QA data set."""

import json
from dataclasses import replace
from typing import ClassVar

import pandas as pd

from core.formats.imported import Imported
from core.formats.qa.reader import SAMPLED
from core.kkbert import questions
from core.kkbert.text import fold
from medrounds.contract.import_rules import Rules, row_hashes
from medrounds.tasks.qa.dataset import QADataset


class QARules(Rules[QADataset]):
    question_columns: ClassVar = {
        "label": questions.LABEL,
        "corrections": questions.CORRECTIONS,
    }
    table_keys: ClassVar = {"reference": ["item"]}
    content_is_unique = True

    def without_corrections(self, imported: Imported, facts: pd.DataFrame) -> Imported:
        """People's triples and synonyms stay their own, and out of the imported tables."""
        edits: dict[str, list[tuple[str, ...]]] = {"graph": [], "aliases": []}
        for question, value in zip(facts["question"], facts["value"], strict=True):
            triples, synonyms, _ = questions.graph_edits({question: json.loads(value)})
            edits["graph"] += triples
            edits["aliases"] += [(fold(a), fold(name)) for a, name in synonyms.items() if name]
        tables = dict(imported.tables)
        for name in edits.keys() & tables.keys():
            given = row_hashes(rows := tables[name])
            if set(given) == set(row_hashes(self.dataset.knowledge_tables()[name])):
                del tables[name]
                continue
            theirs = set(row_hashes(pd.DataFrame(edits[name], columns=rows.columns)))
            if theirs and (stored := self.dataset.table(name)) is not None:
                theirs -= set(row_hashes(stored))
            tables[name] = rows[~given.isin(theirs)]
        return self._without_needless_negatives(replace(imported, tables=tables))

    def scoring_labels(self, reference: pd.DataFrame) -> pd.DataFrame:
        return reference[["item"]].assign(question=questions.LABEL)

    def _without_needless_negatives(self, imported: Imported) -> Imported:
        """A sampled negative is a guess. It yields to real negatives, and to any stored pair."""
        items, labels = imported.items, imported.labels
        if SAMPLED not in items:
            return imported
        stored = self.dataset.items(*self.identity, SAMPLED)
        notes, is_needless = imported.notes, items[SAMPLED] == "yes"
        if (
            SAMPLED in stored
            or not self.dataset.answers(questions.LABEL)["value"].eq(questions.NO_MATCH).any()
        ):
            real = stored[stored[SAMPLED] != "yes"] if SAMPLED in stored else stored
            is_needless &= self.content(items).isin(self.content(real))
        else:
            notes = [note for note in notes if SAMPLED not in note]
        labels = labels[~labels["item"].isin(items["id"][is_needless])]
        items = items[~is_needless].reset_index(drop=True)
        return replace(imported, items=items, labels=labels, notes=notes)
