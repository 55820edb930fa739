"""A person's own actions, read back from the label log for their history."""

import json
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from core.formats.imported import WHOLE_DATASET
from medrounds.scope import DatasetScope
from medrounds.store import change_feed, label_queries, log
from medrounds.store.schema import item, label_event, label_request
from medrounds.task_scope import TaskWorkspace

MOST_CHANGES = 2000
"""Of one action, this many changes are read: enough to say what it was."""


class Change(NamedTuple):
    """One answer that an action changed. A `value` of None withdrew it.

    An edit to the data set's structure, such as a class's name, has `WHOLE_DATASET` as its `item`.
    """

    item: str
    question: str
    value: Any
    before: Any


@dataclass(frozen=True)
class Action:
    """One request in the log. It `stands` while any of its changes has not been undone or replaced.

    `changes` leaves out colleagues' votes that it withdrew or brought back. `size` counts all.
    """

    id: str
    dataset_id: int
    time: datetime
    changes: list[Change]
    size: int
    is_ruling: bool
    is_undone: bool
    stands: bool


def own_actions(
    workspace: TaskWorkspace, limit: int, *, after: str | None = None, only: str | None = None
) -> list[Action]:
    """This user's latest actions in all their data sets, newest first, without imports and undos.

    `after` is the id of the last action of the previous call. `only` is the id of the one wanted.
    """
    request = label_request.c
    query = (
        sa.select(request.id)
        .filter_by(author_id=workspace.user.id, undoes=None, is_final=False)
        .where(request.dataset_id.in_([each.id for each in workspace.datasets(blinded=True)]))
        .where(~label_queries.is_import())  # Not true of a request that changed nothing, either.
        .order_by(request.created_at.desc())
        .limit(limit)
    )
    if only is not None:
        query = query.where(request.id == only)
    if after is not None:
        last = label_request.alias().c
        time = sa.select(last.created_at).where(last.id == after).scalar_subquery()
        query = query.where(request.created_at < time)
    with workspace.database.read() as connection:
        return [_read(connection, each) for each in connection.scalars(query).all()]


def read_action(dataset: DatasetScope, request_id: str) -> Action:
    """Anyone's action in this data set. The caller has checked that this user may see it."""
    with dataset.reading() as connection:
        return _read(connection, request_id)


def _read(connection: sa.Connection, request_id: str) -> Action:
    event, request = label_event.c, label_request.c
    own = event.request_id == request_id
    size = sa.select(sa.func.count()).where(own).scalar_subquery()
    holds = sa.select(event.id).where(own, ~_is_replaced()).exists()
    about = sa.select(*request["dataset_id", "created_at", "author_id"], size, holds)
    dataset_id, time, author, count, is_held, is_undone = connection.execute(
        about.add_columns(_is_undone(label_request)).where(request.id == request_id)
    ).one()
    rows = connection.execute(
        log.reversals(request_id)
        .add_columns(item.c.key, event.value.label("new"))
        .select_from(label_event.join(item).join(label_request))
        .where(change_feed.IS_PRESENT, event.lane.in_([log.RULING, log.personal_lane(author)]))
        .order_by(event.id)
        .limit(MOST_CHANGES)
    ).all()
    changes = [
        Change(
            row.key, row.question, json.loads(row.new or "null"), json.loads(row.value or "null")
        )
        for row in rows
    ]
    lanes = {row.lane for row in rows if row.key != WHOLE_DATASET}
    stands = bool(is_held and not is_undone)
    return Action(
        request_id, dataset_id, time, changes, count, lanes == {log.RULING}, bool(is_undone), stands
    )


def _is_undone(request: sa.FromClause) -> sa.Exists:
    return sa.exists().where(label_request.alias().c.undoes == request.c.id).correlate(request)


def _is_replaced() -> sa.Exists:
    """Of an event: a later one in its lane is no undo, and has not been undone."""
    later, request = label_event.alias().c, label_request.alias()
    return (
        sa.exists()
        .where(*(later[name] == label_event.c[name] for name in ("item_id", "question", "lane")))
        .where(later.seq > label_event.c.seq, later.request_id == request.c.id)
        .where(request.c.undoes.is_(None), ~_is_undone(request))
        .correlate(label_event)
    )
