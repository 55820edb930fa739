"""From a version to the labels and people that it learned from, and from a label to its versions."""

import json
from collections import Counter
from typing import Any

import pandas as pd
import sqlalchemy as sa

from core.common.language import tr_noop
from medrounds.cache import ITEMS, cached_until
from medrounds.jobs.runs import Runs
from medrounds.store import label_queries, log
from medrounds.store.schema import (
    item,
    label,
    label_event,
    label_request,
    model_version,
    snapshot_label,
    user,
)
from medrounds.store.vote_matching import supports
from medrounds.task_scope import TaskDataset
from medrounds.versions import Version

IMPORTED = tr_noop("(imported files)")


def contributors(dataset: TaskDataset, version: Version) -> dict[str, int]:
    """How many labels in the version's snapshot rest on each person's answer, the most first."""
    return dict(_contributors(dataset, version.run_id))


@cached_until(ITEMS, maxsize=64)  # Only an erasure changes a snapshot.
def _contributors(dataset: TaskDataset, run_id: int) -> dict[str, int]:
    last, source = label_event.alias("last").c, label_event.c
    other, database = label_event.alias("other").c, dataset.workspace.database
    has_history = (
        sa.exists()
        .where(other.item_id == last.item_id, other.question == last.question, other.id < last.id)
        .correlate(last.id.table)
    )
    is_mixed = has_history | (last.lane == log.IMPORT)
    # Most labels are one person's only answer, and the database can count those by itself.
    by_request = (
        sa.select(last.request_id, is_mixed.label("is_mixed"), sa.func.count().label("labels"))
        .join_from(snapshot_label, last.id.table, last.id == snapshot_label.c.event_id)
        .where(snapshot_label.c.run_id == run_id)
        .group_by(last.request_id, "is_mixed")
        .subquery()
    )
    by_person = (
        sa.select(user.c.name, by_request.c.is_mixed, sa.func.sum(by_request.c.labels))
        .join_from(by_request, label_request, label_request.c.id == by_request.c.request_id)
        .join(user, user.c.id == label_request.c.author_id)
        .group_by(user.c.name, by_request.c.is_mixed)
    )
    counted = database.rows(by_person)
    query = (
        sa.select(
            source.item_id, source.question, source.lane, source.seq, source.value, user.c.name
        )
        .select_from(snapshot_label)
        .join(last.id.table, last.id == snapshot_label.c.event_id)
        .join(
            label_event, sa.and_(source.item_id == last.item_id, source.question == last.question)
        )
        .join(label_request, label_request.c.id == source.request_id)
        .join(user, user.c.id == label_request.c.author_id)
        .where(snapshot_label.c.run_id == run_id, is_mixed, source.id <= last.id)
        .order_by(source.id)
    )
    lanes: dict[tuple[int, str], log.Lanes] = {}
    authors = {}
    events = database.rows(query) if any(row.is_mixed for row in counted) else []
    for item_id, question, lane, seq, value, name in events:
        lanes.setdefault((item_id, question), {})[lane] = log.Head(seq, value)
        authors[item_id, question, lane] = IMPORTED if lane == log.IMPORT else name
    names = [
        authors[(*key, lane)]
        for key, heads in lanes.items()
        if (resolved := log.resolve(heads))
        for lane, head in heads.items()
        if head.value
        and resolved[0]
        and supports(head.value, resolved[0])
        and (lane if lane in (log.IMPORT, log.RULING) else log.VOTES) == resolved[1]
    ]
    counts = Counter(names) + Counter(
        {name: int(n) for name, is_mixed, n in counted if not is_mixed}
    )
    counts[IMPORTED] += Runs(dataset).get(run_id).settings.get("imported_labels", 0)
    return dict((+counts).most_common())


def origin(dataset: TaskDataset, version: Version) -> dict[str, Any]:
    """All that is needed to make this version again."""
    if version.imported_as:
        return {"imported_as": version.imported_as, "trained_on": "unknown"}
    run = Runs(dataset).get(version.run_id)
    outcome, settings = run.job.outcome(), version.folder / "settings.json"
    return {
        "snapshot": f"runs/{run.job.folder.name}/snapshot",
        "frozen_at": f"{run.created_at:%Y-%m-%d %H:%M:%S} UTC",
        "started_from": version.compared_with if version.quick else None,
        "seed": run.settings["seed"],
        "settings": json.loads(settings.read_bytes())
        if settings.exists()
        else run.settings["options"],
        "code": outcome.code if outcome else "",
        "labels_by": contributors(dataset, version),
    }


def label_lineage(dataset: TaskDataset, key: str) -> pd.DataFrame:
    """For each label of an item: `question`, `value`, `learned_by`, `held_out`, `live_agrees`.

    `learned_by` lists the versions whose snapshot held the label as it stands now.
    """
    query = (
        sa.select(label_event.c.id, model_version.c.number)
        .join_from(label_event, item)
        .join(snapshot_label, snapshot_label.c.event_id == label_event.c.id)
        .join(model_version, model_version.c.run_id == snapshot_label.c.run_id)
        .where(item.c.dataset_id == dataset.id, item.c.key == key)
    )
    database = dataset.workspace.database
    in_snapshots, held_out = set(map(tuple, database.rows(query))), not dataset.trains_on(key)
    with database.read() as connection:
        labels = label_queries.labels(
            connection, dataset.id, label.c.value.is_not(None), among=[key]
        )
    rows = []
    runs = {run.id: run.settings for run in Runs(dataset).all()}
    versions = [] if held_out else dataset.models.versions()
    for question, value, source, event_id in labels.drop(columns="item").itertuples(index=False):
        learned = [
            version.number
            for version in versions
            if (event_id, version.number) in in_snapshots
            or (source == log.IMPORT and event_id <= runs[version.run_id].get("last_imported", 0))
        ]
        answer = dataset.live_answer(key, question)
        rows.append(
            (question, value, learned, held_out, None if answer is None else answer == value)
        )
    return pd.DataFrame(
        rows, columns=["question", "value", "learned_by", "held_out", "live_agrees"]
    )
