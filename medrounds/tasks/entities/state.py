"""A data set's current entities and classes, updated from the label log's changes."""

import threading
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

from core.formats.imported import LABEL_COLUMNS, WHOLE_DATASET
from core.multiexpan.classes import (
    EntityClass,
    Judged,
    collect_classes,
    judged_after,
    merge_targets,
    non_terms_after,
)
from core.multiexpan.corpus import Corpus
from core.multiexpan.name_index import NameIndex
from core.multiexpan.questions import ADDED_TERM, CLASS, IS_TERM, SAME_AS, SENSE
from medrounds.cache import IMPORTS, cached_until
from medrounds.dataset import Dataset
from medrounds.store.change_feed import Mark
from medrounds.tasks.entities.lookup import EntityLookup

MOST_HELD = 24
"""Links between the workspaces ask every entity set in turn."""


@dataclass(frozen=True)
class EntityState:
    """The facts, the classes by key, the entities, and those that are no terms. All are read-only."""

    facts: dict[str, Any]
    classes: dict[str, EntityClass]
    lookup: EntityLookup
    non_terms: frozenset[str]


@dataclass
class _StateTracker:
    imported: Corpus
    lock: threading.Lock = field(default_factory=threading.Lock)
    mark: Mark | None = None
    judged: Judged = field(default_factory=dict)
    state: EntityState | None = None

    def current(self, dataset: Dataset) -> EntityState:
        with self.lock:
            before = self.state
            if before and self.mark and self.mark.requests == dataset.log_length:
                return before
            changes, mark = dataset.label_changes(self.mark)
            tables = (
                [dataset.labels(prefix=CLASS.prefix), dataset.labels(IS_TERM)]
                if changes is None
                else [changes]
            )
            rows = [
                row
                for labels in tables
                for row in zip(*(labels[name].tolist() for name in LABEL_COLUMNS), strict=True)
            ]
            judged = judged_after({} if changes is None else self.judged, rows)
            known_non_terms = before.non_terms if before and changes is not None else frozenset()
            non_terms = non_terms_after(known_non_terms, rows)
            if before and changes is not None and WHOLE_DATASET not in changes["item"].tolist():
                facts, known = before.facts, before.lookup
            else:
                facts, known = self._lookup(dataset.facts())
            classes = collect_classes(facts, judged, non_terms)
            self.state = EntityState(facts, classes, known, non_terms)
            self.mark, self.judged = mark, judged
            return self.state

    def _lookup(self, facts: dict[str, Any]) -> tuple[dict[str, Any], EntityLookup]:
        """The facts that count, and the entities. A merge into a term that was undone does not."""
        before = self.state
        if before and all(k.select(before.facts) == k.select(facts) for k in (ADDED_TERM, SENSE)):
            corpus, terms = before.lookup.corpus, before.lookup.terms
        else:
            corpus = self.imported.with_additions(facts)
            terms = cache(partial(NameIndex.of, corpus))
        pairs = SAME_AS.select(facts)
        present = corpus.rows.among(target for _, target in pairs)
        void = {SAME_AS.of(pair) for pair in pairs if pair[1] not in present}
        facts = {question: value for question, value in facts.items() if question not in void}
        merged = merge_targets(facts)
        if before and before.lookup.corpus is corpus and before.lookup.merged == merged:
            return facts, before.lookup
        return facts, EntityLookup(corpus, merged, terms)


def current_state(dataset: Dataset) -> EntityState:
    """The data set's current state. Only the labels that are new since the last call are read."""
    return _tracker(dataset).current(dataset)


@cached_until(IMPORTS, maxsize=MOST_HELD)
def _tracker(dataset: Dataset) -> _StateTracker:
    workspace = dataset.workspace
    tables = dataset.item_table(), dataset.table_names()
    return _StateTracker(Corpus.open(*tables, workspace.files, workspace.cache))
