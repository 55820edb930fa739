"""The trainer process: `python -m medrounds.trainer JOB_FOLDER`."""

import gc
import os
import sys
from pathlib import Path

from core.common.processes import exit_with_parent
from medrounds.tasks import TASKS
from training.job import Job
from training.recipe import run

exit_with_parent()
gc.set_threshold(50_000)  # By default, collections take a twelfth of a run.
job = Job(Path(sys.argv[1]))
job.finish(run(job, TASKS[job.request.task].recipe))
os._exit(0)  # Unloading torch takes a second that the user would wait for.
