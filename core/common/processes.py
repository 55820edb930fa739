"""Child processes that never outlive their parent, even one that is killed outright."""

import os
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any


def start_child(
    module: str, *arguments: str, niceness: int = 0, **options: Any
) -> subprocess.Popen[bytes]:
    """The higher its `niceness`, up to 19, the more it leaves the processor to other processes."""
    # -P keeps a user's own core/ or training/ in the current folder from shadowing ours.
    command = [sys.executable, "-P", "-u", "-m", module, *arguments]
    # Its own session, so that Ctrl+C stops the parent and is not taken for a failed job.
    child = subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True, **options)
    if niceness and sys.platform != "win32":
        # From the start, since a thread keeps the priority that it was created with.
        with suppress(OSError):
            os.setpriority(os.PRIO_PROCESS, child.pid, niceness)
        # Linux shares the processor between sessions first, and only then by niceness.
        with suppress(OSError):
            Path(f"/proc/{child.pid}/autogroup").write_text(str(niceness))
    return child


def exit_with_parent() -> threading.Semaphore:
    """Exit when the pipe from the parent closes, which the system does however it dies.

    The result is released once for each byte that the parent sends.
    """
    calls = threading.Semaphore(0)
    # On Windows, loading NumPy or SciPy inspects the standard input, and hangs while a thread waits
    # on it (numpy issue 24290). So the pipe moves elsewhere, and the standard input is left empty.
    pipe = os.dup(sys.stdin.fileno())
    with open(os.devnull, "rb") as nothing:  # noqa: PTH123
        os.dup2(nothing.fileno(), sys.stdin.fileno())

    def watch() -> None:
        while os.read(pipe, 1):
            calls.release()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
    return calls
