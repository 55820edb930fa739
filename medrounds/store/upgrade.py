"""Brings a database to this release's schema at start-up, after a backup."""

import logging
import weakref
from contextlib import ExitStack
from pathlib import Path

import sqlalchemy as sa
from filelock import FileLock

from core.common.errors import UserError
from core.common.files import written_whole
from core.common.language import tr
from core.common.scratch import scratch_folder
from medrounds.store.database import Database, Unavailable, is_unwritable

MIGRATIONS = Path(__file__).with_name("migrations")
# Files are named `<revision>_<what>.py`, which spares an up-to-date start Alembic's import.
REVISIONS = sorted(path.name.split("_")[0] for path in MIGRATIONS.glob("versions/[0-9]*.py"))


def upgrade(database: Database, workspace: Path) -> Database:
    """The database to use: this one, migrated if it had an earlier schema.

    On a full or read-only disk it is a migrated copy that can only be read, so that the workspace
    can still be exported and backed up.
    """
    if (found := schema_revision(database)) == REVISIONS[-1]:
        return database
    try:
        _upgrade_in_place(database, workspace)
    except (OSError, Unavailable) as error:
        if not (is_unwritable(error) and database.is_sqlite and found in REVISIONS):
            raise
        logging.warning("The workspace cannot be written or upgraded, and is opened read-only.")
        return _migrated_copy(database)
    return database


def _migrated_copy(database: Database) -> Database:
    held = ExitStack()
    path = held.enter_context(scratch_folder()) / "copy.db"
    _back_up(database, path)
    migrate(copy := Database(database.url.set(database=str(path))), REVISIONS[-1])
    # What was written to the copy would be lost with it.
    copy.engine.dispose()
    copy = Database(copy.url, read_only=True)
    weakref.finalize(copy, held.close)
    return copy


def _upgrade_in_place(database: Database, workspace: Path) -> None:
    with FileLock(workspace / "upgrade.lock"):
        found = schema_revision(database)
        if found is not None and found not in REVISIONS:
            raise UserError(
                tr(
                    "This workspace was written by a newer MedRounds (schema {found}). "
                    "Upgrade MedRounds to open it.",
                    found=found,
                )
            )
        if found not in (None, REVISIONS[-1]) and database.is_sqlite:
            _back_up(database, workspace / "backups" / f"annotations-{found}.db")
        migrate(database, REVISIONS[-1])


def migrate(database: Database, revision: str) -> None:
    from alembic import command, config

    settings = config.Config()
    settings.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    with database.write() as connection:
        settings.attributes["connection"] = connection
        command.upgrade(settings, revision)


def schema_revision(database: Database) -> str | None:
    """The database's schema, or None if MedRounds has never used it."""
    with database.read() as connection:
        if not sa.inspect(connection).has_table("alembic_version"):
            return None
        return connection.scalar(sa.text("SELECT version_num FROM alembic_version"))


def _back_up(database: Database, target: Path) -> None:
    with written_whole(target) as scratch, database.read() as connection:
        connection.exec_driver_sql("VACUUM INTO ?", (str(scratch),))
