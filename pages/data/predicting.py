"""Applying the live model to new files, and bringing in another model's predictions."""

from typing import Any

import streamlit as st

from core.common.errors import UserError
from core.common.language import tr, trn
from medrounds.background.imports import PROBLEMS, Source
from medrounds.background.predictions import FilesJob, ImportPredictions, Predict
from medrounds.dataset import Dataset
from medrounds.jobs.records import Run
from medrounds.roles import Role
from medrounds.team.people import clean_name
from medrounds.versions import UNKNOWN_TRAINING
from pages.data.exporting import FORMATS
from pages.ui import actions, controls, jobs, navigation, scores
from pages.ui.text import literal
from pages.web import session
from pages.web.downloads import download


def render() -> None:
    """Draw both forms for the chosen data set, or the jobs that they started."""
    with st.container(width=360):
        dataset = controls.choose_dataset()
    for column, part in zip(st.columns(2, border=True), (_predict, _bring), strict=True):
        with column, controls.errors_shown():
            part(dataset)


def _predict(dataset: Dataset) -> None:
    st.subheader(tr("Predict for new files"), anchor=False)
    if (inference := dataset.task.inference()) is None:
        st.caption(tr("Models of this kind cannot be applied to new input."))
        return
    if latest := Predict.latest(session.workspace(), str(dataset.id)):
        if jobs.show_job(*latest):
            _predicted(dataset, *latest)
        _start_again(dataset, *latest)
        return
    st.caption(tr(inference.help))
    if inference.needs_model and dataset.models.live_number() is None:
        st.info(tr("This data set has no live model yet."))
        navigation.link("models", tr("Train its model"), dataset)
        return
    on_server = _on_server(dataset, "predict")

    def start(source: Any, suffix: str, maps: bool = False) -> None:
        jobs.start(Predict.of(dataset, _as_source(source), suffix=suffix, maps=maps))

    with actions.form("data.predict", about=(dataset.id, on_server)) as form:
        _source_field(form, on_server)
        with st.container(horizontal=True, vertical_alignment="bottom"):
            st.selectbox(
                tr("Format"), FORMATS, 0, FORMATS.__getitem__, form.field("suffix"), width=160
            )
            if inference.has_maps:
                st.checkbox(tr("With attention maps"), key=form.field("maps"))
        form.submit(tr("Predict"), start, done=tr("Predicting"), type="primary")


def _predicted(dataset: Dataset, job: Predict, run: Run) -> None:
    report, workspace = Predict.result(run), session.workspace()
    st.success(trn("{count:,} row is ready.", "{count:,} rows are ready.", report.rows))
    for note in report.notes:
        st.caption(literal(note))
    download(
        tr("Download the predictions"),
        job.file_name,
        job.sender(workspace, job.file_name),
        type="primary",
    )
    if report.problems:
        st.warning(tr("Bad rows and files that were skipped: {count:,}.", count=report.problems))
        st.container(height=140).text("\n".join(report.first_problems))
        download(tr("Download the list of problems"), PROBLEMS, job.sender(workspace, PROBLEMS))


def _bring(dataset: Dataset) -> None:
    st.subheader(tr("Bring your own predictions"), anchor=False)
    if not dataset.may(Role.REVIEWER):
        st.info(tr("This needs the {needed} role in the data set.", needed=Role.REVIEWER.shown))
        return
    if latest := ImportPredictions.latest(session.workspace(), str(dataset.id)):
        job, run = latest
        if jobs.show_job(job, run):
            _brought(dataset, run)
        elif run.error and (run.job.folder / PROBLEMS).exists():
            st.caption(tr("On this page, start again and tick “Leave out bad rows”."))
            download(
                tr("Download the bad rows"), PROBLEMS, job.sender(session.workspace(), PROBLEMS)
            )
        _start_again(dataset, job, run)
        return
    st.caption(tr(dataset.task.prediction_format().help))
    on_server = _on_server(dataset, "bring")

    def start(source: Any, name: str, **options: Any) -> None:
        name = clean_name(name)
        jobs.start(ImportPredictions.of(dataset, _as_source(source), name=name, **options))

    with actions.form("data.import_predictions", about=(dataset.id, on_server)) as form:
        _source_field(form, on_server)
        with st.container(horizontal=True, vertical_alignment="bottom"):
            st.text_input(tr("Name of the model"), max_chars=100, key=form.field("name"))
            st.number_input(
                tr("Threshold for yes"),
                0.01,
                0.99,
                0.5,
                0.05,
                key=form.field("threshold"),
                width=160,
            )
        st.checkbox(tr("Leave out bad rows, and import the rest"), key=form.field("skip_bad_rows"))
        form.submit(
            tr("Import the predictions"), start, done=tr("Reading the files"), type="primary"
        )


def _brought(dataset: Dataset, run: Run) -> None:
    made = ImportPredictions.result(run)
    st.success(literal(scores.headline(dataset.models.version(made.number))))
    for note in made.notes:
        st.caption(literal(note))
    st.warning(tr(UNKNOWN_TRAINING))
    navigation.link("models", tr("Compare it, or promote it"), dataset)


def _on_server(dataset: Dataset, key: str) -> bool:
    return session.workspace().is_admin and st.toggle(
        tr("A path on the server"), key=f"server_{key}"
    )


def _source_field(form: actions.Form, on_server: bool) -> None:
    if on_server:
        st.text_input(tr("A file, a folder or a zip file"), key=form.field("source"))
    else:
        st.file_uploader(tr("Your files"), accept_multiple_files=True, key=form.field("source"))


def _as_source(given: Any) -> Source:
    if not (given.strip() if isinstance(given, str) else given):
        raise UserError(tr("Choose your files first."))
    return given if isinstance(given, str) else [(upload.name, upload) for upload in given]


def _start_again(dataset: Dataset, job: FilesJob, run: Run) -> None:
    if not run.active:
        actions.button(
            "data.clear_predictions",
            tr("Start again"),
            lambda: job.cancel(session.workspace()),
            about=(job.kind, dataset.id, str(run.created_at)),
            done=tr("Its files are deleted from the server."),
        )
