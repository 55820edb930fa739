"""What a candidate has in common with a class's members: neighbours, words and modalities."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from core.multiexpan.corpus import TOKEN, Corpus
from core.multiexpan.space import Space
from core.multiexpan.vectors import sample_rows

THIN_EVIDENCE = 3
SENTENCES_READ = 24
SENTENCES_IN_ALL = 1_000
MEMBERS_READ = 30
MEMBERS_AVERAGED = 200
SHARED_WORDS = 5
# A word in more than this share of all sentences says nothing about a class.
COMMON = 0.03

Context = tuple[tuple[str, str, str], frozenset[str]]
"""A sentence in three parts, and its words without the mention."""


@dataclass(frozen=True)
class Explanation:
    """What is shown beside one candidate.

    sentence: an example, as the text before the mention, the mention, and the text after it.
    nearest: the names of the closest members.
    shared_words: rare words that its sentences share with the members' sentences.
    shares: each modality's part in its similarity to the members, from 0 to 1.
    """

    entity: str
    name: str
    sentence: tuple[str, str, str] | None
    sentence_count: int
    image: str | None
    nearest: list[str]
    shared_words: list[str]
    shares: dict[str, float]

    @property
    def is_thin(self) -> bool:
        """Whether so few sentences mention the entity that its rank is unreliable."""
        return self.sentence_count < THIN_EVIDENCE


def explain(
    corpus: Corpus, space: Space, members: Sequence[str], entities: Sequence[str]
) -> list[Explanation]:
    """Explain each of `entities` against the class's `members`. Both are given by id."""
    members = list(corpus.rows.among(members))
    places, member_places = space.rows.of(entities), space.rows.of(members)
    likeness = space.vectors(places) @ space.vectors(member_places).T
    shares = space.shares(member_places[-MEMBERS_AVERAGED:], places) if members else {}
    # A long list is looked through, and not read, so each of its entities gets fewer sentences.
    most = min(SENTENCES_READ, 1 + SENTENCES_IN_ALL // max(len(entities), 1))
    known = [
        _contexts(corpus, row, SENTENCES_READ) for row in corpus.rows.of(members[-MEMBERS_READ:])
    ]
    used = Counter(word for contexts in known for word in _vocabulary(contexts))
    rarity = _rarity(corpus.imported)
    weights = {word: count**2 * rarity.get(word, rarity[""]) for word, count in used.items()}
    # A sentence that a member has word for word is a template, and says nothing of the candidate.
    templates = {words for contexts in known for _, words in contexts}

    found = []
    for at, (entity, row) in enumerate(zip(entities, corpus.rows.of(entities), strict=True)):
        contexts = _contexts(corpus, row, most)
        shared = sorted(_vocabulary(contexts) & weights.keys(), key=lambda w: (-weights[w], w))
        shared = [word for word in shared[:SHARED_WORDS] if weights[word]]
        nearest = [members[m] for m in np.argsort(-likeness[at])[:3] if members[m] != entity]
        telling = max(
            contexts,
            key=lambda each: (each[1] not in templates, len(each[1].intersection(shared))),
            default=None,
        )
        found.append(
            Explanation(
                entity=entity,
                name=corpus.names[row],
                sentence=telling[0] if telling else None,
                sentence_count=int(corpus.sentence_counts[row]),
                image=next(iter(corpus.images[row]), None),
                nearest=corpus.names.take(corpus.rows.of(nearest[:2])),
                shared_words=shared,
                shares={modality: float(share[at]) for modality, share in shares.items()},
            )
        )
    return found


def _words(text: str) -> frozenset[str]:
    return frozenset(re.findall(TOKEN, text.lower()))


@lru_cache(maxsize=256)
def _contexts(corpus: Corpus, row: int, most: int) -> list[Context]:
    texts = [(corpus.sentences[at], start, end) for at, start, end in corpus.spans_of(row, most)]
    parts = [(text[:start], text[start:end], text[end:]) for text, start, end in texts]
    return [(each, _words(f"{each[0]} {each[2]}")) for each in parts]


def _vocabulary(contexts: Sequence[Context]) -> set[str]:
    return set().union(*(words for _, words in contexts))


@lru_cache(maxsize=4)
def _rarity(corpus: Corpus) -> dict[str, float]:
    """Inverse frequencies from a sample of sentences. The key "" stands for a word not seen there."""
    sample = corpus.sentences.take(sample_rows(len(corpus.sentences), 2_000))
    counts = Counter(word for sentence in sample for word in _words(sentence))
    counts[""] = 1
    common = max(COMMON * len(sample), 3)
    return {word: max(0, math.log(common / count)) for word, count in counts.items()}
