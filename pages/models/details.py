"""What lies behind a verdict: scores, parts, changed examples, the curve, the card."""

import plotly.graph_objects as go
import streamlit as st

from core.common.language import tr, tr_noop, tr_parts
from core.metrics import Measure
from medrounds.dataset import Dataset
from medrounds.models.card import model_card
from medrounds.models.comparison import Comparison, learning_curve, score_all_versions
from medrounds.models.verdict import notes
from medrounds.roles import Role
from medrounds.versions import Version
from pages.models import imported
from pages.tasks import item_link, view_of
from pages.ui import actions, controls, scores
from pages.ui.text import literal
from pages.web.downloads import download

HEIGHT = 390
EXAMPLES = 50
VIEWS = {
    "scores": tr_noop("Scores"),
    "parts": tr_noop("By class or group"),
    "examples": tr_noop("Fixed and broken"),
    "curve": tr_noop("Score and corrections"),
    "card": tr_noop("Model card"),
    "promotions": tr_noop("Promotions"),
}


def show(dataset: Dataset, version: Version, comparison: Comparison | None) -> None:
    """Draw the tabs below the verdict. `comparison` is None until the versions are scored."""
    own = {"predictions": tr_noop("Its predictions")} if version.imported_as else {}
    view = controls.choose_view(VIEWS | own)
    if view == "predictions":
        with controls.errors_shown():
            imported.show(dataset, version)
    elif view == "curve":
        _curve(dataset)
    elif view == "card":
        card = model_card(dataset, version)
        st.container(height=HEIGHT).text(card)
        download(tr("Download the card"), "model-card.txt", lambda to: to.write_text(card, "utf-8"))
    elif view == "promotions":
        names = [tr("Time (UTC)"), tr("Live version"), tr("Rollback"), tr("Reason"), tr("By")]
        table = dataset.models.promotions().set_axis(names, axis=1)[::-1]
        st.dataframe(table, hide_index=True, placeholder="")
    elif comparison and comparison.measures:
        if view == "examples":
            _examples(dataset, comparison)
        else:
            _table(
                dataset, comparison, comparison.measures if view == "scores" else comparison.parts
            )


def _table(dataset: Dataset, comparison: Comparison, measures: list[Measure]) -> None:
    if not measures:
        st.info(tr("The held-out items fall into no classes, findings or departments."))
        return
    if measures[0].part:
        metrics = dict.fromkeys(measure.metric for measure in measures)
        metric = st.selectbox(
            tr("Scores"), metrics, format_func=tr_parts, label_visibility="collapsed"
        )
        measures = [measure for measure in measures if measure.metric == metric]
    height = controls.table_height(len(measures), HEIGHT - 55 * bool(measures[0].part))
    table = scores.table(comparison, measures, view_of(dataset.task).term_title)
    st.dataframe(table, hide_index=True, height=height)
    scale = tr("Out of 100, with 95% intervals, on the same held-out items. Higher is better.")
    st.caption(literal(" ".join([scale, *notes(measures)])))


def _examples(dataset: Dataset, comparison: Comparison) -> None:
    changes = comparison.changes
    for column, fixed in zip(st.columns(2), (True, False), strict=True):
        own = [change for change in changes if change.fixed == fixed]
        with column.container(height=HEIGHT, gap=None):
            title = tr_noop("Fixed: {count:,}") if fixed else tr_noop("Broken: {count:,}")
            st.markdown(f"**{tr(title, count=len(own))}**")
            for change in own[:EXAMPLES]:
                item_link(dataset, change.item, change.question, tr_parts(change.what))
            if len(own) > EXAMPLES:
                st.caption(tr("and {examples:,} more", examples=len(own) - EXAMPLES))


def _curve(dataset: Dataset) -> None:
    curve = learning_curve(dataset)
    if not curve.empty:
        score, low, high, baseline = (
            100 * curve[name] for name in ("score", "low", "high", "baseline_score")
        )
        figure = go.Figure(
            layout={"height": HEIGHT - 30, "margin": {"t": 10, "b": 0}, "showlegend": False}
        )
        figure.add_scatter(
            x=curve["corrections"],
            y=score,
            error_y={"array": high - score, "arrayminus": score - low},
            text=[tr("Version {number}", number=number) for number in curve["version"]],
            mode="lines+markers+text",
            textposition="top right",
        )
        figure.add_hline(
            baseline.iloc[0],
            line_dash="dash",
            line_color="gray",
            annotation_text=tr_parts(curve["baseline"][0]),
        )
        figure.update_layout(
            xaxis_title=tr("Corrections in the version's snapshot"),
            yaxis_title=tr_parts(curve["metric"][0]),
        )
        st.plotly_chart(figure, config=controls.SAVE_AS_PNG)
    if len(curve) < sum(version.has_weights for version in dataset.models.versions()):
        with st.container(horizontal=True, vertical_alignment="center"):
            actions.button(
                "models.score_all",
                tr("Score every version"),
                lambda: score_all_versions(dataset),
                about=dataset.id,
                needs=(dataset, Role.REVIEWER),
                done=tr("Scoring every version on today's held-out labels."),
            )
            st.caption(
                tr("Only versions that were scored on the same held-out labels are drawn together.")
            )
