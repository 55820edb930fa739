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
    question, names = pd.factorize(votes["question"], sort=True)
    item, answer = (pd.factorize(votes[column])[0] for column in ("item", "answer"))
    is_shared = _alike(question, item) > 1
    question, item, answer = question[is_shared], item[is_shared], answer[is_shared]
    on_item, total = _alike(question, item), _alike(question)
    # Each vote's part in the figures of its question.
    parts = {
        "items": 1 / on_item,
        "observed": (_alike(question, item, answer) - 1) / (on_item - 1) / total,
        "chance": (_alike(question, answer) - 1) / (total - 1) / total,
    }
    table = pd.DataFrame(parts).groupby(question).sum().round(12).round({"items": 0})
    table.insert(0, "question", names[table.index])
    table, chance = table.astype({"items": "int64"}), table["chance"]
    alpha = (table["observed"] - chance) / (1 - chance.where(chance < 1))
    return table.assign(alpha=alpha).reset_index(drop=True)


def _alike(*columns: np.ndarray) -> np.ndarray:
    """For each row of these codes, how many rows are the same, itself included."""
    sizes = [column.max(initial=0) + 1 for column in columns]
    groups = pd.factorize(np.ravel_multi_index(columns, sizes))[0]
    return np.bincount(groups)[groups]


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
    import polars as pl  # Slow to load, and every command imports this module.

    yeses = pl.DataFrame([[*yes], [*yes.values()]], {"question": str, "yes": str}, orient="col")
    asked = pl.from_pandas(votes[["item", "question", "person", "answer"]])
    asked, is_yes = asked.join(yeses, on="question"), pl.col("answer") == pl.col("yes")
    chose, refused = (asked.filter(rows).drop("answer", "yes") for rows in (is_yes, ~is_yes))
    other_class = chose.rename({"question": "instead"})
    return (
        refused.join(other_class, on=["item", "person"])
        .drop("person")
        .join(chose, on=["item", "question"])
        .join(other_class, on=["item", "person", "instead"], how="anti")
        .group_by("question", "instead")
        .agg(items=pl.col("item").n_unique().cast(pl.Int64))
        .sort("items", "question", "instead", descending=[True, False, False])
        .to_pandas()
    )


def _shared(votes: pd.DataFrame) -> pd.DataFrame:
    return votes[votes.duplicated("item", keep=False)]
