"""What it takes to finish medical_mesh's classes, and how good the estimate of members left is.

    python -m benchmarks.entities_finishing WORKSPACE [--seed N] [--plain]

A simulated annotator works the classes one after another, in random order, from three seeds and
four candidates at a time. They go on until they have 80% of the class and the last 30 candidates
held no member, or until six judgements for each member. `--plain` ranks by one direction in the
space and knows nothing of other classes, as `expand` does. Settings were chosen on every other
class ("tuning"). The estimate is scored at every third step until the first such dry spell.
"""

import argparse
import random

import numpy as np
import pandas as pd

from benchmarks.common import report
from benchmarks.curves.entities import fresh_dataset
from benchmarks.entities_quality import truth
from core.multiexpan.questions import CLASS
from medrounds import Workspace
from medrounds.labelling import Decision

BATCH, DRY_SPELL, MOST_EACH, WANTED = 4, 30, 6, 0.8


def work(dataset, key, members, seeds, plain):
    """The judgements for each member until `WANTED` was reached, and the estimates on the way."""
    dataset.judge(key, seeds, "member")
    found, rejected, dry, cost, estimates, has_dried = list(seeds), [], 0, np.inf, [], plain
    while (count := len(found) + len(rejected) - len(seeds)) < MOST_EACH * len(
        members
    ) or not has_dried:
        if len(found) >= WANTED * len(members):
            cost = min(cost, count / len(members))
            if has_dried:
                break
        if not has_dried and count % (3 * BATCH) == 0 and (left := dataset.members_left(key)):
            estimates.append(
                (key, len(members) - len(found), len(found), left.is_nearly_done, *left[:3])
            )
        listed = (
            dataset.expand(found, rejected, BATCH) if plain else dataset.expand_class(key, BATCH)
        )
        values = {e: "member" if e in members else "not_member" for e in listed["id"]}
        dataset.record([Decision(e, CLASS.of(key), value) for e, value in values.items()])
        for entity in values:
            (found if entity in members else rejected).append(entity)
            dry = 0 if entity in members else dry + 1
        has_dried |= dry >= DRY_SPELL
    return cost, estimates


def describe(estimates):
    """Each class counts alike, however long it was worked."""
    holds = estimates["left"].between(estimates["low"], estimates["high"])
    stops = estimates[estimates["stop"]].groupby("class").first()
    return {
        "interval_holds_%": round(100 * holds.groupby(estimates["class"]).mean().mean(), 1),
        "median_width": (estimates["high"] - estimates["low"]).median(),
        "median_left": estimates["left"].median(),
        "last_median_width": estimates.groupby("class").last().eval("high - low").median(),
        "classes_told_to_stop": len(stops),
        "median_found_then_%": round(100 * stops.eval("found / (found + left)").median(), 1),
    }


def main(folder, seed, plain):
    dataset, (classes, queries) = fresh_dataset(Workspace(folder)), truth("medical_mesh")
    costs, estimates = {}, []
    for key in random.Random(seed).sample(list(classes), len(classes)):
        seeds = [seeds for of, seeds in queries if of == key][seed % 5]
        costs[key], own = work(dataset, key, classes[key], seeds, plain)
        estimates += own
    table = pd.DataFrame(
        estimates, columns=["class", "left", "found", "stop", "low", "likely", "high"]
    )
    halves = {"tuning": list(classes)[::2], "other": list(classes)[1::2], "all": list(classes)}
    report(
        {
            half: {"judgements_a_member": round(np.median([costs[key] for key in keys]), 2)}
            | ({} if plain else describe(table[table["class"].isin(keys)]))
            for half, keys in halves.items()
        }
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspace")
    parser.add_argument("--seed", type=int, default=3)
    parser.add_argument("--plain", action="store_true")
    asked = parser.parse_args()
    main(asked.workspace, asked.seed, asked.plain)
