"""The record of a data set's imports: applying one to stored items, and taking it back."""

import uuid
from collections.abc import Collection
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import pandas as pd
import sqlalchemy as sa

from core.common.errors import UserError
from core.common.language import tr, tr_noop
from core.common.progress import Progress
from core.formats.reading import Correction
from medrounds.data.importing import labels, votes
from medrounds.data.importing.changes import COUNTS, Changes, in_words
from medrounds.data.importing.edits import STORED
from medrounds.jobs.runs import Runs
from medrounds.labelling import known_item_ids
from medrounds.roles import Role
from medrounds.store import bulk, imported_labels, log, retired_items, tickets
from medrounds.store.files import store_lock
from medrounds.store.schema import dataset as dataset_table
from medrounds.store.schema import (
    dataset_import,
    item,
    item_change,
    label_event,
    now,
    user,
)
from medrounds.task_scope import TaskDataset

EDITED, REPLACED, RESTORED = "edited", "replaced", "restored"
"""The kinds of `item_change`."""

_IMPORT = dataset_import.c


def imports(dataset: TaskDataset) -> pd.DataFrame:
    """A row an import, oldest first: `number`, `time`, `person`, `undone`, and its counts."""
    query = (
        sa.select(*_IMPORT["number", "created_at"], user.c.name, *_IMPORT["is_undone", "counts"])
        .join_from(dataset_import, user)
        .where(_IMPORT.dataset_id == dataset.id)
        .order_by(_IMPORT.number)
    )
    with dataset.reading(Role.OWNER) as connection:
        rows = [(*row[:-1], *map(row.counts.get, COUNTS)) for row in connection.execute(query)]
    return pd.DataFrame(rows, columns=["number", "time", "person", "undone", *COUNTS])


def remembered_columns(dataset: TaskDataset | None) -> list[Correction]:
    """The corrections to the column mapping that this data set's imports had, the latest first."""
    if dataset is None:
        return []
    with dataset.reading() as connection:
        records = connection.execute(_standing(dataset)).all()
    return [Correction(*each) for record in records for each in record.mappings]


def next_number(dataset: TaskDataset | None) -> int:
    """The number of the import that is about to be saved. Call with the `store_lock` held."""
    if dataset is None:
        return 1
    last = sa.select(sa.func.max(_IMPORT.number)).filter_by(dataset_id=dataset.id)
    return (dataset.workspace.database.scalar(last) or 0) + 1


def apply(
    connection: sa.Connection, dataset: TaskDataset, record_id: int, changes: Changes
) -> int | None:
    """Make the changes to stored items, and note how they were. It frees the new items' ids.

    Returns the hidden data set that holds the replaced items, if there are any.
    """
    edited = changes.edited.drop(changes.restored.index, errors="ignore")
    for kind, rows in {
        EDITED: edited,
        REPLACED: changes.replaced,
        RESTORED: changes.restored,
    }.items():
        if len(rows):
            before = _columns(rows[["id", *STORED]].rename(columns={"id": "item_id"}))
            bulk.insert(
                connection, item_change, {**before, "dataset_import_id": record_id, "kind": kind}
            )
    holder, requests = None, {}
    if len(changes.replaced):
        holder = retired_items.set_aside(connection, dataset.id, _changed(record_id, REPLACED))
        keys = changes.replaced["key"].tolist()
        requests["withdrawal"] = _withdraw(connection, dataset, keys, keys)
    if len(changes.restored):
        retired_items.bring_back(connection, dataset.id, _changed(record_id, RESTORED))
    if len(changes.edited):
        after = {name: changes.edited[f"new_{name}"] for name in STORED}
        bulk.update(connection, item, _columns(changes.edited[["id"]].assign(**after)))
    requests["relabelling"] = _relabel(connection, dataset, changes.relabelled)
    connection.execute(dataset_import.update().filter_by(id=record_id).values(requests))
    return holder


def conclude(connection: sa.Connection, dataset: TaskDataset, holder: int | None) -> None:
    """The last step of a transaction that has changed the items, once all are in their places."""
    # Caches of labels are keyed by the number of requests.
    log.append(connection, request := _request(dataset), [])
    if holder:
        retired_items.hand_over_tickets(connection, request, holder)
        # Until now, pages have shown the old items. `retired_items.replaced_since` goes by this time.
        connection.execute(dataset_table.update().filter_by(id=holder).values(created_at=now()))


def undo(dataset: TaskDataset, number: int | None, progress: Progress) -> list[str] | None:
    """Take back the latest import that stands, which must have that `number` if one is given.

    Returns what happened, in sentences. Items that the import added are set aside with people's
    labels, and come back with them if they are imported again. If it is the import that made the
    data set, nothing changes and None is returned: only an erasure can take that one back.
    """
    dataset.require(Role.OWNER)
    with store_lock(dataset.workspace.folder, progress):
        record = _latest(dataset, number)
        progress(tr_noop("Taking the import back"), 0, 1)
        if not record.is_first:
            with dataset.write(Role.OWNER, "undo", import_number=record.number) as connection:
                _reverse(connection, dataset, record)
    if record.is_first:
        return None
    Runs(dataset).start("prepare")
    notes = [
        tr(
            "Import {number} was taken back. This is undone: {changes}",
            number=record.number,
            changes=in_words(record.counts),
        )
    ]
    if any(version.created_at > record.created_at for version in dataset.models.versions()):
        notes.append(tr("Versions that were trained since keep what they learned. Train anew."))
    return notes


def check_not_replaced(
    dataset: TaskDataset, items: Collection[str], read_at: float, request_id: str
) -> None:
    """Refuse a decision from a screen that shows what these ids stood for before an import.

    `read_at` is when the server read what the screen shows, in seconds since 1970.
    """
    since = datetime.fromtimestamp(read_at, UTC).replace(tzinfo=None)
    with dataset.reading() as connection:
        is_replaced = retired_items.replaced_since(connection, dataset.id, items, since)
        if is_replaced and not log.is_recorded(connection, request_id):
            raise UserError(
                tr("An import has replaced this item since it was shown here. Reload the page.")
            )


def _standing(dataset: TaskDataset) -> sa.Select[Any]:
    own = dataset_import.select().filter_by(dataset_id=dataset.id, is_undone=False)
    return own.order_by(_IMPORT.number.desc())


def _latest(dataset: TaskDataset, number: int | None) -> Any:
    with dataset.reading(Role.OWNER) as connection:
        record = connection.execute(_standing(dataset)).first()
    if record is None:
        raise UserError(tr("“{name}” has no import on record to take back.", name=dataset.name))
    if number not in (None, record.number):
        raise UserError(
            tr(
                "Imports are taken back from the latest on, and that is number {number}.",
                number=record.number,
            )
        )
    return record


def _reverse(connection: sa.Connection, dataset: TaskDataset, record: Any) -> None:
    votes.take_back(connection, dataset, record.number)
    if record.relabelling:
        touched = sa.select(label_event.c.item_id).filter_by(request_id=record.relabelling)
        heads = imported_labels.heads(connection, item.c.id.in_(touched.correlate(None)))
        before = bulk.read_frame(connection, log.reversals(record.relabelling)).drop(columns="lane")
        _relabel(connection, dataset, labels.differences(before, heads))
    edits = item.c.id == item_change.c.item_id, item_change.c.dataset_import_id == record.id
    connection.execute(item.update().where(*edits).values({n: item_change.c[n] for n in STORED}))

    present = sa.select(item.c.id).filter_by(dataset_id=dataset.id)
    is_its_own = (item.c.import_number == record.number) | item.c.id.in_(
        _changed(record.id, RESTORED)
    )
    holder = retired_items.set_aside(connection, dataset.id, present.where(is_its_own))
    retired_items.bring_back(connection, dataset.id, _changed(record.id, REPLACED))
    if connection.scalar(present.offset(1).limit(1)) is None:
        raise UserError(tr("No item would be left. Erase the data set instead."))
    gone = connection.scalars(sa.select(item.c.key).filter_by(dataset_id=holder)).all()
    back = sa.select(item.c.key).where(item.c.id.in_(_changed(record.id, REPLACED)))
    _withdraw(connection, dataset, gone, connection.scalars(back).all(), record.withdrawal)

    connection.execute(dataset_import.update().filter_by(id=record.id).values(is_undone=True))
    revise = dataset_table.update().filter_by(id=dataset.id)
    connection.execute(revise.values(tables=record.tables_before, revision=uuid.uuid4().hex))
    conclude(connection, dataset, holder)


def _changed(record_id: int, kind: str) -> sa.Select[Any]:
    return sa.select(item_change.c.item_id).filter_by(dataset_import_id=record_id, kind=kind)


def _relabel(connection: sa.Connection, dataset: TaskDataset, events: pd.DataFrame) -> str | None:
    if events.empty:
        return None
    columns = _columns(events[["item_id", "question", "seq", "value"]])
    imported_labels.append(connection, request := _request(dataset), columns, in_use=True)
    return request.id


def _withdraw(
    connection: sa.Connection,
    dataset: TaskDataset,
    gone: Collection[str],
    swapped: Collection[str],
    reversing: str | None = None,
) -> str | None:
    """Withdraw people's labels that name an item which is gone, as a progression names its prior.

    Where an id is `swapped` for other content, what was said of its whole visit goes too. What the
    withdrawal `reversing` took away is given back. Returns the request's id, if any.
    """
    events = labels.people_events(connection, dataset.id)
    rules = dataset.task.import_rules(dataset)
    others, asked = rules.judged_together(swapped)
    is_shared = events["item_id"].isin(known_item_ids(connection, dataset, others).values())
    is_outdated = rules.refers_to(events, gone) | (is_shared & asked.mask(events["question"]))
    lanes = events.loc[is_outdated, ["item_id", "question", "lane"]]
    values = dict.fromkeys(lanes.itertuples(index=False, name=None))
    if reversing:
        values |= {
            tuple(row[:3]): row.value for row in connection.execute(log.reversals(reversing))
        }
    if not values:
        return None
    request = replace(_request(dataset), is_final=True)
    entries = [log.Entry(key, asked, lane, value) for (key, asked, lane), value in values.items()]
    tickets.settle(connection, request, log.append(connection, request, entries))
    return request.id


def _request(dataset: TaskDataset) -> log.Request:
    return log.Request(uuid.uuid4().hex, dataset.id, dataset.workspace.user.id)


def _columns(rows: pd.DataFrame) -> dict[str, list[Any]]:
    return {
        str(name): cells.to_numpy(object, na_value=None).tolist() for name, cells in rows.items()
    }
