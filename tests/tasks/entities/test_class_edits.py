"""Splitting and merging hold for everyone, whoever judged before."""

import pytest

from core.multiexpan.questions import MEMBER, NOT_MEMBER
from medrounds import UserError
from medrounds.labelling import Decision
from tests.team.people import frozen, join
from training.entities.data import EntityData

THINNERS = ["warfarin", "heparin", "aspirin"]


@pytest.fixture
def mei(drugs):
    drugs.classes.create("thinners", THINNERS)
    drugs.classes.create("painkillers", ["ibuprofen"])
    return join(drugs, "mei")


def links(dataset):
    return dict(dataset.classes.table()[["name", "linked"]].to_numpy())


@pytest.mark.parametrize("names", [("platelets", "thinners"), ("thinners", "platelets")])
def test_a_colleague_merges_a_split_class_back_with_its_members_and_links(drugs, mei, names):
    drugs.classes.link("thinners", ["painkillers"])
    drugs.classes.split("thinners", "platelets", ["aspirin"])
    before = drugs.classes.classes
    mei.classes.merge(*names)
    assert sorted(drugs.terms(names[1])) == sorted(THINNERS)
    assert links(drugs) == {names[1]: ["painkillers"], "painkillers": [names[1]]}
    assert drugs.review.cases("disputed") == []
    mei.undo()
    assert drugs.classes.classes == before


def test_a_merge_hands_over_links_but_none_to_a_subclass(drugs, mei):
    drugs.classes.create("new", ["apixaban"])
    drugs.classes.create("newest", ["naproxen"], parent="new")
    drugs.classes.link("new", ["painkillers"])
    drugs.classes.link("thinners", ["newest"])
    mei.classes.merge("new", "thinners")
    assert links(drugs) == {"thinners": ["painkillers"], "newest": [], "painkillers": ["thinners"]}


def test_a_split_moves_members_that_others_voted_for_and_they_can_vote_again(drugs, mei):
    omar = join(drugs, "omar")
    omar.judge("thinners", "aspirin", MEMBER)
    mei.classes.split("thinners", "platelets", ["aspirin"])
    assert drugs.terms("thinners") == THINNERS[:2]
    assert drugs.review.cases("disputed") == []
    omar.judge("thinners", "aspirin", MEMBER)
    assert [case.item for case in drugs.review.cases("disputed")] == ["3"]


def test_a_link_does_not_settle_a_dispute_for_training(drugs, mei):
    drugs.classes.link("thinners", ["painkillers"])
    mei.judge("painkillers", "aspirin", MEMBER)
    drugs.judge("painkillers", "aspirin", NOT_MEMBER)
    learned = EntityData(frozen(drugs), drugs.workspace.cache).judgements["painkillers"]
    assert learned == {"0": "hard_negative", "1": "hard_negative", "4": MEMBER}


def test_only_a_reviewers_merge_changes_a_ruling(drugs, mei):
    drugs.review.rule([Decision("4", "class:thinners", NOT_MEMBER)])
    with pytest.raises(UserError, match="reviewer"):
        mei.classes.merge("painkillers", "thinners")
    assert drugs.terms("painkillers") == ["ibuprofen"]
    drugs.classes.merge("painkillers", "thinners")
    assert "ibuprofen" in drugs.terms("thinners")
