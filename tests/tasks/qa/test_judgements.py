"""Match, no match and hard negative are answers to one question."""

import pytest

from medrounds.labelling import Decision
from tests.team.people import frozen, join
from training.qa.data import QAData


@pytest.fixture
def pairs(workspace, write_table):
    rows = [(f"p{at}", f"问题{at}发烧", f"回答{at}发烧", "train") for at in range(4)]
    path = write_table("pairs.csv", rows, ["id", "question", "answer", "split"])
    return workspace.import_dataset("qa", path, name="pairs")


def exported(dataset, item="p0"):
    row = dataset.labelled_items().set_index("id").loc[item]
    return [None if value == -1 else value for value in row[["label", "hard_negative"]].fillna(-1)]


def test_a_dispute_is_not_trained_on_and_a_ruling_settles_both_columns(pairs):
    pairs.judge("p0", "hard_negative")
    assert exported(pairs) == [0, 1]
    join(pairs, "mei").judge("p0", "match")
    assert exported(pairs) == [None, None]
    data = QAData(frozen(pairs))
    # Even here, where pairs without a label are presumed to match.
    assert data.presumed
    assert set(data.train_and_dev[0]["id"].dropna()) == {"p1", "p2", "p3"}
    pairs.review.rule([Decision("p0", "match", "match")])
    assert exported(pairs) == [1, None]


def test_no_match_and_hard_negative_agree_that_it_is_no_match(pairs):
    pairs.judge("p0", "hard_negative")
    join(pairs, "mei").judge("p0", "no_match")
    assert exported(pairs) == [0, None]
    join(pairs, "omar").judge("p0", "hard_negative")
    assert exported(pairs) == [0, 1]
    assert pairs.find().iloc[0][["label", "hard_negative"]].tolist() == ["no_match", True]


def test_a_contradictory_export_of_the_first_release_comes_in_by_its_label(workspace, write_table):
    rows = [(f"p{at}", "问", f"答{at}", label, 1, "") for at, label in enumerate(["1", "0", ""])]
    columns = ["id", "question", "answer", "label", "hard_negative", "corrections"]
    dataset = workspace.import_dataset("qa", write_table("old.csv", rows, columns), name="old")
    labels = dataset.labels()[["item", "value"]].to_numpy().tolist()
    assert labels == [["p0", "match"], ["p1", "hard_negative"]]


def test_a_snapshot_of_the_first_release_keeps_its_hard_negatives_without_disputes(pairs):
    snapshot = frozen(pairs)
    labels = pairs.labels().reindex(range(3)).assign(source="votes", item=["p0", "p0", "p1"])
    asked = ["match", "hard_negative", "hard_negative"]
    snapshot.write_labels(labels.assign(question=asked, value=['"no_match"', "true", "true"]))
    found = QAData(snapshot).pairs
    assert found["hard"].tolist() == [True, False, False, False]
    assert found["label"].notna().tolist() == [True, False, False, False]


def test_one_keyword_marked_at_two_places_is_one_question(pairs):
    pairs.record([Decision("p0", "keyword:answer:3:5", True)])
    join(pairs, "mei").mark_keyword("p0", "发烧", False)
    join(pairs, "omar").record([Decision("p0", "keyword:question:3:5", False)])
    assert pairs.answers_about("p0") == {"keyword:question:3:5": False}
