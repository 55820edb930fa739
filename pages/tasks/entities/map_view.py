"""A map of the class's neighbourhood, where a lasso labels in bulk."""

import html
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from core.common.files import text_digest
from core.common.language import tr, tr_noop
from core.multiexpan.questions import HARD_NEGATIVE, MEMBER, NOT_MEMBER
from medrounds.labelling import Decision
from medrounds.tasks.entities import hard_cases
from pages.tasks.entities.context import Context
from pages.tasks.entities.queues import JUDGE
from pages.ui import controls

STYLES = {
    "": (tr_noop("Not judged"), "#7C888D", "circle-open"),
    MEMBER: (tr_noop("Member"), "#0072B2", "circle"),
    NOT_MEMBER: (tr_noop("Does not belong"), "#6B7378", "x"),
    HARD_NEGATIVE: (tr_noop("Hard negative"), "#D55E00", "diamond"),
}
HIDDEN = {"visible": False}
LAYOUT = {
    "dragmode": "lasso",
    "height": 500,
    "margin": dict.fromkeys("lrtb", 0),
    "legend": {"orientation": "h"},
    "xaxis": HIDDEN,
    "yaxis": HIDDEN,
}


def show(context: Context) -> None:
    """Draw the map, and the buttons that judge the selected entities."""
    if not context.members():
        st.info(tr("Type two or three seeds on the left to see their neighbourhood."))
        return
    dataset = context.dataset
    judged = context.judgements()
    points = hard_cases.neighbourhood(dataset.ranker(), judged).fillna("")
    toolbar = st.container(horizontal=True, vertical_alignment="center")
    figure = go.Figure([_trace(points, judgement) for judgement in STYLES], LAYOUT)
    # A new key after each change, so that a selection never carries over to moved points.
    chart = st.plotly_chart(
        figure,
        on_select="rerun",
        key=f"map_{text_digest(points.to_csv())}",
        config={"displaylogo": False},
    )
    circled = [point["customdata"][0] for point in chart["selection"]["points"]]
    # A wide lasso must not overwrite judgements in passing. To change some, circle them alone.
    chosen = [entity for entity in circled if entity not in judged] or circled
    with toolbar:
        for choice in JUDGE:
            decisions = [Decision(entity, context.question, choice.values[0]) for entity in chosen]
            record = controls.attempt(
                partial(dataset.record, [*context.opening(), *decisions]), tr("Saved.")
            )
            st.button(tr(choice.label), disabled=not chosen, on_click=record)
        st.button(tr("Undo"), on_click=controls.attempt(dataset.undo, tr("Undone.")))
    if chosen:
        st.text(
            tr("{chosen} selected: ", chosen=len(chosen))
            + ", ".join(dataset.lookup().names(chosen))
        )
    else:
        st.caption(
            tr(
                "Draw around some entities, then choose above. Near points are alike; the axes mean nothing."
            )
        )


def _trace(points: pd.DataFrame, judgement: str) -> dict[str, Any]:
    shown, (label, colour, symbol) = points[points["judgement"] == judgement], STYLES[judgement]
    line = {"width": 1.5, "color": colour}
    return {
        "x": shown["x"].to_numpy(),
        "y": shown["y"].to_numpy(),
        "name": tr(label),
        # Plotly reads tags in text.
        "text": np.array(
            [html.escape(name, quote=False) for name in shown["name"].tolist()], object
        ),
        "customdata": shown[["id"]].to_numpy(object),
        "mode": "markers",
        "unselected": {"marker": {"opacity": 0.55}},
        "hoverinfo": "text",
        "marker": {"color": colour, "symbol": symbol, "size": 10, "line": line},
    }
