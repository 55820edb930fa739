"""The record of sign-ins, changes to accounts and roles, exports, erasures and promotions."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pandas as pd
import sqlalchemy as sa

from medrounds.store.database import Unavailable, is_unwritable
from medrounds.store.schema import audit, dataset, promotion, user

COLUMNS = ["time", "person", "action", "dataset", "detail"]


def record(
    connection: sa.Connection,
    user_id: int | None,
    action: str,
    dataset_id: int | None = None,
    detail: dict[str, Any] | None = None,
) -> None:
    """Commits or fails with the action itself. `detail` must not hold what an item says."""
    values = {"user_id": user_id, "dataset_id": dataset_id, "action": action}
    connection.execute(audit.insert(), values | {"detail": detail or {}})


@contextmanager
def logged_if_unwritable(user_id: int, action: str) -> Iterator[None]:
    """Around the record of an export or backup, which a full or read-only disk must not stop."""
    try:
        yield
    except Unavailable as error:
        if not is_unwritable(error):
            raise
        logging.warning(
            "The audit record cannot be written. It lacks: %s by user %s.", action, user_id
        )


def entries(connection: sa.Connection, dataset_id: int | None, limit: int | None) -> pd.DataFrame:
    """`COLUMNS`, newest first, of one data set or of the whole workspace."""

    def newest(table: sa.Table, *columns: str) -> sa.CursorResult[*tuple[Any, ...]]:
        query = sa.select(table.c.created_at, user.c.name, *table.c[columns])
        if dataset_id is not None:
            query = query.where(table.c.dataset_id == dataset_id)
        joined = query.select_from(table.outerjoin(user))
        return connection.execute(joined.order_by(table.c.id.desc()).limit(limit))

    names = {row.id: row.name for row in connection.execute(sa.select(*dataset.c["id", "name"]))}
    rows = [
        (time, person, action, detail.pop("dataset", None), detail)
        for time, person, action, detail in newest(audit, "action", "detail")
    ]
    # Promotions are an append-only table already, so they are read from there.
    for time, person, subject, is_rollback, version, reason in newest(
        promotion, "dataset_id", "is_rollback", "version", "reason"
    ):
        action = "rollback" if is_rollback else "promotion"
        rows.append((time, person, action, names[subject], {"version": version, "reason": reason}))
    rows.sort(key=lambda row: row[0], reverse=True)
    return pd.DataFrame(rows[:limit], columns=COLUMNS)
