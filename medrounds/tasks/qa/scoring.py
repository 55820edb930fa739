"""Scoring the pairs that a training run had no time for."""

import numpy as np
from filelock import FileLock

from core.common.cache_files import written_with_checksum
from core.common.language import tr_noop
from core.common.progress import Progress, in_steps
from core.common.scratch import private_folder
from core.kkbert import predictions
from medrounds.dataset import Dataset
from medrounds.models.live import no_live_model
from medrounds.tasks.qa import asking, live
from medrounds.tasks.qa.queues import Listing

PAIRS_AT_ONCE = 1500


def is_waiting(listing: Listing) -> np.ndarray:
    """A mask of the pairs that the live version has yet to score, without those people labelled."""
    return ~listing.scores.is_current & ~listing.by_people & ~np.isnan(listing.scores.threshold)


def score_waiting(dataset: Dataset, progress: Progress) -> None:
    """Score the waiting pairs, unless another version goes live, and then index the answers.

    Results are saved batch by batch, so it can be stopped at any moment.
    """
    if (version := dataset.models.live()) is None:
        raise no_live_model(dataset)
    asking.build_index(dataset, progress)
    cache = dataset.workspace.cache
    path = predictions.cache_file(version.folder, cache)
    with FileLock(private_folder(path.parent) / "lock"):
        listing, reading = Listing(dataset), live.live(dataset)
        rows = predictions.unscored(listing.scores.table, listing.scores.threshold)
        rows = rows[is_waiting(listing)[rows]]
        known = predictions.load(predictions.latest_file(version.folder, cache))
        for step in in_steps(rows, PAIRS_AT_ONCE, tr_noop("Scoring pairs"), progress):
            keys, learned = listing.scores.keys[step], listing.scores.learned[step]
            found = predictions.table(keys, listing.live_scores(step), learned)
            if live.live(dataset) is not reading:  # Another version, or an edit to the graph.
                return
            with written_with_checksum(path) as scratch:
                predictions.save(scratch, known := predictions.merged(found, known))
    if encoder := live.matcher(dataset).encoder:
        asking.build_vectors(dataset, encoder, progress)
