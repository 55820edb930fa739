"""Typical, failing and best cases, by rule, so that a story need not show only what went well."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, zip_longest
from operator import attrgetter
from typing import Any

from core.common.errors import UserError
from core.common.language import tr
from medrounds.cache import ITEMS, LABELS, cached_until
from medrounds.contract.cases import STANDINGS, Case, Offer
from medrounds.models.imported import live_import
from medrounds.task_scope import TaskDataset
from medrounds.versions import Registry, Version

EACH = 3


def case_class(dataset: TaskDataset) -> type[Case]:
    """The kind of case that the data set's task makes. Raises a `UserError` if it makes none."""
    if (found := dataset.task.story_case()) is None:
        raise UserError(tr("The cases of “{name}” cannot be shown in a story.", name=dataset.name))
    return found


def live_version(dataset: TaskDataset) -> Version:
    """The version that a new case shows. Raises a `UserError` if no model is live."""
    registry = Registry(dataset)
    if (version := registry.live_import() or registry.live()) is None:
        message = tr("“{name}” has no live model to present. Train one first.", name=dataset.name)
        raise UserError(message)
    return version


def offers(dataset: TaskDataset, each: int = EACH) -> list[Offer]:
    """Up to `each` typical, failing and best cases to pin. All are labelled and held out."""
    live_version(dataset)
    return choose(_candidates(dataset), each)


@cached_until(ITEMS, LABELS, live_version, maxsize=8)
def _candidates(dataset: TaskDataset) -> list[Offer]:
    kind, imported = case_class(dataset), live_import(dataset)
    return imported.offers() if imported else kind.candidates(dataset)


def capture(dataset: TaskDataset, subject: Any, **options: Any) -> Case:
    """What the version that is live says of `subject`, be it a model or imported predictions."""
    kind, imported = case_class(dataset), live_import(dataset)
    return (
        imported.case(subject, **options) if imported else kind.capture(dataset, subject, **options)
    )


def choose(candidates: Sequence[Offer], each: int) -> list[Offer]:
    """Give up to `each` candidates every standing. Typical means nearest the median margin.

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
