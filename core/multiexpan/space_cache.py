"""The spaces that are worked out once for a corpus and kept in the cache."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from core.common.backbone_files import fetch, image_source, on_disk
from core.common.cache_files import is_intact, made_once
from core.common.files import text_digest
from core.common.language import tr_noop
from core.common.progress import Progress, silent
from core.multiexpan.backbone import FeatureExtractor
from core.multiexpan.columns import SPACES
from core.multiexpan.corpus import Corpus
from core.multiexpan.settings import COMPACT, Backbones
from core.multiexpan.space import INDEX, SIGNALS, VECTOR, Space
from core.multiexpan.vectors import as_signal, by_blocks, ridge, sample_rows, unit
from core.search import VectorIndex

MODALITIES = {"text": ("name", "context"), "images": ("image",)}
ANCHORS = 2_000


@dataclass(frozen=True)
class SpaceCache:
    """Builds a corpus's spaces on first use, and loads them from the folder `cache` after that."""

    corpus: Corpus
    cache: Path
    progress: Progress = silent

    def folder(self, complete: bool, backbones: Backbones = COMPACT) -> Path:
        """The folder of the `untrained` space, which may not exist yet. This downloads nothing."""
        found = map(on_disk, self.backbone_names(complete, backbones))
        digests = [each.digest if each else "" for each in found]
        name = text_digest(self.corpus.digest, str(complete), *digests, str(SIGNALS))
        return self.cache / SPACES / name

    def backbone_names(self, complete: bool, backbones: Backbones) -> list[str]:
        """The pretrained models that `untrained` reads this corpus with."""
        names = [backbones.for_contexts(self.corpus.is_chinese)]
        if complete:
            names.append(backbones.for_names(self.corpus.is_chinese))
            if self.corpus.is_pictured.any():
                names.append(image_source(backbones.picture_backbone))
        return names

    def untrained(self, complete: bool = True, backbones: Backbones = COMPACT) -> Space:
        """The space from pretrained backbones alone. Unless `complete`, it uses only the names."""
        if not is_intact(self.folder(complete, backbones)):
            self.progress(tr_noop("Loading the language model"), 0, 1)
            for name in self.backbone_names(complete, backbones):
                fetch(name)
        folder = self.folder(complete, backbones)

        def write(scratch: Path) -> None:
            from core.multiexpan.signals import pretrained_space

            extractor = FeatureExtractor(self.corpus, self.cache, self.progress)
            pretrained_space(extractor, backbones, complete, folder.name).save(scratch)

        return Space.load(made_once(folder, write))

    def of_model(self, trained: Space, name: str) -> Space:
        """A model's space, with any entities imported since mapped in from the untrained space.

        `name` is that of the model's folder, under which the result is cached.
        """
        if trained.rows.begins_with(self.corpus.rows):
            return trained
        other = self.untrained()

        def vectors() -> np.ndarray:
            own = trained.rows.find(other.ids)
            some = np.flatnonzero(own >= 0)[sample_rows(int((own >= 0).sum()))]
            mapping = ridge(other.vectors(some), trained.vectors(own[some]), 0.1)

            def block(rows: np.ndarray) -> np.ndarray:
                mapped, known = unit(other.vectors(rows) @ mapping), own[rows] >= 0
                mapped[known] = trained.vectors(own[rows][known])
                return mapped

            return by_blocks(len(own), block, np.float16)

        index = self._index(text_digest(other.metadata.source, name), vectors)
        return replace(other, index=index).with_metadata(learned=trained.metadata.learned)

    def restricted(self, space: Space, modalities: Collection[str]) -> Space:
        """A space blended from these modalities alone, with nothing that training added."""
        kept = {
            name: space.signals[name] for name in space.signals if SIGNALS[name][0] in modalities
        }

        def vectors() -> np.ndarray:
            from core.multiexpan.blend import blend

            return blend(kept)[0]

        index = self._index(text_digest(space.metadata.source, *kept), vectors)
        return replace(space, index=index, signals=kept).with_metadata(learned=[])

    def _index(self, name: str, vectors: Callable[[], np.ndarray]) -> VectorIndex:
        def write(scratch: Path) -> None:
            self.progress(tr_noop("Building the index"), 0, 1)
            VectorIndex.build(vectors()).save(scratch)

        return VectorIndex.load(made_once(self.cache / SPACES / name / INDEX, write))


def with_additions(space: Space, extractor: FeatureExtractor) -> Space:
    """With the terms and senses that people made since it was built, and no new index.

    An added term lies where other entities lie that have such a name and such contexts. A sense
    starts where its source lies, and moves as far as they do for such a difference.
    """
    corpus = extractor.corpus
    terms = [term for term in corpus.added_terms if term not in space.rows]
    space = _extended(space, extractor, terms, None) if terms else space
    senses = {sense: of for sense, of in corpus.senses.items() if sense not in space.rows}
    return (
        _extended(space, extractor, [*senses], space.rows.of(senses.values())) if senses else space
    )


def _extended(
    space: Space, extractor: FeatureExtractor, ids: list[str], sources: np.ndarray | None
) -> Space:
    """With these entities, which have no picture. `sources` are the rows that they start from."""
    inherits, start = sources is not None, np.zeros(len(ids), int) if sources is None else sources
    added = {n: space.signal(n, start) * (inherits and n != "picture") for n in space.signals}
    added[VECTOR], anchors = space.vectors(start) * inherits, sample_rows(len(space.rows), ANCHORS)
    readers = {"name": extractor.names, "context": extractor.entity_contexts}
    if read := [name for name in readers if name in space.signals]:
        before = np.hstack([unit(added[name]) for name in read])
        for name in read:
            found = readers[name](extractor.corpus.rows.of(ids), space.metadata.backbone)
            added[name] = as_signal(found, space.whitenings[name]).astype(np.float32)
        known = np.hstack([unit(space.signal(name, anchors)) for name in read])
        change = np.hstack([unit(added[name]) for name in read]) - before
        added[VECTOR] = unit(added[VECTOR] + change @ ridge(known, space.vectors(anchors)))
        for name in space.signals.keys() - {*read, "picture"}:
            added[name] += change @ ridge(known, space.signal(name, anchors))
    if space.added:
        added = {name: np.vstack([space.added[name], rows]) for name, rows in added.items()}
    return replace(space, rows=space.rows.extended(ids), added=added)
