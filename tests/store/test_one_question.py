"""The migration that joins answers which the first release logged apart."""

import json

import pytest
import sqlalchemy as sa

from core.medst.questions import progression
from medrounds import Workspace
from medrounds.store import log, schema
from medrounds.store.upgrade import migrate
from tests.store.test_schema import FIRST_RELEASE, bare_database
from tests.team.people import held

pytestmark = pytest.mark.usefixtures("both_databases")

NOW = schema.now()
DATASET = 50


def released(folder, task, items, requests):
    """A database of schema 0004. A request is a lane with its (item, question, value) events."""
    database = bare_database(folder)
    migrate(database, "0001")
    with database.write() as connection:
        for statement in FIRST_RELEASE.read_text(encoding="utf-8").split(";\n"):
            connection.exec_driver_sql(statement)
    migrate(database, "0004")
    found = sa.MetaData()
    found.reflect(database.engine)
    ids, lanes = {key: 100 + at for at, key in enumerate(["", *items])}, {}
    with database.write() as connection:

        def add(table, **values):
            row = {"dataset_id": DATASET, "created_at": NOW} | values
            columns = found.tables[table].c
            known = {name: value for name, value in row.items() if name in columns}
            connection.execute(found.tables[table].insert(), known)

        add("dataset", id=DATASET, name="old", task=task, is_sample=False, tables={}, revision="r")
        add("user", id=9, name="colleague")
        for key, item_id in ids.items():
            payload = json.dumps(items.get(key, {}))
            add("item", id=item_id, key=key, payload=payload, group="p" * bool(key), split="train")
        event_id = 100
        for at, (lane, *events) in enumerate(requests):
            add("label_request", id=f"request-{at}", author_id=log.lane_holder(lane) or 1)
            for key, question, value in events:
                heads, _ = lanes.get((key, question), ({}, 0))
                seq = heads.get(lane, log.Head(0, None)).seq + 1
                heads[lane], event_id = log.Head(seq, log.encode(value)), event_id + 1
                lanes[key, question] = heads, event_id
                place = {"item_id": ids[key], "question": question, "request_id": f"request-{at}"}
                add("label_event", id=event_id, lane=lane, **heads[lane]._asdict(), **place)
        for (key, question), (heads, last) in lanes.items():
            if resolved := log.resolve(heads):
                place = {"item_id": ids[key], "question": question, "event_id": last}
                add("label", value=resolved[0], source=resolved[1], **place)
                add("snapshot_label", run_id=1, event_id=last)
        if not database.is_sqlite:
            connection.exec_driver_sql("SELECT setval('label_event_id_seq', 1000)")
    return Workspace(folder).dataset("old")


def hard(key):
    return (key, "match", "no_match"), (key, "hard_negative", True)


def test_hard_negatives_join_their_labels_and_can_still_be_undone(tmp_path):
    keys = ["imported", "alone", "disputed", "ruled", "softened", "changed"]
    pairs = released(
        tmp_path,
        "qa",
        {key: {"question": key, "answer": key} for key in keys},
        [
            ("import", *hard("imported"), ("alone", "match", "match")),
            *(("user:1", *hard(key)) for key in keys[1:]),
            ("user:9", ("disputed", "match", "match"), ("ruled", "match", "match")),
            ("user:9", ("softened", "match", "no_match")),
            ("ruling", ("ruled", "match", "match")),
            ("user:1", ("changed", "match", "match"), ("changed", "hard_negative", None)),
        ],
    )
    assert held(pairs, None) == {
        "imported": "hard_negative",
        "alone": "hard_negative",
        "ruled": "match",
        "softened": "no_match",
        "changed": "match",
    }
    [case] = pairs.review.cases("disputed")
    assert sorted(case.votes.values()) == ["hard_negative", "match"]
    assert pairs.history("changed")["value"].tolist() == ["hard_negative", "match"]
    assert pairs.models.corrections_since(1) == 0
    pairs.undo(), pairs.undo("request-1")
    assert [held(pairs, "match")[key] for key in ("changed", "alone")] == ["hard_negative", "match"]


def test_answers_from_before_and_after_a_swap_meet_on_one_image(tmp_path):
    images = {
        f"{day}{view[0]}": {"visit": day, "day": float(day), "view": view, "report": ""}
        | {"image": "0" * 64 + ".png"}
        for day in "12"
        for view in ("frontal", "lateral")
    }
    ward = released(
        tmp_path,
        "patients",
        images,
        [
            ("import", ("2l", "finding:edema", "present")),
            ("user:1", ("2f", "finding:nodule", "present"), ("2f", "finding:mass", "present")),
            ("user:1", ("2f", progression("edema", "1f"), "stable")),
            ("user:1", ("2f", "view", "lateral"), ("2l", "view", "frontal")),
            ("user:9", ("2l", "finding:mass", "absent")),
            ("user:1", ("2l", progression("edema", "1l"), "worsening")),
            ("user:1", ("2l", "finding:nodule", "absent")),
        ],
    )
    assert ward.visit_of("2f").answers == {
        "finding:edema": "present",
        "finding:nodule": "absent",
        progression("edema", "1f"): "worsening",
    }
    assert [(case.item, case.question) for case in ward.review.cases()] == [("2f", "finding:mass")]
    assert len(ward.history()) == 9
    ward.undo()
    assert ward.visit_of("2l").findings()["nodule"] == "present"
