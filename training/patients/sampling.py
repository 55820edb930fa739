"""Which patients and visits a job reads, where reading them all would take too long."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd

from core.medst.questions import BOX, MAP, PROGRESSION
from core.medst.settings import Settings
from core.medst.visits import Visit
from core.questions import QuestionSet

Choice = Callable[[pd.DataFrame, pd.DataFrame], pd.Series]
"""From a snapshot's items and labels, whether to read each item."""

QUICK_VISITS = {"train": 500, "dev": 100, "test": 400}
"""For a model with expert blocks. One without them reads a visit in a fraction of the time."""
WITHOUT_BLOCKS = 4
PRIORITY_SHARE = 0.7
TRAINING_VISITS = 5000
"""What probes are fitted on, and what a quick retrain picks its runs from."""


def quick_visits(settings: Settings) -> dict[str, int]:
    """By split, the most visits that a quick retrain has time to read."""
    scale = 1 if settings.expert_blocks else WITHOUT_BLOCKS
    return {split: scale * count for split, count in QUICK_VISITS.items()}


def is_small(items: pd.DataFrame, settings: Settings) -> bool:
    """Whether even a quick retrain can read all of it."""
    return len(items[["group", "visit"]].drop_duplicates()) <= sum(quick_visits(settings).values())


def some_patients(most: Mapping[str, float]) -> Choice:
    """A `Choice` of whole patients, with about `most[split]` visits in each split.

    Up to `PRIORITY_SHARE` of them are the latest corrected patients, and then those with a stated
    progression or a held-out box. The others follow in the order of a hash, so each job picks much
    the same. A corrected training patient is never left out.
    """

    def choose(items: pd.DataFrame, labels: pd.DataFrame) -> pd.Series:
        patients = items.groupby("group").agg(split=("split", "first"), visits=("visit", "nunique"))
        patients = patients.iloc[pd.util.hash_array(patients.index.to_numpy()).argsort()]
        patients["most"] = patients["split"].map(most)
        patient_of = items.set_index("id")["group"]
        boxed = _asked(items, labels, BOX) & (items["split"] != "train")
        rare = items["group"][boxed | _asked(items, labels, PROGRESSION)]
        own = patient_of.reindex(corrected(labels)).dropna()
        priority = [*own, *patients.index[patients.index.isin(rare)]]
        first = _within(patients.loc[list(dict.fromkeys(priority))], PRIORITY_SHARE)
        chosen = _within(pd.concat([first, patients.drop(first.index)]), 1)
        taught = items["group"].isin(own) & (items["split"] == "train") & bool(most.get("train"))
        return items["group"].isin(chosen.index) | taught

    return choose


def some_runs(runs: Sequence[list[Visit]], labels: pd.DataFrame, most: int) -> list[list[Visit]]:
    """Every corrected run, and random others up to `most` visits.

    If corrections take most of that room, some others are added beyond it.
    """
    run_of = {i.id: at for at, run in enumerate(runs) for visit in run for i in visit.images}
    lengths = np.array(list(map(len, runs)))
    first = list(dict.fromkeys(run_of[i] for i in corrected(labels) if i in run_of))
    order = np.array(
        [*dict.fromkeys([*first, *np.random.default_rng(0).permutation(len(runs))])], int
    )
    limit = max(most, lengths[first].sum() + (1 - PRIORITY_SHARE) * most)
    return [runs[at] for at in order[lengths[order].cumsum() - lengths[order] < limit]]


def corrected(labels: pd.DataFrame) -> list[str]:
    """The ids of the images that have a label from a person, the latest first."""
    return labels["item"][labels["source"] != "import"].tolist()[::-1]


def boxed_training_images(items: pd.DataFrame, labels: pd.DataFrame) -> pd.Series:
    """A `Choice` of the training images that have a box."""
    return _asked(items, labels, BOX) & (items["split"] == "train")


def with_regions(items: pd.DataFrame, labels: pd.DataFrame) -> pd.Series:
    """A `Choice` of the patients that are not scored, and have a box or a verdict on a map."""
    marked = _asked(items, labels, QuestionSet(BOX, MAP)) & (items["split"] != "test")
    return items["group"].isin(items["group"][marked])


def _asked(items: pd.DataFrame, labels: pd.DataFrame, kind: QuestionSet) -> pd.Series:
    return items["id"].isin(labels["item"][kind.mask(labels["question"])].unique())


def _within(patients: pd.DataFrame, share: float) -> pd.DataFrame:
    before = patients.groupby("split")["visits"].cumsum() - patients["visits"]
    return patients[before < share * patients["most"]]
