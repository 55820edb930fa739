"""Backing up the workspace, and erasing a patient or a data set."""

import os
from datetime import date
from pathlib import Path

import streamlit as st

from core.common.language import tr
from core.common.progress import silent
from medrounds.admin.erasure.erase import erase
from medrounds.background.kinds import Backup
from medrounds.data.exporting.places import free_name
from medrounds.roles import Role
from pages.ui import controls, jobs, joining
from pages.ui.text import literal
from pages.web import session


def render() -> None:
    backing_up, erasing = st.columns(2, border=True)
    with backing_up, controls.errors_shown():
        _backup()
    with erasing, controls.errors_shown():
        _erasure()


def _backup() -> None:
    workspace = session.workspace()
    st.subheader(tr("Back up"), anchor=False)
    st.caption(
        tr(
            "One zip file with every data set, its labels, images and models. People can "
            "go on labelling meanwhile. `medrounds restore FILE DIR` makes a workspace "
            "of it."
        )
    )
    if not workspace.is_admin:
        st.info(tr("An administrator makes backups."))
        return
    if latest := Backup.latest(workspace):
        if jobs.show_job(*latest):
            made = tr("The last backup made here is {path}", path=Backup.result(latest[1]))
            st.success(literal(made))
        elif latest[1].active:
            return
    usual = free_name(workspace.folder / "backups" / f"medrounds-{date.today()}.zip")
    path = st.text_input(tr("File on the server"), str(usual), help=tr("Best on another disk."))
    exists = os.path.isfile(os.path.expanduser(path := path.strip()))  # noqa: PTH111, PTH113
    # The key makes each file, and each later backup in its place, a question of its own.
    key = f"replace_{path}_{st.session_state.setdefault('backups', 0)}"
    overwrite = exists and st.checkbox(tr("This file exists. Replace it"), key=key)
    if st.button(tr("Back up"), type="primary", disabled=exists and not overwrite):
        jobs.start(Backup(path=Path(path), overwrite=overwrite))
        st.session_state["backups"] += 1
        st.rerun()


def _erasure() -> None:
    st.subheader(tr("Erase for good"), anchor=False)
    st.caption(
        tr(
            "Items, labels, history, images, snapshots and caches go, and there is no "
            "undo. Earlier backups and exports still hold the data."
        )
    )
    if done := st.session_state.pop("erased", None):
        st.success(literal(done), icon=":material/check:")
    if not session.workspace().datasets():
        return
    dataset = controls.choose_dataset()
    if not dataset.may(Role.OWNER):
        st.info(tr("Only an owner of this data set can erase from it."))
        return
    scopes = {True: tr("One patient"), False: tr("The whole data set, with its models")}
    is_one = dataset.task.has_patients and st.radio(
        tr("What"), scopes, format_func=scopes.__getitem__, horizontal=True
    )
    joining.erasure_warning(dataset, whole=not is_one)
    with st.form(f"erase_{dataset.id}_{is_one}", clear_on_submit=True, border=False):
        patient = st.text_input(tr("Patient id")) if is_one else None
        fates = {
            "retrain": tr("Retrain without the patient, then remove them"),
            "remove": tr("Remove them at once, even the live one"),
            "keep": tr("Keep them for now"),
        }
        fate = is_one and st.radio(
            tr("Model versions that learned from this patient"),
            fates,
            format_func=fates.__getitem__,
        )
        typed = st.text_input(tr("To confirm, type the data set's name"))
        if not st.form_submit_button(
            tr("Erase the patient") if is_one else tr("Erase the data set")
        ):
            return
    if typed.strip() != dataset.name:
        st.error(tr("That is not this data set's name. Nothing was erased."))
        return
    with st.spinner(tr("Erasing")):
        # Nothing is drawn meanwhile: a page that is left stops at the next thing that it draws.
        erased = erase(
            dataset,
            patient,
            models=fate == "remove",
            retrain=fate == "retrain",
            wait=False,
            progress=silent,
        )
    counts = tr(
        "Erased. Items: {items:,}. Stored files: {files:,}.", items=erased.items, files=erased.files
    )
    st.session_state["erased"] = " ".join([counts, *erased.notes])
    st.rerun()
