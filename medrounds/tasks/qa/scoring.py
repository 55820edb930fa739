"""Scoring the pairs that a training run had no time for."""

import numpy as np
import pandas as pd
from filelock import FileLock

from core.common.cache_files import written_with_checksum
from core.common.language import tr_noop
from core.common.progress import Progress, in_steps
from core.common.scratch import private_folder
from core.kkbert import predictions
from core.kkbert.injection import SIDES
from medrounds.dataset import Dataset
from medrounds.models.live import no_live_model
from medrounds.tasks.qa import asking
from medrounds.tasks.qa.queues import Listing

PAIRS_AT_ONCE = 1500


def is_waiting(listing: Listing) -> np.ndarray:
    """A mask of the pairs that the live version has yet to score, without those people labelled."""
    scores = listing.scores
    is_open = ~scores.is_known | scores.table["inherited"].to_numpy()
    return is_open & ~listing.by_people & ~np.isnan(scores.threshold)


def score_waiting(dataset: Dataset, progress: Progress) -> None:
    """Score pairs until none is waiting or another version goes live.

    Results are saved batch by batch, so it can be stopped at any moment.
    """
    if (version := dataset.models.live()) is None:
        raise no_live_model(dataset)
    asking.build_index(dataset, progress)
    cache, path = (
        dataset.workspace.cache,
        predictions.cache_file(version.folder, dataset.workspace.cache),
    )
    with FileLock(private_folder(path.parent) / "lock"):
        listing = Listing(dataset)
        rows = predictions.unscored(listing.scores.table, listing.scores.threshold)
        if not len(rows := rows[is_waiting(listing)[rows]]):
            return
        from core.kkbert.predictor import Matcher

        matcher, texts = Matcher.load(version.folder, cache), listing.pairs.items[list(SIDES)]
        known = pd.read_parquet(predictions.latest_file(version.folder, cache))
        for step in in_steps(rows, PAIRS_AT_ONCE, tr_noop("Scoring pairs"), progress):
            found = predictions.table(
                listing.pairs.keys[step], matcher.score(texts.iloc[step].to_numpy())
            )
            if dataset.models.live_number() != version.number:
                return
            with written_with_checksum(path) as scratch:
                predictions.save(scratch, known := predictions.merged(found, known))
