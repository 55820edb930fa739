"""Blacks an erased patient's identifiers out of what people typed elsewhere."""

from collections.abc import Callable, Collection, Iterator
from functools import partial
from typing import Any

import pandas as pd
import sqlalchemy as sa

from medrounds.admin.erasure.reports import is_unmistakable
from medrounds.masking import Masker, identifiers_in
from medrounds.store import schema
from medrounds.store.deleting import delete_rows
from medrounds.stories.feedback import FeedbackContent
from medrounds.stories.scope import load_case
from medrounds.task_scope import TaskWorkspace

Mask = Callable[[Any, Masker], Any]
OWN_COLUMNS = ("group", "id", "file")
NAMES_IN_AUDIT = ("queue", "to")
"""The entries of an audit record's detail that someone typed."""


def identifiers_of(items: pd.DataFrame, patients: Collection[str]) -> list[str]:
    """These patients' ids, names and file names, less what the others share, such as a hospital."""
    is_theirs = items["group"].isin(patients)
    own, others = items[is_theirs], items[~is_theirs]
    texts = [name for name in own if any(isinstance(value, str) for value in own[name])]
    unshared = {name: own[name].mask(own[name].isin(others[name])) for name in texts}
    return identifiers_in(pd.DataFrame(unshared).to_dict("records"), *OWN_COLUMNS)


def named_patients(connection: sa.Connection, items: pd.DataFrame) -> list[str]:
    """Those of the items' patients whom a typed text may name. Each costs a search of every text."""
    import polars as pl

    typed = " ".join(
        str(text) for column in _TYPED for text in connection.scalars(sa.select(column).distinct())
    )
    patients = items["group"].unique().tolist()
    found = pl.Series([typed.lower()]).str.extract_many(
        [each.lower() for each in patients if each], overlapping=True
    )
    pinned = sa.select(schema.item.c.group).join(schema.story_case)
    named = {*found[0], *(each.lower() for each in connection.scalars(pinned))}
    return [each for each in patients if each.lower() in named]


def stories_of(connection: sa.Connection, datasets: Collection[int]) -> list[int]:
    """The stories that have a case from one of these data sets."""
    cases = schema.story_case.c
    return list(connection.scalars(sa.select(cases.story_id).where(cases.dataset_id.in_(datasets))))


def forget(
    workspace: TaskWorkspace,
    connection: sa.Connection,
    identifiers: Collection[str],
    own: Collection[int],
    stories: Collection[int],
    spared: Collection[int] = (),
) -> None:
    """Mask these identifiers for good, once the patient's own rows are gone.

    own, stories: the patient's data set with its corpora, and their `stories_of`. Only there does
        a name, or a number such as 92, mean this patient.
    spared: the data sets that have a patient of their own with this id.
    """
    distinctive = list(filter(is_unmistakable, identifiers))
    near, far = (Masker(known, [], by_rule=False) for known in (identifiers, distinctive))
    hidden = sa.select(schema.dataset.c.id).where(schema.dataset.c.set_aside_from.in_(own))
    own = {*own, *connection.scalars(hidden)}
    for column, mask in _IN_DATA_SETS.items():
        dataset_id = column.table.c.get("dataset_id", column.table.c.id)
        _rewrite(connection, column, mask, near, dataset_id.in_(own))
        elsewhere = sa.or_(dataset_id.is_(None), dataset_id.not_in([*own, *spared]))
        _rewrite(connection, column, mask, far, elsewhere)
    mask_case = partial(_case, workspace)
    for column, mask in (
        (schema.story.c.title, _text),
        (schema.story_case.c.note, _text),
        (schema.story_case.c.content, mask_case),
    ):
        story_id = column.table.c.get("story_id", column.table.c.id)
        _rewrite(connection, column, mask, near, story_id.in_(stories))
        _rewrite(connection, column, mask, far, story_id.not_in(stories))
    _end_links(connection, mask_case, near, schema.story_link.c.story_id.in_(stories))
    _end_links(connection, mask_case, far, sa.true())


def forget_queue_names(connection: sa.Connection, dataset_id: int) -> None:
    """The audit record outlasts an erased data set, and must not keep what its queues were called."""
    audit = schema.audit
    query = sa.select(*audit.c["id", "detail"]).filter_by(dataset_id=dataset_id)
    for row_id, detail in connection.execute(query).all():
        if detail.pop("queue", None):
            connection.execute(audit.update().filter_by(id=row_id).values(detail=detail))


def _text(text: str, masker: Masker) -> str:
    return masker.text(text)


def _detail(detail: dict[str, Any], masker: Masker) -> dict[str, Any]:
    return detail | {name: masker.text(detail[name]) for name in NAMES_IN_AUDIT if name in detail}


def _error(error: str, masker: Masker) -> str | None:
    """A packed message cannot be edited, so one that names the patient goes."""
    return error if masker.text(error) == error else None


def _case(workspace: TaskWorkspace, content: str, masker: Masker) -> str:
    case = load_case(workspace, content)
    masked = case.text_masked(masker)  # The header and dates are the pinned patient's own.
    return content if masked == case else masked.model_dump_json()


def _feedback(content: str, masker: Masker) -> str:
    reply = FeedbackContent.model_validate_json(content)
    texts = {name: masker.text(getattr(reply, name)) for name in ("name", "comment", "about")}
    answers = [each.replace(poll=each.poll.masked(masker)) for each in reply.answers]
    masked = reply.replace(answers=answers, **texts)
    return content if masked == reply else masked.model_dump_json()


_IN_DATA_SETS: dict[sa.Column[Any], Mask] = {
    schema.work_queue.c.name: _text,
    schema.work_queue.c.guidelines: _text,
    schema.note.c.text: _text,
    schema.promotion.c.reason: _text,
    schema.dataset.c.licence: _text,
    schema.audit.c.detail: _detail,
    schema.run.c.error: _error,
    schema.feedback.c.content: _feedback,
}
_TYPED = [
    *(column for column, mask in _IN_DATA_SETS.items() if mask in (_text, _feedback)),
    schema.story.c.title,
    schema.story_case.c.note,
]


def _rewrite(
    connection: sa.Connection,
    column: sa.Column[Any],
    mask: Mask,
    masker: Masker,
    where: sa.ColumnElement[bool],
) -> None:
    table = column.table
    rows = connection.execute(sa.select(table.c.id, column).where(where, column.is_not(None)))
    for row_id, value in rows.all():
        if value and (masked := mask(value, masker)) != value:
            if column is schema.work_queue.c.name:
                masked = _free_queue_name(connection, masked)
            connection.execute(table.update().filter_by(id=row_id).values({column: masked}))


def _free_queue_name(connection: sa.Connection, name: str) -> str:
    """Two queues' names may differ only in what is blacked out."""
    taken = set(connection.scalars(sa.select(schema.work_queue.c.name)))
    numbered = (f"{name} ({number})" for number in range(2, len(taken) + 3))
    return next(each for each in (name, *numbered) if each not in taken)


def _end_links(
    connection: sa.Connection, mask_case: Mask, masker: Masker, where: sa.ColumnElement[bool]
) -> None:
    """A link is a previewed copy, so one that names the patient ends."""
    link = schema.story_link
    naming = set(_naming_links(connection, mask_case, masker, where))
    delete_rows(connection, link, link.c.id.in_(naming))


def _naming_links(
    connection: sa.Connection, mask_case: Mask, masker: Masker, where: sa.ColumnElement[bool]
) -> Iterator[int]:
    link, copy = schema.story_link, schema.shared_case
    query = sa.select(link.c.id, link.c.title, copy.c.content).join_from(link, copy, isouter=True)
    for link_id, title, content in connection.execute(query.where(where)).all():
        if masker.text(title) != title or (content and mask_case(content, masker) != content):
            yield link_id
