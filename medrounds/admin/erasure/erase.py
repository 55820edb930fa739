"""Erases a patient or a data set for good: rows, images, snapshots and caches."""

import shutil
import uuid
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
import sqlalchemy as sa

from core.common.errors import UserError
from core.common.files import file_digest, text_digest
from core.common.language import tr, tr_noop
from core.common.progress import Progress
from medrounds.admin import leftovers, pruning
from medrounds.admin.erasure import corpora, imports, mentions, traces, unlearning
from medrounds.data.exporting.places import files_by_name
from medrounds.data.importing.saving import discard_unfinished
from medrounds.data.pacs.erased import with_erased
from medrounds.jobs import records, slots
from medrounds.jobs.runs import Runs
from medrounds.jobs.states import ACTIVE
from medrounds.models import tainted
from medrounds.roles import Role
from medrounds.store import item_table, retired_items, schema
from medrounds.store.database import Database
from medrounds.store.deleting import delete_rows
from medrounds.store.files import store_lock
from medrounds.task_scope import TaskDataset, TaskWorkspace
from medrounds.terminal import progress_bar
from training import imported
from training.job import Job

ERASED = "erased"
"""The task of the empty, hidden row that an erased data set leaves, so that no id is reused."""


@dataclass
class Erased:
    """`trained_versions` had the patient in their snapshot. `also_in` are other data sets."""

    items: int
    files: int = 0
    trained_versions: list[int] = field(default_factory=list)
    also_in: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def erase(
    dataset: TaskDataset,
    patient: str | None = None,
    *,
    models: bool = False,
    retrain: bool = False,
    wait: bool = True,
    progress: Progress | None = None,
) -> Erased:
    """With `models`, the weights of the versions that were trained with the patient go at once.

    With `retrain` they go once the live one has a successor; without `wait`, a worker trains that.

    The database commits last, so an erasure that was interrupted can simply be asked for again.
    """
    dataset.require(Role.OWNER)
    if patient is not None and not dataset.task.has_patients:
        raise UserError(tr("“{name}” is not a data set of patients.", name=dataset.name))
    if retrain and models:
        raise UserError(tr("Choose one: remove the versions at once, or retrain first."))
    old_database = traces.old_database(dataset.workspace)
    with progress_bar(progress) as report, store_lock(dataset.workspace.folder, report):
        report(tr_noop("Erasing"), 0, 1)
        discard_unfinished(dataset.workspace)
        leftovers.remove(dataset.workspace)
        if (dataset.workspace.folder / traces.UNFINISHED).exists():
            _finish(dataset.workspace, old_database, report)
        made = corpora.made_from(dataset)
        if patient is None:
            files = sum(_erase_dataset(corpus).files for corpus in made)
            erased = _erase_dataset(dataset)
            erased.files += files
        else:
            erased = _erase_patient(dataset, str(patient).strip(), models)
        if made:
            erased.notes.append(
                tr("Entity corpora made from it that were reached too: {count}.", count=len(made))
            )
        erased.notes += _finish(dataset.workspace, old_database, report)
    if patient is not None:
        erased.notes += _after_erasure(dataset, made, retrain, wait, progress)
    return erased


def _after_erasure(
    dataset: TaskDataset,
    made: list[TaskDataset],
    retrain: bool,
    wait: bool,
    progress: Progress | None,
) -> list[str]:
    """Retrain if asked to, fill the caches again, and say which versions keep their weights."""
    try:
        replaced = unlearning.unlearn(dataset, wait=wait, progress=progress) if retrain else []
    except UserError as error:
        message = tr(
            "The patient is erased, but the versions that learned from them remain, since "
            "retraining failed: {cause}",
            cause=error,
        )
        raise UserError(message) from error
    notes = list(map(str, replaced))
    for each in [dataset, *made]:
        if not any(found.name == each.name and found.run for found in replaced):
            Runs(each).start("prepare")
        if not retrain and (versions := tainted.affected(each)):
            notes.append(
                tr(
                    "Versions of “{name}” that learned from an erased patient keep their weights: "
                    "{numbers}. Retrain on the Models page, or with `medrounds unlearn`.",
                    name=each.name,
                    numbers=", ".join(map(str, versions)),
                )
            )
    return notes


def _finish(workspace: TaskWorkspace, old_database: list[Path], progress: Progress) -> list[str]:
    """What can only follow the commit. If it is interrupted, the next erasure begins with it."""
    progress(tr_noop("Rewriting the database"), 0, 1)
    item_table.forget(workspace.cache)  # A reader may have written it again meanwhile.
    slots.discard_data(workspace)
    leftovers.remove(workspace)  # Of the runs that the erasure stopped.
    traces.remove_spare_copies(workspace.folder, old_database)
    notes = _rewrite(workspace.database)
    (workspace.folder / traces.UNFINISHED).unlink()
    return notes


def _erase_dataset(dataset: TaskDataset) -> Erased:
    workspace, erased = dataset.workspace, Erased(dataset.item_count())
    runs = _stopped_runs(dataset)
    for folder in runs:
        for doomed in (folder, workspace.folder / "models" / folder.name):
            traces.remove(doomed)
    table, items = schema.dataset, dataset.items() if dataset.task.has_patients else None
    with dataset.write(Role.OWNER, "erasure", items=erased.items) as connection:
        _refuse_if_a_run_began(dataset, connection)
        named_before = traces.named_in_database(connection)
        named = [] if items is None else mentions.named_patients(connection, items)
        stories = mentions.stories_of(connection, [dataset.id])
        delete_rows(connection, table, table.c.id == dataset.id, spared=(table, schema.run))
        mentions.forget_queue_names(connection, dataset.id)
        if items is not None and named:
            identifiers = mentions.identifiers_of(items, named)
            spared = _holding(workspace, connection, named)
            mentions.forget(workspace, connection, identifiers, [dataset.id], stories, spared)
        imports.forget_all(connection, dataset)
        token = uuid.uuid4().hex
        tombstone = table.update().values(
            name=token, revision=token, task=ERASED, is_hidden=True, tables={}, licence=None
        )
        connection.execute(tombstone.filter_by(id=dataset.id))
        connection.execute(schema.run.update().filter_by(dataset_id=dataset.id).values(error=None))
        erased.files = traces.sweep(dataset, connection, named_before)
    return erased


def _erase_patient(dataset: TaskDataset, patient: str, models: bool) -> Erased:
    item, workspace = schema.item.c, dataset.workspace
    theirs = sa.and_(item.dataset_id == dataset.id, item.group == patient, item.key != "")
    keys = {key for [key] in workspace.database.rows(sa.select(item.key).where(theirs))}
    former = imports.former_items(dataset, patient)
    if not keys and former.empty:
        raise UserError(
            tr(
                "“{name}” has no patient with the id “{patient}”.",
                name=dataset.name,
                patient=patient,
            )
        )
    if len(keys) == dataset.item_count():
        raise UserError(
            tr(
                "This is the only patient in “{name}”. Erase the data set instead.",
                name=dataset.name,
            )
        )
    # An id that an import gave to another patient's image is theirs in today's tables.
    former_keys = former["id"].tolist()
    unused = {
        key for key, row in zip(former_keys, dataset.rows_of(former_keys), strict=True) if row < 0
    }
    scrubber = traces.Scrubber(dataset, patient, keys | unused)
    keys |= set(former_keys)
    erased, of_the_past = Erased(len(keys)), traces.Scrubber(dataset, patient, keys)
    erased.trained_versions = _scrub_runs(dataset, scrubber, patient, models)
    made = corpora.made_from(dataset)
    own = [each.id for each in (dataset, *made)]
    with dataset.reading() as connection:
        stories = mentions.stories_of(connection, own)
    for corpus in made:
        _erase_sentences(corpus, patient, keys, models)
    _forget_in_models(dataset, keys)
    identifiers = mentions.identifiers_of(
        pd.concat([dataset.items(), former], ignore_index=True), [patient]
    )
    tables = {name: scrubber.scrub_table(stored) for name, stored in dataset.table_names().items()}
    tables = with_erased(workspace.files, tables, keys)
    with dataset.write(Role.OWNER, "erasure", items=len(keys), patients=1) as connection:
        _refuse_if_a_run_began(dataset, connection)
        named_before = traces.named_in_database(connection)
        delete_rows(connection, schema.item, theirs)
        imports.forget_patient(connection, dataset, patient)
        imports.scrub_tables(
            connection,
            dataset,
            lambda old: with_erased(
                workspace.files, {name: of_the_past.scrub_table(old[name]) for name in old}, keys
            ),
        )
        elsewhere = _holding(workspace, connection, [patient])
        mentions.forget(workspace, connection, identifiers, own, stories, elsewhere)
        holders = connection.scalars(retired_items.holders(dataset.id))
        scrubber.reports.in_database(connection, [dataset.id, *holders])
        revise = schema.dataset.update().filter_by(id=dataset.id)
        connection.execute(revise.values(tables=tables, revision=uuid.uuid4().hex))
        # Caches of labels are keyed by the number of requests.
        request = {"id": uuid.uuid4().hex, "dataset_id": dataset.id, "author_id": workspace.user.id}
        connection.execute(schema.label_request.insert(), request)
        erased.files = traces.sweep(dataset, connection, named_before)
    for reached in [dataset, *made]:
        for run in Runs(reached).all():
            (run.job.folder / _mark(patient)).unlink(missing_ok=True)
    erased.also_in = [each.name for each in workspace.datasets() if each.id in elsewhere]
    if erased.also_in:
        erased.notes.append(
            tr("This patient id is also in: {also_in}.", also_in=", ".join(erased.also_in))
        )
    return erased


def _holding(workspace: TaskWorkspace, connection: sa.Connection, patients: list[str]) -> set[int]:
    """The data sets of patients that have one of these ids."""
    item = schema.item.c
    tasks = [name for name, task in workspace.tasks.items() if task.has_patients]
    query = sa.select(item.dataset_id).join(schema.dataset).where(schema.dataset.c.task.in_(tasks))
    return set(connection.scalars(query.where(item.group.in_(patients)).distinct()))


def _erase_sentences(corpus: TaskDataset, patient: str, keys: set[str], models: bool) -> None:
    """From a corpus that was made of the reports. Its terms and people's judgements stay."""
    scrubber = corpora.SentenceScrubber(corpus, patient, keys)
    _scrub_runs(corpus, scrubber, patient, models)
    tables = scrubber.scrub_tables(corpus.table_names())
    with corpus.write(Role.OWNER, "erasure", patients=1) as connection:
        _refuse_if_a_run_began(corpus, connection)
        # A pinned expansion quotes sentences, and does not say whose.
        delete_rows(connection, schema.story_case, schema.story_case.c.dataset_id == corpus.id)
        imports.scrub_tables(connection, corpus, scrubber.scrub_tables)
        revise = schema.dataset.update().filter_by(id=corpus.id)
        connection.execute(revise.values(tables=tables, revision=uuid.uuid4().hex))
        traces.sweep(corpus, connection, set())


def _scrub_runs(
    dataset: TaskDataset,
    scrubber: traces.Scrubber | corpora.SentenceScrubber,
    patient: str,
    models: bool,
) -> list[int]:
    """The versions with weights that learned from the patient. With `models`, they are pruned."""
    held = set()
    for folder in _stopped_runs(dataset):
        # A scrubbed snapshot no longer tells, so until the erasure commits this mark does.
        if scrubber.is_in(folder):
            (folder / _mark(patient)).touch()
            tainted.mark(folder)
        if (folder / _mark(patient)).exists():
            held.add(folder.name)
        scrubber.scrub_run(folder)
    versions = tainted.learned_from(dataset, held)
    numbers = [version.number for version in versions]
    if models:
        pruning.withdraw(dataset, numbers, "Trained with a patient who was erased")
        for version in versions:
            traces.remove(version.folder)
    return numbers


def _mark(patient: str) -> str:
    return f"erasing-{text_digest(patient)}"


def _stopped_runs(dataset: TaskDataset) -> list[Path]:
    """The folders of all its runs, once no trainer is at work in any."""
    runs = Runs(dataset).all()
    for run in runs:
        if run.finished_at is None:
            Runs(dataset).cancel(run.id)
    folders = [run.job.folder for run in runs if run.job.folder.exists()]
    for folder in folders:
        with records.lock(Job(folder)):
            shutil.rmtree(folder / "checkpoints", ignore_errors=True)
    return folders


def _refuse_if_a_run_began(dataset: TaskDataset, connection: sa.Connection) -> None:
    """Its snapshot would outlast the erasure."""
    run = schema.run.c
    if connection.scalar(
        sa.select(run.id).where(run.dataset_id == dataset.id, run.state.in_(ACTIVE))
    ):
        raise UserError(tr("A run began during the erasure, which is not complete. Erase again."))


def _forget_in_models(dataset: TaskDataset, keys: set[str]) -> None:
    """A model's folder may hold a record of each item, such as its vector in an index."""
    for version in dataset.models.versions():
        is_imported = imported.is_imported(version.folder)
        if (imported if is_imported else dataset.task).forget_items(version.folder, keys):
            hashes = {
                name: file_digest(path) for name, path in files_by_name(version.folder).items()
            }
            record = schema.model_version.update().filter_by(run_id=version.run_id)
            with dataset.write(Role.OWNER) as connection:
                connection.execute(record.values(file_hashes=hashes))


def _rewrite(database: Database) -> list[str]:
    """A deleted row stays in a database's free space, and in its log, until they are rewritten."""
    with database.engine.connect() as connection:
        if not database.is_sqlite:
            quote = connection.dialect.identifier_preparer.quote
            connection.execution_options(isolation_level="AUTOCOMMIT")
            for table in schema.metadata.tables:
                connection.exec_driver_sql(f"VACUUM (FULL, ANALYZE) {quote(table)}")
            return [tr("PostgreSQL's own log and backups keep the old rows until they expire.")]
        connection.exec_driver_sql("VACUUM")
        is_busy = connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
    return (
        [tr("A reader kept the database's log from being emptied. Restart MedRounds.")]
        if is_busy
        else []
    )
