"""Votes that say the same without being identical."""

import json

import pytest

from medrounds.store.vote_matching import majority

BOX, NEAR, FAR = [10, 10, 20, 20], [12, 11, 20, 20], [25, 25, 20, 20]


@pytest.mark.parametrize(
    ("votes", "holds"),
    [
        (["hard_negative", "no_match"], "no_match"),
        (["hard_negative", "no_match", "match"], "no_match"),
        (["hard_negative", "hard_negative", "no_match"], "hard_negative"),
        (["hard_negative", "match"], None),
        ([[BOX], [NEAR]], [BOX]),
        ([[BOX], [FAR]], None),
        ([[BOX], [NEAR, FAR]], None),
        ([[BOX], []], None),
        ([{"right": True, "region": BOX}, {"right": False, "region": NEAR}], None),
        ([{"right": True, "region": b} for b in (BOX, NEAR)], {"right": True, "region": BOX}),
    ],
)
def test_a_majority_counts_the_votes_that_support_an_answer(votes, holds):
    for ordered in (votes, votes[::-1]):
        assert json.loads(majority(map(json.dumps, ordered)) or "null") == holds
