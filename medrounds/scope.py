"""What a service is given: a workspace or one data set, and the user whose rights apply.

A scope reaches the database and checks permissions, and knows nothing of tasks or services.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import cached_property
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from core.common.files import FileStore
from medrounds.roles import Access, Role
from medrounds.store import audit as audit_log
from medrounds.store import label_queries, schema
from medrounds.store.database import Database
from medrounds.store.users import User

DATABASE_FILE = "annotations.db"
URL_FILE = "database.url"
"""Holds the database's address, once the workspace has moved to PostgreSQL."""
GIVE_WAY_SECONDS = 0.06


class WorkspaceScope:
    """A workspace's folder and database, as one user may use them."""

    folder: Path
    files: FileStore
    cache: Path
    database: Database
    user: User
    access: Access

    @cached_property
    def identity(self) -> str:
        """Differs between workspaces, also if one is made anew where another used to be."""
        return str(self.database.scalar(sa.select(sa.func.min(schema.user.c.created_at))))

    @property
    def is_admin(self) -> bool:
        """Whether this user administers the workspace."""
        with self.database.read() as connection:
            return self.access.is_admin(connection)

    def require_admin(self) -> None:
        """Raise unless this user is still signed in and administers the workspace."""
        with self.database.read() as connection:
            self.access.require_admin(connection)

    @contextmanager
    def write(self, audit: str | None = None, **detail: Any) -> Iterator[sa.Connection]:
        """A transaction that needs an administrator. Within a data set, use `Dataset.write`.

        With `audit`, that action goes on record with it.
        """
        with self.database.write() as connection:
            self.access.require_admin(connection)
            if audit:
                audit_log.record(connection, self.user.id, audit, detail=detail)
            yield connection

    def audit(self, action: str, **detail: Any) -> None:
        """Check for an administrator, and put on record an action that writes nothing else."""
        self.require_admin()
        with audit_log.logged_if_unwritable(self.user.id, action), self.write(action, **detail):
            pass

    def give_way(self) -> None:
        """Call between the short transactions of a long job, to let in whoever is labelling."""
        request = schema.label_request.c
        lately = sa.exists().where(
            request.created_at > schema.now() - timedelta(minutes=1),
            request.dataset_id == schema.dataset.c.id,
            ~schema.dataset.c.is_hidden,
            ~label_queries.is_import(),
        )
        if self.database.is_sqlite and self.database.scalar(sa.select(lately)):
            time.sleep(GIVE_WAY_SECONDS)


class DatasetScope:
    """One data set, as one user may use it.

    Two scopes of the same data set are equal whoever holds them, so a cache serves every user.
    """

    def __init__(self, workspace: WorkspaceScope, id: int, name: str, is_sample: bool) -> None:
        self.workspace = workspace
        self.id = id
        self.name = name
        self.is_sample = is_sample

    def __eq__(self, other: object) -> bool:
        return isinstance(other, DatasetScope) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    @property
    def _key(self) -> tuple[Database, int]:
        return self.workspace.database, self.id

    def held_out_splits(self) -> tuple[str, ...]:
        """The splits whose labels only tune and score a model, and are never trained on."""
        return "dev", "test"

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
