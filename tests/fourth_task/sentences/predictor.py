"""Naive Bayes over the words that a sentence holds."""

import json
import math
import re
from collections import Counter
from pathlib import Path

from .questions import AFFIRMED, NEGATED

FILE = "weights.json"


def words(text):
    return set(re.findall(r"\w+", text.lower()))


class SentenceModel:
    def __init__(self, weights):
        """`weights` has each word's log-odds that its sentence is affirmed."""
        self.weights = weights

    @classmethod
    def fit(cls, texts, answers):
        sizes, counts = Counter(answers), {AFFIRMED: Counter(), NEGATED: Counter()}
        for text, answer in zip(texts, answers, strict=True):
            counts[answer].update(words(text))

        def log_share(word, answer):
            return math.log((counts[answer][word] + 1) / (sizes[answer] + 2))

        vocabulary = sorted(counts[AFFIRMED] + counts[NEGATED])
        return cls({w: log_share(w, AFFIRMED) - log_share(w, NEGATED) for w in vocabulary})

    @classmethod
    def load(cls, folder, cache=None):
        return cls(json.loads(Path(folder, FILE).read_bytes()))

    def save(self, folder):
        Path(folder, FILE).write_text(json.dumps(self.weights))

    def probabilities(self, texts):
        odds = [sum(self.weights.get(word, 0) for word in words(text)) for text in texts]
        return [(1 + math.tanh(each / 2)) / 2 for each in odds]

    def classify(self, texts):
        return [AFFIRMED if each >= 0.5 else NEGATED for each in self.probabilities(texts)]
