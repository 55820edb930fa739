"""A token for the HTTP interface has a name, by which its holder can revoke it."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.add_column("login", sa.Column("name", sa.Text))
