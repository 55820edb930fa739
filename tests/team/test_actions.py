"""A person's history: what is in it, what still stands, and its words."""

import pytest

from medrounds import UserError, labelling
from medrounds.labelling import Decision
from medrounds.team.actions import own_actions
from pages import history
from tests.team.people import QUESTION, held, join, vote

pytestmark = pytest.mark.usefixtures("both_databases")


def listed(dataset, **options):
    found = own_actions(dataset.workspace, 10, **options)
    return history.entries(dataset.workspace, found)


def test_it_lists_only_ones_own_changes_and_whether_they_stand(drugs):
    drugs.classes.create("c")
    mei = join(drugs, "mei")
    values = [("0", "member"), ("0", "not_member"), ("0", "member"), ("1", "member")]
    ids = [vote(mei, *each) for each in values]
    vote(mei, "1", "member")  # It changes nothing.
    vote(drugs, "0", "hard_negative")
    mei.undo(ids[3])
    found = listed(mei)
    assert [each["id"] for each in found] == ids[::-1]
    assert [each["state"] for each in found] == ["undone", "stands", "replaced", "replaced"]
    assert all(part in found[1]["words"] for part in ("warfarin", "“c”", "Member"))
    assert [each["id"] for each in listed(mei, after=ids[2])] == ids[1::-1]
    assert listed(drugs, only=ids[0]) == []
    mei.undo(ids[2])
    assert [each["state"] for each in listed(mei)] == ["undone", "undone", "stands", "replaced"]
    drugs.members.set_role("mei", None)
    assert listed(mei) == []


def test_an_earlier_action_is_undone_alone_and_spares_what_changed_since(drugs):
    bulk = drugs.record([Decision(item, QUESTION, "member") for item in "012"])
    replaced = vote(drugs, "3", "member")
    for item in "23":
        vote(drugs, item, "hard_negative")
    for _ in range(2):  # The second is the browser sending it again.
        labelling.undo(drugs, bulk, "the-undo", keep_later=True)
    assert held(drugs) == {"2": "hard_negative", "3": "hard_negative"}
    with pytest.raises(UserError, match="nothing to undo"):
        labelling.undo(drugs, replaced, None, keep_later=True)


def test_a_colleagues_votes_stay_out_of_ones_history(drugs):
    mei, omar = join(drugs, "mei"), join(drugs, "omar")
    mei.classes.create("c", ["warfarin"])
    mei.classes.create("d")
    vote(omar, "0", "hard_negative", "class:d")
    mei.classes.merge("c", "d")
    assert "hard_negative" not in str(listed(mei)[0])


def test_bulk_edits_leave_out_undos_and_decisions_on_one_item(drugs):
    bulk, undone = (
        drugs.record([Decision(i, QUESTION, "member") for i in own]) for own in ("01", "23")
    )
    drugs.record([Decision("4", QUESTION, "hard_negative"), Decision("4", "class:d", "member")])
    assert drugs.review.bulk_edits()["request"].tolist() == [undone, bulk]
    drugs.review.undo_change(undone)
    assert drugs.review.bulk_edits()["request"].tolist() == [bulk]


def test_confirming_a_ruling_clears_a_later_flag(drugs):
    ruling = [Decision("0", QUESTION, "member")]
    drugs.review.rule(ruling)
    for item in "01":
        drugs.notes.add(item, QUESTION, "flag")
    drugs.review.rule(ruling)
    assert [case.item for case in drugs.review.cases("flagged")] == ["1"]


@pytest.mark.parametrize(("role", "freed"), [(None, 6), ("viewer", 6), ("reviewer", 0)])
def test_someone_who_may_no_longer_label_hands_their_items_back(drugs, role, freed):
    drugs.queues.create("q", QUESTION, overlap=0)
    join(drugs, "mei").queues.claim("q")
    drugs.members.set_role("mei", role)
    assert len(drugs.queues.claim("q")) == freed


def test_a_correction_on_a_held_out_item_does_not_wait_to_be_learned(workspace, tmp_path):
    (path := tmp_path / "pairs.csv").write_text(
        "id,question,answer,split\n1,a,b,train\n2,c,d,test\n"
    )
    pairs = workspace.import_dataset("qa", path, name="pairs")
    for item in "12":
        pairs.judge(item, "hard_negative")
    assert pairs.models.unlearned_corrections() == 1
    assert [pairs.only_tests(items) for items in (["1"], ["2"], ["1", "2"])] == [False, True, False]
