"""Who may do what. Every check asks the database, so a change holds at once in open pages."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import sqlalchemy as sa

from core.common.errors import UserError
from core.common.language import tr, tr_noop
from medrounds.store.schema import login, membership, now, user


class Role(IntEnum):
    """A person's standing in one data set. Each role may do all that those below it may."""

    VIEWER = 1  # sees items, labels and models
    ANNOTATOR = 2  # labels, edits classes, undoes their own work
    REVIEWER = 3  # rules, sees and undoes anyone's work, runs queues, trains, exports
    OWNER = 4  # gives roles, promotes, imports, erases

    def __str__(self) -> str:
        return self.name.lower()

    @property
    def shown(self) -> str:
        names = tr_noop("viewer"), tr_noop("annotator"), tr_noop("reviewer"), tr_noop("owner")
        return tr(names[self - Role.VIEWER])

    @classmethod
    def named(cls, name: "str | Role") -> "Role":
        try:
            return cls[str(name).strip().upper()]
        except KeyError:
            choices = ", ".join(map(str, cls))
            raise UserError(
                tr("There is no role “{name}”. Choose from: {choices}.", name=name, choices=choices)
            ) from None


class SignedOutError(UserError):
    def __init__(self, message: str | None = None) -> None:
        super().__init__(message or tr("You are signed out. Sign in again to go on."))


class ForbiddenError(UserError):
    """Someone who is signed in asked for more than their role allows."""


_ROLE_HERE = sa.and_(
    membership.c.user_id == user.c.id, membership.c.dataset_id == sa.bindparam("dataset_id")
)
_STANDING = (
    sa.select(user.c.is_admin, membership.c.role)
    .select_from(user.outerjoin(membership, _ROLE_HERE))
    .where(user.c.id == sa.bindparam("user_id"), ~user.c.is_disabled)
)
_STANDING_IN_SESSION = _STANDING.where(
    sa.exists().where(
        login.c.token_hash == sa.bindparam("session"), login.c.expires_at > sa.bindparam("now")
    )
)


@dataclass(frozen=True)
class Access:
    """A user's rights, for as long as `session` (a token's hash) lasts, if there is one.

    Whoever can open the workspace's folder can read its database, so for them nothing is checked.
    """

    user_id: int
    session: str | None = None
    is_unlimited: bool = False

    def is_admin(self, connection: sa.Connection) -> bool:
        return self.is_unlimited or self._standing(connection, 0).is_admin

    def role(self, connection: sa.Connection, dataset_id: int) -> Role | None:
        """An administrator is an owner of every data set."""
        if self.is_unlimited:
            return Role.OWNER
        is_admin, role = self._standing(connection, dataset_id)
        return Role.OWNER if is_admin else role and Role.named(role)

    def require(self, connection: sa.Connection, dataset_id: int, needed: Role) -> None:
        held = self.role(connection, dataset_id)
        if held is None:
            raise ForbiddenError(tr("You have no role in this data set. Ask one of its owners."))
        if held < needed:
            raise ForbiddenError(
                tr(
                    "This needs the {needed} role, and yours here is {held}.",
                    needed=needed.shown,
                    held=held.shown,
                )
            )

    def require_signed_in(self, connection: sa.Connection) -> None:
        """Raise a `SignedOutError` if the session has ended, or the account is disabled."""
        self._standing(connection, 0)

    def require_admin(self, connection: sa.Connection) -> None:
        if not self.is_admin(connection):
            raise ForbiddenError(tr("Only an administrator of this workspace may do this."))

    def _standing(self, connection: sa.Connection, dataset_id: int) -> sa.Row[*tuple[Any, ...]]:
        query = _STANDING if self.session is None else _STANDING_IN_SESSION
        values = {"user_id": self.user_id, "session": self.session, "now": now()}
        found = connection.execute(query, values | {"dataset_id": dataset_id}).first()
        if found is None:
            raise SignedOutError
        return found
