"""Managing accounts, and people's roles in data sets."""

import re
import unicodedata
from typing import Any

import pandas as pd
import sqlalchemy as sa

from core.common.errors import UserError
from core.common.language import tr
from medrounds.roles import Role
from medrounds.scope import DatasetScope, WorkspaceScope
from medrounds.settings import Settings
from medrounds.store import audit, tickets
from medrounds.store.schema import audit as audit_table
from medrounds.store.schema import dataset as dataset_table
from medrounds.store.schema import login, membership, now, ticket, user, work_queue
from medrounds.store.users import find, fold, person
from medrounds.team import accounts

MOST_NAME_CHARACTERS = 100
DEFAULT_ADDRESS = "http://127.0.0.1:8501"


def clean_name(name: str) -> str:
    name = " ".join(name.split())
    # Control and format characters are unseen, and would let one name pass for another.
    unseen = any(unicodedata.category(character) in ("Cc", "Cf", "Cs") for character in name)
    if unseen or not 0 < len(name) <= MOST_NAME_CHARACTERS:
        raise UserError(
            tr("This needs a name of 1 to {most} visible characters.", most=MOST_NAME_CHARACTERS)
        )
    return name


def invitation_link(token: str, address: str | None = None) -> str:
    site = address or Settings().public_url or DEFAULT_ADDRESS
    return f"{site.rstrip('/')}/invitation?token={token}"


class People:
    """The workspace's accounts. All of this needs an administrator."""

    def __init__(self, workspace: WorkspaceScope) -> None:
        self._workspace = workspace

    def table(self) -> pd.DataFrame:
        """A row for each account, with its sessions and roles."""
        sessions = sa.select(sa.func.count()).where(
            login.c.user_id == user.c.id, login.c.kind == "session", login.c.expires_at > now()
        )
        last_sign_in = sa.select(sa.func.max(audit_table.c.created_at)).where(
            audit_table.c.user_id == user.c.id, audit_table.c.action == "sign-in"
        )
        query = sa.select(
            *user.c["name", "email", "is_admin", "is_disabled"],
            user.c.password_hash.is_not(None).label("has_password"),
            sessions.scalar_subquery().label("sessions"),
            last_sign_in.scalar_subquery().label("last_sign_in"),
        )
        held = sa.select(user.c.name, dataset_table.c.name, membership.c.role).select_from(
            membership.join(user).join(dataset_table)
        )
        with self._workspace.database.read() as connection:
            self._workspace.access.require_admin(connection)
            table = pd.DataFrame(connection.execute(query.order_by(user.c.id)).all())
            roles: dict[str, dict[str, str]] = {name: {} for name in table["name"]}
            for name, dataset, role in connection.execute(held):
                roles.setdefault(name, {})[dataset] = role
        return table.assign(roles=[roles[name] for name in table["name"]])

    def add(self, name: str, *, email: str | None = None, admin: bool = False) -> str:
        """Create an account, and return the token of its invitation: see `invitation_link`."""
        name = clean_name(name)
        with self._workspace.write() as connection:
            if taken := find(connection, name):
                raise UserError(tr("There is already someone called “{name}”.", name=taken.name))
            values = {
                "name": name,
                "is_admin": admin,
                "email": _free_email(connection, email, name),
            }
            user_id = connection.execute(user.insert().returning(user.c.id), values).scalar_one()
            self._record(connection, "account created", name, admin=admin)
            return accounts.issue_token(connection, user_id, "invitation")

    def invite(self, name: str) -> str:
        """A new invitation, with which the person chooses a password, or replaces a lost one."""
        with self._workspace.write() as connection:
            found = person(connection, name)
            if found.is_disabled:
                raise UserError(
                    tr("The account “{name}” is disabled. Enable it first.", name=found.name)
                )
            self._record(connection, "invitation", found.name)
            return accounts.issue_token(connection, found.id, "invitation")

    def set_password(self, name: str, password: str) -> None:
        """Set someone's password, which ends all their sessions and tokens."""
        hashed = accounts.hash_password(password)
        with self._workspace.write() as connection:
            found = person(connection, name)
            accounts.set_password(connection, found.id, hashed)
            self._record(connection, "password set", found.name)

    def set_email(self, name: str, email: str | None) -> None:
        """The address by which single sign-on knows the person."""
        with self._workspace.write() as connection:
            found = person(connection, name)
            address = _free_email(connection, email, found.name)
            _update(connection, found, email=address, sso_subject=None)
            self._record(connection, "email set", found.name, email=address)

    def set_admin(self, name: str, admin: bool) -> None:
        """Make someone an administrator, or stop them being one."""
        with self._workspace.write() as connection:
            found = self._someone_else(connection, name)
            _update(connection, found, is_admin=admin)
            self._record(connection, "administrator set", found.name, admin=admin)

    def set_disabled(self, name: str, disabled: bool) -> None:
        """A disabled person is signed out at once. Their labels stay."""
        with self._workspace.write() as connection:
            found = self._someone_else(connection, name)
            _update(connection, found, is_disabled=disabled)
            if disabled:
                connection.execute(login.delete().filter_by(user_id=found.id))
                tickets.release(connection, ticket.c.holder_id == found.id)
            self._record(connection, f"account {'disabled' if disabled else 'enabled'}", found.name)

    def sign_out(self, name: str) -> None:
        """End all of the person's sessions, links, invitations and tokens."""
        with self._workspace.write() as connection:
            found = person(connection, name)
            connection.execute(login.delete().filter_by(user_id=found.id))
            self._record(connection, "sessions revoked", found.name)

    def record(self, limit: int | None = None) -> pd.DataFrame:
        """The whole workspace's audit record, newest first."""
        with self._workspace.database.read() as connection:
            self._workspace.access.require_admin(connection)
            return audit.entries(connection, None, limit)

    def _someone_else(self, connection: sa.Connection, name: str) -> sa.Row[*tuple[Any, ...]]:
        found = person(connection, name)
        if found.name == accounts.OWNER or found.id == self._workspace.user.id:
            raise UserError(tr("This cannot be done to the workspace's owner, or to yourself."))
        return found

    def _record(self, connection: sa.Connection, action: str, name: str, **detail: Any) -> None:
        audit.record(connection, self._workspace.user.id, action, detail={"of": name} | detail)


class Members:
    """Who has which role in a data set. All of this needs one of its owners."""

    def __init__(self, dataset: DatasetScope) -> None:
        self._dataset = dataset

    def roles(self) -> dict[str, Role | None]:
        """Everyone who could be given a role, and theirs. Administrators need none."""
        here = (membership.c.user_id == user.c.id) & (membership.c.dataset_id == self._dataset.id)
        query = (
            sa.select(user.c.name, membership.c.role)
            .outerjoin(membership, here)
            .where(~user.c.is_admin, ~user.c.is_disabled)
            .order_by(user.c.id)
        )
        with self._dataset.reading(Role.OWNER) as connection:
            return {name: role and Role.named(role) for name, role in connection.execute(query)}

    def set_role(self, name: str, role: Role | str | None) -> None:
        """None takes the person out of the data set. Their labels stay.

        Someone who may no longer label hands their queue items back.
        """
        given = None if role is None else str(Role.named(role))
        with self._dataset.write(Role.OWNER, "role set", of=name, role=given) as connection:
            key = {"dataset_id": self._dataset.id, "user_id": person(connection, name).id}
            connection.execute(membership.delete().filter_by(**key))
            if given:
                connection.execute(membership.insert().values(role=given, **key))
            if given is None or Role.named(given) < Role.ANNOTATOR:
                queues = sa.select(work_queue.c.id).filter_by(dataset_id=self._dataset.id)
                here = ticket.c.work_queue_id.in_(queues)
                tickets.release(connection, here, ticket.c.holder_id == key["user_id"])

    def record(self, limit: int | None = None) -> pd.DataFrame:
        """This data set's audit record, newest first."""
        with self._dataset.reading(Role.OWNER) as connection:
            return audit.entries(connection, self._dataset.id, limit)


def _update(connection: sa.Connection, found: sa.Row[*tuple[Any, ...]], **values: Any) -> None:
    connection.execute(user.update().filter_by(id=found.id).values(values))


def _free_email(connection: sa.Connection, email: str | None, name: str) -> str | None:
    if not (address := fold(email or "")):
        return None
    if not (address.isprintable() and re.fullmatch(r"[^@\s]{1,64}@[^@\s]{1,255}", address)):
        raise UserError(tr("“{email}” is not an email address.", email=email))
    others = sa.select(user.c.name).where(user.c.email == address, user.c.name != name)
    if taken := connection.scalar(others):
        raise UserError(
            tr("{address} is already the address of “{taken}”.", address=address, taken=taken)
        )
    return address
