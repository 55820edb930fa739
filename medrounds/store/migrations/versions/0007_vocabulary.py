"""Whether each version was trained with a vocabulary. `medrounds/models/successors.py` fills it in."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("model_version", sa.Column("has_vocabulary", sa.Boolean))
