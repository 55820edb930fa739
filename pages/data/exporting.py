"""Labels, history, whole data sets and models, to download."""

from functools import partial

import streamlit as st

from core.common.errors import UserError
from core.common.language import tr
from core.common.progress import silent
from medrounds.background.kinds import DataExport, Export, ModelExport
from medrounds.data import exporting
from medrounds.data.exporting.tables import SHEET_ROWS
from medrounds.dataset import Dataset
from medrounds.models import tainted
from medrounds.roles import Role
from medrounds.store.database import is_unwritable
from pages.ui import actions, controls, jobs
from pages.web import session
from pages.web.downloads import download

FORMATS = {
    ".csv": "CSV",
    ".xlsx": "Excel",
    ".jsonl": "JSON Lines",
    ".parquet": "Parquet",
    ".tsv": "TSV",
}


def render() -> None:
    with st.container(width=360):
        dataset = controls.choose_dataset()
    if not dataset.may(Role.REVIEWER):
        st.info(tr("Exporting needs the reviewer role. Ask one of this data set's owners."))
        return
    for column, part in zip(st.columns(3, border=True), (_table, _layouts, _model), strict=True):
        with column:
            part(dataset)


def _table(dataset: Dataset) -> None:
    st.subheader(tr("A table"), anchor=False)
    contents = {
        False: tr("Items with their current labels"),
        True: tr("Every change, with who and when"),
    }
    history = st.radio(tr("What"), contents, format_func=contents.__getitem__)
    fitting = [each for each in FORMATS if each != ".xlsx" or dataset.item_count() < SHEET_ROWS]
    suffix = st.selectbox(tr("Format"), fitting, format_func=FORMATS.__getitem__)
    name = f"{'history' if history else 'labels'}{suffix}"
    can_predict = not history and dataset.task.inference() and dataset.models.live_number()
    predictions = bool(can_predict) and st.checkbox(tr("With the live model's predictions"))
    write = partial(dataset.export, history=history, predictions=predictions, progress=silent)
    download(tr("Download the table"), name, write)
    st.caption(
        tr("Excel drops the zeros of an id such as 000123 when it opens a CSV. Choose Excel.")
    )


def _layouts(dataset: Dataset) -> None:
    st.subheader(tr("A zip file"), anchor=False)
    known = exporting.layouts(dataset.task)
    layout = st.radio(
        tr("Layout"),
        known,
        format_func=lambda key: tr(known[key].title),
        key=actions.selector(f"layout_{dataset.id}"),
    )
    name = f"{dataset.task.name}-{layout}.zip"
    wanted = DataExport(key=str(dataset.id), file_name=name, layout=layout)
    _offer(wanted, tr("Write the zip"), tr("Download the zip"))
    st.caption(tr("Images are included. For many gigabytes, use `medrounds export` on the server."))


def _model(dataset: Dataset) -> None:
    st.subheader(tr("A model"), anchor=False)
    if not dataset.task.model_example:
        st.caption(tr("Models of this kind cannot be exported."))
        return
    numbers = [each.number for each in reversed(dataset.models.versions()) if each.has_weights]
    if not numbers:
        st.caption(tr("No model has been trained yet."))
        return
    live = dataset.models.live_number()
    number = st.selectbox(
        tr("Version"),
        numbers,
        numbers.index(live) if live in numbers else 0,
        format_func=lambda each: (
            tr("Version {number} (live)", number=each)
            if each == live
            else tr("Version {number}", number=each)
        ),
        key=actions.selector(f"exported_{dataset.id}_{live}"),
    )
    name = f"{dataset.task.name}-model-{number}.zip"
    keep_rare = (dataset.task.omits_rare_items and not dataset.is_sample) and st.checkbox(
        tr("The corpus is public: keep entities that fewer than five texts mention"),
        key=actions.selector(f"keep_rare_{dataset.id}"),
    )
    if number in map(int, tainted.affected(dataset)):
        st.warning(tr("This version learned from an erased patient. Retrain on the Models page."))
        return
    wanted = ModelExport(key=str(dataset.id), file_name=name, version=number, keep_rare=keep_rare)
    _offer(wanted, tr("Write the model"), tr("Download the model"))
    st.caption(tr("It loads in Python with no database. Its `example.py` shows how."))
    st.caption(
        tr(
            "Records of single texts and patients stay behind, so writing it can take a few "
            "minutes. Its card says what it holds and how well it does."
        )
    )


def _offer(wanted: Export, write_label: str, download_label: str) -> None:
    """A button that writes the file in the background, its progress, and then its link."""
    workspace = session.workspace()
    if latest := wanted.latest(workspace, wanted.key):
        spec, run = latest
        if jobs.show_job(spec, run) and spec == wanted:
            with st.container(horizontal=True):
                download(download_label, spec.file_name, partial(spec.copy_to, workspace))
                actions.button(
                    "data.delete_export",
                    tr("Delete it from the server"),
                    partial(spec.cancel, workspace),
                    about=run.id,
                    done=tr("Deleted {name} from the server.", name=spec.file_name),
                )
            st.caption(
                tr(
                    "Written at {time} UTC. It holds no later changes.",
                    time=f"{run.started_at:%F %R}",
                )
            )
        elif run.active:
            return
    actions.button(
        "data.export",
        write_label,
        partial(_start, wanted),
        about=wanted,
        done=lambda unqueued: (
            tr("The workspace cannot be written, so the file is made as you download it.")
            if unqueued
            else tr("Writing {name}.", name=wanted.file_name)
        ),
    )
    # A full or read-only workspace can queue nothing, and must still give up its data.
    if actions.result("data.export") == wanted:
        download(download_label, wanted.file_name, lambda to: wanted.write(workspace, to, silent))


def _start(wanted: Export) -> Export | None:
    """Returns the export if it could not be queued."""
    try:
        jobs.start(wanted)
    except UserError as error:
        if not is_unwritable(error.__cause__):
            raise
        return wanted
    return None
