"""What a task supplies to be trained, and the order in which a job calls it."""

import filecmp
import shutil
import textwrap
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from core.common.errors import UserError
from core.common.files import sync, written_whole
from core.common.language import pack, tr, tr_noop
from core.metrics import Measure
from training.cluster import Cluster, train_on_cluster
from training.job import Job, Outcome
from training.provenance import code_version

DISK_FULL = tr_noop("The disk is full. Free some space, then start the run again.")


class Recipe(Protocol):
    """A module or an object with these three functions. A task's `recipe()` returns it."""

    def prepare(self, job: Job) -> None:
        """Fill the cache with whatever makes a newly imported data set better or quicker."""

    def train(self, job: Job, output: Path) -> None:
        """Write a model, with its index, into the empty folder `output`."""

    def evaluate(self, job: Job, model: Path | None) -> list[Measure]:
        """Score `model`, `job.request.live` and the baselines on the same held-out items.

        `model` is None when nothing is trained yet. With no held-out labels there are no measures.
        Where the two models differ on an example, say so through `job.report_changes`.
        """


def run(job: Job, load_recipe: Callable[[], Recipe]) -> Outcome:
    """Do the job. Nothing is raised: any failure, also to load the recipe, is in the outcome."""
    try:
        return Outcome(measures=_perform(job, load_recipe()), code=code_version())
    except Exception as error:
        # First, since a full disk has no room even for the message.
        shutil.rmtree(job.checkpoints, ignore_errors=True)
        traceback.print_exc()
        return Outcome(error=pack(_explain(error)))


def _perform(job: Job, recipe: Recipe) -> list[Measure]:
    if job.request.kind == "prepare":
        recipe.prepare(job)
        return []
    if job.request.kind == "train" and not job.model_folder.exists():
        with written_whole(job.model_folder) as output:
            output.mkdir()
            # A quick retrain is over before a cluster would have started it.
            if (cluster := Cluster()).address and not job.request.quick:
                train_on_cluster(cluster, recipe.train, job, output)
            else:
                job.start_over_if_profile_changed()
                recipe.train(job, output)
            for path in filter(Path.is_file, output.rglob("*")):
                sync(path)
            if job.request.live:
                _share_unchanged_files(output, job.request.live)
    job.progress(tr_noop("Scoring on held-out labels"), 0, 1)
    trained = job.request.kind == "train"
    return recipe.evaluate(job, job.model_folder if trained else job.request.subject)


def _share_unchanged_files(output: Path, earlier: Path) -> None:
    """Make each file that is the same in the earlier version a second name of that one."""
    for path in list(filter(Path.is_file, output.rglob("*"))):
        with suppress(OSError):  # The earlier version lacks it, or this disk has no hard links.
            if filecmp.cmp(path, same := earlier / path.relative_to(output), shallow=False):
                (link := path.with_name(f".{path.name}")).hardlink_to(same)
                link.replace(path)
                link.unlink(missing_ok=True)  # It stays if both were one file already.


def _explain(error: Exception) -> str:
    if isinstance(error, UserError):
        return error.args[0]
    # NumPy and safetensors report a failed write in words, with no error number.
    if any(words in str(error) for words in ("No space left on device", "requested and")):
        return DISK_FULL
    # PyTorch's CPU allocator raises a plain RuntimeError.
    if isinstance(error, MemoryError) or any(
        words in str(error) for words in ("out of memory", "can't allocate memory")
    ):
        return tr_noop(
            "Training ran out of memory. Use the compact profile or a smaller batch_size."
        )
    return tr(
        "The run stopped on this error: {cause}. Its log has the details.",
        cause=textwrap.shorten(traceback.format_exception_only(error)[0], 300).rstrip("."),
    )
