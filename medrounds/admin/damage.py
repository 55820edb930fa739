"""Checks a workspace's files against their hashes."""

import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import sqlalchemy as sa

from core.common import cache_files
from core.common.errors import FileError
from core.common.files import FileStore, has_digest
from core.common.language import tr, tr_noop
from core.common.progress import Progress, in_steps, silent
from core.formats.xray.pixels import read_pixels, screen_copy_name
from medrounds.store import schema
from medrounds.store.database import Database
from medrounds.task_scope import TaskWorkspace

STORED_NAME = re.compile(r"[0-9a-f]{64}\.\w+")
# Only these fields name stored images. A user's own ids and file names may look the same.
IMAGE_FIELD = re.compile(r'"images?": ?("[^"]*"|\[[^]]*\])')
STORED_TEXT = re.compile(r"[0-9a-f]{64}\.txt")
FILES_AT_ONCE = 200
MOST_LISTED = 20

_DATASET = schema.dataset.c


@dataclass(frozen=True)
class Damage:
    """`file` is a path below the workspace's folder. `part_of` says what needs it."""

    file: str
    is_missing: bool
    part_of: str

    def __str__(self) -> str:
        if self.is_missing:
            return tr("{file} is missing ({part_of})", file=self.file, part_of=self.part_of)
        return tr("{file} is damaged ({part_of})", file=self.file, part_of=self.part_of)


def find(
    workspace: TaskWorkspace, progress: Progress = silent, copy: Database | None = None
) -> list[Damage]:
    """The images, tables, texts and model files that are needed, and are missing or damaged.

    The workspace's database says what is needed, unless a `copy` of it is given.
    """
    database, folder, store = copy or workspace.database, workspace.folder, workspace.files
    owners: dict[str, dict[str, None]] = {}
    with database.read() as connection:
        shown = sa.select(schema.dataset).where(_DATASET.task.in_(list(workspace.tasks)))
        for dataset in connection.execute(shown).all():
            for name in _stored_names(connection, dataset, store):
                owners.setdefault(name, {})[dataset.name] = None
    # For each file, its hash and what needs it. A copy for screens has no hash of its own.
    needed: dict[Path, tuple[str | None, str]] = {}
    for name, datasets in owners.items():
        part_of = tr("data set {names}", names=", ".join(datasets))
        if name.endswith(".png") and (small := store.path(screen_copy_name(name))).exists():
            needed.setdefault(small, (None, part_of))
        needed[store.path(name)] = name.partition(".")[0], part_of
    for row in database.rows(_kept_versions()):
        part_of = tr("version {number} of {name}", number=row.number, name=row.name)
        for name, digest in row.file_hashes.items():
            needed[folder / "models" / row.folder / name] = digest, part_of

    paths, found = list(needed), []
    with ThreadPoolExecutor() as pool:
        for step in in_steps(range(len(paths)), FILES_AT_ONCE, tr_noop("Checking files"), progress):
            part = [paths[at] for at in step]
            intact = pool.map(lambda path: _is_intact(path, needed[path][0]), part)
            found += [path for path, is_intact in zip(part, intact, strict=True) if not is_intact]
    return [
        Damage(path.relative_to(folder).as_posix(), not path.exists(), needed[path][1])
        for path in found
    ]


def describe(damaged: Sequence[Damage], most: int | None = MOST_LISTED) -> str:
    """A line for each of the first `most` files, and how to repair them."""
    advice = tr(
        "Missing or damaged files: {count:,}. To repair a data set, import its files again under "
        "the same name. Take a model's files or a corrected text from an earlier backup.",
        count=len(damaged),
    )
    return "\n".join([*map(str, damaged[:most]), advice])


def database_fault(database: Database) -> str | None:
    """The first fault that SQLite finds in its file. PostgreSQL's files are not checked."""
    if not database.is_sqlite:
        return None
    try:
        verdict = database.scalar(sa.text("PRAGMA integrity_check(1)"))
    except sa.exc.DatabaseError as error:
        verdict = str(error.orig)
    return None if verdict == "ok" else " ".join(verdict.split())


def damaged_caches(cache: Path) -> list[Path]:
    """The files and folders of the cache that differ from their checksums. All are read."""
    entries = (record.with_suffix("") for record in cache.glob(f"*/**/[!.]*{cache_files.SUFFIX}"))
    return [
        path for path in entries if path.exists() and not cache_files.is_intact(path, thorough=True)
    ]


def _is_intact(path: Path, digest: str | None) -> bool:
    if digest:
        return has_digest(path, digest)
    try:
        read_pixels(path)
    except FileError:
        return False
    return True


def _kept_versions() -> sa.Executable:
    version = schema.model_version.c
    return (
        sa.select(_DATASET.name, version.number, version.file_hashes, schema.run.c.folder)
        .join_from(schema.model_version, schema.run)
        .join(schema.dataset, _DATASET.id == version.dataset_id)
        .where(version.pruned_at.is_(None))
    )


def _stored_names(connection: sa.Connection, dataset: sa.Row, store: FileStore) -> Iterator[str]:
    """The side tables, images and corrected texts of one data set."""
    for name in dataset.tables.values():
        yield name
        if store.holds(name):
            yield from images_named_in(store.path(name))
    payload = schema.item.c.payload
    with_images = sa.select(payload).where(
        schema.item.c.dataset_id == dataset.id, payload.contains('"image')
    )
    for text in connection.scalars(with_images):
        for field in IMAGE_FIELD.findall(text):
            yield from STORED_NAME.findall(field)
    label = schema.label.c
    for column in (label.question, sa.cast(label.value, sa.Text)):
        texts = sa.select(column).where(label.dataset_id == dataset.id, column.contains(".txt"))
        for text in connection.scalars(texts):
            yield from STORED_TEXT.findall(text)


def images_named_in(table: Path) -> list[str]:
    """The stored names in a side table's `image` column, if it has one."""
    if "image" not in pq.read_schema(table).names:
        return []
    images = pd.read_parquet(table, columns=["image"])["image"].dropna().unique()
    return STORED_NAME.findall(" ".join(images))
