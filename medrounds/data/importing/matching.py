"""Which stored item each row of a file is, and in which split it belongs."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from core.common.errors import UserError
from core.common.language import tr
from core.formats.imported import WHOLE_DATASET
from core.formats.splits import splits_of
from medrounds.contract.import_rules import Rules, free_id

LONGEST_ID = 500


class Match(NamedTuple):
    """How a file's ids relate to those of the data set.

    found: for a row whose content is stored under another id, that id.
    free: for a new row whose id is taken, an id that is not.
    contested: those of `free` that could instead replace the item which has their id.
    """

    found: dict[str, str]
    free: dict[str, str]
    contested: list[str]


def match(items: pd.DataFrame, stored: pd.DataFrame, rules: Rules) -> Match:
    """Tell rows by id and content, so that a file which was numbered anew finds its own items."""
    keys, content, held = items["id"], rules.content(items), stored_content(stored, rules)
    rows = rows_in(stored["key"], keys)
    is_same = (rows >= 0) & (held.array.take(rows) == content.array)
    is_taken = (rows >= 0) & ~is_same
    if not (is_taken.any() or rules.content_is_unique):
        return Match({}, {}, [])
    is_open = (stored["key"] != WHOLE_DATASET).to_numpy(copy=True)
    is_open[rows[is_same]] = False
    sought, offered = content[~is_same], held[is_open]
    sought = sought[rows_in(offered, sought) >= 0]
    offered = offered[rows_in(sought, offered) >= 0]
    places = rows_in(_numbered(offered), _numbered(sought))
    owners = stored["key"][offered.index[places[places >= 0]]]
    found = dict(zip(keys[sought.index[places >= 0]], owners, strict=True))
    homeless = [key for key in keys[is_taken].tolist() if key not in found]
    taken = {*stored["key"].tolist(), *keys.tolist()} if homeless else set()
    still_listed = set(found.values())
    contested = [key for key in homeless if key not in still_listed]
    return Match(found, {key: free_id(key, taken) for key in homeless}, contested)


def stored_content(stored: pd.DataFrame, rules: Rules) -> pd.Series:
    """`Rules.content` of rows of the database."""
    import polars as pl  # Slow to load, and a first import does without it.

    fields = pl.Struct(dict.fromkeys(rules.identity, pl.String))
    decoded = pl.Series(pa.array(stored["payload"]), dtype=pl.String).str.json_decode(fields)
    return rules.content(decoded.struct.unnest().to_pandas().set_axis(stored.index))


def rows_in(known: pd.Series, wanted: pd.Series) -> np.ndarray:
    """Where each of `wanted` first is in `known`, or -1."""
    values, among = (pa.array(each.astype("str")) for each in (wanted, known))
    return np.asarray(pc.index_in(values, among).fill_null(-1))


def looked_up(table: pd.DataFrame, by: str, wanted: pd.Series, column: str) -> pd.Series:
    """`column` of the first row whose `by` is each of `wanted`, or NaN."""
    rows = rows_in(table[by], wanted)
    return pd.Series(table[column].array.take(rows, allow_fill=True), wanted.index)


def with_checked_ids(items: pd.DataFrame) -> pd.DataFrame:
    """The items with their ids as text. Raises if the database could not hold one."""
    items = items.reset_index(drop=True)
    keys = items["id"].astype("str")
    if (unfit := (keys.str.len() > LONGEST_ID) | keys.str.contains("\0", regex=False)).any():
        raise UserError(
            tr(
                "The id {shown} has a NUL, or more than {longest_id} characters.",
                shown=repr(keys[unfit].iloc[0][:60]),
                longest_id=LONGEST_ID,
            )
        )
    return items.assign(id=keys)


def placed(items: pd.DataFrame, stored: pd.DataFrame) -> pd.DataFrame:
    """With a group and a split for each: the file's word, else where it or its group already is."""
    keys = items["id"]
    own_groups = looked_up(stored, "key", keys, "group")
    groups = items.get("group", own_groups).astype("str").fillna(keys)
    splits = items.get("split", pd.Series("", keys.index)).astype("str").replace("", None)
    if splits.isna().any():
        stated = pd.DataFrame({"group": groups, "split": splits}).dropna()[::-1]
        splits = (
            splits.fillna(looked_up(stated, "group", groups, "split"))
            .fillna(looked_up(stored, "key", keys, "split").where(own_groups == groups))
            .fillna(looked_up(stored[::-1], "group", groups, "split"))
        )
        splits = splits.fillna(splits_of(groups[splits.isna()]))
    return items.assign(group=groups, split=splits)


def moved_groups(items: pd.DataFrame, stored: pd.DataFrame) -> pd.DataFrame:
    """The `group` and `split` of those `items` that put a stored group into a further split."""

    def places(rows: pd.DataFrame) -> pd.Series:
        return rows["split"] + " " + rows["group"]

    is_known = rows_in(stored["group"], items["group"]) >= 0
    return items.loc[is_known & (rows_in(places(stored), places(items)) < 0), ["group", "split"]]


def _numbered(content: pd.Series) -> pd.Series:
    """Items with the same content are paired in their order."""
    return content.groupby(content).cumcount().astype("str") + " " + content
