"""Writes a run's snapshot."""

import shutil
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import sqlalchemy as sa

from core.common.files import written_whole
from core.common.frames import open_table
from medrounds.contents import Contents
from medrounds.jobs import records
from medrounds.store import item_table, log
from medrounds.store.bulk import read_frame
from medrounds.store.schema import item, label, label_event, label_request, run, snapshot_label
from training.job import Job
from training.snapshot import ADDED, ITEMS


class SnapshotRecord(NamedTuple):
    """What the database keeps of a snapshot.

    `corrections` are the last events of the labels in which a person had a hand.
    The others may be millions, so `details` only counts them and names the latest. Imports take
    turns, so an imported label that stands today was in the snapshot if it is no later than that.
    """

    corrections: list[int]
    details: dict[str, Any]


def take_snapshot(dataset: Contents, job: Job) -> SnapshotRecord:
    """Write the items and labels as they stand into the job's folder."""
    current = (
        sa.select(item.c.key.label("item"), *label.c["question", "value", "source", "event_id"])
        .join_from(label, item)
        .where(label.c.dataset_id == dataset.id)
    )
    # Imported labels that hold again, since a person has withdrawn an answer.
    restored = (
        sa.select(label_event.c.id)
        .join(label_request)
        .where(label_request.c.dataset_id == dataset.id, label_event.c.lane != log.IMPORT)
        .where(label_event.c.value.is_(None))
    )
    with dataset.reading() as connection:
        # The labels come from one read: PostgreSQL commits ids out of order.
        labels = read_frame(connection, current).sort_values("event_id")
        is_disputed = labels["value"].isna()
        labels, disputes = labels[~is_disputed], labels[is_disputed]
        events: pd.Series = labels.pop("event_id")
        touched = events.isin(connection.scalars(restored).all()) | (labels["source"] != log.IMPORT)
    revision = dataset.revision
    with written_whole(job.snapshot.folder) as scratch:
        snapshot = replace(job.snapshot, folder=scratch)
        snapshot.write_labels(pd.concat([labels, disputes.drop(columns="event_id")]))
        _write_items(dataset, revision, scratch)
        snapshot.write_table_names(dataset.table_names())
    imported = events[~touched].to_numpy()
    details = {"imported_labels": len(imported), "last_imported": int(imported.max(initial=0))}
    return SnapshotRecord(events[touched].tolist(), details | {"revision": revision})


def copy_snapshot(dataset: Contents, earlier: records.Run, job: Job) -> SnapshotRecord:
    """Give the job an earlier run's snapshot, or today's if that one has been deleted."""
    if not earlier.job.snapshot.is_whole:
        return take_snapshot(dataset, job)
    with written_whole(job.snapshot.folder) as scratch:
        shutil.copytree(earlier.job.snapshot.folder, scratch)
    with dataset.reading() as connection:
        events = connection.scalars(
            sa.select(snapshot_label.c.event_id).filter_by(run_id=earlier.id)
        )
        names = {"imported_labels", "last_imported", "revision", "labels_state"}
        details = {name: value for name, value in earlier.settings.items() if name in names}
        return SnapshotRecord(list(events), details)


def _write_items(dataset: Contents, revision: str, folder: Path) -> None:
    """Runs on the same import share one file, which at a million rows is most of a gigabyte."""
    workspace = dataset.workspace
    with dataset.reading() as connection:
        items = item_table.load(connection, workspace.cache, workspace.folder, dataset.id)
    for other in records.find(workspace, run.c.dataset_id == dataset.id):
        imported = item_table.import_revision(other.settings.get("revision", ""))
        if other.kind == "train" and imported == items.import_revision:
            with suppress(OSError):  # Its snapshot is gone, or this disk has no hard links.
                (folder / ITEMS).hardlink_to(other.job.snapshot.folder / ITEMS)
                break
    if not (folder / ITEMS).exists():
        items.save(folder / ITEMS)
    elif revision != items.import_revision and (rows := len(open_table(folder / ITEMS))) < len(
        items
    ):
        items.save(folder / ADDED, rows)
