"""The index of visits that comes with a model. It names images only by their tags."""

import json
import shutil
from collections.abc import Collection, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from core.medst import held_out, visit_scores
from core.medst.questions import tag
from core.search import VectorIndex

INDEX, TAGS = "visits.faiss", "visits.json"
MOST_NEIGHBOURS = 256


class VisitIndex:
    """Finds similar visits by the cosine of their `likeness` vectors, from a model's folder."""

    def __init__(self, folder: Path) -> None:
        self._index = VectorIndex.load(folder / INDEX)
        self._tags = pd.Index(json.loads((folder / TAGS).read_text()))
        self.description = self._index.description
        self.width = self._index.vectors(np.arange(min(1, len(self._tags)))).shape[1]

    @staticmethod
    def write(folder: Path, vectors: pd.DataFrame) -> None:
        """Write an index of `vectors`, a table with one row for each visit, labelled by its tag."""
        VectorIndex.build(vectors.to_numpy(), exact=True).save(folder / INDEX)
        (folder / TAGS).write_text(json.dumps(vectors.index.tolist()))

    @staticmethod
    def copy(source: Path, folder: Path) -> None:
        """Copy the index from one model's folder to another's."""
        for name in (INDEX, TAGS):
            shutil.copyfile(source / name, folder / name)

    @staticmethod
    def vectors(folder: Path) -> pd.DataFrame:
        """Read back the table that `write` was given."""
        tags = json.loads((folder / TAGS).read_text())
        return pd.DataFrame(VectorIndex.load(folder / INDEX).vectors(np.arange(len(tags))), tags)

    @staticmethod
    def forget(folder: Path, items: Collection[str]) -> None:
        """Remove these images, by id, from a model's index, scores, suspect labels and predictions."""
        gone = set(map(tag, items))
        VisitIndex.write(folder, VisitIndex.vectors(folder).drop(list(gone), errors="ignore"))
        held_out.forget(folder, gone)
        visit_scores.forget(folder, gone)

    def nearest(self, item: str, vector: np.ndarray) -> Iterator[tuple[str, float]]:
        """The tags and cosines of the visits nearest to the one whose main image is `item`.

        `vector` is used only if that visit is not indexed, since a parent model may have built the
        index.
        """
        if (own := tag(item)) in self._tags:
            [vector] = self._index.vectors(np.array([self._tags.get_loc(own)]))
        rows, scores = self._index.search(vector, MOST_NEIGHBOURS)
        return ((self._tags[row], float(score)) for row, score in zip(rows, scores, strict=True))
