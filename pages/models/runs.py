"""Runs: their state, live curves and logs."""

import streamlit as st

from core.common.language import tr, tr_noop, tr_parts
from medrounds.dataset import Dataset
from medrounds.jobs.records import Run
from medrounds.jobs.states import State
from pages.ui import controls, jobs
from training.job import Job

LOG_CHARACTERS = 20_000
STATES = {
    State.WAITING: tr_noop("Waiting"),
    State.RUNNING: tr_noop("Running"),
    State.DONE: tr_noop("Done"),
    State.FAILED: tr_noop("Failed"),
    State.CANCELLED: tr_noop("Cancelled"),
}


def show(dataset: Dataset) -> None:
    """A choice among the data set's runs, and the chosen one as it goes on."""
    active = {run.id for run in dataset.runs.active()}

    @st.fragment(run_every=controls.REFRESH_SECONDS if active else None)
    def draw() -> None:
        runs = {run.id: run for run in dataset.runs.all()}
        if active != {run.id for run in runs.values() if run.active}:
            st.rerun()
        if not runs:
            st.info(tr("Nothing has run yet."))
            return
        chosen = st.selectbox(
            tr("Run"),
            sorted(runs, key=lambda run_id: (runs[run_id].state != State.RUNNING, -run_id)),
            format_func=lambda run_id: _title(runs[run_id]),
            label_visibility="collapsed",
            key=f"run_{dataset.id}_{len(runs)}_{len(active)}",
        )
        _run(dataset, runs[chosen])

    draw()


def _title(run: Run) -> str:
    training = tr("Quick retrain") if run.settings["quick"] else tr("Full training")
    if "succeeds" in run.settings:
        training = tr("Successor of version {version}", version=run.settings["succeeds"])
    kind = {"prepare": tr("Reading the data"), "evaluate": tr("Scoring"), "train": training}[
        run.kind
    ]
    return tr("Run {id} · {kind}", id=run.id, kind=kind)


def _run(dataset: Dataset, run: Run) -> None:
    st.text(f"{tr(STATES[run.state])}, {run.seconds:.0f} s")
    jobs.show_model_run(dataset, run)
    _curves(run)
    with st.expander(tr("Log")):
        st.code(run.job.log()[-LOG_CHARACTERS:] or tr("Nothing yet."), language=None, height=220)


def lines_of(job: Job) -> dict[str, tuple[list[int], list[float | None]]]:
    """For each loss and score, its steps and values. The phases follow each other, with gaps."""
    points = job.steps()
    finer = {(each.phase, name) for each in points for name in each.values}
    for epoch in job.curve():
        rest = {name: v for name, v in epoch.values.items() if (epoch.phase, name) not in finer}
        points.append(epoch.model_copy(update={"values": rest, "step": epoch.step or epoch.epoch}))
    curves: dict[str, tuple[list[int], list[float | None]]] = {}
    start = 0
    for phase in dict.fromkeys(each.phase for each in points):
        own = [each for each in points if each.phase == phase]
        for point in own:
            for name, value in point.values.items():
                places, values = curves.setdefault(name, ([], []))
                places.append(start + point.step)
                values.append(value)
        start += max(each.step for each in own)
        for places, values in curves.values():
            places.append(start)
            values.append(None)
    return curves


def _curves(run: Run) -> None:
    curves = lines_of(run.job)
    if curves:
        # As a dictionary, since plotly.express takes a tenth of a second over a few points.
        lines = [
            {"x": places, "y": values, "name": tr_parts(name), "marker": {"size": 4}}
            | {"mode": "lines+markers"}
            for name, (places, values) in curves.items()
        ]
        layout = {
            "height": 300,
            "margin": {"t": 10, "b": 0},
            "xaxis": {"title": tr("Training step") if run.job.steps() else tr("Epoch")},
            "showlegend": True,
            "colorway": st.get_option("theme.chartCategoricalColors"),
            "legend": {"orientation": "h", "y": -0.25},
        }
        figure = {"data": lines, "layout": layout}
        st.plotly_chart(figure, config=controls.SAVE_AS_PNG, key=f"curves_{run.id}")
        st.caption(tr("Losses should fall. A validation score, where there is one, should rise."))
