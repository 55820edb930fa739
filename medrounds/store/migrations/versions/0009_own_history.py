"""An index that finds one person's latest actions among everyone's."""

from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.create_index(
        "ix_label_request_author_id_created_at", "label_request", ["author_id", "created_at"]
    )
