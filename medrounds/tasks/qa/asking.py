"""Any question's best answers: FAISS retrieves from all of the data set's, and the model re-ranks."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from core.common.cache_files import is_intact, made_once
from core.common.progress import Progress
from core.kkbert.injection import ANSWER
from core.kkbert.text import readable
from medrounds.cache import IMPORTS, cached_until
from medrounds.dataset import Dataset
from medrounds.tasks.qa import live
from medrounds.tasks.qa.lookup import lookup

if TYPE_CHECKING:
    from core.kkbert.encoder import Encoder
    from core.kkbert.retrieval import AnswerIndex
    from core.search import VectorIndex

RERANKED_PER_SHOWN = 2
MOST_ENCODED_AT_ONCE = 8000
"""With more answers than this, Ask goes by their wording alone until a worker has encoded them."""


def candidates(dataset: Dataset, question: str, top: int, progress: Progress) -> list[str]:
    """The answers to re-rank for a question's `top`, the likeliest first."""
    from core.kkbert.retrieval import RERANKED, fused

    build_index(dataset, progress)
    answers, pairs = index(dataset), lookup(dataset)
    question, count = readable(question), max(RERANKED, RERANKED_PER_SHOWN * top)
    # Pairs that were added since the index was built are few, and are all looked at.
    added = np.arange(answers.covers, len(pairs.items))
    rows = np.append(answers.shortlist(question, count), added)
    rankings = [
        answers.nearest(question, pairs.at(rows, "answer")["answer"].unique().tolist(), count)
    ]
    if (encoder := live.matcher(dataset).encoder) and searches_meaning(dataset):
        build_vectors(dataset, encoder, progress)
        nearest = _vectors(dataset, encoder.identity).search(encoder.vectors([question])[0], count)[
            0
        ]
        rankings.append(pairs.at(answers.rows[nearest], "answer")["answer"].tolist())
    return fused(rankings, count)


def searches_meaning(dataset: Dataset) -> bool:
    """Whether Ask retrieves with the live model's encoder too. Call `build_index` first."""
    if (encoder := live.matcher(dataset).encoder) is None:
        return False
    is_small = len(index(dataset).rows) <= MOST_ENCODED_AT_ONCE
    return is_small or is_intact(_vectors_file(dataset, encoder.identity))


def build_index(dataset: Dataset, progress: Progress) -> None:
    """Build the index of wording in the cache, unless it is there. Each import needs a new one."""
    pairs = lookup(dataset)

    def write(scratch: Path) -> None:
        from core.kkbert.retrieval import AnswerIndex

        scratch.mkdir()
        AnswerIndex.build(pairs.items["answer"], pairs.side_keys[ANSWER], progress).save(scratch)

    made_once(pairs.folder / "answers", write)


def build_vectors(dataset: Dataset, encoder: "Encoder", progress: Progress) -> None:
    """Likewise the index of the encoder's vectors, with the same rows. Stopping it loses little."""

    def write(scratch: Path) -> None:
        from core.search import VectorIndex

        answers = lookup(dataset).items["answer"].iloc[index(dataset).rows].tolist()
        VectorIndex.build(encoder.stored_vectors(answers, progress)).save(scratch)

    made_once(_vectors_file(dataset, encoder.identity), write)


@cached_until(IMPORTS, maxsize=2)
def index(dataset: Dataset) -> "AnswerIndex":
    """Load the index of wording. Call `build_index` first."""
    from core.kkbert.retrieval import AnswerIndex

    return AnswerIndex.load(lookup(dataset).folder / "answers")


@cached_until(IMPORTS, maxsize=2)
def _vectors(dataset: Dataset, identity: str) -> "VectorIndex":
    from core.search import VectorIndex

    return VectorIndex.load(_vectors_file(dataset, identity))


def _vectors_file(dataset: Dataset, identity: str) -> Path:
    # The index of wording may be made again with more rows, and this one must then follow.
    return lookup(dataset).folder / f"vectors-{identity}-{index(dataset).covers}.faiss"
