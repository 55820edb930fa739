"""The cells and labels that an import shows before it is confirmed, as a person would write them."""

import re
from collections.abc import Mapping
from typing import Any

import pandas as pd
from pandas.api.types import is_list_like

from core.formats.imported import Imported
from core.questions import OPEN_END, Question

PREVIEW_ROWS = 20
_STORED_NAME = re.compile(r"([0-9a-f]{8})[0-9a-f]{56}\.")


def cell_text(value: Any) -> str:
    """A value with no brackets or quotes, and with a stored file's long name cut short."""
    if isinstance(value, Mapping):
        return ", ".join(f"{name} {cell_text(each)}" for name, each in value.items())
    if is_list_like(value):
        # Names may hold commas. The numbers of a box do not.
        are_numbers = all(isinstance(each, int | float) for each in value)
        return (", " if are_numbers else "; ").join(map(cell_text, value))
    if pd.isna(value):
        return ""
    text = str(value).removesuffix(".0") if isinstance(value, float) else str(value)
    return _STORED_NAME.sub(r"\1….", text)


def question_text(question: str) -> str:
    """What a label is about, such as “finding edema”."""
    asked = Question(Question(question).family.removesuffix(OPEN_END))
    return cell_text(f"{asked.kind.replace('-', ' ')} {asked.subject}".strip())


def first_rows(imported: Imported) -> list[dict[str, str]]:
    """The first items with their labels, without the columns that are empty in all of them."""
    items = imported.items.head(PREVIEW_ROWS).drop(columns="group", errors="ignore")
    own = [rows[rows["item"].isin(items["id"])] for rows in (imported.labels, imported.votes)]
    if len(labels := pd.concat(own, ignore_index=True)):
        asked = [Question(each) for each in labels["question"].unique()]
        said = labels["value"].map(cell_text).astype("str").str.replace("_", " ")
        if len(asked) > 1 or asked[0].subject:
            said = labels["question"].astype("str").map(question_text) + ": " + said
        said += (" (" + labels["annotator"].astype("str") + ")").fillna("")
        listed = items["id"].map(said.groupby(labels["item"]).agg(" · ".join))
        items.insert(min(3, items.shape[1]), "labels", listed, allow_duplicates=True)
    shown = items.loc[:, ~items.columns.duplicated()].astype(object).map(cell_text)
    return shown.loc[:, (shown != "").any()].to_dict("records")
