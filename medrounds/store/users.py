"""Finding people by name."""

import unicodedata
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from core.common.errors import UserError
from core.common.language import tr
from medrounds.store.schema import user


@dataclass(frozen=True)
class User:
    """The person on whose behalf a workspace acts."""

    id: int
    name: str


def fold(name: str) -> str:
    """Names are the same whatever their case, width and spacing."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def find(connection: sa.Connection, name: str) -> sa.Row[*tuple[Any, ...]] | None:
    """The row of the user with this name, or None."""
    wanted = fold(name)
    return next(
        (row for row in connection.execute(user.select()) if fold(row.name) == wanted), None
    )


def person(connection: sa.Connection, name: str) -> sa.Row[*tuple[Any, ...]]:
    """Like `find`, but raises a `UserError` if there is nobody of that name."""
    if found := find(connection, name):
        return found
    raise UserError(tr("There is nobody called “{name}” in this workspace.", name=name))
