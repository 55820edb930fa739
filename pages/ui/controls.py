"""Pieces that several pages share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar, overload

import streamlit as st

from core.common.errors import UserError
from core.common.language import tr, tr_parts
from core.common.progress import Progress
from medrounds.dataset import Dataset
from medrounds.task import Task
from pages.ui import actions, navigation
from pages.ui.text import literal
from pages.web import session

D = TypeVar("D", bound=Dataset)
REFRESH_SECONDS = 1.5
ROW_PIXELS = 33
"""Of a table, at the theme's font size."""
SAVE_AS_PNG = {"displaylogo": False, "modeBarButtons": [["toImage"]]}


@overload
def choose_dataset() -> Dataset: ...
@overload
def choose_dataset(of: Task[D]) -> D: ...
def choose_dataset(of: Task | None = None) -> Dataset:
    """Draw a select box of data sets, all or of one task, that is tied to the address.

    If there are none, this says what to do and stops the page.
    """
    task = of.name if of else None
    datasets = {dataset.id: dataset for dataset in session.workspace().datasets(task)}
    if not datasets and session.workspace().datasets(task, blinded=True):
        st.info(
            tr(
                "This page is closed to annotators while a blind queue is open, since it shows the "
                "model and your colleagues' answers. Your work is in the queue."
            )
        )
        navigation.link("work", tr("Queue"))
        st.stop()
    if not datasets:
        invite_import()
        st.stop()
    remembered = st.session_state.setdefault("chosen_datasets", {})
    asked = st.query_params.get("dataset", "")
    wishes = [int(asked) if asked.isdecimal() else None, remembered.get(task), *datasets]
    key = actions.selector(f"dataset_{task}")

    def switch() -> None:
        kept = {name: value for name, value in st.query_params.items() if name == "view"}
        st.query_params.from_dict({"dataset": st.session_state[key]} | kept)

    st.session_state[key] = chosen = next(wish for wish in wishes if wish in datasets)
    st.selectbox(
        tr("Data set"),
        datasets,
        format_func=lambda dataset_id: datasets[dataset_id].name,
        key=key,
        on_change=switch,
        label_visibility="collapsed",
    )
    remembered[None] = remembered[datasets[chosen].task.name] = chosen
    if asked != str(chosen):
        st.query_params["dataset"] = str(chosen)
    return datasets[chosen]


def invite_import() -> None:
    """Say that there is no data yet and, to an administrator, offer the sample and an import."""
    if not session.workspace().is_admin:
        st.info(tr("No data set here has been shared with you. Ask its owner for a role in it."))
        return
    st.info(
        tr("There is no data here yet. Import your own files, or start with the built-in sample.")
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        actions.button(
            "home.load_sample",
            tr("Load the sample"),
            session.workspace().import_samples,
            about=None,
            done=tr("Loaded the sample."),
            type="primary",
        )
        navigation.link("data", tr("Import data"))


def sample_badge(dataset: Dataset) -> None:
    """Draw a warning badge for the built-in sample, and another while imported predictions are live."""
    if imported := dataset.models.live_import():
        st.badge(
            literal(tr("Imported: {name}", name=imported.imported_as)),
            color="violet",
            icon=":material/input:",
            help=tr(
                "Imported predictions order the queues, doubt labels and fill stories. "
                "Explanations and new input still come from the trained model."
            ),
        )
    if dataset.is_sample:
        st.badge(
            tr("Model-written sample, not clinical data"), color="orange", icon=":material/science:"
        )


@contextmanager
def errors_shown() -> Iterator[None]:
    """Show a problem that the user can mend in place, and carry on with the page."""
    try:
        yield
    except UserError as error:
        st.error(literal(str(error)))


@contextmanager
def page_progress() -> Iterator[Progress]:
    """A progress callback that draws a bar here. The bar goes when the block ends."""
    slot = st.empty()

    def show(stage: str, done: int, total: int) -> None:
        progress_bar(slot, stage, done, total)

    try:
        yield show
    finally:
        slot.empty()


def progress_bar(where: Any, stage: str, done: int, total: int) -> None:
    """Draw a bar in `where`, which is `st` or a container. A `total` of 0 means unknown."""
    counted = (
        f": {done:,} / {total:,}" if total > 1 else f": {done:,}" if done and not total else ""
    )
    where.progress(min(1.0, done / total) if total else 0, literal(tr_parts(stage)) + counted)


def table_height(rows: int, most: int) -> int:
    """Pixels for a table with no empty rows."""
    return min(most, ROW_PIXELS * (rows + 1) + 3)


def choose_view(labels: dict[str, str], parameter: str = "view", first: str | None = None) -> str:
    """Draw tabs that are tied to a `parameter` of the address, and return the key of the open one.

    Unlike with `st.tabs`, the caller draws only that one. Mark the labels with `tr_noop`.
    """
    asked = st.query_params.get(parameter)
    st.session_state[parameter] = view = asked if asked in labels else first or next(iter(labels))
    st.segmented_control(
        tr("View"),
        labels,
        format_func=lambda view: tr(labels[view]),
        key=parameter,
        required=True,
        on_change=lambda: st.query_params.update({parameter: st.session_state[parameter]}),
        label_visibility="collapsed",
    )
    return view
