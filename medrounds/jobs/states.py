"""The states of a run, the queues on which it can wait, and how its process is treated."""

import socket
from enum import StrEnum

from pydantic import BaseModel

CPU, GPU = QUEUES = ("cpu", "gpu")
"""For a model's runs. A worker chooses among them, and takes one run at a time from each."""
IDLE = "idle"
"""For work that nobody waits for. Every worker serves it."""
SERVER = f"server:{socket.gethostname()}"
"""For a page's jobs, which may name this machine's files. The web server starts them all at once."""


class State(StrEnum):
    """Where a run stands. The last three are final."""

    WAITING = "waiting"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


ACTIVE = (State.WAITING, State.RUNNING)


class Policy(BaseModel, frozen=True):
    """Where and how a job runs. It is stored in the run's settings. The defaults suit a trainer."""

    queue: str = CPU
    niceness: int = 10
    """Up to 19. The higher, the more it leaves the processor to people who are labelling."""
    threads: int | None = None
    keeps_process: bool = False
    """Whether its process waits a few minutes for the next job in the same slot."""
    holds_data: bool = True
    """Whether an erasure must stop it and remove its files."""


ON_SERVER = Policy(queue=SERVER, niceness=5)
