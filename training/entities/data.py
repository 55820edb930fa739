"""What a snapshot holds for entities, divided into what may be learned and what is held out."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from core.formats.imported import LABEL_COLUMNS, WHOLE_DATASET
from core.multiexpan.classes import (
    collect_classes,
    effective_judgements,
    judged_after,
    merge_targets,
    non_terms_after,
)
from core.multiexpan.corpus import Corpus
from core.multiexpan.questions import CLASS, MEMBER
from training.snapshot import Snapshot


@dataclass(frozen=True)
class EntityData:
    """The corpus and judgements of a snapshot. Each part is computed on first use."""

    snapshot: Snapshot
    cache: Path

    @cached_property
    def facts(self) -> dict[str, Any]:
        """The answers about the whole data set, such as class names and merges, by question."""
        facts = self.snapshot.labels[self.snapshot.labels["item"] == WHOLE_DATASET]
        return dict(zip(facts["question"], facts["value"], strict=True))

    @cached_property
    def corpus(self) -> Corpus:
        """The corpus with the terms and senses that people made. Merges are not applied."""
        snapshot = self.snapshot
        imported = Corpus.open(
            snapshot.item_table, snapshot.table_names(), snapshot.files, self.cache
        )
        return imported.with_additions(self.facts)

    @cached_property
    def merged(self) -> dict[str, str]:
        """Maps each merged entity's id to the id of the entity that it was merged into."""
        return merge_targets(self.facts)

    @cached_property
    def non_terms(self) -> frozenset[str]:
        """The ids of the entities that people said are no terms."""
        return non_terms_after(frozenset(), self._labels())

    def _labels(self) -> Iterator[tuple[str, str, Any]]:
        return zip(*(self.snapshot.labels[name].tolist() for name in LABEL_COLUMNS), strict=True)

    @cached_property
    def reference(self) -> pd.DataFrame | None:
        """The imported table of true classes, or None. Use it only to score, never to train."""
        table = self.snapshot.table("reference")
        return None if table is None or table.empty else table

    @cached_property
    def held_out(self) -> set[str]:
        """The ids of the judged test entities. It is empty if there is a `reference` to score on."""
        if self.reference is not None:
            return set()
        items = self.snapshot.item_table.select(["id", "split"]).to_pandas()
        judged = items["id"].isin(self.snapshot.labels["item"])
        return set(items["id"][judged & (items["split"] == "test")].tolist())

    @cached_property
    def judgements(self) -> dict[str, dict[str, str]]:
        """By class key, each entity's judgement. Archived classes and disputes are left out."""
        classes = collect_classes(self.facts, judged_after({}, self._labels()), self.non_terms)
        disputed = set(map(tuple, self.snapshot.disputes.to_numpy()))

        def settled(key: str) -> dict[str, str]:
            # A link or a subclass must not answer for people who disagree.
            judged = effective_judgements(classes, key)
            present = self.corpus.rows.among(judged)
            return {each: judged[each] for each in present if (each, CLASS.of(key)) not in disputed}

        return {
            key: settled(key)
            for key, found in classes.items()
            if found.judgements and not found.archived
        }

    @cached_property
    def learnable(self) -> list[dict[str, str]]:
        """The `judgements` that training may use: none held out, and only classes with a member."""
        kept = [
            {entity: value for entity, value in judged.items() if entity not in self.held_out}
            for judged in self.judgements.values()
        ]
        return [judged for judged in kept if MEMBER in judged.values()]
