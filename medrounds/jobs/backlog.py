"""Scoring the QA pairs that training left for later, in a process that gives way to any run."""

import logging
import os
import subprocess
import sys
from typing import Any

from core.common.processes import exit_with_parent, start_child
from core.common.progress import silent
from medrounds import logs
from medrounds.workspace import Workspace


class Backlog:
    """A worker's one idle-time process. It saves as it goes, so stopping it loses little."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._child: subprocess.Popen[bytes] | None = None
        # By data set, the import and the version that a process has ended on, even by failing.
        self._ended: dict[int, tuple[str, int]] = {}
        self._begun: dict[int, tuple[str, int]] = {}

    def tend(self) -> None:
        is_idle = not any(dataset.runs.active() for dataset in self._workspace.datasets())
        if self._child:
            if self._child.poll() is not None:
                self._ended |= self._begun
            elif is_idle:
                return
            with self._child:
                self._child.kill()
            self._child = None
        for dataset in self._workspace.datasets("qa") if is_idle else []:
            version = dataset.models.live_number()
            if version and self._ended.get(dataset.id) != (dataset.import_revision, version):
                self._begun = {dataset.id: (dataset.import_revision, version)}
                # One core at most, so that people who are labelling keep the other.
                limited = os.environ | {"OMP_NUM_THREADS": "1"}
                arguments = str(self._workspace.folder), str(dataset.id)
                self._child = start_child(__name__, *arguments, env=limited, niceness=19)
                return


if __name__ == "__main__":
    exit_with_parent()
    logs.keep_private()
    try:
        pairs: Any = Workspace(sys.argv[1]).dataset_by_id(int(sys.argv[2]))
        pairs.work_off_backlog(progress=silent)
    except Exception:
        logging.exception("The remaining pairs of data set %s could not be scored", sys.argv[2])
