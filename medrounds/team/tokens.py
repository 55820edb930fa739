"""Tokens with which a person's programs use the HTTP interface. Only their hashes are stored."""

import secrets
from datetime import timedelta

import pandas as pd
import sqlalchemy as sa

from core.common.errors import UserError
from core.common.language import tr
from medrounds.scope import WorkspaceScope
from medrounds.store import audit
from medrounds.store.schema import login, now, user
from medrounds.store.users import person
from medrounds.team.accounts import API, digest
from medrounds.team.people import clean_name

PREFIX = "mrd_"
"""It lets a scanner for secrets recognise a token that was committed by mistake."""
DAYS, MOST_DAYS, MOST_TOKENS = 90, 366, 20


class Tokens:
    """A token has its holder's roles as they stand, until it expires or is revoked."""

    def __init__(self, workspace: WorkspaceScope) -> None:
        self._workspace, self._user = workspace, workspace.user

    def create(self, name: str, days: float = DAYS) -> str:
        """Make a token for this user, and return it. It cannot be shown again."""
        name, token = clean_name(name), PREFIX + secrets.token_urlsafe(32)
        if not 0 < days <= MOST_DAYS:
            raise UserError(tr("A token lasts from 1 to {most} days.", most=MOST_DAYS))
        own = login.c.user_id == self._user.id, login.c.kind == API
        with self._workspace.database.write() as connection:
            self._workspace.access.require_signed_in(connection)
            connection.execute(login.delete().where(*own, login.c.expires_at <= now()))
            names = connection.scalars(sa.select(login.c.name).where(*own)).all()
            if name in names:
                raise UserError(tr("There is a token called “{name}” already.", name=name))
            if len(names) >= MOST_TOKENS:
                raise UserError(tr("A person holds at most {most} tokens.", most=MOST_TOKENS))
            values = {"user_id": self._user.id, "kind": API, "name": name}
            expiry = now() + timedelta(days=days)
            connection.execute(
                login.insert().values(token_hash=digest(token), expires_at=expiry, **values)
            )
            audit.record(
                connection, self._user.id, "token created", detail={"name": name, "days": days}
            )
        return token

    def table(self, *, everyone: bool = False) -> pd.DataFrame:
        """`person`, `name` and `expires_at` of valid tokens. `everyone`'s needs an administrator."""
        query = (
            sa.select(user.c.name, *login.c["name", "expires_at"])
            .join_from(login, user)
            .where(login.c.kind == API, login.c.expires_at > now())
            .where(sa.true() if everyone else user.c.id == self._user.id)
            .order_by(user.c.name, login.c.name)
        )
        access = self._workspace.access
        with self._workspace.database.read() as connection:
            (access.require_admin if everyone else access.require_signed_in)(connection)
            rows = connection.execute(query).all()
        return pd.DataFrame(rows, columns=["person", "name", "expires_at"])

    def revoke(self, name: str, of: str | None = None) -> None:
        """End one of this user's tokens at once. An administrator may name whose it is."""
        access = self._workspace.access
        with self._workspace.database.write() as connection:
            (access.require_admin if of else access.require_signed_in)(connection)
            holder = person(connection, of) if of else self._user
            own = login.delete().filter_by(user_id=holder.id, kind=API, name=clean_name(name))
            if not connection.execute(own).rowcount:
                raise UserError(
                    tr("{person} has no token called “{name}”.", person=holder.name, name=name)
                )
            detail = {"name": name, "of": holder.name}
            audit.record(connection, self._user.id, "token revoked", detail=detail)
