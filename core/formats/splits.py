"""The split that a group falls in when the user names none."""

import pandas as pd

from core.common.files import text_digest

SPLITS = ["test"] * 2 + ["dev"] + ["train"] * 7


def split_of(group: str) -> str:
    """A group's split follows from its name alone, so later imports never move it."""
    return SPLITS[int(text_digest(group), 16) % len(SPLITS)]


def splits_of(groups: pd.Series) -> pd.Series:
    """The split of each row, from its group."""
    codes, distinct = groups.factorize()
    drawn = pd.array(list(map(split_of, distinct.tolist())), "str")
    return pd.Series(drawn.take(codes), groups.index)
