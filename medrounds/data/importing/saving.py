"""Writes an import whole or not at all, without holding up people who are labelling.

SQLite has one writer at a time. So new items go, in short transactions, into a hidden data set.
One last transaction shows it, or moves its rows into the data set that is being updated.
"""

import uuid
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import sqlalchemy as sa

from core.common.language import tr_noop
from core.common.progress import Progress
from core.formats.imported import Imported
from core.formats.reading import Correction
from medrounds.data.importing import history, votes
from medrounds.data.importing.changes import Changes
from medrounds.roles import Role
from medrounds.store import audit, bulk, imported_labels, log
from medrounds.store.database import Unavailable
from medrounds.store.deleting import delete_rows
from medrounds.store.files import store_table
from medrounds.store.schema import dataset as dataset_table
from medrounds.store.schema import dataset_import, item, label, label_request
from medrounds.task_scope import TaskDataset, TaskWorkspace

UNFINISHED = "importing"
"""The task of a hidden data set that an import is filling, or was filling when it was killed."""
BATCH_ROWS = 8_000
"""Items and labels in one transaction."""
COPYING_THREADS = 8


def save(
    workspace: TaskWorkspace,
    existing: TaskDataset | None,
    described: dict[str, Any],
    imported: Imported,
    changes: Changes,
    progress: Progress,
    corrections: Sequence[Correction] = (),
) -> bool:
    """Call with the `store_lock` held. Returns whether any item or table changed.

    `described` has a new data set's `name`, `task` and `is_sample`. The `corrections` to the
    column mapping are remembered for the next import.
    """
    discard_unfinished(workspace)
    added = [stored for stored in imported.files if not workspace.files.path(stored).exists()]
    request = _open_stage(workspace)
    try:
        _copy_files(workspace, imported, progress)
        before = existing.table_names() if existing else {}
        stored = {name: store_table(workspace.files, rows) for name, rows in changes.tables.items()}
        tables, number = before | stored, history.next_number(existing)
        _stage(workspace, request, number, changes, progress)
        label = votes.label_of(existing.id if existing else request.dataset_id, number)
        is_staged = changes.votes["item"].isin(changes.new["id"])
        _stage_votes(workspace, changes.votes[is_staged], request.dataset_id, label)
        item_changes = changes.new, changes.restored, changes.edited
        is_revised = any(map(len, item_changes)) or tables != before
        is_relabelled = len(changes.relabelled) or len(changes.votes)
        values = {"tables": tables, "revision": uuid.uuid4().hex}
        counts = changes.counts
        record = dataset_import.insert().values(
            dataset_id=existing.id if existing else request.dataset_id,
            number=number,
            author_id=request.author_id,
            counts=counts,
            mappings=list(corrections),
            tables_before=before,
            is_first=existing is None,
        )
        if existing is None:
            shown = described | {"is_hidden": False}
            with workspace.write() as connection:
                _update_dataset(connection, request.dataset_id, values | shown)
                connection.execute(record)
                detail = {"dataset": described["name"]} | counts
                audit.record(connection, request.author_id, "import", request.dataset_id, detail)
        elif is_revised or is_relabelled or _is_new(corrections, existing):
            with existing.write(Role.OWNER, "import", **counts) as connection:
                record_id = connection.scalars(record.returning(dataset_import.c.id)).one()
                holder = history.apply(connection, existing, record_id, changes)
                _move_in(connection, request, existing.id)
                votes.write(connection, changes.votes[~is_staged], existing.id, label)
                if is_revised:
                    _update_dataset(connection, existing.id, values)
                history.conclude(connection, existing, holder)
        else:
            existing.audit(Role.OWNER, "import", **counts)
            discard_unfinished(workspace)
    except BaseException:
        with suppress(OSError, Unavailable):
            # If nothing is left to discard, the last transaction may have committed after all.
            if discard_unfinished(workspace):
                for name in added:
                    workspace.files.path(name).unlink(missing_ok=True)
        raise
    return is_revised


def discard_unfinished(workspace: TaskWorkspace) -> bool:
    unfinished = dataset_table.c.task == UNFINISHED
    if found := workspace.database.scalar(sa.select(sa.exists().where(unfinished))):
        with workspace.database.write() as connection:
            delete_rows(connection, dataset_table, unfinished)
    return found


def _is_new(corrections: Sequence[Correction], existing: TaskDataset) -> bool:
    return list(corrections) != history.remembered_columns(existing)[: len(corrections)]


def _copy_files(workspace: TaskWorkspace, imported: Imported, progress: Progress) -> None:
    """Store the files that are missing, and mend those that are damaged."""
    names = list(imported.files)
    # Each copy waits for the disk, so several at once are quicker even on one core.
    with ThreadPoolExecutor(COPYING_THREADS) as pool:
        for start in range(0, len(names), 200):
            progress(tr_noop("Copying images"), start, len(names))
            part = names[start : start + 200]
            list(pool.map(workspace.files.add, map(imported.files.get, part), part))


def _open_stage(workspace: TaskWorkspace) -> log.Request:
    token = uuid.uuid4().hex
    create = dataset_table.insert().values(
        name=token, task=UNFINISHED, is_sample=False, is_hidden=True, tables={}, revision=token
    )
    with workspace.database.write() as connection:
        hidden = connection.execute(create.returning(dataset_table.c.id)).scalar_one()
    return log.Request(token, hidden, workspace.user.id)


def _stage(
    workspace: TaskWorkspace,
    request: log.Request,
    number: int,
    changes: Changes,
    progress: Progress,
) -> None:
    done = 0
    for items, rows, labels in changes.batches(BATCH_ROWS):
        progress(tr_noop("Saving"), min(done, len(changes.new)), len(changes.new))
        with workspace.database.write() as connection:
            ids = _insert_items(connection, request.dataset_id, {**items, "import_number": number})
            events = {"item_id": ids[rows].tolist(), "seq": 1, **labels}
            imported_labels.append(connection, request, events, in_use=False)
        workspace.give_way()
        done += len(ids)


def _stage_votes(workspace: TaskWorkspace, given: pd.DataFrame, hidden: int, label: str) -> None:
    for start in range(0, len(given), BATCH_ROWS):
        with workspace.database.write() as connection:
            votes.write(connection, given.iloc[start : start + BATCH_ROWS], hidden, label)
        workspace.give_way()


def _insert_items(connection: sa.Connection, hidden: int, items: bulk.Columns) -> np.ndarray:
    """Their ids, which rise in the order of the rows."""
    last = connection.scalar(sa.select(sa.func.max(item.c.id))) or 0
    bulk.insert(connection, item, {**items, "dataset_id": hidden})
    # By the data set's index, SQLite would go through all that the import has written so far.
    own = sa.select(item.c.id).where(item.c.id > last, item.c.dataset_id + 0 == hidden)
    return np.sort(connection.scalars(own).all())


def _move_in(connection: sa.Connection, staged: log.Request, dataset_id: int) -> None:
    for table in (item, label, label_request):
        rows = table.update().filter_by(dataset_id=staged.dataset_id)
        connection.execute(rows.values(dataset_id=dataset_id))
    connection.execute(dataset_table.delete().filter_by(id=staged.dataset_id))


def _update_dataset(connection: sa.Connection, dataset_id: int, values: dict[str, Any]) -> None:
    connection.execute(dataset_table.update().filter_by(id=dataset_id).values(**values))
