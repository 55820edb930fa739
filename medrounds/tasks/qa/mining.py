"""The model's confusions: for a question, its best other answers from the same split.

They are added without a label, since many of them are fair replies.
"""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from core.common.files import text_digest
from core.common.language import tr_noop
from core.common.progress import Progress, in_steps, silent
from core.kkbert.injection import ANSWER, QUESTION
from core.kkbert.keys import pair_keys
from core.kkbert.questions import CONFUSION
from medrounds.cache import IMPORTS, MODEL, cached_until
from medrounds.dataset import Dataset
from medrounds.roles import Role
from medrounds.tasks.qa import live
from medrounds.tasks.qa.lookup import lookup, rescored
from medrounds.tasks.qa.queues import Filters, Listing

if TYPE_CHECKING:
    from core.kkbert.retrieval import AnswerPool

PER_QUESTION = 2
MOST_QUESTIONS = 2000
SHORTLISTED = 10
MOST_ANSWERS = 5000
QUESTIONS_AT_ONCE = 200
FEWEST_WAITING, REFILLED_QUESTIONS = 20, 15


def pair_id(question: str, answer: str) -> str:
    """The id of a pair that no file brought."""
    return text_digest(question, answer)[:16]


def mine(dataset: Dataset, per_question: int, most_questions: int, progress: Progress) -> list[str]:
    """Add confusions for questions that have none yet, in a fixed random order. Return their ids."""
    dataset.require(Role.ANNOTATOR)
    live.matcher(dataset)
    added: list[str] = []
    rows = unmined(dataset)[:most_questions]
    for step in in_steps(rows, QUESTIONS_AT_ONCE, tr_noop("Looking for confusions"), progress):
        pairs = lookup(dataset)
        asked = pairs.at(step).drop_duplicates("question").set_index("question")
        found = pd.concat(
            _pool(dataset, split).ranked(own.index.tolist(), per_question + SHORTLISTED)
            for split, own in asked.groupby("split")
        )
        found["key"] = pair_keys(found)
        found = found[~np.isin(found["key"], pairs.keys)].groupby("question").head(per_question)
        found = found.iloc[asked.index.get_indexer(found["question"]).argsort(kind="stable")]
        shared = asked.filter(["department"]).dropna(axis=1).to_dict("index")
        new = {
            pair_id(question, answer): (
                {"question": question, "answer": answer, CONFUSION: "yes"} | shared[question],
                asked.at[question, "id"],
            )
            for question, answer in zip(found["question"], found["answer"], strict=True)
        }
        rescored(dataset).update(zip(found["key"].tolist(), found["probability"], strict=True))
        dataset.add_items(new)
        _exhausted(dataset).update(pairs.side_keys[QUESTION][step].tolist())
        added += new
    return added


def refill(dataset: Dataset) -> None:
    """Mine a few more questions if the queue of confusions is running low, and this user may."""
    is_low = len(Listing(dataset).find("confusions", Filters())) < FEWEST_WAITING
    if is_low and dataset.may(Role.ANNOTATOR):
        mine(dataset, PER_QUESTION, REFILLED_QUESTIONS, silent)


def unmined(dataset: Dataset) -> np.ndarray:
    """A row of each question that has no confusion yet."""
    pairs = lookup(dataset)
    asked = pairs.side_keys[QUESTION]
    keys, rows = np.unique(asked, return_index=True)
    done = np.append(asked[pairs.is_confusion], np.array(list(_exhausted(dataset)), np.uint64))
    return rows[~np.isin(keys, done)]


@cached_until(IMPORTS)
def _exhausted(dataset: Dataset) -> set[int]:
    """The questions that this process has tried. One may be paired with every answer already."""
    return set()


@cached_until(IMPORTS, MODEL, live.knowledge, maxsize=6)
def _pool(dataset: Dataset, split: str) -> "AnswerPool":
    """The split's answers, or a fixed sample of them. One that is a match elsewhere is left out."""
    from core.kkbert.retrieval import AnswerPool

    listing = Listing(dataset)
    answered, is_own = listing.pairs.side_keys[ANSWER], listing.pairs.splits == split
    # Else a test question's right answer could be trained on as a wrong one, or the reverse.
    is_elsewhere = np.isin(answered, answered[listing.is_match & ~is_own])
    is_here = np.isin(answered, answered[listing.is_match & is_own])
    rows = np.flatnonzero(is_own & (is_here | ~is_elsewhere))
    rows = rows if len(rows) else np.flatnonzero(is_own)
    rows = rows[np.unique(answered[rows], return_index=True)[1][:MOST_ANSWERS]]
    return AnswerPool(live.matcher(dataset), listing.pairs.at(rows, "answer")["answer"].tolist())
