"""Starting, listing and cancelling a data set's runs."""

import shutil
import uuid
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, cast

import sqlalchemy as sa
from filelock import FileLock

from core.common.errors import UserError
from core.common.language import tr
from core.common.progress import Progress
from medrounds.jobs import heartbeats, records, supervisor
from medrounds.jobs.records import Run
from medrounds.jobs.snapshots import copy_snapshot, take_snapshot
from medrounds.jobs.states import ACTIVE, State
from medrounds.roles import Role
from medrounds.store import bulk
from medrounds.store.database import disk_errors_explained
from medrounds.store.schema import dataset as dataset_table
from medrounds.store.schema import run, snapshot_label
from medrounds.task_scope import TaskDataset
from medrounds.terminal import progress_bar
from training.job import Job, Kind, Request

if TYPE_CHECKING:
    from medrounds.versions import Version


class Runs:
    """The runs that train, score or prepare one data set."""

    def __init__(self, dataset: TaskDataset) -> None:
        self._dataset = dataset
        self._workspace = dataset.workspace

    def all(self) -> list[Run]:
        """Every run, newest first."""
        return self._runs()

    def active(self) -> list[Run]:
        """The runs that are waiting or running, newest first."""
        return [each for each in self._runs(run.c.state.in_(ACTIVE)) if each.active]

    def is_training(self) -> bool:
        """Whether a training is waiting or running."""
        return any(each.kind == "train" for each in self.active())

    def get(self, run_id: int) -> Run:
        """The run with this id. Raises if it belongs to another data set."""
        if found := self._runs(run.c.id == run_id):
            return found[0]
        raise UserError(tr("“{name}” has no run {run_id}.", name=self._dataset.name, run_id=run_id))

    @disk_errors_explained()
    def start(self, kind: Kind, **settings: Any) -> Run:
        """Take a snapshot and leave the job to a worker. `_create` lists the settings."""
        return self._create(kind, True, **settings)

    @disk_errors_explained()
    def perform(self, kind: Kind, progress: Progress | None = None, **settings: Any) -> Run:
        """Like `start`, but do the job now, with no worker, and raise if it does not succeed."""
        created = self._create(kind, False, **settings)
        try:
            with progress_bar(progress) as report:
                supervisor.supervise(self._workspace, created.id, report)
        except BaseException:
            self.cancel(created.id)
            raise
        finished = self.get(created.id)
        if finished.state != State.DONE:
            raise UserError(finished.error or tr("The run was cancelled."))
        return finished

    def start_again(self, run_id: int) -> Run:
        """Start a run with the settings of an earlier one, on today's labels."""
        earlier, models = self.get(run_id), self._dataset.models
        asked = earlier.settings
        if "succeeds" in asked:
            promote = asked["promote"] and models.live_number() is None
            return self.start_successor(models.version(asked["succeeds"]), promote=promote)
        kept = {"quick", "profile", "options", "seed", "promote", "replaces"}
        settings = {name: value for name, value in asked.items() if name in kept}
        if earlier.kind == "evaluate":
            compared = {"subject": asked["subject"], "against": earlier.against}
            settings |= {
                name: number and models.usable(number) for name, number in compared.items()
            }
        return self.start(cast(Kind, earlier.kind), **settings)

    def start_successor(self, version: "Version", *, promote: bool) -> Run:
        """Start a full training with a version's own settings, seed and snapshot."""
        return self.start(
            "train",
            succeeds=version,
            promote=promote,
            profile="compact",  # The options replace every one of its settings.
            options=self._dataset.task.successor_settings(version.folder),
            seed=self.get(version.run_id).settings["seed"],
        )

    def cancel(self, run_id: int) -> None:
        """Cancel a run. Its supervisor sees that within a moment, and stops the trainer."""
        own = run.c.id == run_id, run.c.dataset_id == self._dataset.id
        with self._dataset.write(Role.REVIEWER) as connection:
            records.end(connection, State.CANCELLED, *own)

    @property
    def retrain_after(self) -> int | None:
        """After how many corrections a worker starts a quick retrain, or None for never."""
        query = sa.select(dataset_table.c.retrain_after).filter_by(id=self._dataset.id)
        return self._workspace.database.scalar(query)

    def set_retrain_after(self, corrections: int | None) -> None:
        """Have a worker start a quick retrain after so many corrections. It never promotes."""
        update = dataset_table.update().filter_by(id=self._dataset.id)
        with self._dataset.write(Role.REVIEWER) as connection:
            connection.execute(update.values(retrain_after=corrections or None))

    def retrain_if_due(self) -> Run | None:
        """Start a quick retrain if `retrain_after` corrections have come since the last run."""
        if not (threshold := self.retrain_after):
            return None
        with FileLock(self._workspace.folder / "retrain.lock"):
            # Counted from the last run however it ended, so that a failure is not repeated forever.
            last = next(iter(self._runs(run.c.kind == "train")), None)
            if (last and last.active) or self._dataset.models.corrections_since(
                last.id if last else None
            ) < threshold:
                return None
            return self.start("train", quick=True)

    def _create(
        self,
        kind: Kind,
        queued: bool,
        *,
        promote: bool = False,
        replaces: Sequence[int] = (),
        subject: "Version | None" = None,
        against: "Version | None" = None,
        succeeds: "Version | None" = None,
        **training: Any,
    ) -> Run:
        """`subject` and `against` are what an evaluation compares; `training` goes to `Request`.

        The versions that a promoted one `replaces` are pruned as it goes live.
        A run that `succeeds` a version has that version's snapshot, and is compared with no model.
        """
        dataset, workspace = self._dataset, self._workspace
        dataset.require(Role.OWNER if promote else Role.REVIEWER)
        live = against if kind == "evaluate" or succeeds else dataset.models.live()
        if dataset.is_sample and not (live and training.get("quick")):
            # A GPU's own profile would spend hours and large downloads on a sample.
            training["profile"] = training.get("profile") or "compact"
        request = Request(
            task=dataset.task.name,
            kind=kind,
            files=workspace.files.root,
            cache=workspace.cache,
            live=live.folder if live else None,
            subject=subject.folder if subject else None,
            **training,
        )
        settings = request.model_dump(
            mode="json", include={"quick", "profile", "options", "seed"}
        ) | {
            "promote": promote,
            "replaces": list(replaces) if promote else [],
            "subject": subject.number if subject else None,
            "queue": heartbeats.queue_for(
                workspace.database, kind == "train" and not request.quick
            ),
            "labels_state": f"{dataset.revision}-{dataset.log_length}",
        }
        job = Job(workspace.folder / "runs" / uuid.uuid4().hex[:12])
        values = {
            "dataset_id": dataset.id,
            "author_id": workspace.user.id,
            "kind": kind,
            "state": State.WAITING,
            "queued": queued,
            "settings": settings,
            "folder": job.folder.name,
            "live_version": live.number if live else None,
        }
        try:
            # Until the run has its row, only the lock tells this folder from an abandoned one.
            with records.lock(job):
                job.submit(request)
                if succeeds:
                    settings["succeeds"] = succeeds.number
                    corrections, details = copy_snapshot(dataset, self.get(succeeds.run_id), job)
                else:
                    # Preparing depends on no moment's labels, so an import need not wait for them.
                    corrections, details = (
                        ([], {}) if kind == "prepare" else take_snapshot(dataset, job)
                    )
                settings.update(details)
                run_id = self._insert(values, corrections if kind == "train" else [])
            return self.get(run_id)
        except BaseException:
            shutil.rmtree(job.folder, ignore_errors=True)
            raise

    def _insert(self, values: dict[str, Any], event_ids: list[int]) -> int:
        """The run, its labels and its place in the queue commit together."""
        if values["queued"]:
            from medrounds.jobs import queue

            client = queue.connect(self._workspace.database)
        with self._dataset.write(Role.REVIEWER) as connection:
            run_id = connection.execute(run.insert().returning(run.c.id), values).scalar_one()
            bulk.insert(connection, snapshot_label, {"run_id": run_id, "event_id": event_ids})
            if values["queued"]:
                queue.enqueue(client, connection, values["settings"]["queue"], run_id)
        return run_id

    def _runs(self, *where: sa.ColumnElement[bool]) -> list[Run]:
        return records.find(self._workspace, run.c.dataset_id == self._dataset.id, *where)
