"""Answers that exclude each other become answers to one question.

A pair's hard negative joins its label. People's answers about a visit move to its lead image.
Disputes between boxes that mark the same place are settled.
Events keep their requests and authors, so history and undo go on working.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Collection
from typing import Any

import pandas as pd
import sqlalchemy as sa
from alembic import op

from core.medst.leads import Leads
from medrounds.store import log

revision = "0006"
down_revision = "0005"

Place = tuple[int, str]
"""An item's id in the database, and a question."""
Combine = Callable[[dict[Place, str]], str | None]
"""Gives a lane's one answer from its standing answers at the old places, the oldest first."""


def _table(name: str, columns: str) -> sa.TableClause:
    return sa.table(name, *map(sa.column, columns.split()))


dataset = _table("dataset", "id task")
item = _table("item", "id dataset_id key payload group")
event = _table("label_event", "id request_id item_id question lane seq value")
label = _table("label", "item_id question dataset_id value source event_id")
snapshot_label = _table("snapshot_label", "run_id event_id")
note = _table("note", "dataset_id item_id question")
work_queue = _table("work_queue", "id dataset_id question is_open")
ticket = _table("ticket", "work_queue_id item_id")


def upgrade() -> None:
    connection = op.get_bind()
    for dataset_id, task in connection.execute(sa.select(dataset)).all():
        if task == "qa":
            _join_hard_negatives(connection, dataset_id)
        elif task == "patients":
            _gather_visits(connection, dataset_id)
            disputed = sa.select(label.c.item_id, label.c.question).filter_by(
                dataset_id=dataset_id, value=None
            )
            _resolve(
                connection, dataset_id, {(row[0], row[1]) for row in connection.execute(disputed)}
            )


def _join_hard_negatives(connection: sa.Connection, dataset_id: int) -> None:
    marked = _events_of(dataset_id).where(event.c.question == "hard_negative")
    sources = {(row.item_id, "match"): [tuple(row)] for row in connection.execute(marked)}
    _merge(connection, dataset_id, sources, _judgement, with_imports=True)
    for table, changes in ((note, {}), (work_queue, {"is_open": False})):
        asking = table.update().filter_by(dataset_id=dataset_id, question="hard_negative")
        connection.execute(asking.values(question="match", **changes))


def _judgement(standing: dict[Place, str]) -> str | None:
    said = {question: json.loads(value) for (_, question), value in standing.items()}
    is_hard = said.get("hard_negative") and said.get("match") != "match"
    return log.encode("hard_negative" if is_hard else said.get("match"))


def _gather_visits(connection: sa.Connection, dataset_id: int) -> None:
    rows = connection.execute(sa.select(item).filter_by(dataset_id=dataset_id).order_by(item.c.id))
    records = [
        json.loads(row.payload) | {"id": row.key, "group": row.group, "row": row.id}
        for row in rows
        if row.key
    ]
    leads = Leads(pd.DataFrame(records))
    ids = {record["id"]: record["row"] for record in records}
    keys = {item_id: key for key, item_id in ids.items()}

    def moving(query: sa.Select[Any, Any]) -> list[tuple[Place, Place]]:
        """The query's places that change, each with its new one."""
        places = [(row[0], row[1]) for row in connection.execute(query) if row[0] in keys]
        moved = (leads.place(keys[item_id], question) for item_id, question in places)
        pairs = zip(places, ((ids[key], question) for key, question in moved), strict=True)
        return [(old, new) for old, new in pairs if old != new]

    sources = defaultdict(list)
    for old, new in moving(_events_of(dataset_id).where(event.c.lane != log.IMPORT)):
        sources[new].append(old)
    _merge(connection, dataset_id, sources, _latest, with_imports=False)
    noted = sa.select(note.c.item_id, note.c.question).filter_by(dataset_id=dataset_id)
    for old, new in moving(noted.distinct()):
        own = note.update().filter_by(item_id=old[0], question=old[1])
        connection.execute(own.values(item_id=new[0], question=new[1]))
    queues = sa.select(work_queue).filter_by(dataset_id=dataset_id)
    for queue in connection.execute(queues).all():
        question = leads.question(queue.question)
        connection.execute(work_queue.update().filter_by(id=queue.id).values(question=question))
        here = ticket.c.work_queue_id == queue.id
        wanted = sa.select(ticket.c.item_id, sa.literal(question)).where(here).distinct()
        asked = set(connection.scalars(wanted))
        for (old_id, _), (lead_id, _) in moving(wanted):
            change = (
                ticket.delete() if lead_id in asked else ticket.update().values(item_id=lead_id)
            )
            connection.execute(change.where(here, ticket.c.item_id == old_id))
            asked.add(lead_id)


def _latest(standing: dict[Place, str]) -> str | None:
    return next(reversed(standing.values()), None)


def _events_of(dataset_id: int) -> sa.Select[Any, Any]:
    places = sa.select(event.c.item_id, event.c.question).distinct()
    return places.where(event.c.item_id == item.c.id, item.c.dataset_id == dataset_id)


def _merge(
    connection: sa.Connection,
    dataset_id: int,
    sources: dict[Place, list[Any]],
    combine: Combine,
    *,
    with_imports: bool,
) -> None:
    """Replay each lane's events at the new place and its `sources` as one series."""
    for chunk in log.chunks(sources):
        targets = {old: new for new in chunk for old in (new, *sources[new])}
        standing: dict[tuple[Place, str], dict[Place, str]] = defaultdict(dict)
        series: dict[tuple[Place, str], dict[str, dict[str, Any]]] = defaultdict(dict)
        absorbed = {}
        for row in _events_at(connection, targets):
            if row.lane == log.IMPORT and not with_imports:
                continue
            old = row.item_id, row.question
            lane = targets[old], row.lane
            standing[lane].pop(old, None)
            if row.value is not None:
                standing[lane][old] = row.value
            # A request that answered both questions is left with one event.
            first = {"event": row.id, "seq": len(series[lane]) + 1}
            kept = series[lane].setdefault(row.request_id, first)
            kept.update(item_id=lane[0][0], question=lane[0][1], value=combine(standing[lane]))
            if kept is not first:
                absorbed[row.id] = kept["event"]
        _forget(connection, targets)
        _absorb(connection, absorbed)
        events = [each for own in series.values() for each in own.values()]
        change = event.update().where(event.c.id == sa.bindparam("event"))
        # Out of each other's way first, since a lane's numbers are unique.
        connection.execute(change, [{"event": e["event"], "seq": -e["event"]} for e in events])
        connection.execute(change, events)
        _resolve(connection, dataset_id, targets)


def _forget(connection: sa.Connection, places: Collection[Place]) -> None:
    here = label.c.item_id == sa.bindparam("at"), label.c.question == sa.bindparam("asked")
    if rows := [{"at": item_id, "asked": question} for item_id, question in places]:
        connection.execute(label.delete().where(*here), rows)


def _events_at(connection: sa.Connection, places: Collection[Place]) -> list[Any]:
    rows = [
        row
        for items in log.chunks({item_id for item_id, _ in places})
        for row in connection.execute(sa.select(event).where(event.c.item_id.in_(items)))
        if (row.item_id, row.question) in places
    ]
    return sorted(rows, key=lambda row: row.id)


def _absorb(connection: sa.Connection, kept: dict[int, int]) -> None:
    """Delete these events. A snapshot that named one names the event that is kept for it."""
    for ids in log.chunks(kept):
        named = snapshot_label.c.event_id.in_([*ids, *(kept[each] for each in ids)])
        rows = connection.execute(sa.select(snapshot_label).where(named))
        renamed = {(run_id, kept.get(event_id, event_id)) for run_id, event_id in rows}
        connection.execute(snapshot_label.delete().where(named))
        if renamed:
            values = [{"run_id": run_id, "event_id": event_id} for run_id, event_id in renamed]
            connection.execute(snapshot_label.insert(), values)
        connection.execute(event.delete().where(event.c.id.in_(ids)))


def _resolve(connection: sa.Connection, dataset_id: int, places: Collection[Place]) -> None:
    """Work out the labels at these places anew."""
    _forget(connection, places)
    lanes: dict[Place, log.Lanes] = defaultdict(dict)
    last = {}
    for row in _events_at(connection, places):
        lanes[row.item_id, row.question][row.lane] = log.Head(row.seq, row.value)
        last[row.item_id, row.question] = row.id
    rows = [
        {"item_id": place[0], "question": place[1], "dataset_id": dataset_id}
        | {"value": resolved[0], "source": resolved[1], "event_id": last[place]}
        for place, heads in lanes.items()
        if (resolved := log.resolve(heads))
    ]
    if rows:
        connection.execute(label.insert(), rows)
