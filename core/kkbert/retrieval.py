"""Finding a question's likely answers by their wording and their meaning, for the model to re-rank."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from pathlib import Path
from typing import TypeVar

import faiss
import numpy as np
import pandas as pd
from safetensors.numpy import load_file, save_file
from scipy import sparse

from core.common.language import tr_noop
from core.common.progress import Progress, in_steps, silent
from core.kkbert.hashing import idf, letter_counts, tf_idf, unit
from core.kkbert.predictor import Matcher
from core.search import VectorIndex

INDEX, TABLES = "answers.faiss", "answers.safetensors"
SKETCH_WIDTH = 512
LARGEST_ENTRY = 0.5
SHORTLIST = 400
KIND_WEIGHTS = {"characters": 1, "bigrams": 4}
MOST_COUNTED = 50_000
TEXTS_AT_ONCE = 5000
RERANKED = 30
FUSION_OFFSET = 10

Answer = TypeVar("Answer", bound=Hashable)


def fused(rankings: Iterable[Sequence[Answer]], count: int) -> list[Answer]:
    """The `count` best of several rankings, by reciprocal rank fusion (Cormack et al., 2009)."""
    scores: dict[Answer, float] = defaultdict(float)
    for ranking in rankings:
        for rank, answer in enumerate(ranking):
            scores[answer] += 1 / (FUSION_OFFSET + rank)
    return sorted(scores, key=lambda answer: -scores[answer])[:count]


def wording_likeness(questions: list[str], answers: list[str]) -> np.ndarray:
    """[questions, answers] by TF-IDF, with these texts' own IDF."""
    rarity = _rarity([*questions, *answers])
    return _likeness(_tf_idf_rows(questions, rarity), _tf_idf_rows(answers, rarity))


class AnswerPool:
    """Up to some thousand distinct answers in memory, to search with many questions at once."""

    def __init__(self, matcher: Matcher, answers: list[str], progress: Progress = silent) -> None:
        self.answers, self._matcher, self._encoder = answers, matcher, matcher.encoder
        self._rarity = _rarity(answers)
        self._rows = _tf_idf_rows(answers, self._rarity)
        if self._encoder:
            self._index = VectorIndex.build(self._encoder.stored_vectors(answers, progress))

    def ranked(
        self, questions: list[str], count: int = RERANKED, progress: Progress = silent
    ) -> pd.DataFrame:
        """`question`, `answer`, `probability` and `match` of each question's `count` answers.

        They are chosen and re-ranked as Ask does it, the best first. `match` is Ask's verdict, and
        `probability` that of the pair by itself.
        """
        shortlists = zip(questions, self._shortlists(questions, count), strict=True)
        pairs = [(question, answer) for question, own in shortlists for answer in own]
        found = pd.DataFrame(pairs, columns=["question", "answer"])
        found["probability"] = own = self._matcher.score(pairs, progress)
        line = self._matcher.calibration
        found["match"] = line.in_competition(own, found["question"]) >= line.threshold
        return found.sort_values("probability", ascending=False, kind="stable")

    def _shortlists(self, questions: list[str], count: int) -> list[list[str]]:
        likeness = _likeness(_tf_idf_rows(questions, self._rarity), self._rows)
        rankings = [np.argsort(-likeness, axis=1, kind="stable")[:, :count].tolist()]
        if self._encoder:
            vectors = self._encoder.vectors(questions)
            rankings.append(self._index.search_many(vectors, count)[1].tolist())
        return [
            [self.answers[at] for at in fused(own, count)] for own in zip(*rankings, strict=True)
        ]


class AnswerIndex:
    """A FAISS index of short random projections (sketches) of the answers' TF-IDF vectors.

    It owes nothing to any model, so it is quick to build for a million answers and outlives a
    retrain. `tables` has the IDF tables, and `rows`: each indexed answer's row in the data set. `covers` is
    the number of rows that the data set had when the index was built.
    """

    def __init__(self, index: VectorIndex, tables: dict[str, np.ndarray]) -> None:
        self.index, self._tables, self.covers = index, tables, int(tables["covers"][0])
        self.rows = tables["rows"]

    @classmethod
    def build(
        cls, answers: pd.Series, keys: np.ndarray, progress: Progress = silent
    ) -> "AnswerIndex":
        """Index the answers. `keys` has their hashes, so that a repeated answer is indexed once."""
        rows = np.flatnonzero(~pd.Index(keys).duplicated())
        tables = _rarity(answers.iloc[rows[:: 1 + len(rows) // MOST_COUNTED]].tolist())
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
        return self.rows[self.index.search(query, max(SHORTLIST, 4 * count))[0]]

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


def _likeness(
    asked: dict[str, sparse.csr_array], answered: dict[str, sparse.csr_array]
) -> np.ndarray:
    cosines = [(asked[kind] @ answered[kind].T).toarray() for kind in KIND_WEIGHTS]
    return np.tensordot(list(KIND_WEIGHTS.values()), cosines, 1)


def _rarity(texts: list[str]) -> dict[str, np.ndarray]:
    return {kind: idf(rows.indices, len(texts)) for kind, rows in letter_counts(texts).items()}


def _tf_idf_rows(texts: list[str], rarity: dict[str, np.ndarray]) -> dict[str, sparse.csr_array]:
    return {kind: tf_idf(counts, rarity[kind]) for kind, counts in letter_counts(texts).items()}


def _sketches(matrices: dict[str, sparse.csr_array]) -> np.ndarray:
    """Project rows onto a few hundred columns with signs, which keeps inner products on average."""

    def folded(rows: sparse.csr_array) -> np.ndarray:
        turns, columns = np.divmod(rows.indices, SKETCH_WIDTH)
        parts = np.where(turns % 2, -rows.data, rows.data), columns, rows.indptr
        return sparse.csr_array(parts, (rows.shape[0], SKETCH_WIDTH)).toarray()

    return unit(sum(map(folded, matrices.values())))
