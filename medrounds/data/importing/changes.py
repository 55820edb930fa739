"""What an import will write, worked out before anything is written."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from core.common.language import tr, tr_noop
from core.formats.imported import VOTE_COLUMNS, WHOLE_DATASET
from medrounds.data.importing.conflicts import Conflicts
from medrounds.data.importing.edits import as_stored
from medrounds.data.importing.labels import encoded
from medrounds.data.importing.matching import rows_in

Columns = dict[str, list[Any]]

COUNTS = {
    "added": tr_noop("Items added: {count:,}."),
    "replaced": tr_noop("Items replaced: {count:,}."),
    "updated": tr_noop("Items updated: {count:,}."),
    "labels_added": tr_noop("Imported labels added: {count:,}."),
    "labels_changed": tr_noop("Imported labels changed: {count:,}."),
    "labels_cleared": tr_noop("Imported labels cleared: {count:,}."),
    "tables": tr_noop("Side tables changed: {count:,}."),
}


def in_words(counts: dict[str, int]) -> str:
    """What an import changed, given its counts by the keys of `COUNTS`."""
    said = [tr(words, count=counts[key]) for key, words in COUNTS.items() if counts.get(key)]
    return " ".join(said) or tr("No item or label changed.")


@dataclass
class Changes:
    """`new` items and their `labels` stay as they were read until they are written.

    tables: the side tables that get other rows.
    replaced: stored rows that are set aside, since a new item takes their id.
    restored: rows that were set aside with people's labels, and that the files bring again.
    edited: stored rows, each with its `new_payload`, `new_group` and `new_split`.
    relabelled: events of the import lane, on items that are not new.
    votes: annotators' answers, each with the encoded one that it replaces as `held`.
    differing_items: how many stored items differ from the files, whether or not they are edited.
    """

    new: pd.DataFrame
    labels: pd.DataFrame
    tables: dict[str, pd.DataFrame]
    is_first: bool = False
    replaced: pd.DataFrame = field(default_factory=pd.DataFrame)
    restored: pd.DataFrame = field(default_factory=pd.DataFrame)
    edited: pd.DataFrame = field(default_factory=pd.DataFrame)
    relabelled: pd.DataFrame = field(
        default_factory=lambda: pd.DataFrame({"value": [], "held": []})
    )
    votes: pd.DataFrame = field(
        default_factory=lambda: pd.DataFrame(columns=[*VOTE_COLUMNS, "held"])
    )
    differing_items: int = 0
    conflicts: Conflicts = field(default_factory=Conflicts)
    notes: list[str] = field(default_factory=list)

    @property
    def counts(self) -> dict[str, int]:
        """How much changes, by the keys of `COUNTS`."""
        was, now = (
            np.r_[self.relabelled[side].notna(), self.votes[side].notna()]
            for side in ("held", "value")
        )
        return {
            "added": len(self.new) + len(self.restored) - len(self.replaced),
            "replaced": len(self.replaced),
            "updated": len(self.edited.index.difference(self.restored.index)),
            "labels_added": int((self.labels["item"] != WHOLE_DATASET).sum() + (~was).sum()),
            "labels_changed": int((was & now).sum()),
            "labels_cleared": int((~now).sum()),
            "tables": 0 if self.is_first else len(self.tables),
        }

    def batches(self, size: int) -> Iterator[tuple[Columns, np.ndarray, Columns]]:
        """The new items, about `size` with their labels; each label's item among them; the labels."""
        rows = rows_in(self.new["id"], self.labels["item"])
        order = np.argsort(rows, kind="stable")
        # Facts about the whole data set have the row -1, and come first.
        before = np.bincount(rows + 1, minlength=len(self.new) + 1).cumsum()

        def labels(chosen: np.ndarray) -> Columns:
            own = self.labels.iloc[chosen]
            return {"question": own["question"].tolist(), "value": encoded(own["value"])}

        if self.is_first:
            whole = {"key": [WHOLE_DATASET], "payload": ["{}"], "group": [""], "split": ["train"]}
            yield whole, np.zeros(before[0], int), labels(order[: before[0]])
        batch = (np.arange(len(self.new)) + before[:-1]) // size
        starts = np.flatnonzero(np.diff(batch, prepend=-1)).tolist()
        for start, end in pairwise([*starts, len(self.new)]):
            chosen = order[before[start] : before[end]]
            yield as_stored(self.new.iloc[start:end]), rows[chosen] - start, labels(chosen)
