"""The audit record, in words."""

from typing import Any

import pandas as pd
import streamlit as st

from core.common.language import tr, tr_noop
from medrounds.data.importing.changes import COUNTS, in_words
from medrounds.dataset import Dataset
from medrounds.roles import Role
from medrounds.workspace import Workspace
from pages.ui import controls
from pages.wording import TIME

ENTRIES = 2000
# What services put on record. Any other action is shown under its own name.
ACTIONS = (
    tr_noop("sign-in"),
    tr_noop("sign-in refused"),
    tr_noop("sign-out"),
    tr_noop("password set"),
    tr_noop("account created"),
    tr_noop("account disabled"),
    tr_noop("account enabled"),
    tr_noop("invitation"),
    tr_noop("email set"),
    tr_noop("administrator set"),
    tr_noop("sessions revoked"),
    tr_noop("role set"),
    tr_noop("queue created"),
    tr_noop("queue opened"),
    tr_noop("queue closed"),
    tr_noop("undo"),
    tr_noop("import"),
    tr_noop("export"),
    tr_noop("model export"),
    tr_noop("erasure"),
    tr_noop("backup"),
    tr_noop("promotion"),
    tr_noop("rollback"),
    tr_noop("moved to PostgreSQL"),
    tr_noop("story export"),
    tr_noop("PACS search"),
    tr_noop("predictions imported"),
    tr_noop("token created"),
    tr_noop("token revoked"),
    tr_noop("story link"),
    tr_noop("story link withdrawn"),
    tr_noop("story deleted"),
    tr_noop("sample story"),
)
DETAILS = {
    "of": tr_noop("Person"),
    "role": tr_noop("Role"),
    "admin": tr_noop("Administrator"),
    "email": tr_noop("Email"),
    "queue": tr_noop("Queue"),
    "by": tr_noop("Signed in by"),
    "address": tr_noop("From the address"),
    "answers": tr_noop("Answers changed"),
    "since": tr_noop("Since"),
    "change": tr_noop("Id of the change"),
    "version": tr_noop("Version"),
    "reason": tr_noop("Reason"),
    "format": tr_noop("Format"),
    "options": tr_noop("Options"),
    "dataset": tr_noop("Data set"),
    "files": tr_noop("Files"),
    "patients": tr_noop("Patients"),
    "keep_rare": tr_noop("With rare entities"),
}
"""The names of an entry's details. Any other is shown under its own name."""
WAYS_IN = tr_noop("link"), tr_noop("password"), tr_noop("single sign-on"), tr_noop("invitation")


def dataset_record(dataset: Dataset) -> None:
    """Draw the latest audit entries of one data set."""
    _record(dataset.members.record(ENTRIES))


def workspace_record(workspace: Workspace) -> None:
    """Draw the latest audit entries of the whole workspace."""
    _record(workspace.people.record(ENTRIES))


def _record(entries: pd.DataFrame) -> None:
    if entries.empty:
        st.info(tr("Nothing is on record yet."))
        return
    entries = entries.assign(action=entries["action"].map(tr))
    if actions := st.multiselect(
        tr("Only these actions"), sorted(set(entries["action"])), placeholder=tr("Every action")
    ):
        entries = entries[entries["action"].isin(actions)]
    table = entries.assign(detail=entries["detail"].map(_details)).fillna(
        {"person": "", "dataset": ""}
    )
    names = [tr("Time (UTC)"), tr("Person"), tr("Action"), tr("Data set"), tr("Details")]
    st.dataframe(
        table.set_axis(names, axis=1),
        hide_index=True,
        height=controls.table_height(len(table), 490),
        column_config={names[0]: TIME},
    )
    if len(entries) == ENTRIES:
        st.caption(tr("The latest {most:,}. `medrounds audit` prints more.", most=ENTRIES))


def _details(detail: dict[str, Any]) -> str:
    counted = [in_words(detail)] if COUNTS.keys() & detail.keys() else []
    others = {n: value for n, value in detail.items() if n not in COUNTS and value not in ("", [])}
    return " · ".join([*counted, *(_detail(*each) for each in others.items())])


def _detail(name: str, value: Any) -> str:
    if name == "role":
        value = Role.named(value).shown if value else tr("no role")
    elif value is None:
        value = tr("none")
    elif isinstance(value, bool):
        value = tr("Yes") if value else tr("No")
    elif isinstance(value, list):
        value = ", ".join(map(str, value))
    elif name == "by" and value in WAYS_IN:
        value = tr(value)
    return tr("{name}: {value}", name=tr(DETAILS.get(name, name)), value=value)
