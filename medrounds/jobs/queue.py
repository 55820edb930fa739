"""The durable queue, and the only module that knows DBOS. Its tables share our database."""

from collections.abc import Callable, Sequence
from functools import cache

import sqlalchemy as sa
from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer, WorkflowStatus

from medrounds.jobs.states import QUEUES
from medrounds.store.database import Database

WORKFLOW = "run"
# By default DBOS hashes the code, and an upgrade would strand the jobs that were waiting.
APPLICATION_VERSION = "1"
# With growing pauses between them, these outlast a database that is away for half an hour.
ATTEMPTS = 30


def _url(database: Database) -> str:
    return database.url.render_as_string(hide_password=False)


@cache
def connect(database: Database) -> DBOSClient:
    """What `enqueue` needs. Call it outside a transaction, since it may create the tables."""
    DBOS.migrate(_url(database))  # A client never creates the tables itself.
    return DBOSClient(
        system_database_engine=database.engine,
        serializer=DBOSPortableJSONSerializer(),
        retry_connection_errors=False,
    )


def enqueue(client: DBOSClient, connection: sa.Connection, queue: str, run_id: int) -> None:
    """Put a run on a queue, if and when the connection's transaction commits."""
    client.enqueue_in_transaction(
        connection,
        {"workflow_name": WORKFLOW, "queue_name": queue, "app_version": APPLICATION_VERSION},
        run_id,
    )


def consume(
    database: Database,
    worker_id: str,
    queues: Sequence[str],
    adopt: Sequence[str],
    perform: Callable[[int], None],
) -> None:
    """Start calling `perform` with queued runs, also those that it or `adopt` left unfinished.

    This returns at once. A process can call it only once.
    """
    DBOS(
        config={
            "name": "medrounds",
            "system_database_url": _url(database),
            "application_version": APPLICATION_VERSION,
            "executor_id": worker_id,
            "serializer": DBOSPortableJSONSerializer(),
            "log_level": "WARNING",
        }
    )

    @DBOS.step(retries_allowed=True, interval_seconds=2, backoff_rate=1.2, max_attempts=ATTEMPTS)
    def step(run_id: int) -> None:
        perform(run_id)

    @DBOS.workflow(name=WORKFLOW)
    def workflow(run_id: int) -> None:
        step(run_id)

    DBOS.listen_queues(queues)
    DBOS.launch()
    for queue in queues:
        if queue in QUEUES:
            DBOS.register_queue(queue, worker_concurrency=1, polling_interval_sec=0.25)
        else:
            DBOS.register_queue(queue, polling_interval_sec=1)
    if adopt:
        DBOS.recover_workflows(list(adopt))


def wake(queue: str) -> None:
    """Have this process look at a queue that it consumes now, and not at its next poll."""
    DBOS.wake_queue(queue)


def move_waiting(source: str, target: str) -> list[int]:
    """Move the runs that wait on one queue to another, and return their ids."""
    waiting = DBOS.list_workflows(status="ENQUEUED", queue_name=source)
    for each in waiting:
        DBOS.resume_workflow(each.workflow_id, queue_name=target)
    return list(map(_run_id, waiting))


def clear_abandoned(report: Callable[[int], None]) -> None:
    """Call `report` with each run that the queue has stopped trying, and then forget that run."""
    ended = ["ERROR", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]
    for each in DBOS.list_workflows(status=ended, load_output=False):
        report(_run_id(each))
        DBOS.delete_workflow(each.workflow_id)


def _run_id(workflow: WorkflowStatus) -> int:
    assert workflow.input is not None
    return workflow.input["args"][0]
