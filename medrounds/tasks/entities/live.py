"""Gives the ranker of the live model or, before there is one, of pretrained vectors."""

import os
from pathlib import Path

from core.common.cache_files import is_intact
from core.common.progress import Progress
from core.multiexpan.corpus import Corpus
from core.multiexpan.space_cache import SpaceCache
from core.multiexpan.vectors import BLOCK
from medrounds.cache import IMPORTS, MODEL, cached_until
from medrounds.dataset import Dataset
from medrounds.models.imported import live_import
from medrounds.models.live import live_model
from medrounds.tasks.entities.ranking import LoadedSpaces, Ranker
from medrounds.tasks.entities.state import current_state


def ranker(dataset: Dataset, progress: Progress) -> Ranker:
    """A ranker for the data set as it is now. The first call may have to encode every name."""
    state = current_state(dataset)
    live, corpus, cache = live_model(dataset), state.lookup.corpus, dataset.workspace.cache
    folders = [SpaceCache(corpus.imported, cache).folder(complete) for complete in (False, True)]
    present = tuple(filter(Path.exists, folders))
    for folder in present:
        os.utime(folder)  # Pruning goes by when a cache was last used.
    # Reading the contexts takes minutes, so it is left to the background job that an import starts.
    complete = live is not None or folders[-1] in present
    imported = live_import(dataset)
    version = imported.version if imported else live.version if live else None
    key = corpus, live and live.version.folder, present, version and version.number
    if (loaded := (held := _held(dataset)).get(key)) is None:
        held.clear()
        vectors = imported.predictions if imported else None
        held[key] = loaded = LoadedSpaces(corpus, cache, live, complete, vectors)
    loaded.space("blend", progress)
    return Ranker(state.lookup, state.non_terms, version, complete or bool(imported), loaded)


@cached_until(IMPORTS, MODEL)
def _model_covers(dataset: Dataset, imported: Corpus) -> bool:
    live = live_model(dataset)
    return live is not None and live.model.space.rows.begins_with(imported.rows)


def is_long_wait(dataset: Dataset, corpus: Corpus) -> bool:
    """Whether `ranker` would first have to read more entities than anyone should wait for."""
    if len(imported := corpus.imported) <= BLOCK or _model_covers(dataset, imported):
        return False
    enough = [True] if dataset.models.live() else [False, True]
    spaces = SpaceCache(imported, dataset.workspace.cache)
    return not any(is_intact(spaces.folder(complete)) for complete in enough)


@cached_until()
def _held(dataset: Dataset) -> dict[object, LoadedSpaces]:
    """At most one, so that an earlier model's index is let go."""
    return {}
