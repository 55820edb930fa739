"""What an imported version says of each item, its worst contradictions of the labels first."""

import pandas as pd
import streamlit as st

from core.common.language import tr
from medrounds.dataset import Dataset
from medrounds.models.imported import ImportedVersion
from medrounds.versions import Version
from pages.tasks import item_link, topics_of, view_of

MOST_ROWS, HEIGHT = 500, 300


def show(dataset: Dataset, version: Version) -> None:
    """Draw a table of the items, and beside it the chosen one."""
    dataset.models.usable(version)
    imported, topics = ImportedVersion(dataset, version), topics_of(dataset)
    listing, chosen = st.columns([3, 2])
    with listing:
        question = st.selectbox(
            tr("Question"),
            imported.questions(),
            format_func=lambda key: topics[key].title if key in topics else key,
            label_visibility="collapsed",
        )
        if question is None or (table := imported.table(question)).empty:
            st.info(tr("It has no score for this. A class needs three members with a vector."))
            return
        # Contradictions, then the unlabelled from the highest score, then agreements.
        order = table["margin"].fillna(0)
        table = table.assign(order=order).sort_values(["order", "score"], ascending=[True, False])
        table, answers = table.head(MOST_ROWS), {}
        for choice in topics[question].choices if question in topics else ():
            answers[choice.values[0]] = tr(choice.label)
        shown = {
            tr("Item"): view_of(dataset.task).item_titles(dataset, table["id"].tolist()),
            tr("Score"): table["score"].round(3).to_numpy(),
            tr("Label"): table["label"].map(answers).to_numpy(),
            tr("Data split"): table["split"].to_numpy(),
        }
        picked = st.dataframe(
            pd.DataFrame(shown),
            hide_index=True,
            height=HEIGHT,
            placeholder="",
            on_select="rerun",
            selection_mode="single-row",
            key=f"imported_{dataset.id}_{version}_{question}",
        )["selection"]["rows"]
    item = table["id"].iloc[picked[0] if picked and picked[0] < len(table) else 0]
    with chosen:
        if picture := imported.picture(item, question):
            st.image(picture, tr("The imported map, and its boxes in blue"), width=HEIGHT - 20)
        else:
            [card] = view_of(dataset.task).cards(dataset, question, [item], blind=True)
            with st.container(height=HEIGHT):
                for line in card.lines:
                    st.text("".join(text for text, _ in line))
                for address, caption in card.figures[-1:]:
                    st.image(address, caption)
        item_link(dataset, item, question, tr("Open it"))
