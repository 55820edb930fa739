"""The paper's table: every variant trained and scored on one sample of a data set."""

import math
import shutil
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from core.common.errors import UserError
from core.common.files import FileStore
from core.common.language import tr
from core.common.progress import Progress, silent
from core.formats.imported import Imported
from core.formats.splits import split_of
from core.kkbert.questions import LABEL, MATCH
from core.kkbert.settings import PROFILES, VARIANTS
from core.metrics import MODEL
from training.job import Job, Request
from training.qa.baselines import SystemScores, TfIdf
from training.qa.data import QAData
from training.qa.evaluation import measures
from training.qa.recipe import with_segmenter
from training.qa.trainer import Trainer
from training.snapshot import Snapshot

NEGATIVES_PER_MATCH = 5
TEST_SHARE = 9


def paper_sample(pairs: pd.DataFrame, size: int) -> pd.DataFrame:
    """The first sixth of `size` matches in file order, each with five of its question's others.

    `pairs` has `group` and a boolean `is_match`. Where questions have fewer than five others, as
    in webMedQA, the next in the file make up the number.
    """
    matches = pairs[pairs["is_match"]][: math.ceil(size / (1 + NEGATIVES_PER_MATCH))]
    others = pairs[~pairs["is_match"]]
    allowed = NEGATIVES_PER_MATCH * others["group"].map(matches["group"].value_counts()).fillna(0)
    is_own = others.groupby("group").cumcount() < allowed
    chosen = pd.concat([others[is_own], others[~is_own]])[: size - len(matches)]
    return pd.concat([matches, chosen]).sort_index()


def _sampled(imported: Imported, size: int | None) -> pd.DataFrame:
    labels, items = imported.labels[imported.labels["question"] == LABEL], imported.items
    drawn = items["group"].map({group: split_of(group) for group in items["group"].unique()})
    items = items.assign(
        split=items.get("split", drawn),
        is_match=items["id"].isin(labels.loc[labels["value"] == MATCH, "item"]),
    )[items["id"].isin(labels["item"])]
    if size is None:
        return items
    sizes = {
        "train": size - size // TEST_SHARE,
        "dev": size // TEST_SHARE,
        "test": size // TEST_SHARE,
    }
    return pd.concat(paper_sample(items[items["split"] == s], n) for s, n in sizes.items())


def paper_table(
    imported: Imported,
    scratch: Path,
    cache: Path,
    *,
    size: int | None,
    profile: str | None,
    runs: int,
    variants: Sequence[str] = (),
    options: dict[str, Any] | None = None,
    progress: Progress = silent,
) -> Iterator[dict[str, Any]]:
    """A row for each baseline and variant, as soon as it is done. Scores are means over `runs`.

    `size` counts training and test pairs together, 9,000 or 54,000 in the paper; None takes all.
    """
    if unknown := set(variants) - VARIANTS.keys():
        raise UserError(
            tr(
                "There is no variant “{name}”. Choose from: {choices}.",
                name=min(unknown),
                choices=", ".join(VARIANTS),
            )
        )
    data = _data(imported, _sampled(imported, size), scratch)
    test = data.with_texts(data.test)
    if test.empty:
        raise UserError(
            tr("There are no labelled test pairs to score on. Name a file with --test.")
        )
    counts = {"train_pairs": len(data.train_and_dev[0]), "test_pairs": len(test)}
    for name, system in TfIdf(data.train_and_dev[0]).systems(test).items():
        yield {"variant": name} | _scores(test, system) | counts

    class Run(Job):
        def progress(self, stage: str, done: int, total: int) -> None:
            progress(f"{self.folder.name}: {stage}", done, total)

    for name in variants or VARIANTS:
        results = []
        for seed in range(runs):
            job = Run(scratch / f"{name}, run {seed + 1}")
            chosen = (options or {}) | VARIANTS[name]
            job.submit(
                Request(
                    task="qa",
                    kind="train",
                    files=scratch,
                    cache=cache,
                    profile=profile,
                    options=chosen,
                    seed=seed,
                )
            )
            results.append(_run(job, data, test))
        table = pd.DataFrame(results)
        yield {"variant": name} | table.mean().round(2).to_dict() | counts | {"runs": runs}


def _data(imported: Imported, items: pd.DataFrame, scratch: Path) -> QAData:
    snapshot, tables = Snapshot(scratch / "snapshot", FileStore(scratch)), {}
    for name, table in imported.tables.items():
        tables[name] = snapshot.files.add_bytes(table.to_parquet(), ".parquet")
    labels = imported.labels[imported.labels["item"].isin(items["id"])]
    snapshot.write(items, labels.assign(source="import"), tables)
    return QAData(snapshot, most_pairs=(1 + NEGATIVES_PER_MATCH) * len(items))


def _run(job: Job, data: QAData, test: pd.DataFrame) -> dict[str, float]:
    trainer = Trainer(job, data, with_segmenter(job.settings(PROFILES)), None)
    start = time.perf_counter()
    matcher, _ = trainer.run()
    trained = time.perf_counter()
    scores = matcher.score(zip(test["question"], test["answer"], strict=True), job.progress)
    times = {
        "train_seconds": trained - start,
        "ms_per_test_pair": 1000 * (time.perf_counter() - trained) / len(test),
    }
    shutil.rmtree(job.checkpoints)
    return _scores(test, SystemScores(scores, matcher.calibration.threshold)) | times


def _scores(test: pd.DataFrame, system: SystemScores) -> dict[str, float]:
    found = measures(test.drop(columns="department", errors="ignore"), {MODEL: system})
    f1 = found[0].scores[MODEL]
    scores = {measure.metric: measure.scores[MODEL].value for measure in found}
    scores |= {"F1 low": f1.low, "F1 high": f1.high}
    return {name: float(np.round(100 * value, 1)) for name, value in scores.items()}
