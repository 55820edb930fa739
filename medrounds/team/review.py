"""What a reviewer sees and does: disputes, agreement, people's work and its undoing."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from typing import Any, Literal

import pandas as pd
import sqlalchemy as sa

from core.formats.imported import WHOLE_DATASET
from medrounds import labelling
from medrounds.cache import LABELS, cached_until
from medrounds.labelling import Decision
from medrounds.roles import Role
from medrounds.store import label_queries, log, vote_matching
from medrounds.store.schema import BY_PEOPLE, item, label, label_event, label_request, note, user
from medrounds.store.users import person
from medrounds.task_scope import TaskDataset
from medrounds.team import agreement
from medrounds.team.notes import FLAG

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
        self._dataset.require(Role.REVIEWER)
        votes = _votes(self._dataset)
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
        """Settle these, whatever the votes are or become. A value of None withdraws a ruling."""
        checked = self._dataset.checked(decisions)
        return labelling.record(self._dataset, checked, request_id, version_shown, ruling=True)

    def agreement(self) -> pd.DataFrame:
        """Krippendorff's `alpha` for each `question` with `items` that several people answered."""
        votes = self.votes()
        shared = votes[votes.duplicated(["item", "question"], keep=False)]
        rows = [
            (question, *(found := agreement.krippendorff(own)), found.beyond_chance)
            for question, own in shared.groupby("question")
        ]
        return pd.DataFrame(rows, columns=["question", *agreement.Agreement._fields, "alpha"])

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
        encoded = {question: log.encode(value) or "" for question, value in yes.items()}
        return agreement.class_confusion(self.votes(), encoded)

    def people(self) -> pd.DataFrame:
        """For each `person`: standing `answers`; how many of those were `ruled` on, and `upheld`;
        the median `seconds` a decision; and when they were `last_active`."""
        votes, requests = self.votes(), self.changes(limit=None)
        labels = self._dataset.labels(by_people=True)
        rulings = labels.loc[labels["source"] == log.RULING, ["item", "question", "value"]]
        ruled = votes.merge(rulings, on=["item", "question"])
        rows = []
        for name, own in requests.groupby("person"):
            gaps = own["time"].sort_values().diff().dt.total_seconds()
            gaps, judged = gaps[gaps < BREAK_SECONDS], ruled[ruled["person"] == name]
            answers = int((votes["person"] == name).sum())
            upheld = int((judged["value_x"] == judged["value_y"]).sum())
            pace = gaps.median() if len(gaps) else math.nan
            rows.append((name, answers, len(judged), upheld, pace, own["time"].max()))
        columns = ["person", "answers", "ruled", "upheld", "seconds", "last_active"]
        return pd.DataFrame(rows, columns=columns)

    def authors(self) -> list[str]:
        """Everyone who has changed anything here."""
        own = label_request.c.dataset_id == self._dataset.id, label_request.c.author_id == user.c.id
        query = sa.select(user.c.name).where(sa.exists().where(*own)).order_by(user.c.name)
        with self._dataset.reading(Role.REVIEWER) as connection:
            return list(connection.scalars(query))

    def changes(self, at_least: int = 1, limit: int | None = 200) -> pd.DataFrame:
        """People's requests that changed `at_least` so many `answers`, newest first."""
        request, event, undoing = label_request.c, label_event.c, label_request.alias().c
        query = (
            sa.select(
                request.id,
                request.created_at,
                user.c.name,
                sa.func.count(),
                sa.func.min(event.question),
                sa.func.count(event.question.distinct()),
                request.undoes.is_not(None),
                sa.exists().where(undoing.undoes == request.id),
            )
            .select_from(label_request.join(user).join(label_event))
            .where(request.dataset_id == self._dataset.id, ~label_queries.is_import())
            .group_by(request.created_at, request.id, user.c.name)
            .having(sa.func.count() >= at_least)
            .order_by(request.created_at.desc())
            .limit(limit)
        )
        flags = ["is_undo", "is_undone"]
        columns = ["request", "time", "person", "answers", "question", "questions", *flags]
        with self._dataset.reading(Role.REVIEWER) as connection:
            frame = pd.DataFrame(connection.execute(query), columns=columns)
        return frame.astype(dict.fromkeys(flags, bool))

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
        # A flag stays a case until it is closed, or ruled on after it was raised.
        ruled_since = (
            sa.exists()
            .select_from(
                label.join(label_event, label.c.event_id == label_event.c.id).join(label_request)
            )
            .where(label.c.item_id == note.c.item_id, label.c.question == note.c.question)
            .where(label.c.source == log.RULING, label_request.c.created_at > note.c.created_at)
        )
        flags = sa.select(note.c.item_id, note.c.question).distinct()
        return flags.filter_by(dataset_id=self._dataset.id, kind=FLAG).where(
            ~note.c.is_closed, ~ruled_since
        )


@cached_until(LABELS)
def _votes(dataset: TaskDataset) -> pd.DataFrame:
    with dataset.reading(Role.REVIEWER) as connection:
        votes = label_queries.votes(connection, dataset.id).drop(columns="lane")
    drawn = votes.loc[[isinstance(value, list | dict) for value in votes["value"]]]
    seen: dict[tuple[str, str], list[str]] = {}
    for at, key, question, answer in drawn[["item", "question", "answer"]].itertuples():
        earlier = seen.setdefault((key, question), [])
        if same := next(
            (each for each in earlier if vote_matching.mark_the_same(answer, each)), None
        ):
            votes.loc[at, "answer"] = same
        else:
            earlier.append(answer)
    return votes
