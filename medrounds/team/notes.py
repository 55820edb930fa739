"""Skips, flags and comments on items. They are no labels, and no model learns from them."""

import uuid

import pandas as pd
import sqlalchemy as sa

from core.common.errors import UserError
from core.common.language import tr
from core.questions import Question
from medrounds import labelling
from medrounds.roles import Role
from medrounds.store import tickets
from medrounds.store.schema import item, note, ticket, user
from medrounds.store.tickets import SKIP
from medrounds.task_scope import TaskDataset

FLAG = "flag"
COMMENT = "comment"
MOST_CHARACTERS = 2000


class Notes:
    def __init__(self, dataset: TaskDataset) -> None:
        self._dataset = dataset
        self._user_id = dataset.workspace.user.id

    def add(
        self, key: str, question: str, kind: str, text: str = "", *, note_id: str | None = None
    ) -> None:
        """A skip hands the item back to its queue. A flag asks a reviewer to look."""
        dataset, text, note_id = self._dataset, text.strip(), note_id or uuid.uuid4().hex
        if kind not in (SKIP, FLAG, COMMENT):
            raise UserError(tr("A note is a skip, a flag or a comment, not “{kind}”.", kind=kind))
        if len(text) > MOST_CHARACTERS or (kind == COMMENT and not text):
            raise UserError(tr("A comment needs 1 to {most:,} characters.", most=MOST_CHARACTERS))
        labelling.check_text(key, question, text)
        dataset.check_decision(labelling.Decision(key, question, None))
        with dataset.write(Role.ANNOTATOR) as connection:
            item_id = labelling.item_ids(connection, dataset, [key])[key]
            if connection.scalar(sa.select(note.c.id).filter_by(id=note_id)):
                return
            place = {"dataset_id": dataset.id, "item_id": item_id, "question": question}
            content = {"id": note_id, "author_id": self._user_id, "kind": kind, "text": text}
            connection.execute(note.insert(), place | content)
            asked = [question, Question(question).family]
            for queue in tickets.lock(connection, dataset.id, asked) if kind == SKIP else []:
                own = ticket.c.item_id == item_id, ticket.c.holder_id == self._user_id
                tickets.release(connection, ticket.c.work_queue_id == queue.id, *own)

    def open(self) -> pd.DataFrame:
        """`id`, `item`, `question`, `kind`, `text`, `person`, `time`, oldest first.

        Below a reviewer, only one's own: a colleague's comment would give their answer away.
        """
        columns = note.c["question", "kind", "text"]
        query = (
            sa.select(note.c.id, item.c.key, *columns, user.c.name, note.c.created_at)
            .select_from(note.join(item).join(user))
            .where(note.c.dataset_id == self._dataset.id, ~note.c.is_closed)
            .order_by(note.c.created_at)
        )
        if not self._dataset.may(Role.REVIEWER):
            query = query.where(note.c.author_id == self._user_id)
        with self._dataset.reading() as connection:
            names = ["id", "item", "question", "kind", "text", "person", "time"]
            return pd.DataFrame(connection.execute(query), columns=names)

    def close(self, *note_ids: str) -> None:
        """Close these flags, comments or skips."""
        with self._dataset.write(Role.REVIEWER) as connection:
            own = note.update().filter_by(dataset_id=self._dataset.id)
            connection.execute(own.where(note.c.id.in_(note_ids)).values(is_closed=True))
