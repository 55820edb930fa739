"""The processes that do the jobs. Each starts in `medrounds/background/child.py`."""

import os
import subprocess
import threading
from pathlib import Path
from typing import Any

from core.common.processes import start_child
from core.common.scratch import private_folder
from medrounds.jobs.states import Policy

_PROGRAM = __name__.partition(".")[0]
_by_folder: dict[Path, subprocess.Popen[bytes]] = {}
_guard = threading.Lock()


def start(role: str, *arguments: object, **options: Any) -> subprocess.Popen[bytes]:
    """Start a child of this process in one of the roles that `child.main` knows."""
    return start_child(_PROGRAM, "--child", role, *map(str, arguments), **options)


def for_job(folder: Path, policy: Policy, workspace: Path | None) -> subprocess.Popen[bytes]:
    """The process for a job's folder, started unless it is alive. A trainer takes no `workspace`."""
    environment = {"OMP_NUM_THREADS": str(policy.threads)} if policy.threads else {}
    if workspace:
        # Its temporary files lie in its folder, so that none outlasts a process that is killed.
        environment["TMPDIR"] = str(private_folder(folder / "scratch"))
    with _guard:
        if folder not in _by_folder or _by_folder[folder].poll() is not None:
            with (folder / "log.txt").open("ab") as log:
                _by_folder[folder] = start(
                    *(("job", folder, workspace) if workspace else ("trainer", folder)),
                    niceness=policy.niceness,
                    env=os.environ | environment,
                    bufsize=0,
                    stdout=log,
                    stderr=log,
                )
        return _by_folder[folder]


def stop(folder: Path) -> None:
    """Kill the process that this one started for a job's folder, if there is one."""
    if process := _by_folder.pop(folder, None):
        with process:
            process.kill()
