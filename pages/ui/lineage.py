"""What the models made of an item's labels."""

from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd
import streamlit as st

from core.common.language import tr
from medrounds.dataset import Dataset
from medrounds.models.lineage import label_lineage


def show_label_lineage(
    dataset: Dataset,
    item: str,
    describe: Callable[[str], str],
    labels: Mapping[Any, str] | None = None,
) -> None:
    """Draw a table of the item's labels, with the versions that learned each one.

    `describe` puts a question into the user's words, and `labels` has the words for its answers.
    """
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
        tr("Label"): [tr((labels or {}).get(str(value), str(value))) for value in lineage["value"]],
        tr("Learned by version"): learned,
        tr("The live model"): lineage["live_agrees"]
        .map({True: tr("agrees"), False: tr("disagrees")})
        .fillna(""),
    }
    st.dataframe(pd.DataFrame(table), hide_index=True)
