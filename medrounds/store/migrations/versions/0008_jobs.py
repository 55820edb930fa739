"""Every background job is a run, and one such as a backup belongs to no data set."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    connection = op.get_bind()
    if connection.dialect.name != "sqlite":
        op.alter_column("run", "dataset_id", nullable=True)
        return
    # SQLite cannot alter a column, so the table is made again. Alembic's batch mode would fill it
    # under another name, and the rows that refer to runs would then fail their check at the commit.
    run = sa.Table("run", sa.MetaData(), autoload_with=connection)
    run.c.dataset_id.nullable = True
    op.execute("PRAGMA defer_foreign_keys=ON")
    op.execute("CREATE TABLE old_run AS SELECT * FROM run")
    run.drop(connection)
    run.create(connection)
    op.execute("INSERT INTO run SELECT * FROM old_run")
    op.drop_table("old_run")
