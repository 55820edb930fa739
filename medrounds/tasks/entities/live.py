"""Ranks a data set's entities with the live model or, before there is one, with pretrained vectors."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from core.common.cache_files import is_intact
from core.common.errors import UserError
from core.common.language import tr
from core.common.progress import Progress, silent
from core.multiexpan import window
from core.multiexpan.backbone import FeatureExtractor
from core.multiexpan.classes import EntityClass
from core.multiexpan.corpus import Corpus
from core.multiexpan.explain import Explanation, explain
from core.multiexpan.predictor import EntityModel
from core.multiexpan.questions import MEMBER
from core.multiexpan.space import Space
from core.multiexpan.space_cache import MODALITIES, SpaceCache, with_senses
from core.multiexpan.vectors import BLOCK
from core.multiexpan.window import WindowSearch
from medrounds.cache import IMPORTS, MODEL, cached_until
from medrounds.dataset import Dataset
from medrounds.models.imported import live_import
from medrounds.models.live import LiveModel, live_model
from medrounds.tasks.entities.lookup import EntityLookup
from medrounds.versions import Version
from training.entities.imported import with_vectors
from training.imported import ImportedPredictions

METHODS = ("blend", "text", "images", "paper")


class _LoadedSpaces:
    """The spaces of one corpus and one model, each loaded when it is first asked for."""

    def __init__(
        self,
        corpus: Corpus,
        cache: Path,
        live: LiveModel[EntityModel] | None,
        complete: bool,
        imported: ImportedPredictions | None,
    ) -> None:
        self._corpus, self._cache, self._live, self._complete = corpus, cache, live, complete
        self._imported = imported
        self._spaces: dict[str, Space] = {}
        self.directions: dict[tuple[str, str], tuple[dict[str, str], np.ndarray]] = {}

    def space(self, method: str, progress: Progress = silent) -> Space:
        if method not in self._spaces:
            spaces = SpaceCache(self._corpus.imported, self._cache, progress)
            if self._live:
                space = spaces.of_model(self._live.model.space, self._live.version.folder.name)
            else:
                space = spaces.untrained(self._complete)
            if self._imported and method == "blend":
                space = with_vectors(space, self._imported)
            if method in MODALITIES:
                space = spaces.restricted(space, MODALITIES[method])
            self._spaces[method] = with_senses(
                space, FeatureExtractor(self._corpus, self._cache, progress)
            )
        return self._spaces[method]

    @cached_property
    def withdrawn(self) -> list[str]:
        """Senses that the model was trained with, and whose split has been undone."""
        senses = self.space("blend").ids[len(self._corpus.imported) :]
        return [entity for entity in senses if entity not in self._corpus.rows]

    @cached_property
    def window(self) -> tuple[Space, WindowSearch, list[int]]:
        """The model's own space, its search, and its rows that are no entity any more."""
        assert self._live is not None
        trained, folder = self._live.model.space, self._live.version.folder
        gone = np.flatnonzero(self._corpus.rows.find(trained.ids) < 0).tolist()
        return trained, WindowSearch.load(folder / window.FOLDER), gone


@dataclass(frozen=True)
class Ranker:
    """Ranks entities with the version that was live when it was made. Get a new one for each request."""

    lookup: EntityLookup
    version: Version | None
    has_read_contexts: bool
    _loaded: _LoadedSpaces

    @property
    def space(self) -> Space:
        """The blended space. Its rows may differ from the corpus's, so convert by entity id."""
        return self._loaded.space("blend")

    @cached_property
    def hidden(self) -> list[int]:
        """The rows of `space` to leave out of results: merged entities, and senses that were undone."""
        return [*self.space.rows.among([*self.lookup.merged, *self._loaded.withdrawn]).values()]

    @property
    def methods(self) -> list[str]:
        """Those of `METHODS` that this corpus and model allow."""
        pictured = "picture" in set(self.space.signals)
        encoded = self.version is not None and (self.version.folder / window.FOLDER).exists()
        return ["blend", *(["text", "images"] if pictured else []), *(["paper"] if encoded else [])]

    def direction(self, found: EntityClass, method: str = "blend") -> np.ndarray:
        """The query vector of a class's own judgements. It is cached until they change."""
        space, held = self._loaded.space(method), self._loaded.directions.get((found.key, method))
        if held is None or not (held[0] is found.judgements or held[0] == found.judgements):
            held = found.judgements, space.query(space.by_row(found.judgements))
            self._loaded.directions[found.key, method] = held
        return held[1]

    def rank(
        self,
        judgements: Mapping[str, str],
        top: int,
        method: str = "blend",
        competitors: Sequence[EntityClass] = (),
    ) -> pd.DataFrame:
        """The `top` candidates for these judgements, by entity id, as `id`, `name` and `score`.

        An entity that fits one of the `competitors` better is left out. Raises a `UserError` if
        there is no member, or if `method` cannot be used.
        """
        if method not in METHODS:
            raise UserError(
                tr(
                    "There is no method “{method}”. Choose from: {methods}.",
                    method=method,
                    methods=", ".join(METHODS),
                )
            )
        if method not in [*self.methods, "text"]:
            need = (
                tr("a live model trained on sentences")
                if method == "paper"
                else tr("pictures that have been read")
            )
            raise UserError(tr("The method “{method}” needs {need}.", method=method, need=need))
        if top < 1:
            raise UserError(tr("Ask for at least one result, not {top}.", top=top))
        if MEMBER not in judgements.values():
            raise UserError(tr("Give at least one seed."))
        rank = self._by_paper if method == "paper" else self._by_space
        ids, scores = rank(judgements, top, method, competitors)
        return pd.DataFrame({"id": ids, "name": self.lookup.names(ids), "score": scores})

    def explain(self, members: Sequence[str], entities: Sequence[str]) -> list[Explanation]:
        """Say for each of `entities` what it has in common with `members`. Both are given by id."""
        return explain(self.lookup.corpus, self.space, members, entities)

    def _by_space(
        self,
        judgements: Mapping[str, str],
        top: int,
        method: str,
        competitors: Sequence[EntityClass],
    ) -> tuple[list[str], np.ndarray]:
        space = self._loaded.space(method)
        judged = space.by_row(judgements)
        if method == "images" and not space.signal("picture", _members(judged)).any():
            raise UserError(tr("None of the seeds has a picture."))
        claimed = space.rows.among(entity for rival in competitors for entity in rival.members)
        hidden = [*self.hidden, *claimed.values()]
        rows, scores = space.rank(judged, top * (5 if competitors else 1), hidden)
        kept = np.ones(len(rows), bool)
        if method == "images":
            kept &= space.signal("picture", rows).any(axis=1)
        if competitors:
            directions = np.stack([self.direction(rival, method) for rival in competitors])
            kept &= scores >= (directions @ space.vectors(rows).T).max(0)
        return space.ids.take(rows[kept][:top]), scores[kept][:top]

    def _by_paper(
        self,
        judgements: Mapping[str, str],
        top: int,
        _method: str,
        competitors: Sequence[EntityClass],
    ) -> tuple[list[str], np.ndarray]:
        trained, search, gone = self._loaded.window
        judged = trained.by_row(judgements)
        if not search.sample_counts[_members(judged)].any():
            raise UserError(
                tr("The paper's ranking needs a seed that the model met in a sentence.")
            )
        closed = [*judged, *gone, *trained.rows.among(self.lookup.merged).values()]
        seed_sets = [judged, *(trained.by_row(each.judgements) for each in competitors)]
        rows = search.expand_together(list(map(_members, seed_sets)), top, closed)[0]
        return trained.ids.take(rows), 1 / np.arange(1, len(rows) + 1)


def _members(judged: Mapping[int, str]) -> list[int]:
    return [row for row, value in judged.items() if value == MEMBER]


def ranker(dataset: Dataset, lookup: EntityLookup, progress: Progress) -> Ranker:
    """A ranker for the data set as it is now. The first call may have to encode every name."""
    live, corpus, cache = live_model(dataset), lookup.corpus, dataset.workspace.cache
    folders = [SpaceCache(corpus.imported, cache).folder(complete) for complete in (False, True)]
    present = tuple(filter(Path.exists, folders))
    for folder in present:
        os.utime(folder)  # Pruning goes by when a cache was last used.
    # Reading the contexts takes minutes, so it is left to the background job that an import starts.
    complete = live is not None or folders[-1] in present
    imported, version = live_import(dataset), live.version if live else None
    version = imported.version if imported else version
    held, state = (
        _held(dataset),
        (corpus, live and live.version.folder, present, version and version.number),
    )
    if (loaded := held.get(state)) is None:
        held.clear()
        held[state] = loaded = _LoadedSpaces(
            corpus, cache, live, complete, imported.predictions if imported else None
        )
    loaded.space("blend", progress)
    return Ranker(lookup, version, complete or bool(imported), loaded)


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
def _held(dataset: Dataset) -> dict[object, _LoadedSpaces]:
    """At most one, so that an earlier model's index is let go."""
    return {}
