"""Finding a question's likely answers by their wording, for the model to re-rank.

The index owes nothing to any model, so it can hold a million answers and outlives a retrain.
"""

from pathlib import Path

import faiss
import numpy as np
import pandas as pd
from safetensors.numpy import load_file, save_file
from scipy import sparse

from core.common.language import tr_noop
from core.common.progress import Progress, in_steps, silent
from core.kkbert.hashing import idf, letter_counts, tf_idf, unit
from core.search import VectorIndex

INDEX, TABLES = "answers.faiss", "answers.safetensors"
SKETCH_WIDTH = 512
LARGEST_ENTRY = 0.5
SHORTLIST = 400
KIND_WEIGHTS = {"characters": 1, "bigrams": 4}
MOST_COUNTED = 50_000
TEXTS_AT_ONCE = 5000


class AnswerIndex:
    """A FAISS index of short random projections (sketches) of the answers' TF-IDF vectors.

    `tables` has the IDF tables, and `rows`: each indexed answer's row in the data set. `covers` is
    the number of rows that the data set had when the index was built.
    """

    def __init__(self, index: VectorIndex, tables: dict[str, np.ndarray]) -> None:
        self.index, self._tables, self.covers = index, tables, int(tables["covers"][0])

    @classmethod
    def build(
        cls, answers: pd.Series, keys: np.ndarray, progress: Progress = silent
    ) -> "AnswerIndex":
        """Index the answers. `keys` has their hashes, so that a repeated answer is indexed once."""
        rows = np.flatnonzero(~pd.Index(keys).duplicated())
        counted = answers.iloc[rows[:: 1 + len(rows) // MOST_COUNTED]].tolist()
        tables = {
            kind: idf(counts.indices, len(counted))
            for kind, counts in letter_counts(counted).items()
        }
        index = _empty_index()
        for step in in_steps(
            range(len(rows)), TEXTS_AT_ONCE, tr_noop("Indexing answers"), progress
        ):
            index.add(_sketches(_tf_idf_rows(answers.iloc[rows[step]].tolist(), tables)))
        return cls(VectorIndex(index), tables | {"rows": rows, "covers": np.array([len(keys)])})

    @classmethod
    def load(cls, folder: Path) -> "AnswerIndex":
        """Read an index that `save` wrote."""
        return cls(VectorIndex.load(folder / INDEX), load_file(folder / TABLES))

    def save(self, folder: Path) -> None:
        """Write the index into an existing folder."""
        self.index.save(folder / INDEX)
        save_file(self._tables, folder / TABLES)

    def shortlist(self, question: str, count: int) -> np.ndarray:
        """Rows of the data set that probably include the `count` best answers.

        The search is rough, so it returns many more. Narrow them down with `nearest`.
        """
        [query] = _sketches(_tf_idf_rows([question], self._tables))
        return self._tables["rows"][self.index.search(query, max(SHORTLIST, 4 * count))[0]]

    def nearest(self, question: str, answers: list[str], count: int) -> list[str]:
        """The `count` answers that are most like the question, by their exact TF-IDF cosines."""
        likeness = sum(
            KIND_WEIGHTS[kind] * (rows[1:] @ rows[0].toarray())
            for kind, rows in _tf_idf_rows([question, *answers], self._tables).items()
        )
        return [answers[at] for at in np.argsort(-likeness, kind="stable")[:count]]


def _empty_index() -> faiss.Index:
    """One list of 8-bit codes, which runs on a GPU too. All of it is searched: sketches form no
    clusters, and probing a twentieth of a million finds only a third of the best answers.
    """
    centre = faiss.IndexFlatIP(SKETCH_WIDTH)
    centre.add(np.zeros((1, SKETCH_WIDTH)))
    codes, metric = faiss.ScalarQuantizer.QT_8bit, faiss.METRIC_INNER_PRODUCT
    index = faiss.IndexIVFScalarQuantizer(centre, SKETCH_WIDTH, 1, codes, metric, False)
    index.train(np.repeat([[-LARGEST_ENTRY], [LARGEST_ENTRY]], SKETCH_WIDTH, 1))
    return index


def _tf_idf_rows(texts: list[str], rarity: dict[str, np.ndarray]) -> dict[str, sparse.csr_array]:
    return {kind: tf_idf(counts, rarity[kind]) for kind, counts in letter_counts(texts).items()}


def _sketches(matrices: dict[str, sparse.csr_array]) -> np.ndarray:
    """Project rows onto a few hundred columns with signs, which keeps inner products on average."""

    def folded(rows: sparse.csr_array) -> np.ndarray:
        turns, columns = np.divmod(rows.indices, SKETCH_WIDTH)
        parts = np.where(turns % 2, -rows.data, rows.data), columns, rows.indptr
        return sparse.csr_array(parts, (rows.shape[0], SKETCH_WIDTH)).toarray()

    return unit(sum(map(folded, matrices.values())))
