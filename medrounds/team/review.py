"""What a reviewer sees and does: disputes, agreement, people's work and its undoing."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from typing import Any, Literal

import pandas as pd
import sqlalchemy as sa

from core.formats.imported import WHOLE_DATASET
from medrounds import labelling
from medrounds.cache import IMPORTS, LABELS, cached_until
from medrounds.labelling import Decision
from medrounds.roles import Role
from medrounds.store import label_queries, log, vote_matching
from medrounds.store.schema import BY_PEOPLE, item, label, label_event, label_request, note, user
from medrounds.store.users import person
from medrounds.task_scope import TaskDataset
from medrounds.team import agreement, log_tables
from medrounds.team.notes import FLAG, Notes

Kind = Literal["disputed", "outvoted", "flagged", "ruled"]
BREAK_SECONDS = 300
"""A longer gap between two decisions is a break, and says nothing of pace."""


@dataclass(frozen=True)
class Case:
    """`votes` holds each person's answer, and `imported` the file's if that still holds."""

    item: str
    question: str
    votes: dict[str, Any]
    ruling: Any
    imported: Any


class Review:
    """All of this needs a reviewer."""

    def __init__(self, dataset: TaskDataset) -> None:
        self._dataset = dataset

    def votes(self, question: str | None = None) -> pd.DataFrame:
        """Everyone's standing answers: `item`, `question`, `person`, `value`, and `answer`,
        which is the value as JSON text. Drawings of the same place share one `answer`."""
        votes = log_tables.votes(self._dataset).drop(columns=["is_ruled", "is_upheld"])
        own = votes if question is None else votes[votes["question"] == question]
        return own.reset_index(drop=True)

    def counts(self, kind: Kind = "disputed") -> dict[str, int]:
        """How many cases each question has."""
        if kind == "outvoted":
            return dict(sorted(Counter(question for _, question in self._outvoted()).items()))
        cases = self._cases(kind).subquery()
        query = sa.select(cases.c.question, sa.func.count()).group_by(cases.c.question)
        with self._dataset.reading(Role.REVIEWER) as connection:
            return {row[0]: row[1] for row in connection.execute(query.order_by(cases.c.question))}

    def cases(
        self, kind: Kind = "disputed", question: str | None = None, limit: int | None = None
    ) -> list[Case]:
        """Disputed: no answer has a majority, so the item stays out of training. Outvoted: one
        has, against someone's. Flagged: someone asked for a look. Ruled: settled already."""
        if kind == "outvoted":
            return self.about(
                [each for each in self._outvoted() if question in (None, each[1])][:limit]
            )
        cases = self._cases(kind).subquery()
        query = sa.select(item.c.key, cases.c.question).join(cases)
        if question is not None:
            query = query.where(cases.c.question == question)
        with self._dataset.reading(Role.REVIEWER) as connection:
            found = connection.execute(query.order_by(item.c.id).limit(limit)).all()
        return self.about([(key, question) for key, question in found])

    def about(self, asked: Sequence[tuple[str, str]]) -> list[Case]:
        """A case for each item and question, such as those whose label a model doubts."""
        votes: dict[tuple[str, str], dict[str, Any]] = {pair: {} for pair in asked}
        holding = {}
        with self._dataset.reading(Role.REVIEWER) as connection:
            known = labelling.item_ids(connection, self._dataset, {key for key, _ in asked})
            for keys in log.chunks(known):
                for vote in label_queries.votes(
                    connection, self._dataset.id, among=keys
                ).itertuples():
                    votes.get((vote.item, vote.question), {})[vote.person] = vote.value
                for each in label_queries.labels(
                    connection, self._dataset.id, among=keys
                ).itertuples():
                    holding[each.item, each.question, each.source] = each.value
        return [
            Case(*pair, given, holding.get((*pair, log.RULING)), holding.get((*pair, log.IMPORT)))
            for pair, given in votes.items()
        ]

    def rule(
        self,
        decisions: Sequence[Decision],
        *,
        request_id: str | None = None,
        version_shown: int | None = None,
    ) -> str:
        """Settle these, whatever the votes are or become. A value of None withdraws a ruling.

        A ruling settles the flags on its question, also if it only confirms an earlier ruling.
        """
        checked = self._dataset.checked(decisions)
        request = labelling.record(self._dataset, checked, request_id, version_shown, ruling=True)
        ruled = {(each.item, each.question) for each in checked if each.value is not None}
        flags = self._flags().add_columns(item.c.key, note.c.id).join(item)
        with self._dataset.reading(Role.REVIEWER) as connection:
            left = [row.id for row in connection.execute(flags) if (row.key, row.question) in ruled]
        if left:
            Notes(self._dataset).close(*left)
        return request

    def agreement(self) -> pd.DataFrame:
        """Krippendorff's `alpha` for each `question` with `items` that several people answered."""
        self._dataset.require(Role.REVIEWER)
        return _alphas(self._dataset).copy()

    def pairwise(self, question: str) -> pd.DataFrame:
        """Cohen's `kappa` for each `first` and `second` person."""
        pairs = agreement.cohen(self.votes(question))
        rows = [(*people, *found, found.beyond_chance) for people, found in pairs.items()]
        return pd.DataFrame(
            rows, columns=["first", "second", *agreement.Agreement._fields, "kappa"]
        )

    def confusion(self, question: str) -> pd.DataFrame:
        """Which answers, as JSON text, met on the same item."""
        return agreement.coincidences(self.votes(question))

    def class_confusion(self, yes: Mapping[str, Any]) -> pd.DataFrame:
        """Which classes people choose in place of one another. `yes` has each one's yes."""
        self._dataset.require(Role.REVIEWER)
        encoded = tuple((question, log.encode(value) or "") for question, value in yes.items())
        return _class_confusion(self._dataset, encoded).copy()

    def people(self) -> pd.DataFrame:
        """For each `person`: standing `answers`; how many of those were `ruled` on, and `upheld`;
        the median `seconds` a decision; and when they were `last_active`."""
        requests = log_tables.requests(self._dataset)
        times = requests.groupby("person")["time"]
        gaps = times.diff().dt.total_seconds()
        pace = gaps.where(gaps < BREAK_SECONDS).groupby(requests["person"]).median()
        counts = log_tables.votes(self._dataset).groupby("person")
        table = counts.agg(
            answers=("is_ruled", "size"), ruled=("is_ruled", "sum"), upheld=("is_upheld", "sum")
        )
        table = table.reindex(pace.index, fill_value=0)
        return table.assign(seconds=pace, last_active=times.max()).reset_index()

    def authors(self) -> list[str]:
        """Everyone who has changed anything here."""
        own = label_request.c.dataset_id == self._dataset.id, label_request.c.author_id == user.c.id
        query = sa.select(user.c.name).where(sa.exists().where(*own)).order_by(user.c.name)
        with self._dataset.reading(Role.REVIEWER) as connection:
            return list(connection.scalars(query))

    def changes(self, at_least: int = 1, limit: int | None = 200) -> pd.DataFrame:
        """People's requests that changed `at_least` so many `answers`, newest first."""
        requests = log_tables.requests(self._dataset)
        found = requests[requests["answers"] >= at_least][::-1][:limit]
        is_undone = found["request"].isin(requests["undoes"].dropna())
        flagged = found.assign(is_undo=found["undoes"].notna(), is_undone=is_undone)
        return flagged.drop(columns="undoes").reset_index(drop=True)

    def bulk_edits(self) -> pd.DataFrame:
        """The `changes` to several items or to the data set's structure that are not undone.

        An undo is none of them.
        """
        found = self.changes(at_least=2, limit=None)
        return found[found["is_bulk"] & ~found["is_undo"] & ~found["is_undone"]]

    def undo_change(self, request: str) -> int:
        """Undo anyone's bulk edit, but for what was changed again since. Return how many answers."""
        return labelling.revert(self._dataset, request)

    def undo_person(self, name: str, since: datetime | date) -> int:
        """Undo a person's answers, rulings and class edits from `since` (UTC unless it says
        otherwise), as one change that can itself be undone. Return how many answers changed."""
        with self._dataset.reading(Role.REVIEWER) as connection:
            found = person(connection, name)
        start = since if isinstance(since, datetime) else datetime.combine(since, time())
        if start.tzinfo:
            start = start.astimezone(UTC).replace(tzinfo=None)
        return labelling.revert_person(self._dataset, found.id, found.name, start)

    def _outvoted(self) -> list[tuple[str, str]]:
        """Each item and question whose majority someone's vote does not support."""
        query = (
            sa.select(item.c.key, label.c.question, label_event.c.value, label.c.value)
            .select_from(label.join(item).join(label_event, label_queries.standing_vote()))
            .where(label.c.dataset_id == self._dataset.id, BY_PEOPLE, label.c.source == log.VOTES)
            .where(label_event.c.value != label.c.value)
            .order_by(item.c.id)
        )
        with self._dataset.reading(Role.REVIEWER) as connection:
            rows = connection.execute(query).all()
        return list(
            dict.fromkeys((row[0], row[1]) for row in rows if not vote_matching.supports(*row[2:]))
        )

    def _cases(self, kind: Kind) -> sa.Select[Any]:
        here = sa.select(*label.c["item_id", "question"]).filter_by(dataset_id=self._dataset.id)
        here = here.where(BY_PEOPLE)
        if kind == "disputed":
            return here.where(label.c.value.is_(None))
        if kind == "ruled":
            # Edits to the data set's structure share the lane, and are no cases.
            root = sa.select(item.c.id).filter_by(dataset_id=self._dataset.id, key=WHOLE_DATASET)
            is_an_item = label.c.item_id != root.correlate(None).scalar_subquery()
            return here.where(label.c.source == log.RULING, is_an_item)
        return self._flags().distinct()

    def _flags(self) -> sa.Select[Any]:
        """A flag stays a case until it is closed, or ruled on after it was raised."""
        ruled_since = (
            sa.exists()
            .select_from(
                label.join(label_event, label.c.event_id == label_event.c.id).join(label_request)
            )
            .where(label.c.item_id == note.c.item_id, label.c.question == note.c.question)
            .where(label.c.source == log.RULING, label_request.c.created_at > note.c.created_at)
        )
        flags = sa.select(note.c.item_id, note.c.question)
        return flags.filter_by(dataset_id=self._dataset.id, kind=FLAG).where(
            ~note.c.is_closed, ~ruled_since
        )


@cached_until(IMPORTS, LABELS)
def _alphas(dataset: TaskDataset) -> pd.DataFrame:
    return agreement.krippendorff_by_question(log_tables.votes(dataset))


@cached_until(IMPORTS, LABELS)
def _class_confusion(dataset: TaskDataset, yes: tuple[tuple[str, str], ...]) -> pd.DataFrame:
    return agreement.class_confusion(log_tables.votes(dataset), dict(yes))
