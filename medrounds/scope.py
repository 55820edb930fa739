"""The checked ways into a data set's rows, through which all of its services go."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from medrounds.team import audit as audit_log
from medrounds.team.roles import Role

if TYPE_CHECKING:
    from medrounds.workspace import Workspace


class Guarded:
    workspace: "Workspace"
    id: int
    name: str

    def may(self, role: Role) -> bool:
        """Whether this user has that role here, or a higher one. For choosing what to offer."""
        with self.workspace.database.read() as connection:
            held = self.workspace.access.role(connection, self.id)
        return held is not None and held >= role

    def require(self, role: Role) -> None:
        """Raise unless this user is still signed in and has that role here, or a higher one."""
        if not self.workspace.access.is_unlimited:
            with self.workspace.database.read() as connection:
                self.workspace.access.require(connection, self.id, role)

    @contextmanager
    def write(
        self, needed: Role, audit: str | None = None, **detail: Any
    ) -> Iterator[sa.Connection]:
        """A transaction that needs that role. With `audit`, that action goes on record with it."""
        with self.workspace.database.write() as connection:
            self.workspace.access.require(connection, self.id, needed)
            if audit:
                detail = {"dataset": self.name} | detail
                audit_log.record(connection, self.workspace.user.id, audit, self.id, detail)
            yield connection

    def audit(self, role: Role, action: str, /, **detail: Any) -> None:
        """Check `role` and put on record an action that writes nothing else, such as an export."""
        self.require(role)
        with (
            audit_log.logged_if_unwritable(self.workspace.user.id, action),
            self.write(role, action, **detail),
        ):
            pass

    @contextmanager
    def reading(self, role: Role = Role.VIEWER) -> Iterator[sa.Connection]:
        """A connection for reads that need `role`."""
        with self.workspace.database.read() as connection:
            self.workspace.access.require(connection, self.id, role)
            yield connection
