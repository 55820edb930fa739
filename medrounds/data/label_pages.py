"""A data set's labels a page at a time, for programs that read them over HTTP."""

import json
import re
from typing import Any

import sqlalchemy as sa

from core.common.errors import UserError
from core.common.language import tr
from core.formats.imported import WHOLE_DATASET
from medrounds.labelling import check_text
from medrounds.scope import DatasetScope
from medrounds.store.schema import item, label

CURSOR = re.compile(r"([0-9]{1,9})-(.+)", re.DOTALL)


def label_page(
    dataset: DatasetScope, question: str | None, key: str | None, after: str | None, limit: int
) -> tuple[list[dict[str, Any]], str | None]:
    """Up to `limit` labels, and what to pass as `after` for the next page, or None at the end.

    Pages follow the order of the items, so no label is missed or repeated while people work.
    """
    check_text(*filter(None, [question, key, after]))
    # Adding 0 keeps the database to the primary key, whose order needs no sorting.
    owner = item.c.dataset_id if key else label.c.dataset_id + 0
    query = (
        sa.select(item.c.key, *label.c["question", "value", "source", "item_id"])
        .join_from(label, item)
        .where(owner == dataset.id, item.c.key != WHOLE_DATASET, label.c.value.is_not(None))
        .where(item.c.key == key if key else sa.true())
        .where(label.c.question == question if question else sa.true())
        .order_by(*label.c["item_id", "question"])
    )
    if after:
        if (cursor := CURSOR.fullmatch(after)) is None:
            raise UserError(tr("“after” must be the “next” of an earlier page."))
        query = query.where(
            sa.tuple_(*label.c["item_id", "question"]) > (int(cursor[1]), cursor[2])
        )
    with dataset.reading() as connection:
        rows = connection.execute(query.limit(limit + 1)).all()
    labels = [
        {
            "item": row.key,
            "question": row.question,
            "value": json.loads(row.value),
            "source": row.source,
        }
        for row in rows[:limit]
    ]
    return labels, f"{rows[-2].item_id}-{rows[-2].question}" if len(rows) > limit else None
