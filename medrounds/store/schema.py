"""The tables. A change here needs a migration; a test compares the two."""

from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

metadata = sa.MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)


def now() -> datetime:
    """Times are stored as UTC without a zone, which both databases return unchanged."""
    return datetime.now(UTC).replace(tzinfo=None)


def _id() -> sa.Column[int]:
    return sa.Column("id", sa.Integer, primary_key=True)


def _required(name: str, kind: Any, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False, **options)


def _to(table: str, name: str | None = None, **options: Any) -> sa.Column[int]:
    column = name or f"{table}_id"
    options.setdefault("nullable", False)
    return sa.Column(column, sa.Integer, sa.ForeignKey(f"{table}.id"), **options)


def _part_of(table: str, **options: Any) -> sa.Column[int]:
    """A reference whose row goes when its target is erased."""
    target = sa.ForeignKey(f"{table}.id", ondelete="CASCADE")
    return sa.Column(f"{table}_id", sa.Integer, target, nullable=False, **options)


def _flag(name: str) -> sa.Column[bool]:
    return _required(name, sa.Boolean, server_default=sa.false())


def _created() -> sa.Column[datetime]:
    return _required("created_at", sa.DateTime, default=now)


# Disabled, never deleted: the log names its authors for good.
user = sa.Table(
    "user",
    metadata,
    _id(),
    _required("name", sa.Text, unique=True),
    _created(),
    _flag("is_admin"),
    _flag("is_disabled"),
    sa.Column("password_hash", sa.Text),
    sa.Column("email", sa.Text, unique=True, index=True),
    # The identity provider's own name for the person, which outlasts a reassigned address.
    sa.Column("sso_subject", sa.Text),
)

login = sa.Table(
    "login",
    metadata,
    sa.Column("token_hash", sa.Text, primary_key=True),
    _to("user"),
    _required("kind", sa.Text),
    _required("expires_at", sa.DateTime),
    # Only a token for the HTTP interface has one.
    sa.Column("name", sa.Text),
)

dataset = sa.Table(
    "dataset",
    metadata,
    _id(),
    _required("name", sa.Text, unique=True),
    _required("task", sa.Text),
    _required("is_sample", sa.Boolean),
    _required("tables", sa.JSON),
    # Changes with the items and tables, and is never reused, so caches can be keyed by it.
    _required("revision", sa.Text),
    _created(),
    sa.Column("retrain_after", sa.Integer),
    sa.Column("licence", sa.Text),
    # While an import fills it in many short transactions, nobody sees it.
    _flag("is_hidden"),
    # Of a hidden data set: the one whose former items it holds. See `aside.py`.
    sa.Column("set_aside_from", sa.Integer),
)

item = sa.Table(
    "item",
    metadata,
    _id(),
    _to("dataset"),
    _required("key", sa.Text),
    _required("payload", sa.Text),
    _required("group", sa.Text),
    _required("split", sa.Text),
    # The import that added it, if one did.
    sa.Column("import_number", sa.Integer),
    sa.UniqueConstraint("dataset_id", "key"),
)

# What taking an import back needs. `relabelling` and `withdrawal` are ids of its label requests.
dataset_import = sa.Table(
    "dataset_import",
    metadata,
    _id(),
    _to("dataset"),
    _required("number", sa.Integer),
    _to("user", "author_id"),
    _required("counts", sa.JSON),
    _required("mappings", sa.JSON),
    _required("tables_before", sa.JSON),
    sa.Column("relabelling", sa.Text),
    sa.Column("withdrawal", sa.Text),
    _flag("is_first"),
    _flag("is_undone"),
    _created(),
    sa.UniqueConstraint("dataset_id", "number"),
)

# An item as it was before an import edited it, set it aside or brought it back.
item_change = sa.Table(
    "item_change",
    metadata,
    _part_of("dataset_import", primary_key=True),
    _part_of("item", primary_key=True),
    _required("kind", sa.Text),
    _required("payload", sa.Text),
    _required("group", sa.Text),
    _required("split", sa.Text),
)

# One row for each key press, bulk edit, undo or import. Its id is what makes a resend harmless.
label_request = sa.Table(
    "label_request",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    _to("dataset"),
    _to("user", "author_id"),
    sa.Column("undoes", sa.Text, sa.ForeignKey("label_request.id"), unique=True),
    sa.Column("version_shown", sa.Integer),
    # What the question was about has changed, so no undo reaches back past its events.
    _flag("is_final"),
    _created(),
    sa.Index(None, "created_at"),
    sa.Index(None, "dataset_id", "created_at", "id", unique=True),
    sa.Index(None, "author_id", "created_at"),
)

# Append-only. Values are canonical JSON, and NULL withdraws the lane's answer.
label_event = sa.Table(
    "label_event",
    metadata,
    _id(),
    sa.Column("request_id", sa.Text, sa.ForeignKey("label_request.id"), nullable=False, index=True),
    _to("item"),
    _required("question", sa.Text),
    _required("lane", sa.Text),
    _required("seq", sa.Integer),
    sa.Column("value", sa.Text),
    sa.UniqueConstraint("item_id", "question", "lane", "seq"),
)

# What the log currently resolves to, kept in the same transaction. NULL is a dispute.
label = sa.Table(
    "label",
    metadata,
    _to("item", primary_key=True),
    sa.Column("question", sa.Text, primary_key=True),
    _to("dataset"),
    sa.Column("value", sa.Text),
    _required("source", sa.Text),
    _to("label_event", "event_id"),
    sa.Index(None, "dataset_id", "question"),
)
BY_PEOPLE = label.c.source != sa.literal_column("'import'")
"""Finds corrections among millions of labels. A partial index needs the literal as it stands."""
sa.Index(
    "ix_label_by_people",
    *label.c["dataset_id", "question", "source"],
    sqlite_where=BY_PEOPLE,
    postgresql_where=BY_PEOPLE,
)

# Every background job. One such as a backup belongs to no data set.
run = sa.Table(
    "run",
    metadata,
    _id(),
    _to("dataset", index=True, nullable=True),
    _to("user", "author_id"),
    _required("kind", sa.Text),
    _required("state", sa.Text),
    _required("queued", sa.Boolean),
    _required("settings", sa.JSON),
    _required("folder", sa.Text, unique=True),
    sa.Column("live_version", sa.Integer),
    sa.Column("error", sa.Text),
    _created(),
    sa.Column("started_at", sa.DateTime),
    sa.Column("finished_at", sa.DateTime),
    sa.Column("worker_id", sa.Text),
)

# The labels that a run was given. The last event names them and, through the log, their authors.
snapshot_label = sa.Table(
    "snapshot_label",
    metadata,
    _to("run", primary_key=True),
    _to("label_event", "event_id", primary_key=True),
)

model_version = sa.Table(
    "model_version",
    metadata,
    _id(),
    _to("dataset"),
    _required("number", sa.Integer),
    _to("run", unique=True),
    _required("file_hashes", sa.JSON),
    _required("measures", sa.JSON),
    _created(),
    sa.Column("pruned_at", sa.DateTime),
    # NULL until a version of the first release has been checked. See `successors.py`.
    sa.Column("has_vocabulary", sa.Boolean),
    sa.Column("is_outdated", sa.Boolean),
    sa.UniqueConstraint("dataset_id", "number"),
)

# Append-only. A rollback is one more row; a NULL version means that no model is live.
promotion = sa.Table(
    "promotion",
    metadata,
    _id(),
    _to("dataset", index=True),
    sa.Column("version", sa.Integer),
    _required("is_rollback", sa.Boolean),
    _to("user", "author_id"),
    _required("reason", sa.Text),
    _created(),
)

worker = sa.Table(
    "worker",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    _required("seen_at", sa.DateTime),
    sa.Column("queues", sa.Text),
)

# Recent tries at a password, by the hash of the name tried and by the address tried from.
attempt = sa.Table("attempt", metadata, _id(), _required("key", sa.Text, index=True), _created())

membership = sa.Table(
    "membership",
    metadata,
    _part_of("dataset", primary_key=True),
    _to("user", primary_key=True),
    _required("role", sa.Text),
)

# Append-only. `detail` holds names, counts and formats, and never what an item says.
audit = sa.Table(
    "audit",
    metadata,
    _id(),
    _to("user", nullable=True),
    sa.Column("dataset_id", sa.Integer, sa.ForeignKey("dataset.id", ondelete="SET NULL")),
    _required("action", sa.Text),
    _required("detail", sa.JSON),
    _created(),
)

work_queue = sa.Table(
    "work_queue",
    metadata,
    _id(),
    _part_of("dataset"),
    _required("name", sa.Text),
    _required("question", sa.Text),
    _required("overlap", sa.Float),
    _required("copies", sa.Integer),
    _required("hides_model", sa.Boolean),
    _required("lease_seconds", sa.Float),
    _required("guidelines", sa.Text),
    _flag("is_open"),
    _created(),
    sa.UniqueConstraint("dataset_id", "name"),
)

# One answer that a queue wants, in the order of the ids. It is free once `held_until` has passed.
ticket = sa.Table(
    "ticket",
    metadata,
    _id(),
    _part_of("work_queue"),
    _part_of("item"),
    _to("user", "holder_id", nullable=True),
    _required("held_until", sa.DateTime),
    _flag("is_done"),
    sa.UniqueConstraint("item_id", "work_queue_id", "holder_id"),
    sa.Index(None, "work_queue_id", "is_done", "id"),
    sa.Index(None, "holder_id", "work_queue_id", "is_done"),
)

# Skips, flags and comments. As with a request, the id makes a resend harmless.
note = sa.Table(
    "note",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    _part_of("dataset", index=True),
    _part_of("item", index=True),
    _required("question", sa.Text),
    _to("user", "author_id"),
    _required("kind", sa.Text),
    _required("text", sa.Text),
    _flag("is_closed"),
    _created(),
)

story = sa.Table(
    "story",
    metadata,
    _id(),
    _required("title", sa.Text),
    _to("user", "author_id"),
    _flag("is_sample"),
    _created(),
)

# `content` is the whole frozen case, images too, so that it goes when its item is erased.
story_case = sa.Table(
    "story_case",
    metadata,
    _id(),
    _part_of("story", index=True),
    _part_of("dataset"),
    _part_of("item"),
    _required("position", sa.Integer),
    _required("note", sa.Text),
    _flag("asks_first"),
    _required("content", sa.Text),
)

story_link = sa.Table(
    "story_link",
    metadata,
    _id(),
    _required("token_hash", sa.Text, unique=True),
    _part_of("story"),
    _to("user", "author_id"),
    _required("title", sa.Text),
    _flag("is_masked"),
    _flag("takes_answers"),
    _required("expires_at", sa.DateTime),
    _created(),
)

# A link shows the copy that was previewed, whatever is pinned or written afterwards.
shared_case = sa.Table(
    "shared_case",
    metadata,
    _part_of("story_link", primary_key=True),
    _part_of("story_case", primary_key=True),
    _required("position", sa.Integer),
    _required("content", sa.Text),
)

# What a story's audience said. It outlasts the story, and no model learns from it.
feedback = sa.Table(
    "feedback",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    _part_of("dataset", index=True),
    _part_of("item"),
    _to("user", "author_id", nullable=True),
    _required("content", sa.Text),
    _flag("is_closed"),
    _created(),
)
