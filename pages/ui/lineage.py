"""Links to an item in its task's own view, and what the models made of its labels."""

from collections.abc import Callable
from importlib import import_module

import pandas as pd
import streamlit as st

from core.common.language import tr, tr_noop
from medrounds.dataset import Dataset
from medrounds.models.lineage import label_lineage
from pages.ui import navigation
from pages.ui.text import literal

VALUES = {
    "member": tr_noop("Member"),
    "not_member": tr_noop("Does not belong"),
    "hard_negative": tr_noop("Hard negative"),
    "match": tr_noop("Match"),
    "no_match": tr_noop("No match"),
}


def item_link(dataset: Dataset, item: str, question: str, label: str) -> None:
    address = import_module(f"pages.tasks.{dataset.task.name}.view").address(
        dataset, item, question
    )
    navigation.link(dataset.task.name, literal(label), dataset, **address)


def show_label_lineage(dataset: Dataset, item: str, describe: Callable[[str], str] = str) -> None:
    """`describe` puts a question into the user's words."""
    lineage = label_lineage(dataset, item)
    if lineage.empty:
        st.caption(tr("It has no label yet."))
        return
    learned = [
        tr("held out for scoring") if held_out else ", ".join(map(str, versions)) or tr("none yet")
        for versions, held_out in zip(lineage["learned_by"], lineage["held_out"], strict=True)
    ]
    table = {
        tr("About"): lineage["question"].map(describe),
        tr("Label"): [tr(VALUES.get(str(value), str(value))) for value in lineage["value"]],
        tr("Learned by version"): learned,
        tr("The live model"): lineage["live_agrees"]
        .map({True: tr("agrees"), False: tr("disagrees")})
        .fillna(""),
    }
    st.dataframe(pd.DataFrame(table), hide_index=True)
