"""A pair as the model is given it: the texts after injection, the keywords and the masks."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import takewhile
from typing import Literal, NamedTuple

import numpy as np

from core.kkbert import keyphrases
from core.kkbert.batch_cache import BatchCache
from core.kkbert.graph import KnowledgeGraph, Triple
from core.kkbert.injection import (
    ANSWER,
    QUESTION,
    Candidate,
    Injected,
    Verdict,
    candidates,
    chosen,
    inject,
)
from core.kkbert.keyphrases import KeyphraseInput, WordStatistics
from core.kkbert.segmenter import STOP_WORDS, Segmenter, Word, segmenter_name
from core.kkbert.settings import Settings
from core.kkbert.terms import medical_terms
from core.kkbert.text import Span, fold, occurrences, readable

Origin = Literal["extracted", "graph", "annotator"]
CACHED_TEXTS = 500
MOST_OVERHANG = 50


class Pair(NamedTuple):
    """A question and an answer, with people's corrections to their keywords and triples.

    `keywords` replaces the extracted keywords. `added` and `dropped` add and remove single ones.
    """

    question: str
    answer: str
    keywords: tuple[str, ...] | None = None
    added: tuple[str, ...] = ()
    dropped: frozenset[str] = frozenset()
    wrong_triples: frozenset[Triple] = frozenset()


@dataclass(frozen=True, eq=False)
class AnalysedText:
    """One text, analysed once for all the pairs that it is in."""

    original: str
    folded: str
    words: list[Word]
    terms: list[str]
    mentions: dict[str, list[Span]]
    """Where each head of the graph is mentioned, by its standard name."""

    @cached_property
    def keyphrase_input(self) -> KeyphraseInput:
        """What the paper's extractors read."""
        return KeyphraseInput.of(self.folded, self.words)


@dataclass(frozen=True)
class PreparedPair:
    """A pair with its triples injected and its keywords chosen: the model's input.

    `keywords` maps each folded keyword to its origin. A mask has a 0 or 1 for each character.
    """

    texts: tuple[AnalysedText, AnalysedText]
    sides: tuple[Injected, Injected]
    candidates: list[Candidate]
    keywords: dict[str, Origin]

    @property
    def question(self) -> str:
        """The question with the kept triples' tails inserted."""
        return self.sides[QUESTION].text

    @property
    def answer(self) -> str:
        """The answer with the kept triples' tails inserted."""
        return self.sides[ANSWER].text

    @property
    def kept(self) -> list[Candidate]:
        """The candidates that were injected, the question's first."""
        return [insertion.source for side in self.sides for insertion in side.insertions]

    @property
    def triples(self) -> list[Triple]:
        """The distinct triples that were injected."""
        return list(dict.fromkeys(candidate.triple for candidate in self.kept))

    def marks(self, side: int, keywords: Collection[str] | None = None) -> np.ndarray:
        """Which characters of one side, after injection, belong to these (or any) keywords."""
        return marks_in(self.sides[side], self.keywords if keywords is None else keywords)

    @cached_property
    def question_mask(self) -> list[int]:
        """M_Q, over the question and then the answer."""
        return self.marks(QUESTION).astype(int).tolist() + [0] * len(self.answer)

    @cached_property
    def answer_mask(self) -> list[int]:
        """M_A, over the question and then the answer."""
        return [0] * len(self.question) + self.marks(ANSWER).astype(int).tolist()

    @property
    def mask(self) -> list[int]:
        """M, which is M_Q or M_A."""
        return [q | a for q, a in zip(self.question_mask, self.answer_mask, strict=True)]


def marks_in(side: Injected, keywords: Collection[str], length: int | None = None) -> np.ndarray:
    """Which of the side's characters, or of its first `length`, belong to these folded keywords."""
    # A keyword that begins within `length` may end after it.
    text = fold(side.text[: length and length + MOST_OVERHANG])
    marks = np.zeros(len(text), bool)
    for keyword in filter(text.__contains__, keywords):
        for start, end in occurrences(text, keyword):
            marks[start:end] = True
    # An inserted Latin tail runs into its head, and is a word of its own all the same.
    for insertion in takewhile(lambda each: each.start < len(text), side.insertions):
        marks[insertion.start : insertion.end] |= text[insertion.start : insertion.end] in keywords
    return marks[:length]


class Preprocessor:
    """Turns a `Pair` into a `PreparedPair`. It needs no trained network, and no torch."""

    def __init__(
        self, settings: Settings, knowledge: KnowledgeGraph, statistics: WordStatistics
    ) -> None:
        self.settings = settings
        # A model without knowledge owes nothing to the graph, not even its words.
        self.knowledge = KnowledgeGraph() if settings.knowledge == "none" else knowledge
        self.statistics = statistics
        self.segmenter = Segmenter(segmenter_name(settings.segmenter), self.knowledge.terms())
        self.text_cache: BatchCache[str, AnalysedText] = BatchCache(CACHED_TEXTS)

    def texts(self, originals: Sequence[str]) -> list[AnalysedText]:
        """Fold and segment each text, and find the graph's heads in it. Recent results are cached."""
        return self.text_cache.get_many(originals, lambda new: map(self._analysed, new))

    def prepare(self, pair: Pair, *, with_absent: bool = False) -> PreparedPair:
        """Inject the pair's triples and choose its keywords.

        `with_absent` also lists the many rejected candidates whose tail is nowhere in the pair.
        """
        texts = self.texts([pair.question, pair.answer])
        folded, mentions = [text.folded for text in texts], [text.mentions for text in texts]
        return self._prepared(pair, texts, self._candidates(folded, mentions, with_absent))

    def what_ifs(
        self, prepared: PreparedPair, pair: Pair, parts: Sequence[Triple | str]
    ) -> list[PreparedPair]:
        """The pair, and then the pair with each triple or keyword switched off, for scoring only.

        They agree with `prepare` as far as the network reads. Of a long text that is very little.
        """
        limit, texts, removed = self.settings.side_length, list(prepared.texts), set(parts)
        touched = {each.mention for each in prepared.kept if each.triple in removed}
        near = [
            each
            for each in prepared.candidates
            if each.verdict is not Verdict.ABSENT
            and (each.mention.end <= limit or each.mention in touched)
        ]
        # The other triples are the same in every case, and matter only as keywords.
        far = [c for c in prepared.kept if c.mention.end > limit and c.mention not in touched]
        fixed = {term for each in far for term in self._terms_of(each, texts)}
        openings = [text.folded[: limit + MOST_OVERHANG] for text in texts]
        letters = set("".join([*openings, *(fold(each.triple.tail) for each in near)]))
        may_be_read = cache(letters.issuperset)
        constant = {k: v for k, v in prepared.keywords.items() if k in fixed and may_be_read(k)}

        def without(*triples: Triple) -> PreparedPair:
            wrong = pair._replace(wrong_triples=pair.wrong_triples.union(triples))
            found = self._prepared(wrong, texts, near)
            own = {k: v for k, v in found.keywords.items() if may_be_read(k)}
            return replace(found, keywords=constant | own)

        whole = without()
        return [whole] + [
            without(part)
            if isinstance(part, Triple)
            else replace(whole, keywords={k: v for k, v in whole.keywords.items() if k != part})
            for part in parts
        ]

    def _prepared(
        self, pair: Pair, texts: list[AnalysedText], found: Iterable[Candidate]
    ) -> PreparedPair:
        cap, (question, answer) = self.settings.tails_per_head, texts
        judged = list(chosen(self.knowledge, found, cap, pair.wrong_triples))
        kept = [each for each in judged if each.verdict is Verdict.KEPT]
        sides = (
            inject(question.original, [each for each in kept if each.mention.side == QUESTION]),
            inject(answer.original, [each for each in kept if each.mention.side == ANSWER]),
        )
        return PreparedPair((question, answer), sides, judged, self._keywords(pair, texts, kept))

    def injects(self, question: str, answer: str) -> bool:
        """Whether `prepare` would inject a triple. It is quicker, as it seldom has to segment."""
        texts = [fold(readable(text)) for text in (question, answer)]
        # The dictionary finds all heads but those of one character.
        if any(not self._short_heads.isdisjoint(text) for text in texts):
            return bool(self.prepare(Pair(question, answer)).kept)
        mentions = [self._mentions(text, self.segmenter.term_spans(text)) for text in texts]
        return any(each.verdict == Verdict.KEPT for each in self._candidates(texts, mentions))

    @cached_property
    def _short_heads(self) -> set[str]:
        return {t for t in self.knowledge.terms() if len(t) == 1 and self.knowledge.triples(t)}

    def _analysed(self, original: str) -> AnalysedText:
        folded = fold(original := readable(original))
        words = self.segmenter.words(folded)
        mentions = self._mentions(folded, ((word.start, word.end) for word in words))
        terms = medical_terms(words, self.segmenter.terms)
        return AnalysedText(original, folded, words, terms, mentions)

    def _mentions(self, text: str, words: Iterable[Span]) -> dict[str, list[Span]]:
        found: dict[str, list[Span]] = {}
        for start, end in words:
            head = self.knowledge.standard_name(text[start:end])
            if self.knowledge.is_head(head) and text[start:end] not in STOP_WORDS:
                found.setdefault(head, []).append((start, end))
        return found

    def _candidates(
        self, texts: list[str], mentions: list[dict[str, list[Span]]], with_absent: bool = False
    ) -> Iterator[Candidate]:
        filtered = self.settings.knowledge == "filtered"
        return candidates(
            self.knowledge, texts, mentions, filtered=filtered, with_absent=with_absent
        )

    def _keywords(
        self, pair: Pair, texts: list[AnalysedText], kept: list[Candidate]
    ) -> dict[str, Origin]:
        settings = self.settings
        if settings.keywords == "none":
            return {}
        found: dict[str, Origin] = {}
        if pair.keywords is None:
            found = dict.fromkeys(self._extracted(texts), "extracted")
            if listed := self.knowledge.keywords:
                found |= {
                    w.text: "annotator" for text in texts for w in text.words if w.text in listed
                }
        for candidate in kept:
            for term in self._terms_of(candidate, texts):
                if found.get(term) != "annotator" and term not in self.knowledge.not_keywords:
                    found[term] = "graph"
        for keyword in [*(pair.keywords or ()), *pair.added]:
            found[fold(keyword)] = "annotator"
        dropped = {"", *map(fold, pair.dropped)}
        return {keyword: origin for keyword, origin in found.items() if keyword not in dropped}

    def _terms_of(self, candidate: Candidate, texts: list[AnalysedText]) -> tuple[str, str]:
        """The head as it is mentioned, and the tail, both folded."""
        side, start, end = candidate.mention
        return texts[side].folded[start:end], self.knowledge.folded[candidate.triple.tail]

    def _extracted(self, texts: list[AnalysedText]) -> list[str]:
        method = self.settings.keywords
        if method == "terms":
            found = [term for text in texts for term in text.terms]
        else:
            inputs = [text.keyphrase_input for text in texts]
            found = keyphrases.extract(method, inputs, self.statistics, self.settings.keyphrases)
        return [keyword for keyword in found if keyword not in self.knowledge.not_keywords]
