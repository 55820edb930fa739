"""Accounts, roles and the audit record."""

from collections.abc import Callable
from functools import partial
from urllib.parse import urlsplit

import pandas as pd
import streamlit as st

from core.common.language import tr, tr_noop
from medrounds.dataset import Dataset
from medrounds.roles import Role
from medrounds.settings import Settings
from medrounds.team.people import People, invitation_link
from medrounds.workspace import Workspace
from pages.review.wording import TIME
from pages.ui import controls

ENTRIES = 2000
NO_ROLE = "none"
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
    tr_noop("story link"),
    tr_noop("story link withdrawn"),
    tr_noop("story deleted"),
    tr_noop("sample story"),
)


def accounts(workspace: Workspace) -> None:
    """Draw the table of accounts, and the forms that add and manage them."""
    people = workspace.people
    listing, actions = st.columns([2, 1], gap="large")
    with actions:
        _add(people)
    table = people.table()
    with actions, st.container(border=True):
        name = st.selectbox(
            tr("Account"), table["name"], index=None, placeholder=tr("Choose someone")
        )
        if name is not None:
            _manage(people, table.set_index("name", drop=False).loc[name])
    with listing:
        if invitation := st.session_state.pop("invitation", None):
            st.text(tr("Send {name} this link. It works once, within 7 days.", name=invitation[0]))
            st.code(invitation[1], language=None, wrap_lines=True)
        held = [
            ", ".join(
                tr("{role} of {name}", role=Role.named(role).shown, name=name)
                for name, role in each.items()
            )
            for each in table["roles"]
        ]
        shown = {
            tr("User name"): table["name"],
            tr("Email"): table["email"].fillna(""),
            tr("Roles"): pd.Series(held).mask(table["is_admin"], tr("administrator")),
            tr("Password"): table["has_password"],
            tr("Disabled"): table["is_disabled"],
            tr("Sessions"): table["sessions"],
            tr("Last sign-in (UTC)"): pd.to_datetime(table["last_sign_in"]),
        }
        st.dataframe(
            shown, hide_index=True, column_config={tr("Last sign-in (UTC)"): TIME}, placeholder=""
        )


def _add(people: People) -> None:
    with st.form("add_person", clear_on_submit=True):
        name = st.text_input(tr("Name of a new person"), max_chars=100)
        email = st.text_input(tr("Email"), placeholder=tr("Only for single sign-on"))
        if st.form_submit_button(tr("Add and invite"), type="primary"):
            with controls.errors_shown():
                _keep_invitation(name, people.add(name, email=email))


def _manage(people: People, account: pd.Series) -> None:
    name, admin, disabled = account["name"], account["is_admin"], account["is_disabled"]
    actions: dict[str, Callable[[], object]] = {
        tr("New invitation"): lambda: _keep_invitation(name, people.invite(name)),
        tr("Sign out everywhere"): partial(people.sign_out, name),
        tr("Enable") if disabled else tr("Disable"): partial(
            people.set_disabled, name, not disabled
        ),
        tr("End administrator rights") if admin else tr("Make administrator"): partial(
            people.set_admin, name, not admin
        ),
    }
    with st.container(horizontal=True, gap="xsmall"):
        for label, action in actions.items():
            st.button(label, on_click=controls.attempt(action, tr("Done.")))
    key = f"email_{name}"
    save = controls.attempt(lambda: people.set_email(name, st.session_state[key]), tr("Saved."))
    email = "" if pd.isna(account["email"]) else account["email"]
    st.text_input(tr("Their email"), email, key=key, on_change=save)


def _keep_invitation(name: str, token: str) -> None:
    here = urlsplit(st.context.url or "")
    site = Settings().public_url or f"{here.scheme}://{here.netloc}"
    st.session_state["invitation"] = name, invitation_link(token, site)


def roles(dataset: Dataset) -> None:
    """Draw each person's role in the data set. A click changes it at once."""
    held = dataset.members.roles()
    if not held:
        st.info(tr("Nobody else has an account yet. An administrator adds people under Accounts."))
        return
    st.caption(
        tr(
            "A viewer looks. An annotator also labels. A reviewer also rules, runs queues, trains and "
            "exports. An owner also gives roles, promotes, imports and erases. Administrators own all."
        )
    )
    for name, role in held.items():
        key = f"role_{dataset.id}_{name}"
        st.session_state[key] = str(role or NO_ROLE)
        with st.container(horizontal=True, vertical_alignment="center"):
            st.text(name, width=240)
            st.segmented_control(
                tr("Role"),
                [NO_ROLE, *map(str, Role)],
                format_func=_role_name,
                key=key,
                required=True,
                on_change=controls.attempt(partial(_set_role, dataset, name, key)),
                label_visibility="collapsed",
            )


def _role_name(role: str) -> str:
    return (tr("no role") if role == NO_ROLE else Role.named(role).shown).capitalize()


def _set_role(dataset: Dataset, name: str, key: str) -> None:
    chosen = st.session_state[key]
    dataset.members.set_role(name, None if chosen == NO_ROLE else chosen)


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
    details = [
        ", ".join(f"{name}: {value}" for name, value in detail.items() if value not in ("", []))
        for detail in entries["detail"]
    ]
    table = entries.assign(detail=details).fillna({"person": "", "dataset": ""})
    names = [tr("Time (UTC)"), tr("Person"), tr("Action"), tr("Data set"), tr("Details")]
    st.dataframe(
        table.set_axis(names, axis=1), hide_index=True, height=490, column_config={names[0]: TIME}
    )
    if len(entries) == ENTRIES:
        st.caption(tr("The latest {most:,}. `medrounds audit` prints more.", most=ENTRIES))
