"""Each sample is trained once in a run of the tests, however many processes share that run."""

import os
import shutil

import pytest
from filelock import FileLock

from core.common.files import written_whole
from core.kkbert.segmenter import MODEL_VARIABLE
from medrounds import Workspace
from medrounds.jobs import supervisor
from tests.support import cancel_waiting_runs
from tests.tasks.patients.small import SMALL

OPTIONS = {"patients": SMALL}


class TrainedSamples:
    """`shared` is a folder that every process sees, and `cache` is this process's own."""

    def __init__(self, shared, cache):
        self._shared, self._cache = shared, cache

    def put(self, folder, *tasks, own_cache=False):
        """Make `folder` a workspace with these samples, each with version 1 live, and return it."""
        workspace = Workspace(folder)
        if not own_cache:
            workspace.cache.symlink_to(self._cache)
        datasets = workspace.import_samples(*tasks)
        cancel_waiting_runs(workspace)
        for task, dataset in zip(tasks, datasets, strict=True):
            _add_files(self._trained(task) / "cache", workspace.cache)
            run = dataset.runs.start("train", promote=True, options=OPTIONS.get(task, {}))
            # A sample is the same at every import, so the run needs only the trainer's files.
            _add_files(self._trained(task) / "job", run.job.folder)
            supervisor.supervise(workspace, run.id)
            assert dataset.models.live_number() == 1
        return workspace.folder

    def fill_cache(self, *tasks):
        """Add the frozen outputs of these samples to this process's cache, and return that."""
        for task in tasks:
            _add_files(self._trained(task) / "cache", self._cache)
        return self._cache

    def _trained(self, task):
        folder = self._shared / f"trained-{task}"
        with FileLock(f"{folder}.lock"):
            if not folder.exists():
                with written_whole(folder) as scratch:
                    _train(task, self._shared / f"training-{task}", scratch)
        return folder


def _train(task, folder, output):
    workspace = Workspace(folder)
    [dataset] = workspace.import_samples(task)
    cancel_waiting_runs(workspace)
    with pytest.MonkeyPatch.context() as patch:
        # The model must not depend on which segmenter this machine's user has fetched.
        patch.setenv("PKUSEG_HOME", str(folder / "pkuseg"))
        patch.delenv(MODEL_VARIABLE, raising=False)
        version = dataset.train(**OPTIONS.get(task, {}))
    job = shutil.copytree(dataset.runs.get(version.run_id).job.folder, output / "job")
    shutil.copytree(version.folder, job / "model")
    shutil.copytree(workspace.cache, output / "cache")


def _add_files(source, target):
    """Files that are there stay as they are, since a process may have them mapped."""

    def copy(file, to):
        if not os.path.lexists(to):
            shutil.copy2(file, to)

    shutil.copytree(source, target, copy_function=copy, dirs_exist_ok=True)
