"""Backing up the workspace, and erasing a patient or a data set."""

import os
from datetime import date
from functools import partial
from pathlib import Path

import streamlit as st

from core.common.errors import UserError
from core.common.language import tr
from core.common.progress import silent
from medrounds.admin.erasure.erase import erase
from medrounds.background.kinds import Backup
from medrounds.data.exporting.places import free_name
from medrounds.dataset import Dataset
from medrounds.roles import Role
from pages.ui import actions, controls, jobs, joining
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

    def back_up(path: str, overwrite: bool) -> None:
        if os.path.isfile(os.path.expanduser(path.strip())) and not overwrite:  # noqa: PTH111, PTH113
            raise UserError(tr("This file exists. Choose another name, or tick the box."))
        jobs.start(Backup(path=Path(path.strip()), overwrite=overwrite))

    with actions.form("data.back_up", about=None, shown=usual) as form:
        elsewhere = tr("Best on another disk.")
        st.text_input(tr("File on the server"), str(usual), help=elsewhere, key=form.field("path"))
        st.checkbox(tr("If this file exists, replace it"), key=form.field("overwrite"))
        form.submit(tr("Back up"), back_up, done=tr("Started the backup."), type="primary")


def _erasure() -> None:
    st.subheader(tr("Erase for good"), anchor=False)
    st.caption(
        tr(
            "Items, labels, history, images, snapshots and caches go, and there is no "
            "undo. Earlier backups and exports still hold the data."
        )
    )
    if done := actions.result("data.erase"):
        st.success(literal(done), icon=":material/check:")
    if not session.workspace().datasets():
        return
    dataset = controls.choose_dataset()
    if not dataset.may(Role.OWNER):
        st.info(tr("Only an owner of this data set can erase from it."))
        return
    scopes = {True: tr("One patient"), False: tr("The whole data set, with its models")}
    is_one = dataset.task.has_patients and st.radio(
        tr("What"),
        scopes,
        format_func=scopes.__getitem__,
        horizontal=True,
        key=actions.selector("erased"),
    )
    joining.erasure_warning(dataset, whole=not is_one)
    with actions.form("data.erase", about=(dataset.id, is_one)) as form:
        if is_one:
            st.text_input(tr("Patient id"), key=form.field("patient"))
            fates = {
                "retrain": tr("Retrain without the patient, then remove them"),
                "remove": tr("Remove them at once, even the live one"),
                "keep": tr("Keep them for now"),
            }
            label = tr("Model versions that learned from this patient")
            st.radio(label, fates, format_func=fates.__getitem__, key=form.field("fate"))
        st.text_input(tr("To confirm, type the data set's name"), key=form.field("typed"))
        label = tr("Erase the patient") if is_one else tr("Erase the data set")
        form.submit(label, partial(_erase, dataset), done=tr("The erasure is complete."))


def _erase(dataset: Dataset, typed: str, patient: str | None = None, fate: str = "") -> str:
    """Returns what was erased, in words."""
    if typed.strip() != dataset.name:
        raise UserError(tr("That is not this data set's name. Nothing was erased."))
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
    return " ".join([counts, *erased.notes])
