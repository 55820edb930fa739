"""`medrounds move-database`: from SQLite to PostgreSQL, with the runs that were waiting."""

import sqlalchemy as sa

from core.common.errors import UserError
from core.common.files import sync, written_whole
from core.common.language import tr
from core.common.progress import Progress
from medrounds.jobs import queue
from medrounds.jobs.states import ACTIVE, CPU
from medrounds.scope import URL_FILE, WorkspaceScope
from medrounds.store import audit, postgres_copy
from medrounds.store.database import Database
from medrounds.store.schema import run
from medrounds.terminal import progress_bar


def move_to_postgres(
    workspace: WorkspaceScope, url: str, progress: Progress | None = None
) -> dict[str, int]:
    """Return each table's number of rows. From then on the folder opens on PostgreSQL."""
    workspace.require_admin()
    if not workspace.database.is_sqlite:
        raise UserError(tr("This workspace is on PostgreSQL already."))
    if not url.startswith("postgresql"):
        raise UserError(tr("Give a URL such as postgresql://user:password@host/database."))
    try:
        target = Database(url)
        postgres_copy.prepare(target)
        jobs = queue.connect(target)
        # Holding SQLite's write lock to the end means that no label arrives behind the copy.
        with workspace.write() as source, progress_bar(progress) as report:
            with target.write() as connection:
                counts = postgres_copy.copy(source, connection, report)
                waiting = sa.select(run).where(run.c.queued, run.c.state.in_(ACTIVE))
                for row in source.execute(waiting.order_by(run.c.id)):
                    queue.enqueue(jobs, connection, row.settings.get("queue", CPU), row.id)
                audit.record(connection, workspace.user.id, "moved to PostgreSQL")
            postgres_copy.seal(source)
            with written_whole(workspace.folder / URL_FILE) as scratch:
                scratch.write_text(url, encoding="utf-8")
                sync(scratch)
    except (sa.exc.DBAPIError, sa.exc.ArgumentError, ValueError) as error:
        raise UserError(
            tr("Nothing was moved: {cause}", cause=getattr(error, "orig", error))
        ) from error
    return counts
