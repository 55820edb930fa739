"""Imported vectors as a `Space`, so that they are ranked and scored like a model's own."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from core.multiexpan.columns import TEXT, Rows
from core.multiexpan.space import Space, SpaceMetadata
from core.multiexpan.vectors import unit
from core.search import VectorIndex
from training.imported import ImportedPredictions


def vectors_of(imported: ImportedPredictions) -> np.ndarray:
    """A vector of length 1 for each row of the items, or zeros where none was imported.

    Their mean is taken off first, since many encoders put all their vectors in a narrow cone.
    """
    if "vectors" not in imported.derived:
        table = imported.table
        given = unit(np.stack(table["vector"].tolist())) if len(table) else np.zeros((0, 1))
        vectors = np.zeros((imported.size, given.shape[1]), np.float32)
        vectors[table.index] = unit(given - given.sum(0) / max(len(given), 1))
        imported.derived["vectors"] = vectors
    return imported.derived["vectors"]


def space_of(imported: ImportedPredictions) -> Space:
    """A space of the entities that have a vector. It has no signals, and has learned no class."""
    metadata = SpaceMetadata(source="", backbone="", lookalikes=[], ambiguous=[])
    index = VectorIndex.build(vectors_of(imported)[imported.table.index])
    return Space(
        Rows(Rows.table(pa.chunked_array([imported.table["item"].tolist()], TEXT))),
        index,
        {},
        {},
        metadata,
    )


def with_vectors(space: Space, imported: ImportedPredictions) -> Space:
    """The same rows with the imported vectors, or zeros. No signal explains those, so it has none."""
    given, rows = (
        vectors_of(imported)[imported.table.index],
        space.rows.find(imported.table["item"]),
    )
    vectors = np.zeros((len(space.rows), given.shape[1]), np.float32)
    vectors[rows[rows >= 0]] = given[rows >= 0]
    index = VectorIndex.build(vectors)
    return replace(space, index=index, signals={}, added={}).with_metadata(learned=[])
