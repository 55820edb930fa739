"""How far people agree, beyond what chance would give. Answers are unordered categories.

Every function takes `votes`, a frame with a row for each `item`, `person` and `answer`. Give it
one question at a time: pooling questions with different usual answers inflates the figures.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd


class Agreement(NamedTuple):
    """Shares of pairs of answers that agree, as seen and as chance would have it, over `items`."""

    items: int
    observed: float
    chance: float

    @property
    def beyond_chance(self) -> float:
        """1 is perfect and 0 is chance. NaN where only one answer was ever given."""
        return (self.observed - self.chance) / (1 - self.chance) if self.chance < 1 else math.nan


def coincidences(votes: pd.DataFrame) -> pd.DataFrame:
    """Krippendorff's matrix of which answers met on an item. Each answer counts once in all."""
    counts = _shared(votes).groupby(["item", "answer"]).size().unstack(fill_value=0)
    each = counts.to_numpy(dtype=float)
    weighted = each / (each.sum(axis=1, keepdims=True) - 1)
    pairs = weighted.T @ each - np.diag(weighted.sum(axis=0))
    return pd.DataFrame(pairs, index=list(counts.columns), columns=list(counts.columns))


def krippendorff(votes: pd.DataFrame) -> Agreement:
    """`beyond_chance` is alpha. Any number of people, who may each have seen other items."""
    for row in krippendorff_by_question(votes.assign(question="")).to_dict("records"):
        return Agreement(row["items"], row["observed"], row["chance"])
    return Agreement(0, math.nan, math.nan)


def krippendorff_by_question(votes: pd.DataFrame) -> pd.DataFrame:
    """For each `question` with shared items: the fields of `Agreement`, and `alpha`.

    This one takes many questions, and keeps them apart.
    """
    alike = votes.groupby(["question", "item", "answer"], sort=False).size()
    on_item = alike.groupby(level=[0, 1], sort=False).transform("sum")
    alike, on_item = alike[on_item > 1], on_item[on_item > 1]

    def by_question(values: pd.Series) -> pd.Series:
        return values.groupby(level=0).sum()

    total, by_answer = by_question(alike), alike.groupby(level=[0, 2]).sum()
    observed = by_question(alike * (alike - 1) / (on_item - 1)) / total
    chance = by_question(by_answer * (by_answer - 1)) / (total * (total - 1))
    table = {
        "items": by_question(alike / on_item).round().astype("int64"),
        "observed": observed,
        "chance": chance,
        "alpha": (observed - chance) / (1 - chance.where(chance < 1)),
    }
    return pd.DataFrame(table).sort_index().reset_index()


def cohen(votes: pd.DataFrame) -> dict[tuple[str, str], Agreement]:
    """For each two people, on the items that both answered. `beyond_chance` is kappa."""
    shared = _shared(votes)[["item", "person", "answer"]]
    pairs = shared.merge(shared, on="item")
    pairs, people = pairs[pairs["person_x"] < pairs["person_y"]], ["person_x", "person_y"]
    agrees = (pairs["answer_x"] == pairs["answer_y"]).groupby([pairs[each] for each in people])
    items, observed = agrees.size(), agrees.mean()
    first, second = (
        pairs.groupby([*people, own]).size().rename_axis([*people, "answer"])
        for own in ("answer_x", "answer_y")
    )
    chance = first.mul(second, fill_value=0).groupby(level=people).sum() / items**2
    return {both: Agreement(items[both], observed[both], chance[both]) for both in items.index}


def class_confusion(votes: pd.DataFrame, yes: Mapping[str, str]) -> pd.DataFrame:
    """`question`, `instead` and `items`: which classes people choose in place of one another.

    This one takes many questions, with `yes` as the answer that puts an item in each one's class.
    An item counts when someone put it in a class, and someone else refused that and put it in a
    class that the first did not.
    """
    votes = _shared(votes)[["item", "question", "person", "answer"]] if len(yes) > 1 else votes[:0]
    votes = votes.merge(pd.DataFrame({"question": [*yes], "yes": [*yes.values()]}, dtype="str"))
    is_yes = votes["answer"] == votes["yes"]
    chose, refused = (votes.loc[rows, ["item", "question", "person"]] for rows in (is_yes, ~is_yes))
    other_class = chose.rename(columns={"question": "instead"})
    cases = (
        chose.merge(refused.rename(columns={"person": "other"}), on=["item", "question"])
        .merge(other_class.rename(columns={"person": "other"}), on=["item", "other"])
        .merge(other_class, on=["item", "person", "instead"], how="left_anti")
    )
    counts = cases.groupby(["question", "instead"])["item"].nunique()
    return counts.sort_values(ascending=False, kind="stable").reset_index(name="items")


def _shared(votes: pd.DataFrame) -> pd.DataFrame:
    return votes[votes.duplicated("item", keep=False)]
