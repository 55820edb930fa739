"""What a file adds to a data set or changes in it, worked out before anything is written."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from core.errors import UserError
from core.formats.imported import WHOLE_DATASET, Imported
from core.formats.splits import splits_of
from core.language import tr
from medrounds.dataset import Dataset
from medrounds.store import bulk, imported_labels, log
from medrounds.store.schema import item, label

LONGEST_ID = 500
SLICE_ROWS = 20_000
CONTENT = ["payload", "group", "split"]

Columns = dict[str, list[Any]]


@dataclass
class Changes:
    """`new` items and their `labels` stay as they were read until they are written.

    `changed` (the items' `id` in the database, and `CONTENT`) and `relabelled` (events of the
    import lane) concern the items that are there already.
    """

    new: pd.DataFrame
    labels: pd.DataFrame
    is_first: bool
    absent: int = 0
    changed: pd.DataFrame = field(default_factory=pd.DataFrame)
    relabelled: pd.DataFrame = field(default_factory=pd.DataFrame)

    def summary(self) -> str:
        return tr(
            "Added: {count:,}. Updated: {updated:,}. Kept, though not in these files: "
            "{absent:,}. People's labels are unchanged.",
            count=len(self.new),
            updated=len(self.changed),
            absent=self.absent,
        )

    def batches(self, size: int) -> Iterator[tuple[Columns, np.ndarray, Columns]]:
        """The new items, about `size` with their labels; each label's item among them; the labels."""
        rows = _rows_in(self.new["id"], self.labels["item"])
        order = np.argsort(rows, kind="stable")
        # Facts about the whole data set have the row -1, and come first.
        before = np.bincount(rows + 1, minlength=len(self.new) + 1).cumsum()

        def labels(chosen: np.ndarray) -> Columns:
            own = self.labels.iloc[chosen]
            return {"question": own["question"].tolist(), "value": _encoded(own["value"])}

        if self.is_first:
            whole = {"key": [WHOLE_DATASET], "payload": ["{}"], "group": [""], "split": ["train"]}
            yield whole, np.zeros(before[0], int), labels(order[: before[0]])
        batch = (np.arange(len(self.new)) + before[:-1]) // size
        starts = np.flatnonzero(np.diff(batch, prepend=-1)).tolist()
        for start, end in pairwise([*starts, len(self.new)]):
            chosen = order[before[start] : before[end]]
            yield _as_stored(self.new.iloc[start:end]), rows[chosen] - start, labels(chosen)


def compare(imported: Imported, existing: Dataset | None, identity: Sequence[str]) -> Changes:
    if existing is None:
        nothing = pd.DataFrame(columns=["key", *CONTENT], dtype="str")
        return Changes(_placed(imported.items, nothing), imported.labels, is_first=True)
    with existing.reading() as connection:
        query = sa.select(*item.c["id", "key", *CONTENT]).filter_by(dataset_id=existing.id)
        stored = bulk.read_frame(connection, query)
        heads = imported_labels.heads(connection, item.c.dataset_id == existing.id)
    items, labels = _placed(imported.items, stored), imported.labels
    rows, labelled = _rows_in(stored["key"], items["id"]), _rows_in(stored["key"], labels["item"])
    known, said = np.flatnonzero(rows >= 0), labels[labelled >= 0]
    parts = np.array_split(known, len(known) // SLICE_ROWS + 1)
    changed = pd.concat(
        _changed(items.iloc[part], stored.iloc[rows[part]], imported.placeholders) for part in parts
    )
    _refuse_reused_ids(existing, stored, changed, identity)
    return Changes(
        new=items[rows < 0],
        labels=labels[labelled < 0],
        is_first=False,
        absent=len(stored) - len(known) - 1,
        changed=changed[["id", *CONTENT]],
        relabelled=_relabelled(said, stored["id"].to_numpy()[labelled[labelled >= 0]], heads),
    )


def _rows_in(known: pd.Series, wanted: pd.Series) -> np.ndarray:
    """Where each of `wanted` first is in `known`, or -1."""
    values, among = (pa.array(each.astype("str")) for each in (wanted, known))
    return np.asarray(pc.index_in(values, among).fill_null(-1))


def _placed(items: pd.DataFrame, stored: pd.DataFrame) -> pd.DataFrame:
    """With a group and a split for each: the file's word, else where its group already is."""
    items = items.reset_index(drop=True)
    keys = items["id"].astype("str")
    if (unfit := (keys.str.len() > LONGEST_ID) | keys.str.contains("\0", regex=False)).any():
        shown = repr(keys[unfit].iloc[0][:60])
        raise UserError(
            tr(
                "The id {shown} has a NUL, or more than {longest_id} characters.",
                shown=shown,
                longest_id=LONGEST_ID,
            )
        )
    groups = items["group"] if "group" in items else _looked_up(stored, "key", keys, "group")
    groups = groups.astype("str").fillna(keys)
    splits = items.get("split", pd.Series("", keys.index)).astype("str").fillna("")
    if (undecided := splits == "").any():
        stated = pd.DataFrame({"group": groups, "split": splits})[~undecided]
        known = pd.concat([stored[["group", "split"]], stated])[::-1]
        splits = splits.mask(undecided, _looked_up(known, "group", groups, "split"))
        splits = splits.fillna(splits_of(groups[splits.isna()]))
    return items.assign(id=keys, group=groups, split=splits)


def _looked_up(table: pd.DataFrame, by: str, wanted: pd.Series, column: str) -> pd.Series:
    rows = _rows_in(table[by], wanted)
    return pd.Series(table[column].array.take(rows, allow_fill=True), wanted.index)


def _as_stored(items: pd.DataFrame) -> Columns:
    content = items.drop(columns=["id", "group", "split"])
    lines = content.to_json(orient="records", lines=True, force_ascii=False, double_precision=15)
    keys, groups, splits = (items[column].tolist() for column in ("id", "group", "split"))
    payloads = lines.split("\n")[: len(items)]
    return {"key": keys, "payload": payloads, "group": groups, "split": splits}


def _encoded(labels: pd.Series) -> list[str | None]:
    values = labels.tolist()
    words = {word: log.encode(word) for word in {v for v in values if isinstance(v, str)}}
    return [words[value] if isinstance(value, str) else log.encode(value) for value in values]


def _changed(items: pd.DataFrame, old: pd.DataFrame, placeholders: frozenset[str]) -> pd.DataFrame:
    """Those of the stored rows `old` that the file's `items`, row for row, change."""
    new = _as_stored(items)
    pairs = zip(old["payload"].tolist(), new["payload"], strict=True)
    new["payload"] = [was if was == now else _merged(was, now, placeholders) for was, now in pairs]
    rows = pd.DataFrame(new, old.index, dtype="str")
    differs = (rows[CONTENT] != old[CONTENT]).any(axis=1)
    return rows.assign(id=old["id"], earlier=old["payload"])[differs]


def _merged(old: str, new: str, placeholders: frozenset[str]) -> str:
    """A column that the file lacks keeps its earlier value."""
    before = json.loads(old)
    stated = {k: v for k, v in json.loads(new).items() if not (k in placeholders and k in before)}
    same = all(_cell(before.get(column)) == _cell(value) for column, value in stated.items())
    return old if same else json.dumps(before | stated, ensure_ascii=False)


def _cell(value: Any) -> Any:
    return "" if value is None else value


def _relabelled(labels: pd.DataFrame, item_ids: np.ndarray, heads: pd.DataFrame) -> pd.DataFrame:
    """The next event of each import lane whose label the file changes."""
    said = labels[["question"]].assign(value=_encoded(labels["value"])).astype("str")
    both = said.assign(item_id=item_ids).merge(
        heads, "left", ["item_id", "question"], suffixes=("", "_held")
    )
    events = both.assign(seq=both["seq"].fillna(0).astype(int) + 1)
    return events[both["value"] != both["value_held"]].drop(columns="value_held")


def _refuse_reused_ids(
    dataset: Dataset, stored: pd.DataFrame, changed: pd.DataFrame, identity: Sequence[str]
) -> None:
    """Refuse a file that was numbered anew, since labels would land on the wrong items.

    A few edited items are an update. A labelled item that takes over another's content, or a
    change to most of the items, is a different numbering.
    """

    def identify(payload: str) -> str:
        content = json.loads(payload)
        return json.dumps([content.get(column) for column in identity])

    replaced = changed[changed["payload"].map(identify) != changed["earlier"].map(identify)]
    if replaced.empty:
        return
    with dataset.reading() as connection:
        labelled = sa.select(label.c.item_id).filter_by(dataset_id=dataset.id)
        reused = replaced[replaced["id"].isin(connection.scalars(labelled).all())]
    if 2 * len(replaced) <= len(stored):
        reused = reused[reused["payload"].map(identify).isin(set(map(identify, stored["payload"])))]
    if len(reused):
        raise UserError(
            tr(
                "The id “{key}” has labels, and in this file it stands for a different item. "
                "Keep the earlier ids, or import the file under a new name.",
                key=reused["key"].iloc[0],
            )
        )
