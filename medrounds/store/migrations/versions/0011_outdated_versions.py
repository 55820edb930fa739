"""Whether each version's network has been replaced. `medrounds/models/successors.py` fills it in."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.add_column("model_version", sa.Column("is_outdated", sa.Boolean))
