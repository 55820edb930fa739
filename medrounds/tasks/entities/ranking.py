"""Ranks entities for a few seeds or for a class, in the spaces of one corpus and one model."""

from collections import Counter
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from core.common.errors import UserError
from core.common.language import tr
from core.common.progress import Progress, silent
from core.multiexpan import stopping, window
from core.multiexpan.backbone import FeatureExtractor
from core.multiexpan.classes import EntityClass
from core.multiexpan.corpus import Corpus
from core.multiexpan.explain import Explanation, explain
from core.multiexpan.non_terms import Edge, blamed_edges, handicaps
from core.multiexpan.predictor import EntityModel
from core.multiexpan.questions import MEMBER, NOT_MEMBER
from core.multiexpan.refining import SHORTLIST, refined_scores
from core.multiexpan.space import Space
from core.multiexpan.space_cache import MODALITIES, SpaceCache, with_additions
from core.multiexpan.stopping import MembersLeft
from core.multiexpan.synonymy import likeliest_first
from core.multiexpan.window import WindowSearch
from medrounds.models.live import LiveModel
from medrounds.tasks.entities.class_tree import ClassTree
from medrounds.tasks.entities.lookup import EntityLookup
from medrounds.versions import Version
from training.entities.imported import with_vectors
from training.imported import ImportedPredictions

METHODS = ("blend", "text", "images", "paper")


class LoadedSpaces:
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
        self.imported = imported
        self._spaces: dict[str, Space] = {}
        self.directions: dict[tuple[str, str], tuple[dict[str, str], np.ndarray]] = {}

    def space(self, method: str, progress: Progress = silent) -> Space:
        if method not in self._spaces:
            spaces = SpaceCache(self._corpus.imported, self._cache, progress)
            if self._live:
                space = spaces.of_model(self._live.model.space, self._live.version.folder.name)
            else:
                space = spaces.untrained(self._complete)
            if self.imported and method == "blend":
                space = with_vectors(space, self.imported)
            if method in MODALITIES:
                space = spaces.restricted(space, MODALITIES[method])
            self._spaces[method] = with_additions(
                space, FeatureExtractor(self._corpus, self._cache, progress)
            )
        return self._spaces[method]

    @cached_property
    def withdrawn(self) -> list[str]:
        """Terms and senses that the model was trained with, and that have been undone since."""
        senses = self.space("blend").ids[len(self._corpus.imported) :]
        return [entity for entity in senses if entity not in self._corpus.rows]

    @cached_property
    def lookalikes(self) -> list[tuple[int, int]]:
        """Close pairs of rows, first those whose wording agrees, and none that it tells apart."""
        space, corpus = self.space("blend"), self._corpus
        pairs = space.metadata.lookalikes
        rows = corpus.rows.find(space.ids.take(chain.from_iterable(pairs)))
        names, is_there = corpus.names.take(rows.clip(0)), (rows[::2] >= 0) & (rows[1::2] >= 0)
        order = likeliest_first(list(zip(names[::2], names[1::2], strict=True)))
        return [pairs[at] for at in order if is_there[at]]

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
    non_terms: frozenset[str]
    version: Version | None
    has_read_contexts: bool
    _loaded: LoadedSpaces

    @property
    def space(self) -> Space:
        """The blended space. Its rows may differ from the corpus's, so convert by entity id."""
        return self._loaded.space("blend")

    @cached_property
    def hidden(self) -> list[int]:
        """The rows of `space` to leave out of results: merged, no terms, or made and then undone."""
        gone = [*self.lookup.merged, *self.non_terms, *self._loaded.withdrawn]
        return [*self.space.rows.among(gone).values()]

    @property
    def lookalikes(self) -> list[tuple[int, int]]:
        """Pairs of rows of `space` that may be synonyms, the likeliest first."""
        return self._loaded.lookalikes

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
        siblings: Sequence[EntityClass] | None = None,
    ) -> pd.DataFrame:
        """The `top` candidates for these judgements, by entity id, as `id`, `name` and `score`.

        An entity that fits one of the `competitors` better is left out. For a class, pass its
        `siblings`, even if it has none: the best candidates are then ordered again, and those of
        a sibling sink. Raises a `UserError` if there is no member, or `method` cannot be used.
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
        if method == "paper":
            ids, scores = self._by_paper(judgements, top, competitors)
        else:
            ids, scores = self._by_space(judgements, top, method, competitors, siblings)
        return pd.DataFrame({"id": ids, "name": self.lookup.names(ids), "score": scores})

    def members_left(
        self, tree: ClassTree, key: str, by_people: Container[str]
    ) -> MembersLeft | None:
        """How many members the class still lacks, or None until enough has been judged to say.

        By names alone, the list runs dry long before the class does, so it is None then too.
        The order of imported labels means nothing, so they only stand for a few seeds.
        """
        own = tree.classes[key]
        outcomes = [value == MEMBER for e, value in own.judgements.items() if e in by_people]
        if not (self.has_read_contexts and stopping.has_evidence(outcomes)):
            return None
        outcomes[:0] = [True] * min(len(own.members) - sum(outcomes), stopping.SEEDS)
        judgements = tree.judgements(key)
        _, scores = self._by_space(judgements, SHORTLIST, "blend", (), tree.others(key))
        unjudged = len(self.space.rows) - len({*self.hidden, *self.space.by_row(judgements)})
        return stopping.members_left(outcomes, scores, unjudged)

    def explain(self, members: Sequence[str], entities: Sequence[str]) -> list[Explanation]:
        """Say for each of `entities` what it has in common with `members`. Both are given by id."""
        return explain(self.lookup.mentioned, self.space, members, entities)

    def _by_space(
        self,
        judgements: Mapping[str, str],
        top: int,
        method: str,
        competitors: Sequence[EntityClass],
        siblings: Sequence[EntityClass] | None,
    ) -> tuple[list[str], np.ndarray]:
        space = self._loaded.space(method)
        judged = space.by_row({**dict.fromkeys(sorted(self.non_terms), NOT_MEMBER), **judgements})
        if method == "images" and not space.signal("picture", _members(judged)).any():
            raise UserError(tr("None of the seeds has a picture."))
        claimed = space.rows.among(entity for rival in competitors for entity in rival.members)
        hidden = [*self.hidden, *claimed.values()]
        is_reordered = siblings is not None or bool(self.non_terms)
        wanted = max(top * (5 if competitors else 1), SHORTLIST * is_reordered)
        rows, scores = space.rank(judged, wanted, hidden)
        kept = np.ones(len(rows), bool)
        if method == "images":
            kept &= space.signal("picture", rows).any(axis=1)
        if competitors:
            directions = np.stack([self.direction(rival, method) for rival in competitors])
            kept &= scores >= (directions @ space.vectors(rows).T).max(0)
        rows, scores = rows[kept], scores[kept]
        if is_reordered and len(rows):
            head = self._rescored(space, judged, rows[:SHORTLIST], scores[:SHORTLIST], siblings)
            tail = scores[SHORTLIST:] - scores[len(head) - 1] + head.min()
            order = np.argsort(-(scores := np.concatenate([head, tail])), kind="stable")
            rows, scores = rows[order], scores[order]
        return space.ids.take(rows[:top]), scores[:top]

    def _rescored(
        self,
        space: Space,
        judged: Mapping[int, str],
        rows: np.ndarray,
        scores: np.ndarray,
        siblings: Sequence[EntityClass] | None,
    ) -> np.ndarray:
        if siblings is not None:
            near = dict(zip(space.ids.take(known := [*rows.tolist(), *judged]), known, strict=True))
            claims = (
                [near[e] for e in each.judgements.keys() & near if each.judgements[e] == MEMBER]
                for each in siblings
            )
            scores = refined_scores(space, judged, rows, list(filter(None, claims)))
        if not self.non_terms:
            return scores
        names, members = (
            self.lookup.names(self.lookup.corpus.rows.among(space.ids.take(each)))
            for each in (rows, _members(judged))
        )
        return scores - handicaps(names, _blamed(self.lookup, self.non_terms), members)

    def _by_paper(
        self,
        judgements: Mapping[str, str],
        top: int,
        competitors: Sequence[EntityClass],
    ) -> tuple[list[str], np.ndarray]:
        trained, search, gone = self._loaded.window
        judged = trained.by_row(judgements)
        if not search.sample_counts[_members(judged)].any():
            raise UserError(
                tr("The paper's ranking needs a seed that the model met in a sentence.")
            )
        closed = [
            *judged,
            *gone,
            *trained.rows.among([*self.lookup.merged, *self.non_terms]).values(),
        ]
        seed_sets = [judged, *(trained.by_row(each.judgements) for each in competitors)]
        rows = search.expand_together(list(map(_members, seed_sets)), top, closed)[0]
        return trained.ids.take(rows), 1 / np.arange(1, len(rows) + 1)


@lru_cache(maxsize=2)
def _blamed(known: EntityLookup, non_terms: frozenset[str]) -> Counter[Edge]:
    names = known.names(known.corpus.rows.among(non_terms))
    return blamed_edges(names, lambda phrase: not non_terms.issuperset(known.spelled(phrase)))


def _members(judged: Mapping[int, str]) -> list[int]:
    return [row for row, value in judged.items() if value == MEMBER]
