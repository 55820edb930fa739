"""What a file changes in the other columns of items whose content stays the same."""

import json
from typing import Any

import numpy as np
import pandas as pd

from medrounds.data.importing.conflicts import Difference

SLICE_ROWS = 20_000
STORED = ["payload", "group", "split"]


def as_stored(items: pd.DataFrame) -> dict[str, list[Any]]:
    """The columns of the database's table of items."""
    content = items.drop(columns=["id", "group", "split"])
    lines = content.to_json(orient="records", lines=True, force_ascii=False, double_precision=15)
    keys, groups, splits = (items[column].tolist() for column in ("id", "group", "split"))
    payloads = lines.split("\n")[: len(items)]
    return {"key": keys, "payload": payloads, "group": groups, "split": splits}


def edits(items: pd.DataFrame, old: pd.DataFrame, placeholders: frozenset[str]) -> pd.DataFrame:
    """Those of the stored rows `old` that the file's `items`, row for row, change.

    Each also has `new_payload`, `new_group` and `new_split`, which replacing would give it, and
    `added_payload`, which adding would.
    """
    parts = np.array_split(np.arange(len(items)), len(items) // SLICE_ROWS + 1)
    return pd.concat(_edits(items.iloc[part], old.iloc[part], placeholders) for part in parts)


def is_conflict(edited: pd.DataFrame) -> pd.Series:
    """Which edits overwrite something, and do not just fill a blank or lengthen a list."""
    return (
        (edited["new_payload"] != edited["added_payload"])
        | (edited["new_group"] != edited["group"])
        | (edited["new_split"] != edited["split"])
    )


def difference(edit: pd.Series) -> Difference:
    """The first value that a conflicting edit overwrites."""
    before, after = (
        json.loads(edit[f"{side}payload"]) | {name: edit[side + name] for name in STORED[1:]}
        for side in ("", "new_")
    )
    name = next(name for name in after if _is_overwritten(before.get(name), after[name]))
    return Difference.of(edit["key"], name, before[name], after[name])


def _edits(items: pd.DataFrame, old: pd.DataFrame, placeholders: frozenset[str]) -> pd.DataFrame:
    new = pd.DataFrame(as_stored(items), old.index, dtype="str")
    differs = (new[STORED] != old[STORED]).any(axis=1)
    old, new = old[differs], new[differs]
    pairs = zip(old["payload"].tolist(), new["payload"].tolist(), strict=True)
    merged = [_merged(was, now, placeholders) for was, now in pairs]
    payloads = pd.DataFrame(merged, old.index, ["added_payload", "new_payload"], dtype="str")
    found = old.assign(**payloads, new_group=new["group"], new_split=new["split"])
    return found[is_conflict(found) | (found["new_payload"] != found["payload"])]


def _merged(old: str, new: str, placeholders: frozenset[str]) -> tuple[str, str]:
    """The payload after adding, and after replacing. A column that the file lacks is kept."""
    before = json.loads(old)
    stated = {
        name: value
        for name, value in json.loads(new).items()
        if not (name in placeholders and name in before) and _cell(before.get(name)) != _cell(value)
    }

    def with_values(values: dict[str, Any]) -> str:
        return json.dumps(before | values, ensure_ascii=False) if values else old

    if not any(_is_overwritten(before.get(name), value) for name, value in stated.items()):
        return with_values(stated), with_values(stated)
    longer = {
        name: before[name] + more
        for name, value in stated.items()
        if isinstance(value, list) and isinstance(before.get(name), list)
        if (more := [each for each in value if each not in before[name]])
    }
    return with_values(longer), with_values(stated)


def _is_overwritten(before: Any, after: Any) -> bool:
    if isinstance(before, list) and isinstance(after, list):
        return any(each not in after for each in before)
    return _cell(before) not in ("", after)


def _cell(value: Any) -> Any:
    return "" if value is None else value
