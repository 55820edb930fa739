"""What every QA score stands beside: TF-IDF, and always saying no."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import precision_recall_curve

from core.common.language import tr_noop
from core.kkbert.injection import SIDES
from training.qa.data import sample_by_question, texts_of

MOST_BASELINE_PAIRS = 8000
LIKE_RANDOM = 1.3
"""Wrong answers count as random unless TF-IDF finds them this much nearer than shuffled ones."""


class SystemScores(NamedTuple):
    """One system's score for each test pair, and the threshold at which it says “match”."""

    scores: np.ndarray
    threshold: float

    @property
    def matches(self) -> np.ndarray:
        """Whether the system calls each pair a match."""
        return self.scores >= self.threshold


class TfIdf:
    """The baseline: the cosine of characters and bigrams, with a threshold tuned on `train`."""

    def __init__(self, train: pd.DataFrame) -> None:
        train = sample_by_question(train, MOST_BASELINE_PAIRS)
        self._vectorizer = TfidfVectorizer(analyzer="char", ngram_range=(1, 2), sublinear_tf=True)
        self._vectorizer.fit(texts_of(train))
        precision, recall, thresholds = precision_recall_curve(train["label"], self.cosines(train))
        self.threshold = thresholds[
            np.argmax((precision * recall / (precision + recall + 1e-12))[:-1])
        ]

    def cosines(self, pairs: pd.DataFrame) -> np.ndarray:
        """The cosine of each row's question and answer."""
        vectors = self._vectorizer.transform(texts := texts_of(pairs))
        asked, answered = (vectors[pd.Index(texts).get_indexer(pairs[side])] for side in SIDES)
        return np.asarray(asked.multiply(answered).sum(1)).ravel()

    def ranked(self, questions: list[str], answers: list[str]) -> pd.DataFrame:
        """`question`, `answer` and `match` of each question's first ten answers, the best first."""
        asked, answered = map(self._vectorizer.transform, (questions, answers))
        rows = [
            (question, answers[at], cosines[at] >= self.threshold)
            for question, cosines in zip(questions, (asked @ answered.T).toarray(), strict=True)
            for at in np.argsort(-cosines, kind="stable")[:10]
        ]
        return pd.DataFrame(rows, columns=[*SIDES, "match"])

    def systems(self, test: pd.DataFrame) -> dict[str, SystemScores]:
        """The scores of TF-IDF and of “always no”."""
        return {
            "TF-IDF": SystemScores(self.cosines(test), self.threshold),
            tr_noop("Always no"): SystemScores(np.zeros(len(test)), 1),
        }

    def finds_random(self, test: pd.DataFrame) -> bool:
        """Whether the wrong answers are no nearer to their questions than others drawn by chance."""
        if (wrong := test[test["label"] == 0]).empty:
            return False
        shuffled = wrong.assign(answer=wrong["answer"].sample(frac=1, random_state=0).array)
        return bool(self.cosines(wrong).mean() <= LIKE_RANDOM * self.cosines(shuffled).mean())
