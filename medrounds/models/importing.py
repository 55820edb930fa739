"""Makes a named version from predictions that were made outside MedRounds."""

import shutil
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from core.common.errors import FileError, UserError
from core.common.language import tr, tr_noop
from core.common.progress import Progress
from core.common.scratch import private_folder
from core.formats.archives import unpacked
from core.formats.reading import BadRows, Reading
from core.formats.tables.reader import TABLE_SUFFIXES, tables_in
from medrounds.data.exporting.places import refuse_existing
from medrounds.data.exporting.tables import write_table
from medrounds.jobs import records, supervisor
from medrounds.jobs.snapshots import take_snapshot
from medrounds.jobs.states import State
from medrounds.models.imported_evaluation import ImportedEvaluation
from medrounds.roles import Role
from medrounds.store.database import disk_errors_explained
from medrounds.store.files import store_lock
from medrounds.store.schema import now, run
from medrounds.task_scope import TaskDataset
from medrounds.team.people import clean_name
from medrounds.terminal import progress_bar
from medrounds.versions import Version
from training import imported
from training.job import Job, Outcome, Request


@disk_errors_explained()
def import_predictions(
    dataset: TaskDataset,
    path: Path,
    name: str,
    *,
    threshold: float = 0.5,
    promote: bool = False,
    columns: Mapping[str, str] | None = None,
    skip_bad_rows: bool = False,
    problems: Path | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Version:
    """Read the file, score it on the held-out labels, and return the new version."""
    dataset.require(Role.OWNER if promote else Role.REVIEWER)
    if (name := clean_name(name)).isdecimal():
        raise UserError(tr("A number would pass for a version's own. Choose a name with a letter."))
    if not 0 < threshold < 1:
        raise UserError(tr("The threshold must lie between 0 and 1."))
    if problems:
        refuse_existing(problems, overwrite)
    # An erasure must not come between reading the items and storing what is said of them.
    with progress_bar(progress) as report, store_lock(dataset.workspace.folder, report):
        reading = Reading(dict(columns or {}), skip_bad_rows=skip_bad_rows, progress=report)
        table = _read(dataset, path, reading)
        if problems:
            write_table(reading.problem_table(), problems, overwrite)
        if reading.is_blocked:
            raise BadRows(sorted(reading.problems, key=lambda problem: problem.line or 0))
        if table.empty:
            raise UserError(tr("{name} holds nothing to import.", name=path.name))
        report(tr_noop("Scoring on held-out labels"), 0, 1)
        version = _register(dataset, imported.Manifest(name=name, threshold=threshold), table)
    covered = tr(
        "It has predictions for {count:,} of the {total:,} items.",
        count=table["item"].nunique(),
        total=dataset.item_count(),
    )
    skipped = tr("Bad rows and files that were skipped: {count:,}.", count=len(reading.problems))
    dataset.import_notes = [
        covered,
        *dict.fromkeys(reading.notes),
        *[skipped] * bool(reading.problems),
    ]
    return dataset.models.promote(version, "Asked for with the import") if promote else version


def _read(dataset: TaskDataset, path: Path, reading: Reading) -> pd.DataFrame:
    if not path.exists():
        raise FileError(path, None, tr("does not exist."))
    with unpacked(path, keep=TABLE_SUFFIXES) as content:
        if content.is_dir():
            if len(tables := list(tables_in(content).values())) != 1:
                raise FileError(path, None, tr("must hold one table of predictions."))
            [content] = tables
        table = dataset.task.prediction_format().read(dataset, content, reading)
    items = dataset.items("id", *dataset.task.identity)
    own = items.iloc[pd.Index(items["id"]).get_indexer(table["item"])]
    return table.assign(fingerprint=imported.fingerprints(own, dataset.task.identity))


def _register(dataset: TaskDataset, manifest: imported.Manifest, table: pd.DataFrame) -> Version:
    """A version belongs to a run. This one only scores, and is recorded once it is done."""
    workspace, began = dataset.workspace, now()
    job = Job(workspace.folder / "runs" / uuid.uuid4().hex[:12])
    folder = workspace.folder / "models" / job.folder.name
    settings = {"imported_as": manifest.name, "quick": False, "promote": False}
    values = {"dataset_id": dataset.id, "author_id": workspace.user.id, "kind": "evaluate"}
    values |= {"state": State.RUNNING, "queued": False, "settings": settings, "started_at": began}
    try:
        with records.lock(job):
            paths: dict[str, Any] = {"files": workspace.files.root, "cache": workspace.cache}
            job.submit(Request(task=dataset.task.name, kind="evaluate", **paths))
            imported.save(private_folder(job.model_folder), manifest, table)
            take_snapshot(dataset, job)
            measures = ImportedEvaluation(dataset.task).evaluate(job, job.model_folder)
            shutil.rmtree(job.snapshot.folder)
            with dataset.write(
                Role.REVIEWER, "predictions imported", name=manifest.name
            ) as connection:
                insert = run.insert().values(folder=job.folder.name, **values).returning(run)
                row = connection.execute(insert).one()
            job.finish(outcome := Outcome(measures=measures))
            supervisor.register_model(workspace, row, job, outcome)
    except BaseException:
        shutil.rmtree(job.snapshot.folder if job.outcome() else job.folder, ignore_errors=True)
        raise
    if made := [each for each in dataset.models.versions() if each.folder == folder]:
        return made[0]
    raise UserError(tr("The run was cancelled."))
