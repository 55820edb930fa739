"""A record of each import, so that it can be taken back."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("dataset", sa.Column("set_aside_from", sa.Integer))
    op.add_column("item", sa.Column("import_number", sa.Integer))
    op.add_column(
        "label_request",
        sa.Column("is_final", sa.Boolean, nullable=False, server_default=sa.false()),
    )
    op.create_table(
        "dataset_import",
        sa.Column("id", sa.Integer, nullable=False),
        sa.Column("dataset_id", sa.Integer, nullable=False),
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("author_id", sa.Integer, nullable=False),
        sa.Column("counts", sa.JSON, nullable=False),
        sa.Column("mappings", sa.JSON, nullable=False),
        sa.Column("tables_before", sa.JSON, nullable=False),
        sa.Column("relabelling", sa.Text),
        sa.Column("withdrawal", sa.Text),
        sa.Column("is_first", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.Column("is_undone", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_dataset_import"),
        sa.ForeignKeyConstraint(["dataset_id"], ["dataset.id"], "fk_dataset_import_dataset_id"),
        sa.ForeignKeyConstraint(["author_id"], ["user.id"], "fk_dataset_import_author_id"),
        sa.UniqueConstraint("dataset_id", "number", name="uq_dataset_import_dataset_id_number"),
    )
    op.create_table(
        "item_change",
        sa.Column(
            "dataset_import_id",
            sa.Integer,
            sa.ForeignKey(
                "dataset_import.id", name="fk_item_change_dataset_import_id", ondelete="CASCADE"
            ),
            primary_key=True,
        ),
        sa.Column(
            "item_id",
            sa.Integer,
            sa.ForeignKey("item.id", name="fk_item_change_item_id", ondelete="CASCADE"),
            primary_key=True,
        ),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("payload", sa.Text, nullable=False),
        sa.Column("group", sa.Text, nullable=False),
        sa.Column("split", sa.Text, nullable=False),
    )
