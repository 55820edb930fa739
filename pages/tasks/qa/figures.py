"""The panels that only show: rejected triples, the local graph and the keyword layer's attention."""

from collections import Counter
from html import escape

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from core.common.language import tr, tr_noop
from core.kkbert.explain import Explanation
from core.kkbert.graph import Triple
from core.kkbert.injection import Verdict
from medrounds.tasks.qa.dataset import QADataset
from pages.tasks.qa.wording import REASONS

REJECTED_PER_HEAD = 4
MOST_DRAWN = 40
STYLES = {
    True: (tr_noop("Injected"), "#009E73", "solid", "circle"),
    False: (tr_noop("Rejected"), "#8C8C8C", "dot", "circle-open"),
}
PLOT = {"displaylogo": False}


def rejected(explained: Explanation) -> None:
    """Draw a table of the triples that were not injected, each with the reason."""
    found = [each for each in explained.candidates if each.verdict != Verdict.KEPT]
    if not found:
        st.caption(
            tr("No candidate was rejected. Candidates come from words that are heads in the graph.")
        )
        return
    rows = [
        {
            tr("Head"): each.triple.head,
            tr("Relation"): each.triple.relation,
            tr("Tail"): each.triple.tail,
            tr("From the word"): explained.texts[side].original[start:end],
            tr("Side"): (tr("Question"), tr("Answer"))[side],
            tr("Why it was rejected"): tr(REASONS[each.verdict]),
        }
        for each in sorted(found, key=lambda each: list(REASONS).index(each.verdict))
        for side, start, end in [each.mention]
    ]
    st.dataframe(pd.DataFrame(rows), hide_index=True)


def local_graph(explained: Explanation) -> None:
    """Draw the part of the knowledge graph that this pair's words reach."""
    kept, taken = dict.fromkeys(explained.triples, True), Counter[str]()
    candidates = dict.fromkeys(each.triple for each in explained.candidates)
    for triple in candidates:
        if triple not in kept and taken[triple.head] < REJECTED_PER_HEAD:
            taken[triple.head] += 1
            kept[triple] = False
    used = {triple.head for triple in explained.triples}
    drawn = sorted(list(kept)[:MOST_DRAWN], key=lambda t: (t.head not in used, t.head))
    if not drawn:
        st.caption(tr("No word of this pair is a head in the graph."))
        return
    tails = {tail: row for row, tail in enumerate(dict.fromkeys(triple.tail for triple in drawn))}
    heads = (
        pd.Series([tails[t.tail] for t in drawn])
        .groupby([t.head for t in drawn])
        .mean()
        .sort_values()
    )
    rows = dict(
        zip(heads.index, (np.arange(len(heads)) + 0.5) * len(tails) / len(heads) - 0.5, strict=True)
    )
    figure = go.Figure(layout={"height": 70 + 24 * len(tails), "margin": dict.fromkeys("lrtb", 0)})
    for is_kept in STYLES:
        _draw_triples(figure, [t for t in drawn if kept[t] == is_kept], is_kept, rows, tails)
    aliases = {
        each.triple.head: explained.texts[each.mention.side].original[
            each.mention.start : each.mention.end
        ]
        for each in explained.candidates
        if each.by_alias
    }
    figure.add_scatter(
        x=[0] * len(rows),
        y=list(rows.values()),
        text=[escape(f"{aliases[head]} = {head}" if head in aliases else head) for head in rows],
        name=tr("Head"),
        mode="markers+text",
        textposition="middle left",
        marker={"size": 14, "color": "#E69F00", "symbol": "square"},
    )
    figure.update_traces(hoverinfo="skip").update_layout(legend_orientation="h")
    figure.update_xaxes(visible=False, range=[-0.5, 1.5]).update_yaxes(
        visible=False, autorange="reversed"
    )
    st.plotly_chart(figure, config=PLOT)
    st.caption(
        tr(
            "{shown:,} of this pair's {count:,} candidate triples, the injected ones first.",
            shown=len(drawn),
            count=len(candidates),
        )
    )


def _draw_triples(
    figure: go.Figure,
    triples: list[Triple],
    is_kept: bool,
    heads: dict[str, float],
    tails: dict[str, int],
) -> None:
    name, colour, dash, symbol = STYLES[is_kept]
    ends = [(heads[triple.head], tails[triple.tail]) for triple in triples]
    figure.add_scatter(
        x=[0, 0.7, 1, None] * len(ends),
        y=[y for head, tail in ends for y in (head, tail, tail, None)],
        name=tr(name),
        mode="lines",
        line={"color": colour, "dash": dash, "width": 2 if is_kept else 1},
    )
    relations = pd.Series([t.relation for t in triples], [t.tail for t in triples], dtype="str")
    names = relations.groupby(level=0).agg(lambda own: ", ".join(own.unique()))
    shared = {"y": [tails[tail] for tail in names.index], "showlegend": False}
    figure.add_scatter(
        x=[1] * len(names),
        text=list(map(escape, names.index)),
        mode="markers+text",
        textposition="middle right",
        marker={"size": 9, "color": colour, "symbol": symbol},
        **shared,
    )
    figure.add_scatter(
        x=[0.78 if is_kept else 0.92] * len(names),
        text=list(map(escape, names)),
        mode="text",
        textposition="top center",
        textfont={"size": 10},
        **shared,
    )


def attention(dataset: QADataset, explained: Explanation) -> None:
    """Draw the keyword layer's attention between the pieces of the pair."""
    if explained.probability is None:
        st.caption(tr("There is no attention to show until a model is trained."))
        return
    found = dataset.matcher().attention(explained)
    if found is None or not found.marked.any():
        st.caption(
            tr("This model, or the part of this pair that it reads, has no keywords to attend to.")
        )
        return
    everything = not found.marked.all() and st.toggle(
        tr("Show every piece of the text, and not only the keywords")
    )
    sources = np.flatnonzero(found.spans[:, 1] > found.spans[:, 0] if everything else found.marked)
    targets = np.flatnonzero(found.marked)
    names = [
        escape(f"{'QA'[side]} {explained.sides[side].text[start:end]}")
        for side, (start, end) in zip(found.side, found.spans, strict=True)
    ]
    heat = go.Heatmap(
        z=found.weights[np.ix_(sources, targets)].T,
        text=[[f"{names[source]} → {names[target]}" for source in sources] for target in targets],
        hovertemplate="%{text}: %{z:.2f}<extra></extra>",
        colorscale="Cividis",
        zmin=0,
        colorbar={"title": tr("Attention"), "thickness": 12},
    )
    figure = go.Figure(
        heat, {"height": 150 + 15 * len(targets), "margin": dict.fromkeys("lrtb", 0)}
    )
    axes = [
        (figure.update_xaxes, sources, tr("This piece…")),
        (figure.update_yaxes, targets, tr("…attends to this keyword piece")),
    ]
    for update, pieces, title in axes:
        update(
            title=title, tickvals=list(range(len(pieces))), ticktext=[names[at] for at in pieces]
        )
    figure.update_xaxes(tickangle=-90, rangeslider_visible=len(sources) > 70).update_yaxes(
        autorange="reversed"
    )
    st.plotly_chart(figure, config=PLOT)
    st.caption(
        tr(
            "The keyword layer's attention, averaged over its heads; each column sums to 1. Q is "
            "the question and A the answer. Attention shows where the layer looks, and not how "
            "much that matters."
        )
    )
