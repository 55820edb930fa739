"""Any question's best answers: FAISS retrieves from all of the data set's, and the model re-ranks."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from core.common.cache_files import made_once
from core.common.progress import Progress
from core.kkbert.injection import ANSWER
from core.kkbert.text import readable
from medrounds.cache import IMPORTS, cached_until
from medrounds.dataset import Dataset
from medrounds.tasks.qa.lookup import lookup

if TYPE_CHECKING:
    from core.kkbert.predictor import Matcher
    from core.kkbert.retrieval import AnswerIndex

RERANKED_PER_SHOWN = 2


def best(
    dataset: Dataset, matcher: "Matcher", question: str, top: int, progress: Progress
) -> pd.DataFrame:
    """A question's `top` answers, as a table of `answer`, `probability`, `match` and `retrieved`.

    `retrieved` is the answer's rank before re-ranking, from 1.
    """
    build_index(dataset, progress)
    answers, texts = index(dataset), lookup(dataset).items["answer"]
    question, count = readable(question), RERANKED_PER_SHOWN * top
    # Pairs that were added since the index was built are few, and are all looked at.
    rows = np.append(answers.shortlist(question, count), np.arange(answers.covers, len(texts)))
    found = answers.nearest(question, texts.iloc[rows].unique().tolist(), count)
    probability = matcher.score((question, answer) for answer in found)
    table = pd.DataFrame({"answer": found, "probability": probability})
    table["match"] = probability >= matcher.calibration.threshold
    table["retrieved"] = table.index + 1
    return table.nlargest(top, "probability").reset_index(drop=True)


def build_index(dataset: Dataset, progress: Progress) -> None:
    """Build the index of answers in the cache, unless it is there. Each import needs a new one."""
    pairs = lookup(dataset)

    def write(scratch: Path) -> None:
        from core.kkbert.retrieval import AnswerIndex

        scratch.mkdir()
        AnswerIndex.build(pairs.items["answer"], pairs.side_keys[ANSWER], progress).save(scratch)

    made_once(pairs.folder / "answers", write)


@cached_until(IMPORTS, maxsize=2)
def index(dataset: Dataset) -> "AnswerIndex":
    """Load the index of answers. Call `build_index` first."""
    from core.kkbert.retrieval import AnswerIndex

    return AnswerIndex.load(lookup(dataset).folder / "answers")
