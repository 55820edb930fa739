import numpy as np
import pytest
from sklearn.metrics import f1_score

from core.metrics import (
    F1,
    LIVE,
    MODEL,
    average_precision,
    compare,
    compare_parts,
    f1_rows,
    precision,
)


def test_average_precision_and_precision_by_hand():
    ranked, relevant = [1, 9, 2, 2, 3], {1, 2, 3, 4}
    assert average_precision(ranked, relevant, 10) == pytest.approx((1 + 2 / 3 + 3 / 5) / 4)
    assert average_precision(ranked, relevant, 2) == pytest.approx(1 / 2)
    assert precision(ranked, relevant, 10) == pytest.approx(3 / 4)
    assert average_precision([], relevant, 10) == 0


def verdict(gain, count=200, **options):
    base = np.random.default_rng(0).random(count)
    return compare("m", {MODEL: base + gain, LIVE: base}, unit="items", **options).verdict()


def test_pairing_finds_a_small_steady_difference_and_no_other():
    assert verdict(0.01) == "better"
    assert verdict(-0.01) == "worse"
    assert verdict(np.resize([0.2, -0.19], 200)) == "within noise"


def test_many_rows_of_a_few_groups_are_too_few_labels():
    assert verdict(0.5, groups=np.arange(200) % 3) == "too few labels"


def test_an_interval_is_as_wide_as_the_binomial_says():
    score = compare("m", {MODEL: np.resize([0.0, 1.0], 400)}, unit="items").scores[MODEL]
    assert score.high - score.low == pytest.approx(2 * 1.96 * 0.5 / 20, rel=0.15)


def test_parts_are_scored_by_themselves():
    parts = compare_parts("m", {MODEL: np.array([1.0, 1.0, 0.0])}, ["a", "a", "b"], unit="items")
    assert {each.part: each.scores[MODEL].value for each in parts} == {"a": 1, "b": 0}


def test_resampling_sums_gives_the_intervals_that_resampling_rows_does():
    random = np.random.default_rng(0)
    true, called, groups = *(random.random((2, 90)) < 0.4), random.integers(30, size=90)

    def score(rows, statistic):
        found = compare("m", {MODEL: rows}, unit="items", groups=groups, statistic=statistic)
        return pytest.approx(dict(found.scores[MODEL]))

    rows = f1_rows(true, called)
    assert F1(rows) == pytest.approx(f1_score(true, called))
    assert score(rows, F1).expected == score(rows, lambda drawn: F1(drawn))
    assert score(true, np.mean).expected == score(true, lambda drawn: drawn.mean())
