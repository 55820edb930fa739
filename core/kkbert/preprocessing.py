"""A pair as the model is given it: the texts after injection, the keywords and the masks."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from core.kkbert import keyphrases
from core.kkbert.batch_cache import BatchCache
from core.kkbert.graph import KnowledgeGraph, Triple
from core.kkbert.injection import ANSWER, QUESTION, Candidate, Injected, Verdict, candidates, inject
from core.kkbert.keyphrases import KeyphraseInput, WordStatistics
from core.kkbert.segmenter import STOP_WORDS, Segmenter, Word, segmenter_name
from core.kkbert.settings import Settings
from core.kkbert.text import Span, fold, occurrences, readable

Origin = Literal["extracted", "graph", "annotator"]
CACHED_TEXTS = 500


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
    keyphrase_input: KeyphraseInput
    mentions: dict[str, list[Span]]
    """Where each head of the graph is mentioned, by its standard name."""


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

    def marks(self, side: int, keywords: Iterable[str] | None = None) -> np.ndarray:
        """Which characters of one side, after injection, belong to these (or any) keywords."""
        injected = self.sides[side]
        text = fold(injected.text) if injected.insertions else self.texts[side].folded
        marks = np.zeros(len(text), bool)
        for keyword in self.keywords if keywords is None else keywords:
            for start, end in occurrences(text, keyword):
                marks[start:end] = True
        # An inserted Latin tail runs into its head, and is a word of its own all the same.
        wanted = self.keywords if keywords is None else set(keywords)
        for insertion in injected.insertions:
            marks[insertion.start : insertion.end] |= (
                text[insertion.start : insertion.end] in wanted
            )
        return marks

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
        question, answer = texts = self.texts([pair.question, pair.answer])
        folded, mentions = [text.folded for text in texts], [text.mentions for text in texts]
        judged = list(self._candidates(folded, mentions, pair.wrong_triples, with_absent))
        kept = [each for each in judged if each.verdict == Verdict.KEPT]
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
        return AnalysedText(original, folded, words, KeyphraseInput.of(folded, words), mentions)

    def _mentions(self, text: str, words: Iterable[Span]) -> dict[str, list[Span]]:
        found: dict[str, list[Span]] = {}
        for start, end in words:
            head = self.knowledge.standard_name(text[start:end])
            if self.knowledge.is_head(head) and text[start:end] not in STOP_WORDS:
                found.setdefault(head, []).append((start, end))
        return found

    def _candidates(
        self,
        texts: list[str],
        mentions: list[dict[str, list[Span]]],
        wrong_here: Collection[Triple] = (),
        with_absent: bool = False,
    ) -> Iterator[Candidate]:
        return candidates(
            self.knowledge,
            texts,
            mentions,
            cap=self.settings.tails_per_head,
            wrong_here=wrong_here,
            filtered=self.settings.knowledge == "filtered",
            with_absent=with_absent,
        )

    def _keywords(
        self, pair: Pair, texts: list[AnalysedText], kept: list[Candidate]
    ) -> dict[str, Origin]:
        settings = self.settings
        if settings.keywords == "none":
            return {}
        found: dict[str, Origin] = {}
        if pair.keywords is None:
            inputs = [text.keyphrase_input for text in texts]
            best = keyphrases.extract(
                settings.keywords, inputs, self.statistics, settings.keyphrases
            )
            found = dict.fromkeys(best, "extracted")
            if listed := self.knowledge.keywords:
                found |= {
                    w.text: "annotator" for text in texts for w in text.words if w.text in listed
                }
        for candidate in kept:
            side, start, end = candidate.mention
            found[texts[side].folded[start:end]] = "graph"
            found[self.knowledge.folded[candidate.triple.tail]] = "graph"
        for keyword in [*(pair.keywords or ()), *pair.added]:
            found[fold(keyword)] = "annotator"
        dropped = {"", *map(fold, pair.dropped)}
        return {keyword: origin for keyword, origin in found.items() if keyword not in dropped}
