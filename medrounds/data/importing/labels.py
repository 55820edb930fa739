"""How a file's labels differ from those that were imported before."""

from collections.abc import Callable

import pandas as pd
import sqlalchemy as sa

from medrounds.store import bulk, label_queries, log
from medrounds.store.schema import BY_PEOPLE, audit, label, label_event, label_request

PLACE = ["item_id", "question"]


def encoded(labels: pd.Series) -> list[str | None]:
    """The values as the log holds them."""
    values = labels.tolist()
    words = {word: log.encode(word) for word in {v for v in values if isinstance(v, str)}}
    return [words[value] if isinstance(value, str) else log.encode(value) for value in values]


def differences(
    said: pd.DataFrame,
    heads: pd.DataFrame,
    is_blank: Callable[[pd.DataFrame], pd.Series] | None = None,
) -> pd.DataFrame:
    """The events that make the import lanes say what is `said`, each with the value now `held`.

    `is_blank` tells, of the `heads` that nothing is said of, which are to be withdrawn.
    """
    lanes = heads.rename(columns={"value": "held"}).assign(lane=range(len(heads)))
    events = said.merge(lanes, "left", PLACE)
    if is_blank:
        unsaid = lanes[~lanes["lane"].isin(events["lane"]) & lanes["held"].notna()]
        blank = unsaid[is_blank(unsaid.rename(columns={"held": "value"}))]
        events = pd.concat([events, blank], ignore_index=True)
    events = events[events["value"].fillna("") != events["held"].fillna("")]
    return events.assign(seq=events["seq"].fillna(0).astype(int) + 1).drop(columns="lane")


def people_events(connection: sa.Connection, dataset_id: int) -> pd.DataFrame:
    """All votes and rulings, oldest first. `is_exported`: an export was made after this one."""
    exports = sa.select(sa.func.max(audit.c.created_at))
    last = exports.filter_by(dataset_id=dataset_id, action="export").scalar_subquery()
    is_exported = sa.case((label_request.c.created_at <= last, 1), else_=0).label("is_exported")
    query = (
        sa.select(*label_event.c[*PLACE, "lane", "value"], is_exported)
        .join_from(label_request, label_event)
        .where(label_request.c.dataset_id == dataset_id, ~label_queries.is_import())
        .where(label_event.c.lane != log.IMPORT)
        .order_by(label_event.c.id)
    )
    return bulk.read_frame(connection, query)


def exported_answers(connection: sa.Connection, dataset_id: int) -> pd.DataFrame:
    """The `item_id`, `question` and `value` of all that an export may show of people's answers.

    That is an answer which stands, one from before the last export, or the blank of a dispute.
    """
    given = people_events(connection, dataset_id)
    stands = ~given.duplicated([*PLACE, "lane"], keep="last")
    shown = given.loc[stands | (given["is_exported"] == 1), [*PLACE, "value"]].dropna()
    disputed = sa.select(*label.c[*PLACE, "value"]).filter_by(dataset_id=dataset_id, value=None)
    return pd.concat([shown, bulk.read_frame(connection, disputed.where(BY_PEOPLE))])
