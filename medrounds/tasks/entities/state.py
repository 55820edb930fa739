"""A data set's current entities and classes, updated from the label log's changes."""

import threading
from dataclasses import dataclass, field
from functools import cache, partial
from operator import attrgetter
from typing import Any

from core.formats.imported import LABEL_COLUMNS, WHOLE_DATASET
from core.multiexpan.classes import (
    EntityClass,
    Judged,
    collect_classes,
    judged_after,
    merge_targets,
)
from core.multiexpan.corpus import Corpus
from core.multiexpan.name_index import NameIndex
from core.multiexpan.questions import CLASS, SENSE
from medrounds.cache import cached_until
from medrounds.dataset import Dataset
from medrounds.store.change_feed import Mark
from medrounds.tasks.entities.catalogue import Catalogue

MOST_HELD = 24
"""Links between the workspaces ask every entity set in turn."""


@dataclass(frozen=True)
class Standing:
    """The facts, the classes by key, and the entities, at one moment. Treat them as read-only."""

    facts: dict[str, Any]
    classes: dict[str, EntityClass]
    catalogue: Catalogue


@dataclass
class _Follower:
    imported: Corpus
    lock: threading.Lock = field(default_factory=threading.Lock)
    mark: Mark | None = None
    judged: Judged = field(default_factory=dict)
    standing: Standing | None = None

    def current(self, dataset: Dataset) -> Standing:
        with self.lock:
            before = self.standing
            if before and self.mark and self.mark.requests == dataset.log_length:
                return before
            changes, mark = dataset.label_changes(self.mark)
            labels = dataset.labels(prefix=CLASS.prefix) if changes is None else changes
            rows = zip(*(labels[name].tolist() for name in LABEL_COLUMNS), strict=True)
            judged = judged_after({} if changes is None else self.judged, rows)
            if before and changes is not None and WHOLE_DATASET not in changes["item"].tolist():
                facts, known = before.facts, before.catalogue
            else:
                known = self._catalogue(facts := dataset.facts())
            self.standing = Standing(facts, collect_classes(facts, judged), known)
            self.mark, self.judged = mark, judged
            return self.standing

    def _catalogue(self, facts: dict[str, Any]) -> Catalogue:
        before, merged = self.standing, merge_targets(facts)
        if before and SENSE.select(before.facts) == SENSE.select(facts):
            return Catalogue(before.catalogue.corpus, merged, before.catalogue.terms)
        corpus = self.imported.with_senses(facts)
        return Catalogue(corpus, merged, cache(partial(NameIndex.of, corpus)))


def standing(dataset: Dataset) -> Standing:
    """The data set's current state. Only the labels that are new since the last call are read."""
    return _follower(dataset).current(dataset)


@cached_until(attrgetter("lineage"), maxsize=MOST_HELD)
def _follower(dataset: Dataset) -> _Follower:
    workspace = dataset.workspace
    tables = dataset.item_table(), dataset.table_names()
    return _Follower(Corpus.open(*tables, workspace.files, workspace.cache))
