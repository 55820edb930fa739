import pytest

from benchmarks.curves.saving import share_needed


@pytest.mark.parametrize(
    ("queue", "random", "share"),
    [
        ([0.2, 0.6, 0.7], [0.2, 0.3, 0.4], 0.25),
        ([0.2, 0.3, 0.4], [0.2, 0.3, 0.4], 1),
        ([0.2, 0.3, 0.4], [0.2, 0.4, 0.3], 2),
        ([0.2, 0.3, 0.3], [0.2, 0.3, 0.4], None),
        ([0.2, 0.6, 0.7], [0.2, 0.2, 0.1], None),
    ],
)
def test_the_saving_is_claimed_only_where_both_curves_reach_a_better_quality(queue, random, share):
    assert share_needed([0, 50, 100], queue, random) == share
