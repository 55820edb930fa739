"""Recording and undoing people's decisions, for every task."""

import uuid
from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from core.common.errors import UserError
from core.common.language import tr
from core.formats.imported import WHOLE_DATASET
from medrounds.roles import Role
from medrounds.scope import DatasetScope
from medrounds.store import audit, label_queries, log, tickets
from medrounds.store.schema import item, label_event, label_request

ANYTHING: Any = object()
SHARED_EDIT = "edit-"
"""Begins the id of a request that withdrew others' votes as part of an annotator's right to edit."""

_ITEM_IDS = sa.select(item.c.key, item.c.id).where(
    item.c.dataset_id == sa.bindparam("dataset"),
    item.c.key.in_(sa.bindparam("keys", expanding=True)),
)


class Decision(NamedTuple):
    """An answer to a question about an item; None withdraws it.

    With `previous`, it is refused unless the author's last answer is still that one.
    """

    item: str
    question: str
    value: Any
    previous: Any = ANYTHING


def record(
    dataset: DatasetScope,
    decisions: Sequence[Decision],
    request_id: str | None,
    version: int | None,
    *,
    ruling: bool = False,
) -> str:
    """Log decisions that `TaskDataset.checked` returned, all or none. Return the request's id."""
    with dataset.write(Role.REVIEWER if ruling else Role.ANNOTATOR) as connection:
        ids = item_ids(connection, dataset, {decision.item for decision in decisions})
        entries = [
            log.Entry(
                ids[key],
                question,
                log.RULING if ruling else lane_of(dataset, key),
                _encode(value),
                log.UNCHECKED if previous is ANYTHING else _encode(previous),
            )
            for key, question, value, previous in decisions
        ]
        request = _request(dataset, request_id, version_shown=version)
        tickets.settle(connection, request, log.append(connection, request, entries))
    return request.id


def undo(
    dataset: DatasetScope, target: str | None, request_id: str | None, keep_later: bool = False
) -> str:
    """Undo one of the user's own requests, and return the undo's id.

    It is refused if any of its answers has changed since, unless `keep_later` leaves those alone.
    """
    with dataset.write(Role.ANNOTATOR) as connection:
        found = connection.scalar(_own_requests(dataset, target))
        if found is None:
            raise UserError(tr("You have no change to undo here."))
        if connection.scalar(sa.select(_reaches_beyond_own_lane(dataset, found))):
            dataset.workspace.access.require(connection, dataset.id, Role.REVIEWER)
        request = _request(dataset, request_id, undoes=found)
        changed = sa.exists().where(label_event.c.request_id == found)
        has_work = connection.scalar(sa.select(changed)) and not log.is_recorded(
            connection, request.id
        )
        written = log.undo(connection, request, keep_later)
        if keep_later and has_work and not written:
            raise _nothing_stands()
        tickets.settle(connection, request, written)
    return request.id


def revert(dataset: DatasetScope, target: str) -> int:
    """Undo anyone's request, wherever nothing has changed since. Return how many answers changed."""
    with dataset.write(Role.REVIEWER) as connection:
        known = sa.select(label_request.c.id).filter_by(id=target, dataset_id=dataset.id)
        if connection.scalar(known) is None:
            raise UserError(
                tr(
                    "“{name}” has no change with the id “{target}”.",
                    name=dataset.name,
                    target=target,
                )
            )
        request = _request(dataset, None, undoes=target)
        written = log.undo(connection, request, keep_later=True)
        if any(entry.lane == log.IMPORT for entry in written):
            dataset.workspace.access.require(connection, dataset.id, Role.OWNER)
        return _conclude_revert(connection, dataset, request, written, change=target)


def revert_person(dataset: DatasetScope, user_id: int, name: str, since: datetime) -> int:
    with dataset.write(Role.REVIEWER) as connection:
        request = _request(dataset, None)
        written = log.undo_person(connection, request, user_id, since)
        return _conclude_revert(connection, dataset, request, written, of=name, since=str(since))


def check_text(*texts: str) -> None:
    """Refuse what PostgreSQL cannot store, on either database, so that a workspace can move."""
    if any(character == "\0" or "\ud800" <= character <= "\udfff" for character in "".join(texts)):
        raise UserError(tr("The text holds a null or half of a character, which cannot be stored."))


def known_item_ids(
    connection: sa.Connection, dataset: DatasetScope, keys: Collection[str]
) -> dict[str, int]:
    return {
        key: item_id
        for chunk in log.chunks([key for key in keys if "\0" not in key])
        for key, item_id in connection.execute(_ITEM_IDS, {"dataset": dataset.id, "keys": chunk})
    }


def item_ids(
    connection: sa.Connection, dataset: DatasetScope, keys: Collection[str]
) -> dict[str, int]:
    ids = known_item_ids(connection, dataset, keys)
    if unknown := set(keys) - ids.keys():
        raise UserError(
            tr("“{name}” has no item with the id “{key}”.", name=dataset.name, key=min(unknown))
        )
    return ids


def lane_of(dataset: DatasetScope, key: str) -> str:
    """Opinions on items are votes. Edits to the data set's structure hold for everyone."""
    return log.RULING if key == WHOLE_DATASET else log.personal_lane(dataset.workspace.user.id)


def _encode(value: Any) -> str | None:
    try:
        encoded = log.encode(value)
    except (TypeError, ValueError) as error:
        raise UserError(tr("An answer must be a plain JSON value: {error}.", error=error)) from None
    check_text(encoded or "")
    return encoded


def _conclude_revert(
    connection: sa.Connection,
    dataset: DatasetScope,
    request: log.Request,
    written: list[log.Entry],
    **detail: str,
) -> int:
    if not written:
        raise _nothing_stands()
    tickets.settle(connection, request, written)
    entry = {"dataset": dataset.name, "answers": len(written)} | detail
    audit.record(connection, request.author_id, "undo", dataset.id, entry)
    return len(written)


def _nothing_stands() -> UserError:
    return UserError(tr("Nothing of that work still stands, so there is nothing to undo."))


def _request(dataset: DatasetScope, request_id: str | None, **details: Any) -> log.Request:
    author = dataset.workspace.user.id
    return log.Request(request_id or uuid.uuid4().hex, dataset.id, author, **details)


def _own_requests(dataset: DatasetScope, target: str | None) -> sa.Select[Any]:
    """The request named or, without a name, the latest that is no import, undo or undone."""
    request, undoing = label_request.c, label_request.alias().c
    own = sa.select(request.id).filter_by(
        dataset_id=dataset.id, author_id=dataset.workspace.user.id
    )
    if target is not None:
        return own.where(request.id == target)
    event = label_event.c
    first = sa.select(sa.func.min(event.id)).where(event.request_id == request.id)
    return (
        own.where(request.undoes.is_(None), ~request.is_final, ~label_queries.is_import())
        .where(~sa.exists().where(undoing.undoes == request.id))
        .order_by(first.scalar_subquery().desc())
        .limit(1)
    )


def _reaches_beyond_own_lane(dataset: DatasetScope, request_id: str) -> sa.Exists:
    """A former reviewer must not take back, as an annotator, what only a reviewer could do."""
    lane, own = label_event.c.lane, log.personal_lane(dataset.workspace.user.id)
    return sa.exists().where(
        label_event.c.request_id == request_id,
        ~lane.startswith(log.PERSONAL) if request_id.startswith(SHARED_EDIT) else lane != own,
        label_event.c.item_id == item.c.id,
        item.c.key != WHOLE_DATASET,
    )
