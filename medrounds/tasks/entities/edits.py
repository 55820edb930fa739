"""Edits to the class tree that move entities, and so hold over everyone's earlier judgements."""

import uuid
from collections.abc import Sequence

from medrounds import labelling
from medrounds.dataset import Dataset
from medrounds.labelling import Decision
from medrounds.roles import Role
from medrounds.store import label_queries, log, schema, tickets


def record_edit(dataset: Dataset, decisions: Sequence[Decision], moves: Sequence[Decision]) -> None:
    """Log all of these as one request, and withdraw the votes that contradict `moves`.

    Those votes were about the class as it was before the edit. People can vote again, and an undo
    brings their votes back. Only a reviewer's edit may change a ruling.
    """
    for decision in (*decisions, *moves):
        labelling.check_text(decision.question, log.encode(decision.value) or "")
        dataset.check_decision(decision)
    wanted = {(move.item, move.question): move.value for move in moves}
    asked = schema.label.c.question.in_({move.question for move in moves})
    request_id = labelling.SHARED_EDIT + uuid.uuid4().hex
    request = log.Request(request_id, dataset.id, dataset.workspace.user.id)
    with dataset.write(Role.ANNOTATOR) as connection:
        own = [
            (*each[:2], labelling.lane_of(dataset, each.item), each.value)
            for each in (*decisions, *moves)
        ]
        votes = label_queries.votes(connection, dataset.id, asked)
        withdrawn = [
            (key, question, lane, None)
            for key, question, lane, value in votes[["item", "question", "lane", "value"]].values
            if wanted.get((key, question), value) != value
            and lane != labelling.lane_of(dataset, key)
        ]
        is_ruled = schema.label.c.source == log.RULING
        rulings = label_queries.labels(connection, dataset.id, asked, schema.BY_PEOPLE, is_ruled)
        ruled = [
            (key, question, log.RULING, wanted[key, question])
            for key, question, value in rulings[["item", "question", "value"]].values
            if wanted.get((key, question), value) != value
        ]
        if ruled:
            dataset.workspace.access.require(connection, dataset.id, Role.REVIEWER)
        ids = labelling.item_ids(connection, dataset, {key for key, *_ in own})
        entries = [
            log.Entry(ids[key], question, lane, log.encode(value))
            for key, question, lane, value in (*withdrawn, *own, *ruled)
        ]
        tickets.settle(connection, request, log.append(connection, request, entries))
