"""What is kept so that imports can be taken back: earlier items, columns and side tables."""

import json
from collections.abc import Callable

import pandas as pd
import sqlalchemy as sa

from medrounds.scope import DatasetScope
from medrounds.store import retired_items
from medrounds.store.deleting import delete_rows
from medrounds.store.schema import dataset as dataset_table
from medrounds.store.schema import dataset_import, item, item_change

Tables = dict[str, str]


def former_items(dataset: DatasetScope, patient: str) -> pd.DataFrame:
    """The patient's items that were set aside, or that an import gave to another patient."""
    set_aside = sa.select(*item.c["key", "payload"]).where(_is_set_aside(dataset, patient))
    edited = sa.select(item.c.key, item_change.c.payload).join_from(item_change, item)
    rows = dataset.workspace.database.rows(set_aside.union(edited.where(_was(dataset, patient))))
    records = [json.loads(payload) | {"id": key, "group": patient} for key, payload in rows]
    return pd.DataFrame(records, columns=None if records else ["id", "group"])


def forget_patient(connection: sa.Connection, dataset: DatasetScope, patient: str) -> None:
    """Delete the rows behind `former_items`."""
    connection.execute(item_change.delete().where(_was(dataset, patient)))
    delete_rows(connection, item, _is_set_aside(dataset, patient))


def scrub_tables(
    connection: sa.Connection, dataset: DatasetScope, scrub: Callable[[Tables], Tables]
) -> None:
    """Replace the side tables that taking an import back would restore by what `scrub` gives."""
    records = sa.select(*dataset_import.c["id", "tables_before"]).filter_by(dataset_id=dataset.id)
    for record_id, tables in connection.execute(records.filter_by(is_first=False)).all():
        record = dataset_import.update().filter_by(id=record_id)
        connection.execute(record.values(tables_before=scrub(tables)))


def forget_all(connection: sa.Connection, dataset: DatasetScope) -> None:
    """Delete every item that the data set has set aside."""
    holders = connection.scalars(retired_items.holders(dataset.id)).all()
    if holders:
        delete_rows(connection, dataset_table, dataset_table.c.id.in_(holders))


def _is_set_aside(dataset: DatasetScope, patient: str) -> sa.ColumnElement[bool]:
    return item.c.dataset_id.in_(retired_items.holders(dataset.id)) & (item.c.group == patient)


def _was(dataset: DatasetScope, patient: str) -> sa.ColumnElement[bool]:
    records = sa.select(dataset_import.c.id).filter_by(dataset_id=dataset.id)
    return item_change.c.dataset_import_id.in_(records) & (item_change.c.group == patient)
