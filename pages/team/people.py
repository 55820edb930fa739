"""Accounts and roles. A person's name never changes, so it serves as their id."""

from functools import partial
from typing import Any
from urllib.parse import urlsplit

import pandas as pd
import streamlit as st

from core.common.language import tr
from medrounds.dataset import Dataset
from medrounds.roles import Role
from medrounds.settings import Settings
from medrounds.team.accounts import OWNER
from medrounds.team.people import People, clean_name, invitation_link
from medrounds.workspace import Workspace
from pages.ui import actions
from pages.wording import TIME

NO_ROLE = "none"


def accounts(workspace: Workspace) -> None:
    """Draw the table of accounts, and the forms that add and manage them."""
    people = workspace.people
    # Changed in place, so that no rerun can come between making a link and keeping it.
    links: dict[str, str] = st.session_state.setdefault("invitation_links", {})
    listing, forms = st.columns([2, 1], gap="large")
    table = people.table()
    with forms:
        _add(people, links)
    with forms, st.container(border=True):
        name = st.selectbox(
            tr("Account"),
            table["name"],
            index=None,
            placeholder=tr("Choose someone"),
            key=actions.selector("account"),
        )
        if name is not None:
            _manage(workspace, name, links)
    with listing:
        for name, link in links.items():
            st.text(tr("Send {name} this link. It works once, within 7 days.", name=name))
            st.code(link, language=None, wrap_lines=True)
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


def _add(people: People, links: dict[str, str]) -> None:
    def add(name: str, email: str) -> str:
        return _keep_link(links, clean_name(name), people.add(name, email=email))

    with actions.form("team.add_person", about=None, border=True) as form:
        st.text_input(tr("Name of a new person"), max_chars=100, key=form.field("name"))
        only = tr("Only for single sign-on")
        st.text_input(tr("Email"), placeholder=only, key=form.field("email"))
        form.submit(
            tr("Add and invite"),
            add,
            done=lambda name: tr("Added {name}. Send them the link.", name=name),
            type="primary",
        )


def _keep_link(links: dict[str, str], name: str, token: str) -> str:
    here = urlsplit(st.context.url or "")
    site = Settings().public_url or f"{here.scheme}://{here.netloc}"
    links.clear()
    links[name] = invitation_link(token, site)
    return name


def _manage(workspace: Workspace, name: str, links: dict[str, str]) -> None:
    people = workspace.people

    def stored(column: str) -> Any:
        value = people.table().set_index("name").loc[name, column]
        return "" if pd.isna(value) else value

    def switch(column: str) -> dict[str, Any]:
        is_fixed = name in (OWNER, workspace.user.name)
        why = tr("This cannot be done to the workspace's owner, or to yourself.")
        state = {"about": name, "shown": stored(column), "now": partial(stored, column)}
        return state | {"disabled": is_fixed, "help": why if is_fixed else None}

    disabled, admin = switch("is_disabled"), switch("is_admin")
    with st.container(horizontal=True, gap="xsmall"):
        actions.button(
            "team.invite",
            tr("New invitation"),
            lambda: _keep_link(links, name, people.invite(name)),
            about=name,
            done=tr("Made a new invitation for {name}.", name=name),
        )
        _sign_out(workspace, name, stored("has_password"))
        actions.button(
            "team.disable",
            tr("Enable") if disabled["shown"] else tr("Disable"),
            partial(people.set_disabled, name, not disabled["shown"]),
            done=tr("Enabled {name}.", name=name)
            if disabled["shown"]
            else tr("Disabled {name}.", name=name),
            **disabled,
        )
        actions.button(
            "team.set_admin",
            tr("End administrator rights") if admin["shown"] else tr("Make administrator"),
            partial(people.set_admin, name, not admin["shown"]),
            done=tr("{name} is no longer an administrator.", name=name)
            if admin["shown"]
            else tr("{name} is an administrator now.", name=name),
            **admin,
        )
    email = stored("email")
    with (
        actions.form("team.email", about=name, shown=email, now=partial(stored, "email")) as form,
        st.container(horizontal=True, vertical_alignment="bottom"),
    ):
        st.text_input(tr("Their email"), email, key=form.field("email"))
        saved = tr("Saved the email address of {name}.", name=name)
        form.submit(tr("Save"), partial(people.set_email, name), done=saved)


def _sign_out(workspace: Workspace, name: str, has_password: bool) -> None:
    label, place = tr("Sign out everywhere"), st.container(width="content")
    if name == workspace.user.name:
        place, label = place.popover(label), tr("Yes, sign me out")
        place.warning(
            tr("This signs you out here too. You will need your password to come back.")
            if has_password
            else tr(
                "This signs you out here too, and you have no password. Set one first with a new "
                "invitation, or you may be locked out until the server is restarted."
            )
        )
    with place:
        actions.button(
            "team.sign_out",
            label,
            partial(workspace.people.sign_out, name),
            about=name,
            done=tr("Signed {name} out everywhere.", name=name),
        )


def roles(dataset: Dataset) -> None:
    """Draw each person's role in the data set. A click changes it at once, unless it is one's own."""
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
        with st.container(horizontal=True, vertical_alignment="center"):
            st.text(name, width=240)
            if name == dataset.workspace.user.name:
                _own_role(dataset, name)
                continue
            saving = actions.on_change(
                "team.role",
                partial(_set_role, dataset, name),
                about=(dataset.id, name),
                shown=role,
                now=partial(_role_of, dataset, name),
                done=str,
            )
            _role_choice(role, **saving)


def _own_role(dataset: Dataset, name: str) -> None:
    st.text(_role_name(str(Role.OWNER)))
    with (
        st.popover(tr("Change my own role")),
        actions.form("team.own_role", about=dataset.id) as form,
    ):
        st.warning(tr("Only another owner or an administrator can make you an owner again."))
        _role_choice(Role.OWNER, key=form.field("role"))
        form.submit(tr("Yes, change it"), partial(_set_role, dataset, name), done=str)


def _role_choice(role: Role | None, **options: Any) -> None:
    st.segmented_control(
        tr("Role"),
        [NO_ROLE, *map(str, Role)],
        default=str(role or NO_ROLE),
        format_func=_role_name,
        required=True,
        label_visibility="collapsed",
        **options,
    )


def _role_of(dataset: Dataset, name: str) -> Role | None:
    return dataset.members.roles().get(name)


def _role_name(role: str) -> str:
    return (tr("no role") if role == NO_ROLE else Role.named(role).shown).capitalize()


def _set_role(dataset: Dataset, name: str, role: str) -> str:
    """Returns the report."""
    dataset.members.set_role(name, None if role == NO_ROLE else role)
    return tr(
        "{person} in “{name}”: {role}.", person=name, name=dataset.name, role=_role_name(role)
    )
