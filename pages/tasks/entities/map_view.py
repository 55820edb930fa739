"""A map of the class's neighbourhood, where a lasso labels in bulk."""

import html
from functools import partial
from typing import Any
from unicodedata import east_asian_width

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from core.common.files import text_digest
from core.common.language import tr, tr_noop
from core.multiexpan.questions import HARD_NEGATIVE, MEMBER, NOT_MEMBER
from medrounds.labelling import Decision
from medrounds.roles import Role
from medrounds.tasks.entities import hard_cases
from pages.task_view import shortened
from pages.tasks.entities.context import Context
from pages.tasks.entities.rows import JUDGE
from pages.ui import actions

STYLES = {
    "": (tr_noop("Not judged"), "#7C888D", "circle-open"),
    MEMBER: (tr_noop("Member"), "#0072B2", "circle"),
    NOT_MEMBER: (tr_noop("Does not belong"), "#6B7378", "x"),
    HARD_NEGATIVE: (tr_noop("Hard negative"), "#D55E00", "diamond"),
}
CANDIDATES = 90
SIZE = 800, 440
"""About the pixels that the points span on a laptop's screen."""
SIDES = {
    "top center": (0, 1),
    "bottom center": (0, -1),
    "middle right": (1, 0),
    "middle left": (-1, 0),
}
LAYOUT = {
    "dragmode": "lasso",
    "height": 500,
    "margin": dict.fromkeys("lrtb", 0),
    "legend": {"orientation": "h"},
    "xaxis": {"visible": False, "range": [-90, SIZE[0] + 90]},
    "yaxis": {"visible": False, "range": [-22, SIZE[1] + 22]},
}


def show(context: Context) -> None:
    """Draw the map, and the buttons that judge the selected entities."""
    if not context.members():
        st.info(tr("Type two or three seeds on the left to see their neighbourhood."))
        return
    dataset, judged = context.dataset, context.judgements()
    points = _points(context)
    points = points.assign(judgement=[judged.get(entity, "") for entity in points["id"]])
    toolbar = st.container(horizontal=True, vertical_alignment="center")
    figure = go.Figure([_trace(points, judgement) for judgement in STYLES], LAYOUT)
    # A new key after each change, so that a selection is never judged twice.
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
            actions.button(
                "entities.lasso",
                tr(choice.label),
                partial(dataset.record, [*context.opening(), *decisions]),
                about=(
                    dataset.id,
                    context.key,
                    context.opening() and context.seeds,
                    choice.values,
                    chosen,
                ),
                needs=(dataset, Role.ANNOTATOR),
                disabled=not chosen,
            )
        st.button(
            tr("Draw it again"),
            on_click=lambda: st.session_state.pop("entity_map", None),
            help=tr(
                "The points keep their places until you ask for a map of the class as it is now."
            ),
            type="tertiary",
        )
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


def _points(context: Context) -> pd.DataFrame:
    """The map as it was first drawn for this class, without what has since ceased to be an entity."""
    ranker = context.dataset.ranker()
    about = context.dataset.id, context.key, context.seeds, ranker.has_read_contexts
    if (held := st.session_state.get("entity_map")) is None or held[0] != about:
        points = hard_cases.neighbourhood(ranker, context.judgements(), CANDIDATES)
        held = st.session_state["entity_map"] = about, _with_labels(points)
    ids, known = held[1]["id"], ranker.lookup
    return held[1][
        (known.corpus.rows.find(ids) >= 0) & ~ids.isin([*known.merged, *ranker.non_terms])
    ]


def _with_labels(points: pd.DataFrame) -> pd.DataFrame:
    """In pixels, and with a `label` for each point whose name has room on some `side` of it."""
    places = points[["x", "y"]].to_numpy(float)
    places = (places - places.min(0)) / np.maximum(np.ptp(places, axis=0), 1e-9) * SIZE
    taken = [(x - 5, y - 5, x + 5, y + 5) for x, y in places]
    labels, sides = [""] * len(points), ["top center"] * len(points)
    for at in np.argsort(points["judgement"] != MEMBER, kind="stable"):
        name, (x, y) = shortened(points["name"].iloc[at]), places[at]
        width = sum(11 if east_asian_width(letter) == "W" else 5.8 for letter in name)
        for side, (across, up) in SIDES.items():
            left, bottom = x + across * (width / 2 + 7) - width / 2, y + 13 * up - 6
            if all(
                r < left or left + width < s or t < bottom or bottom + 12 < b
                for s, b, r, t in taken
            ):
                taken.append((left, bottom, left + width, bottom + 12))
                labels[at], sides[at] = name, side
                break
    return points.assign(x=places[:, 0], y=places[:, 1], label=labels, side=sides)


def _escaped(texts: pd.Series) -> list[str]:
    """Plotly reads tags in text."""
    return [html.escape(text, quote=False) for text in texts]


def _trace(points: pd.DataFrame, judgement: str) -> dict[str, Any]:
    shown, (label, colour, symbol) = points[points["judgement"] == judgement], STYLES[judgement]
    line = {"width": 1.5, "color": colour}
    return {
        "x": shown["x"].to_numpy(),
        "y": shown["y"].to_numpy(),
        "name": tr(label),
        "text": _escaped(shown["label"]),
        "textposition": shown["side"].tolist(),
        "textfont": {"size": 11},
        "hovertext": _escaped(shown["name"]),
        "customdata": shown[["id"]].to_numpy(object),
        "mode": "markers+text",
        "unselected": {"marker": {"opacity": 0.55}},
        "hoverinfo": "text",
        "marker": {"color": colour, "symbol": symbol, "size": 9, "line": line},
    }
