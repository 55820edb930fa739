"""The cached items and answers always say what the database says."""

import shutil
from datetime import timedelta
from itertools import cycle

import pandas as pd
import pytest

from core.common.frames import read_frame, write_frame
from core.common.text_search import TextSearch
from medrounds import Workspace
from medrounds.labelling import Decision
from medrounds.store import change_feed, item_table, schema
from training.snapshot import ITEMS, Snapshot

QUESTION = "class:c"


def entity(name):
    return {"name": name, "aliases": [name.upper()], "images": []}


def held(dataset):
    values = dataset.answers(QUESTION)["value"]
    return dict(zip(dataset.items()["id"][values.notna()], values.dropna(), strict=True))


def test_a_frame_comes_back_as_it_was(tmp_path):
    frame = pd.DataFrame(
        {
            "text": ["007", "2021-03-04", None],
            "number": [1, 2, 3],
            "mixed": [1, "1", None],
            "nested": [["a"], [], {"b": [1.5]}],
        }
    )
    write_frame(frame, tmp_path / "frame.arrow")
    pd.testing.assert_frame_equal(read_frame(tmp_path / "frame.arrow"), frame)


@pytest.mark.usefixtures("both_databases")
def test_added_items_follow_the_imported_and_take_answers(drugs, monkeypatch):
    monkeypatch.setattr(item_table, "BATCH_ROWS", 4)
    drugs.record([Decision("3", QUESTION, "member")])
    assert held(drugs) == {"3": "member"}
    for key in ("b", "a"):
        drugs.add_item(key, entity(key), like="0")
        drugs.record([Decision(key, QUESTION, "not_member")])
        assert drugs.items().iloc[-1]["aliases"] == [key.upper()]
    assert drugs.items("id")["id"].tolist() == [*"012345ba"]
    assert drugs.rows_of(["a", "nowhere", "1", "", "\0"]).tolist() == [7, -1, 1, -1, -1]
    assert held(drugs) == {"3": "member", "a": "not_member", "b": "not_member"}
    assert len(list(drugs.workspace.cache.glob("items/*/*.arrow"))) == 1


def test_snapshots_share_the_imported_items_and_store_only_those_added(drugs):
    snapshots = []
    for key in ("a", "b", None):
        snapshots.append((drugs.runs.start("train").job.snapshot, drugs.items()))
        if key:
            drugs.add_item(key, entity(key) | {key: "a column of its own"}, like="0")
    for snapshot, items in snapshots:
        pd.testing.assert_frame_equal(snapshot.items, items, check_like=True)
        assert (snapshot.folder / ITEMS).samefile(snapshots[0][0].folder / ITEMS)
    last, items = snapshots[-1]
    last.write(items[1:], last.labels, {})
    assert Snapshot(last.folder, last.files).items["id"].tolist() == [*"12345ab"]
    assert len(read_frame(snapshots[0][0].folder / ITEMS)) == 6


@pytest.mark.usefixtures("both_databases")
def test_a_reader_is_told_what_it_missed_up_to_a_limit_and_then_starts_anew(drugs, monkeypatch):
    monkeypatch.setattr(change_feed, "RECENT_REQUESTS", 4)
    monkeypatch.setattr(change_feed, "MOST_MISSED", 9)
    values = cycle(["member", "not_member"])
    assert held(drugs) == {}
    for missed in (1, 4, 5, 9, 10):
        mark = drugs.label_changes(None)[1]
        made = {
            drugs.record([Decision("1", QUESTION, last := next(values))]) for _ in range(missed)
        }
        with drugs.reading() as connection:
            new, _ = change_feed.requests_since(connection, drugs.id, mark)
        assert new == (made if missed < 10 else None)
        assert held(drugs) == {"1": last}


def test_a_request_that_committed_late_is_never_passed_over(drugs, monkeypatch):
    monkeypatch.setattr(change_feed, "RECENT_REQUESTS", 4)
    values = cycle(["member", "not_member"])

    def answer():
        return [drugs.record([Decision("1", QUESTION, next(values))]) for _ in range(7)]

    answer()
    mark = drugs.label_changes(None)[1]
    late = schema.label_request.update().filter_by(id=answer()[0])
    with drugs.workspace.write() as connection:
        connection.execute(late.values(created_at=schema.now() - timedelta(days=1)))
    assert drugs.label_changes(mark)[0] is None


@pytest.mark.usefixtures("both_databases")
def test_changes_name_what_holds_now_and_what_was_cleared(drugs):
    drugs.record([Decision("0", QUESTION, "member")])
    changes, mark = drugs.label_changes(None)
    assert changes is None and drugs.label_changes(mark)[0].empty
    for item, value in [("1", "member"), ("0", None), ("1", "not_member")]:
        drugs.record([Decision(item, QUESTION, value)])
    changes, _ = drugs.label_changes(mark)
    assert changes[["item", "value"]].to_numpy().tolist() == [["0", None], ["1", "not_member"]]


def test_a_database_put_back_does_not_see_items_added_to_its_later_self(drugs, tmp_path):
    copy = shutil.copytree(drugs.workspace.folder, tmp_path / "copy")
    drugs.add_item("later", entity("later"), like="0")
    assert drugs.items()["id"].iloc[-1] == "later"
    drugs.workspace.database.engine.dispose()
    shutil.copytree(copy, drugs.workspace.folder, dirs_exist_ok=True)
    restored = Workspace(drugs.workspace.folder).dataset("drugs")
    restored.add_item("other", entity("other"), like="0")
    assert restored.items()["id"].tolist() == [*"012345", "other"]


@pytest.mark.parametrize(
    ("words", "rows"),
    [
        (["ct"], [0, 1]),
        (["CT", "头痛"], [1]),
        (["ｃT"], [0, 1]),
        (["x-ray"], [2]),
        (["(a+b)", "[^&&~]\\"], [3]),
        (["-"], [2]),
        (["."], []),
        ([], [0, 1, 2, 3]),
    ],
)
def test_words_are_found_as_text_in_any_column(words, rows):
    first = pd.Series(["a CT scan", "做了ＣＴ", "X-Ray", "(a+b)"])
    second = pd.Series([None, "头痛", "", "[^&&~]\\"])
    assert TextSearch(first, second).holding_all(words).nonzero()[0].tolist() == rows
