"""Which triples a pair keeps, and the texts with their tails inserted (the paper's Q₂ and A₂)."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import takewhile
from operator import add
from typing import NamedTuple

from core.kkbert.graph import KnowledgeGraph, Triple
from core.kkbert.text import Span, occurrences

QUESTION, ANSWER = 0, 1
SIDES = ("question", "answer")
LONG_TEXT = 2000


class Place(NamedTuple):
    """A span of the original question or answer."""

    side: int
    start: int
    end: int


class Verdict(StrEnum):
    """Whether a triple was injected into a pair and, if not, why."""

    KEPT = "kept"
    ABSENT = "absent"
    INSIDE_HEAD = "inside_head"
    REPEATED = "repeated"
    OVER_CAP = "over_cap"
    WRONG_HERE = "wrong_here"
    WRONG_EVERYWHERE = "wrong_everywhere"


_ELIGIBLE = {Verdict.KEPT, Verdict.REPEATED, Verdict.OVER_CAP}


class Candidate(NamedTuple):
    """A triple whose head, or an alias of it, is the `mention`. `found` is where its tail is."""

    triple: Triple
    mention: Place
    by_alias: bool
    found: Place | None
    verdict: Verdict


def candidates(
    knowledge: KnowledgeGraph,
    texts: Sequence[str],
    mentions: Sequence[Mapping[str, Sequence[Span]]],
    *,
    filtered: bool = True,
    with_absent: bool = False,
) -> Iterator[Candidate]:
    """Yield each triple whose head the pair mentions, for `chosen`. `texts` must be folded.

    A head counts at its first mention on each side. A triple can be kept if its tail is in the pair
    too. If not `filtered`, as in K-BERT, the tail need not be there.
    """
    heads: dict[str, list[Place]] = defaultdict(list)
    for side, own in enumerate(mentions):
        for head, spans in own.items():
            heads[head] += [Place(side, *span) for span in spans]

    both = "\n".join(texts)
    # In a long text, a set rules most tails out far sooner than a search does.
    starts = {*both, *map(add, both, both[1:])} if len(both) > LONG_TEXT else both
    for head, places in heads.items():
        for mention in sorted({place.side: place for place in reversed(places)}.values()):
            by_alias = texts[mention.side][mention.start : mention.end] != head
            for triple in knowledge.triples(head):
                tail = knowledge.folded[triple.tail]
                is_there = tail[:2] in starts and tail in both
                if not is_there and filtered and not with_absent:
                    continue
                found, verdict = None, Verdict.ABSENT
                for place in _places(texts, tail, first_side=1 - mention.side) if is_there else ():
                    verdict = Verdict.INSIDE_HEAD
                    if not any(_within(place, other) for other in places):
                        found = place
                        break
                if triple in knowledge.wrong:
                    verdict = Verdict.WRONG_EVERYWHERE
                elif found or not filtered:
                    verdict = Verdict.KEPT
                yield Candidate(triple, mention, by_alias, found, verdict)


def chosen(
    knowledge: KnowledgeGraph, found: Iterable[Candidate], cap: int, wrong_here: Collection[Triple]
) -> Iterator[Candidate]:
    """Keep up to `cap` different tails for each mention, of the triples that are not `wrong_here`."""
    tails: dict[Place, set[str]] = defaultdict(set)
    for candidate in found:
        verdict = candidate.verdict
        if verdict != Verdict.WRONG_EVERYWHERE and candidate.triple in wrong_here:
            verdict = Verdict.WRONG_HERE
        elif verdict in _ELIGIBLE:
            own, tail = tails[candidate.mention], knowledge.folded[candidate.triple.tail]
            if tail in own:
                verdict = Verdict.REPEATED
            elif len(own) >= cap:
                verdict = Verdict.OVER_CAP
            else:
                verdict = Verdict.KEPT
                own.add(tail)
        yield candidate if verdict is candidate.verdict else candidate._replace(verdict=verdict)


def _places(texts: Sequence[str], term: str, first_side: int) -> Iterator[Place]:
    sides = (first_side, 1 - first_side)
    return (Place(side, *span) for side in sides for span in occurrences(texts[side], term))


def _within(inner: Place, outer: Place) -> bool:
    return inner.side == outer.side and outer.start <= inner.start and inner.end <= outer.end


class Insertion(NamedTuple):
    """A triple's tail that was inserted at position `start` of the injected text."""

    start: int
    source: Candidate

    @property
    def end(self) -> int:
        """The position just after the inserted tail."""
        return self.start + len(self.source.triple.tail)


@dataclass(frozen=True)
class Injected:
    """One side of a pair: its `original` text, and the `text` with tails inserted."""

    original: str
    text: str
    insertions: list[Insertion]

    def origins(self) -> list[int | None]:
        """For each character of `text`, its place in `original`, or None if it was inserted."""
        origins: list[int | None] = list(range(len(self.original)))
        for insertion in self.insertions:
            origins[insertion.start : insertion.start] = [None] * (insertion.end - insertion.start)
        return origins

    def opening(self, length: int) -> "Injected":
        """The first `length` original characters, with the tails that were inserted among them."""
        own = list(takewhile(lambda each: each.source.mention.end <= length, self.insertions))
        inserted = sum(each.end - each.start for each in own)
        return Injected(self.original[:length], self.text[: length + inserted], own)


def inject(original: str, kept: Sequence[Candidate]) -> Injected:
    """One side's text, with each tail directly after its head and no relation or separator."""
    text, insertions, copied = "", [], 0
    for candidate in sorted(kept, key=lambda each: each.mention.end):
        text += original[copied : candidate.mention.end]
        copied = candidate.mention.end
        insertions.append(Insertion(len(text), candidate))
        text += candidate.triple.tail
    return Injected(original, text + original[copied:], insertions)
