"""A search of the PACS. What it finds is fetched, and then checked like uploaded files."""

import re
from datetime import date

import pandas as pd
import streamlit as st

from core.common.language import tr, trn
from medrounds.background.imports import Import
from medrounds.background.kinds import PacsSearch
from medrounds.data import importing
from medrounds.data.pacs.query import Found, Query, address, dicom_task
from medrounds.workspace import Workspace
from pages.ui import actions, controls, jobs
from pages.ui.text import literal
from pages.web import session

FIRST_DAY = date(1980, 1, 1)


def render() -> None:
    """Draw the form and, beside it, this administrator's latest search."""
    workspace = session.workspace()
    if not workspace.is_admin:
        st.info(tr("Only an administrator can search the PACS."))
        return
    if (url := address()) is None:
        st.info(
            tr(
                "No PACS is set. Start the server with its DICOMweb address in "
                "`MEDROUNDS_PACS_URL`, and an account in `MEDROUNDS_PACS_USER` and "
                "`MEDROUNDS_PACS_PASSWORD`."
            )
        )
        return
    latest = PacsSearch.latest(workspace)
    form, results = st.columns([1, 2.6], gap="large")
    with form:
        _form(workspace, latest[0] if latest else None)
        st.caption(literal(url))
    with results:
        if latest is None:
            st.info(tr("A search lists the studies, and fetches no image until you ask."))
        elif jobs.show_job(*latest):
            _found(workspace, latest[0], PacsSearch.result(latest[1]), latest[1].id)


def _form(workspace: Workspace, last: PacsSearch | None) -> None:
    def search(
        name: str, patients: str, since: date | None, until: date | None, any_part: bool
    ) -> None:
        ids = re.split(r"[\n,，、;；]", patients) if patients.strip() else None
        importing.target(workspace, dicom_task(workspace).name, name := name.strip())
        jobs.start(PacsSearch(name=name, query=Query.of(ids, since, until, any_part)))

    query = last.query if last else Query()
    with actions.form("pacs.search", about=None) as form:
        st.text_area(
            tr("Patients’ ids"),
            "\n".join(query.patients or []),
            placeholder=tr("One on each line. Leave it empty for all patients of those days."),
            key=form.field("patients"),
        )
        days = {"since": tr("First day"), "until": tr("Last day")}
        for column, (name, label) in zip(st.columns(2), days.items(), strict=True):
            day, key = getattr(query, name), form.field(name)
            column.date_input(label, day, FIRST_DAY, key=key, format="YYYY-MM-DD")
        st.text_input(
            tr("Name of the data set"),
            last.name if last else "",
            help=tr("With an existing name, only the images that it lacks are fetched."),
            key=form.field("name"),
        )
        label = tr("Include images tagged as another body part")
        st.checkbox(label, query.any_part, key=form.field("any_part"))
        form.submit(tr("Search the PACS"), search, done=tr("The search has begun."))


def _found(workspace: Workspace, search: PacsSearch, found: Found, run_id: int) -> None:
    def fetch() -> None:
        jobs.start(Import.of_pacs(workspace, search.name, found))
        search.cancel(workspace)
        st.query_params["view"] = "import"

    st.markdown(f"**{literal(found.summary())}**")
    for note in found.notes():
        st.caption(literal(note))
    if found.studies:
        headers = [tr("Patient"), tr("Date"), tr("Description")]
        headers += [tr("New images"), tr("Already imported"), tr("Not fetched")]
        rows = [
            [
                each.patient,
                each.date,
                each.description,
                len(each.new),
                each.held,
                len(each.left_out),
            ]
            for each in found.studies
        ]
        height = controls.table_height(len(rows), 400)
        st.dataframe(pd.DataFrame(rows, columns=headers), hide_index=True, height=height)
    if found.new_images:
        label = trn(
            "Fetch {count:,} image for “{name}”",
            "Fetch {count:,} images for “{name}”",
            found.new_images,
            name=search.name,
        )
        done = tr("The images are being fetched. Check them, and then import them.")
        actions.button("pacs.fetch", literal(label), fetch, about=run_id, done=done, type="primary")
