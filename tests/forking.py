"""Servers and trainers that are forked from a process which has the libraries loaded.

A new process spends three to eight seconds on its imports, and the tests start more than a hundred.
Commands, workers and pages' jobs are never forked, and neither are the processes of a test that
uses `new_processes`. Those show that each part imports what it needs.
"""

import gc
import multiprocessing
import os
import runpy
import subprocess
import sys
from functools import cache
from multiprocessing import forkserver
from pathlib import Path
from unittest.mock import patch

import core  # noqa: F401 (It sets variables that belong in FIRST_ENVIRONMENT.)

FIRST_ENVIRONMENT = dict(os.environ)
LOADED = ["tests.team.crowd", "pages.web.server", "pages.tasks.entities.cards"]
"""What the forks have imported. Add to it before the first one."""
FOR_MODELS = [
    *(f"training.{task}.recipe" for task in ("entities", "qa", "patients")),
    *(f"transformers.models.{name}.modeling_{name}" for name in ("auto", "mpnet")),
    *("transformers.models.auto.tokenization_auto", "timm", "sklearn.feature_extraction.text"),
]
# Python or a library reads these when it is loaded, so a fork would not see a change.
READ_AT_START = ("HF_", "HOME", "XDG_", "TMPDIR", "PYTHON", "CUDA_", "OMP_", "LANG", "LC_")


def _read_at_start(environment):
    return {name: value for name, value in environment.items() if name.startswith(READ_AT_START)}


@cache
def context():
    """The `multiprocessing` context whose processes have `LOADED`."""
    forks = multiprocessing.get_context("forkserver")
    forks.set_forkserver_preload(LOADED)
    with patch.dict(os.environ, FIRST_ENVIRONMENT, clear=True):
        forkserver.ensure_running()
    return forks


class Policy:
    """Whether to fork at all. Only pytest does: a benchmark must time a real start."""

    forks = False


def can_fork(environment):
    return Policy.forks and _read_at_start(environment) == _read_at_start(FIRST_ENVIRONMENT)


def start_job(start, role, *arguments, **options):
    """Stands in for `medrounds.jobs.processes.start`, which is `start`."""
    if role != "trainer" or not can_fork(options["env"]):
        # Not niced, or the other tests would leave it a tenth of a core.
        return start(role, *arguments, **options | {"niceness": 0})
    return Fork(["--child", role, *map(str, arguments)], options["env"], options["stdout"].name)


class Fork:
    """`python -m medrounds ARGUMENTS`, with as much of `Popen` as servers and trainers need."""

    def __init__(self, arguments, environment, log, cwd=None):
        theirs, ours = context().Pipe(duplex=False)
        umask = os.umask(0o077)
        os.umask(umask)
        settings = dict(environment), Path(cwd or ".").absolute(), umask
        self._process = context().Process(target=_run, args=(arguments, theirs, log, *settings))
        with theirs, ours:
            self._process.start()
            self.stdin = os.fdopen(os.dup(ours.fileno()), "wb", buffering=0)

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired("medrounds", timeout)
        return self.poll()

    def kill(self):
        self._process.kill()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stdin.close()
        self.wait()


def _run(arguments, pipe, log, environment, cwd, umask):
    gc.freeze()
    os.dup2(pipe.fileno(), sys.stdin.fileno())
    output = os.open(log, os.O_WRONLY | os.O_APPEND)
    for stream in (sys.stdout, sys.stderr):
        os.dup2(output, stream.fileno())
        stream.reconfigure(line_buffering=True)
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(cwd)
    os.umask(umask)
    sys.argv = ["medrounds", *arguments]
    runpy.run_module("medrounds", run_name="__main__")
