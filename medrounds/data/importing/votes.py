"""Other tools' annotators, whose answers are logged as the votes of accounts that cannot sign in."""

import uuid
from collections.abc import Iterable
from itertools import count

import pandas as pd
import sqlalchemy as sa

from medrounds.data.importing.labels import encoded
from medrounds.store import label_queries, log, tickets
from medrounds.store.schema import item, label_event, label_request, user
from medrounds.store.users import fold
from medrounds.task_scope import TaskDataset

REQUESTS = "imported-"
"""How the id of each request that holds imported votes begins."""
LONGEST_NAME = 60


def with_held(
    connection: sa.Connection, dataset_id: int, votes: pd.DataFrame, new_items: pd.Series
) -> pd.DataFrame:
    """The votes that the data set lacks, each with the encoded answer now `held`, if there is one."""
    if votes.empty:
        return votes.assign(held=None)
    accounts = _accounts(connection, votes["annotator"].unique(), create=False)
    lanes = {name: log.personal_lane(number) for name, number in accounts.items()}
    stored = label_queries.votes(connection, dataset_id)
    stored = stored[~stored["item"].isin(new_items)]
    held = {tuple(row[:3]): row[3] for row in stored[["item", "question", "lane", "answer"]].values}
    places = zip(votes["item"], votes["question"], votes["annotator"].map(lanes), strict=True)
    votes = votes.assign(held=pd.Series(map(held.get, places), votes.index, object))
    return votes[votes["held"] != pd.Series(encoded(votes["value"]), votes.index, object)]


def write(connection: sa.Connection, votes: pd.DataFrame, holder: int, label: str) -> None:
    """Log the votes on the items of the data set `holder`. `label` is the import's `label_of`."""
    ids: dict[str, int] = {}
    for keys in log.chunks({*votes["item"]}):
        own = sa.select(item.c.key, item.c.id).filter_by(dataset_id=holder)
        ids |= {row.key: row.id for row in connection.execute(own.where(item.c.key.in_(keys)))}
    for name, person in _accounts(connection, votes["annotator"].unique(), create=True).items():
        given = votes[votes["annotator"] == name]
        entries = [
            log.Entry(ids[key], question, log.personal_lane(person), value)
            for key, question, value in zip(
                given["item"], given["question"], encoded(given["value"]), strict=True
            )
        ]
        request = log.Request(label + uuid.uuid4().hex, holder, person)
        tickets.settle(connection, request, log.append(connection, request, entries))


def label_of(dataset_id: int, number: int) -> str:
    """How the ids of the requests that hold this import's votes begin."""
    return f"{REQUESTS}{dataset_id}-{number}-"


def take_back(connection: sa.Connection, dataset: TaskDataset, number: int) -> None:
    """Undo the votes that an import brought, but for those that a reviewer has undone already."""
    made, undoing = label_request.c, label_request.alias().c
    standing = sa.select(made.id).where(
        made.dataset_id == dataset.id,
        made.id.startswith(label_of(dataset.id, number)),
        ~sa.exists().where(undoing.undoes == made.id),
    )
    for undone in connection.scalars(standing).all():
        request = log.Request(
            REQUESTS + uuid.uuid4().hex, dataset.id, dataset.workspace.user.id, undoes=undone
        )
        tickets.settle(connection, request, log.undo(connection, request, keep_later=True))


def has_own_work(connection: sa.Connection, dataset_id: int) -> bool:
    """Whether anyone has answered anything here, as opposed to in a file that was imported."""
    own = (
        sa.select(label_event.c.id)
        .join_from(label_request, label_event)
        .where(label_request.c.dataset_id == dataset_id, ~label_queries.is_import())
        .where(~label_request.c.id.startswith(REQUESTS))
    )
    return connection.scalar(own.limit(1)) is not None


def _accounts(connection: sa.Connection, names: Iterable[str], create: bool) -> dict[str, int]:
    """A file never speaks for an account that someone can sign in to."""
    known = {fold(row.name): row for row in connection.execute(user.select())}
    found = {}
    for name in names:
        stem = " ".join("".join(filter(str.isprintable, name)).split())[:LONGEST_NAME]
        for turn in count(1):
            title = f"{stem} (imported)" if turn == 1 else f"{stem} (imported {turn})"
            if (row := known.get(fold(title))) is None or row.is_disabled:
                break
        if row is None and create:
            new = user.insert().values(name=title, is_disabled=True).returning(*user.c)
            row = known[fold(title)] = connection.execute(new).one()
        if row is not None:
            found[name] = row.id
    return found
