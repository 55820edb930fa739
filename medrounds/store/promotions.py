"""The log of promotions and rollbacks, from which a data set's live version follows."""

from collections.abc import Collection
from typing import NamedTuple

import sqlalchemy as sa

from medrounds.store.schema import dataset, model_version, now, promotion, run

_PROMOTIONS = (
    sa.select(promotion.c.version, promotion.c.is_rollback, run.c.kind)
    .select_from(promotion)
    .outerjoin(
        model_version,
        (model_version.c.dataset_id == promotion.c.dataset_id)
        & (model_version.c.number == promotion.c.version),
    )
    .outerjoin(run, run.c.id == model_version.c.run_id)
    .where(promotion.c.dataset_id == sa.bindparam("dataset"))
    .order_by(promotion.c.id)
)


class Live(NamedTuple):
    """The numbers of the live model, and of the imported version that was promoted above it."""

    model: int | None = None
    imported: int | None = None

    @property
    def latest(self) -> int | None:
        """The one that was promoted last."""
        return self.imported or self.model


def states(connection: sa.Connection, dataset_id: int) -> list[Live]:
    """The states that rollbacks would return through, from nothing live to the present."""
    stack = [Live()]
    for number, is_rollback, kind in connection.execute(_PROMOTIONS, {"dataset": dataset_id}):
        if is_rollback:
            stack = stack[:-1] or stack
        else:
            # An imported version's run only scored it.
            stack.append(Live(stack[-1].model, number) if kind == "evaluate" else Live(number))
    return stack


def lock(connection: sa.Connection, dataset_id: int) -> None:
    """Until the commit, keep others from adding, promoting or pruning the data set's versions."""
    connection.execute(
        sa.select(dataset.c.id).filter_by(id=dataset_id).with_for_update(key_share=True)
    )


def record(
    connection: sa.Connection,
    dataset_id: int,
    version: int | None,
    author_id: int,
    reason: str,
    is_rollback: bool = False,
) -> None:
    """Append a promotion or a rollback. `version` is the one that is live afterwards."""
    values = {"version": version, "is_rollback": is_rollback, "reason": reason}
    connection.execute(
        promotion.insert().values(dataset_id=dataset_id, author_id=author_id, **values)
    )


def roll_back_past(
    connection: sa.Connection,
    dataset_id: int,
    numbers: Collection[int],
    author_id: int,
    reason: str,
) -> None:
    """Roll back until none of these versions is live."""
    stack = states(connection, dataset_id)
    while any(number in numbers for number in stack.pop()):
        record(connection, dataset_id, stack[-1].latest, author_id, reason, True)


def record_pruning(connection: sa.Connection, dataset_id: int, numbers: Collection[int]) -> None:
    """Mark these versions as pruned. Their folders are removed after the commit."""
    own = model_version.update().filter_by(dataset_id=dataset_id, pruned_at=None)
    connection.execute(own.where(model_version.c.number.in_(numbers)).values(pruned_at=now()))
