"""Brings a database to this release's schema at start-up, after a backup."""

from pathlib import Path

import sqlalchemy as sa
from filelock import FileLock

from core.errors import UserError
from core.files import written_whole
from core.language import tr
from medrounds.store.database import Database

MIGRATIONS = Path(__file__).with_name("migrations")
# Files are named `<revision>_<what>.py`, which spares an up-to-date start Alembic's import.
REVISIONS = sorted(path.name.split("_")[0] for path in MIGRATIONS.glob("versions/[0-9]*.py"))


def upgrade(database: Database, workspace: Path) -> None:
    if schema_revision(database) == REVISIONS[-1]:
        return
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
