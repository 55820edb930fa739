"""Which workers are alive, by their heartbeats, and which queue suits a run."""

from datetime import timedelta

import sqlalchemy as sa

from medrounds.jobs.states import CPU, GPU, IDLE
from medrounds.store.database import Database
from medrounds.store.schema import now, worker

HEARTBEAT_SECONDS = 3
PRESUMED_DEAD = timedelta(seconds=20)


def beat(database: Database, worker_id: str, queues: list[str]) -> None:
    """Record that a worker is alive now, and which queues it serves."""
    with database.write() as connection:
        connection.execute(worker.delete().filter_by(id=worker_id))
        connection.execute(
            worker.insert().values(id=worker_id, seen_at=now(), queues=",".join(queues))
        )


def alive(database: Database) -> dict[str, list[str]]:
    """Each living worker's queues."""
    query = sa.select(worker.c.id, worker.c.queues).where(worker.c.seen_at > now() - PRESUMED_DEAD)
    return {worker_id: (queues or "").split(",") for worker_id, queues in database.rows(query)}


def is_served(database: Database, queue: str) -> bool:
    """Whether a living worker takes runs from this queue."""
    return any(queue in (*queues, IDLE) for queues in alive(database).values())


def queue_for(database: Database, full_training: bool) -> str:
    """Full training goes to a GPU if a worker has one. Short jobs never wait behind it."""
    return GPU if full_training and is_served(database, GPU) else CPU
