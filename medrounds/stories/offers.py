"""Typical, failing and best cases, by rule, so that a story need not show only what went well."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, zip_longest
from operator import attrgetter
from pkgutil import resolve_name
from typing import Any

from medrounds.cache import ITEMS, LABELS, MODEL, cached_until
from medrounds.dataset import Dataset
from medrounds.stories.case import STANDINGS, Offer, live_version

EACH = 3


def maker(dataset: Dataset) -> Any:
    """The task's module, with `freeze(dataset, subject, **options)` and `candidates(dataset)`."""
    return resolve_name(f"medrounds.tasks.{dataset.task.name}.story")


def offers(dataset: Dataset, each: int = EACH) -> list[Offer]:
    """Up to `each` of every standing, from labelled cases whose answers the live model never got."""
    live_version(dataset)
    return choose(_candidates(dataset), each)


@cached_until(ITEMS, LABELS, MODEL, maxsize=8)
def _candidates(dataset: Dataset) -> list[Offer]:
    return maker(dataset).candidates(dataset)


def choose(candidates: Sequence[Offer], each: int) -> list[Offer]:
    """Typical cases lie nearest the median margin, right or wrong.

    Cases labelled yes and no take turns, since easy noes would otherwise fill every list.
    """

    def ranked(is_positive: bool) -> dict[str, list[Offer]]:
        own = sorted(
            (c for c in candidates if c.is_positive == is_positive), key=attrgetter("margin")
        )
        by_middle = sorted(range(len(own)), key=lambda at: abs(at - (len(own) - 1) / 2))
        return {
            "typical": [own[at] for at in by_middle[: (len(own) + 2) // 3]],
            "failing": [c for c in own if c.margin < 0],
            "best": [c for c in reversed(own) if c.margin >= 0],
        }

    yes, no = ranked(True), ranked(False)
    chosen: list[Offer] = []
    for standing in STANDINGS:
        turns = [c for c in chain(*zip_longest(yes[standing][:each], no[standing][:each])) if c]
        chosen += [replace(c, standing=standing) for c in turns[:each]]
    return chosen
