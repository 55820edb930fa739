"""Keyphrases of a question and its answer together: CKPE's method, TF-IDF or TextRank."""

import json
import math
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from core.kkbert.segmenter import Word

MOST_WORDS = 12
MOST_CHARACTERS = 25
LENGTH_FACTORS = [1, 5.6, 1.1, 2.0, 0.7, 0.9, 0.48, 0.43, 0.24, 0.15, 0.07, 0.05]
TAG_FACTORS = {
    ("n",): 0.92,
    ("vn",): 0.89,
    ("n", "n"): 0.75,
    ("a", "n"): 0.93,
    ("vn", "n"): 0.90,
    ("n", "vn"): 0.85,
}
TOPIC_WEIGHT = 0.5
PHRASE_TAGS = {"a", "ad", "an", "j", "n", "nr", "ns", "nt", "nx", "nz", "vd", "vn", "vx"}
NOT_FIRST = {"vd", "vx"}
NOT_LAST = {"a", "ad", "vd", "vx"}
TEXTRANK_WINDOW = 5
TEXTRANK_DAMPING = 0.85
MOST_TOPIC_TEXTS = 2000

_BRACKETED = re.compile(r"\([^()]*\)|\[[^\[\]]*\]|【[^【】]*】")
_CHINESE = re.compile("[\u3400-\u9fff\U00020000-\U0003ffff]")
_DATE = re.compile(r"[\d一二三四五六七八九十]+[年月日号]$")


@dataclass(frozen=True)
class WordStatistics:
    """Each word's IDF and topical prominence, fitted on training text.

    `unknown` gives both values for words that are not in the tables. Without it they are estimated
    from the tables.
    """

    idf: dict[str, float] = field(default_factory=dict)
    prominence: dict[str, float] = field(default_factory=dict)
    unknown: Sequence[float] = ()

    @classmethod
    def fit(cls, texts: Sequence[Sequence[Word]], topics: int, seed: int = 0) -> "WordStatistics":
        """Fit the tables on segmented texts. With fewer than two `topics` there is no prominence."""
        documents = [[word.text for word in words if word.is_content] for words in texts]
        counts = Counter(word for document in documents for word in dict.fromkeys(document))
        idf = {word: math.log((1 + len(texts)) / count) for word, count in counts.items()}
        has_topics = topics > 1 and any(documents)
        return cls(idf, _prominence(documents, topics, seed) if has_topics else {})

    @classmethod
    def load(cls, folder: Path) -> "WordStatistics":
        """Read the tables from a model's folder."""
        return cls(**json.loads((folder / "words.json").read_text()))

    def save(self, folder: Path) -> None:
        """Write the tables into a model's folder."""
        (folder / "words.json").write_text(json.dumps(asdict(self)))

    def only(self, words: Collection[str]) -> "WordStatistics":
        """The tables for these words alone. The others count as unknown."""
        idf, prominence = (
            {word: table[word] for word in sorted(table) if word in words}
            for table in (self.idf, self.prominence)
        )
        return WordStatistics(idf, prominence, [self.unknown_idf, self.unknown_prominence])

    @cached_property
    def unknown_idf(self) -> float:
        """The IDF of a word that is not in the table: by default the median."""
        if self.unknown:
            return self.unknown[0]
        return float(np.median(list(self.idf.values()) or [1.0]))

    @cached_property
    def unknown_prominence(self) -> float:
        """The prominence of a word that is not in the table: by default half the mean."""
        if self.unknown:
            return self.unknown[1]
        return float(np.mean(list(self.prominence.values()) or [0.0])) / 2


def _prominence(documents: list[list[str]], topics: int, seed: int) -> dict[str, float]:
    """How far each word's topics are from uniform (KL divergence), scaled from 0 to 1."""
    from sklearn.decomposition import LatentDirichletAllocation
    from sklearn.feature_extraction.text import CountVectorizer

    documents = [document for document in documents if document]
    counter = CountVectorizer(analyzer=list)
    counts = counter.fit_transform(documents[:: math.ceil(len(documents) / MOST_TOPIC_TEXTS)])
    lda = LatentDirichletAllocation(topics, max_iter=5, max_doc_update_iter=20, random_state=seed)
    shares = lda.fit(counts).components_ / lda.components_.sum(0)
    divergence = (shares * np.log(shares * topics)).sum(0)
    scaled = (divergence - divergence.min()) / (np.ptp(divergence) or 1)
    return dict(zip(counter.get_feature_names_out().tolist(), scaled.tolist(), strict=True))


class Phrase(NamedTuple):
    """A candidate keyphrase. `factor` is CKPE's length factor times its part-of-speech factor."""

    text: str
    words: tuple[str, ...]
    factor: float


@dataclass(frozen=True)
class KeyphraseInput:
    """One text's content words and candidate phrases, which are the same in every pair."""

    length: int
    content: list[str]
    phrases: list[Phrase]

    @classmethod
    def of(cls, text: str, words: Sequence[Word]) -> "KeyphraseInput":
        """Collect them from a text and its words. Text in brackets is left out."""
        asides = [match.span() for match in _BRACKETED.finditer(text)]
        inside = [any(start <= word.start < end for start, end in asides) for word in words]
        content, runs = [], [[]]  # type: list[str], list[list[Word]]
        for word, is_aside in zip(words, inside, strict=True):
            counts = word.is_content and not is_aside
            if counts:
                content.append(word.text)
            if counts and word.tag in PHRASE_TAGS and _CHINESE.search(word.text):
                runs[-1].append(word)
            elif runs[-1]:
                runs.append([])
        return cls(inside.count(False), content, [p for run in runs for p in _phrases(run)])


def _phrases(run: list[Word]) -> Iterator[Phrase]:
    for start, first in enumerate(run):
        for length, last in enumerate(run[start : start + MOST_WORDS], 1):
            words = tuple(word.text for word in run[start : start + length])
            text = "".join(words)
            if first.tag in NOT_FIRST or len(text) > MOST_CHARACTERS:
                break
            if last.tag not in NOT_LAST and not _DATE.search(text):
                tags = (first.tag,) if length == 1 else (first.tag, last.tag)
                yield Phrase(text, words, LENGTH_FACTORS[length - 1] * TAG_FACTORS.get(tags, 1))


Scores = dict[str, float]


def tf_idf(texts: Sequence[KeyphraseInput], statistics: WordStatistics) -> Scores:
    """Score each content word of these texts by TF-IDF, with the texts taken as one document."""
    total, idf, unknown = sum(text.length for text in texts), statistics.idf, statistics.unknown_idf
    counts = Counter(word for text in texts for word in text.content)
    return {word: count * idf.get(word, unknown) / total for word, count in counts.items()}


def ckpe(texts: Sequence[KeyphraseInput], statistics: WordStatistics) -> Scores:
    """Score each candidate phrase by TF-IDF and topics, less its overlap with longer phrases."""
    weights, topical = tf_idf(texts, statistics), statistics.prominence
    phrases = {phrase.text: phrase for text in texts for phrase in text.phrases}

    def score(phrase: Phrase) -> float:
        prominence = sum(topical.get(w, statistics.unknown_prominence) for w in phrase.words)
        weight = sum(weights[word] for word in phrase.words)
        return weight * phrase.factor + TOPIC_WEIGHT * prominence / len(phrase.words)

    scores: Scores = {}
    accepted: dict[str, list[set[str]]] = {}
    for phrase in sorted(phrases.values(), key=lambda each: -len(each.words)):
        own = set(phrase.words)
        rivals = (other for word in own for other in accepted.get(word, ()))
        overlap = max((len(own & other) / len(own) for other in rivals), default=0)
        if overlap < 1:
            scores[phrase.text] = score(phrase) * (1 - overlap)
            for word in own:
                accepted.setdefault(word, []).append(own)
    return scores


def text_rank(texts: Sequence[KeyphraseInput], _: WordStatistics) -> Scores:
    """PageRank over words that stand near each other (Mihalcea and Tarau, 2004)."""
    from scipy import sparse

    rows = {word: at for at, word in enumerate({w: 0 for text in texts for w in text.content})}
    links = [
        (rows[word], rows[near])
        for text in texts
        for gap in range(1, TEXTRANK_WINDOW)
        for word, near in zip(text.content, text.content[gap:], strict=False)
        if word != near
    ]
    rank = np.ones(len(rows))
    if links:
        graph = sparse.csr_array((np.ones(len(links)), np.transpose(links)), (len(rows),) * 2)
        graph += graph.T
        degree = np.maximum(graph.sum(0), 1)
        for _step in range(20):
            rank = 1 - TEXTRANK_DAMPING + TEXTRANK_DAMPING * (graph @ (rank / degree))
    return dict(zip(rows, rank.tolist(), strict=True))


EXTRACTORS: dict[str, Callable[[Sequence[KeyphraseInput], WordStatistics], Scores]] = {
    "ckpe": ckpe,
    "tfidf": tf_idf,
    "textrank": text_rank,
}


def extract(
    method: str, texts: Sequence[KeyphraseInput], statistics: WordStatistics, count: int
) -> list[str]:
    """The `count` best keyphrases of the texts together. `method` is a key of `EXTRACTORS`."""
    scores = EXTRACTORS[method](texts, statistics)
    return sorted((p for p in scores if scores[p] > 0), key=lambda p: -scores[p])[:count]
