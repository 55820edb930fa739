"""Chooses the terms among the phrases that recur.

A term ends in a noun, and has a word that is much commoner here than in the general language. Its
words hold together, and it occurs other than as a piece of one longer phrase.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from core.discovery import abbreviations
from core.discovery.words import CHINESE, Part, Words, read_words
from core.formats.entities.prose import folded, joined

LETTER = re.compile("[B-HJ-Z]$")
LONGEST = 5
"""Words in a term, unless it is the long form of an abbreviation."""
SPECIFIC = 3
TECHNICAL = 30
"""Least specificities: of a term's best word, and of a Chinese verb or adjective that is a term."""
LOW_COHESION, COHESION, TIGHT_COHESION = 0.05, 0.12, 0.35
"""The least share of its rarer part's occurrences that lie within the phrase: if all its words
are technical, in general, and if it holds a verb or “of”, or begins with a mark.
"""
PIECE = 0.9
"""A phrase that has the same neighbour in more than this share of its occurrences is a piece."""
EDGE = 0.15
FEWEST_MENTIONS = {2_000: 1, 30_000: 2, np.inf: 3}
"""By the number of running words. In a few pages, little is said twice."""


class Phrases(NamedTuple):
    """The phrases of one length that recur: each place where one starts, and its number there."""

    starts: np.ndarray
    numbers: np.ndarray
    counts: np.ndarray

    def number_at(self, starts: np.ndarray) -> np.ndarray:
        """The phrase at each of these places, which must all have one."""
        return self.numbers[self.starts.searchsorted(starts)]

    def first_starts(self) -> np.ndarray:
        """Where each phrase first occurs."""
        return self.starts[np.unique(self.numbers, return_index=True)[1]]


class Discovered(NamedTuple):
    """Each term with its other spellings and its abbreviations, and how often one must occur."""

    terms: dict[str, list[str]]
    fewest_mentions: int


def discover(texts: Sequence[str]) -> Discovered:
    """The terms of these texts. A defined long form is among them however rare it is."""
    words = read_words(texts)
    fewest = next(n for most, n in FEWEST_MENTIONS.items() if len(words.stream) < most)
    levels = _recurring(words, fewest)
    forms: dict[str, Counter[str]] = defaultdict(Counter)
    for length in range(1, LONGEST + 1):
        for spellings in _spellings(
            words, levels[length], length, _are_terms(words, levels, length)
        ):
            forms[folded(min(spellings, key=len))] += spellings
    terms = dict(map(_named, forms.values()))
    _add_abbreviations(terms, texts)
    return Discovered(terms, fewest)


def _recurring(words: Words, fewest: int) -> dict[int, Phrases]:
    """By length, up to one word more than the longest term. Only what recurs is made longer."""
    is_inside = words.parts[words.stream] >= Part.OF
    starts = np.flatnonzero(is_inside)
    keys, levels = words.stream[starts], {}
    for length in range(1, LONGEST + 2):
        numbers = pd.factorize(keys)[0]
        recurs = np.bincount(numbers)[numbers] >= fewest
        starts, numbers = starts[recurs], pd.factorize(numbers[recurs])[0]
        levels[length] = Phrases(starts, numbers, np.bincount(numbers))
        goes_on = is_inside[starts + length]
        starts = starts[goes_on]
        keys = numbers[goes_on] * len(words.parts) + words.stream[starts + length]
    return levels


def _are_terms(words: Words, levels: dict[int, Phrases], length: int) -> np.ndarray:
    """For each phrase of this length, whether it is a term."""
    own = levels[length]
    starts = own.first_starts()
    members = words.stream[starts[:, None] + np.arange(length)]
    parts, specificity = words.parts[members], words.specificity[members]
    is_technical = words.is_chinese[members] & (specificity >= TECHNICAL) & (parts >= Part.VERB)
    is_noun = (parts == Part.NOUN) | is_technical
    is_chinese = words.is_chinese[members].any(1)
    kept = ((specificity >= SPECIFIC) & (parts >= Part.VERB)).any(1)
    kept &= ~_are_pieces(words, own, levels[length + 1])
    if length == 1:
        return kept & is_noun[:, 0]
    kept &= is_noun[:, -1] | ((parts[:, -1] == Part.MARK) & is_noun[:, -2])
    # T cell and 2型糖尿病 begin with a mark, and so would "2 patients" and "A trial".
    is_letter = np.array([LETTER.match(words.spellings[at]) for at in words.spelled[starts]], bool)
    kept &= (parts[:, 0] > Part.MARK) | ((is_chinese | is_letter) & (parts[:, 0] == Part.MARK))

    def count(first: int, end: int) -> np.ndarray:
        return levels[end - first].counts[levels[end - first].number_at(starts + first)]

    # At its weakest joint, since "severe heart | failure" holds where "severe | heart failure" fails.
    rarer = [np.minimum(count(0, at), count(at, length)) for at in range(1, length)]
    cohesion = own.counts / np.max(rarer, axis=0)
    is_loose = ((parts <= Part.VERB) & (parts != Part.MARK))[:, :-1].any(1)
    is_loose |= parts[:, 0] == Part.MARK
    kept &= _have_edges(words, own, length)
    is_compound = (specificity >= TECHNICAL).all(1)
    needed = np.select([is_loose, is_compound], [TIGHT_COHESION, LOW_COHESION], COHESION)
    return kept & (cohesion >= needed)


def _have_edges(words: Words, own: Phrases, length: int) -> np.ndarray:
    """Whether each phrase sometimes opens a noun phrase, and sometimes closes one."""
    before, after = (words.parts[words.stream[own.starts + shift]] for shift in (-1, length))
    opens = np.bincount(own.numbers, before < Part.MODIFIER)
    closes = np.bincount(own.numbers, (after < Part.MODIFIER) & (after != Part.MARK))
    return np.minimum(opens, closes) >= EDGE * own.counts


def _are_pieces(words: Words, own: Phrases, longer: Phrases) -> np.ndarray:
    """Whether each phrase nearly always has the same word before it, or the same after it."""
    most, starts = np.zeros(len(own.counts), int), longer.first_starts()
    np.maximum.at(most, own.number_at(starts), longer.counts)
    binds = words.parts[words.stream[starts]] != Part.QUALIFIER
    np.maximum.at(most, own.number_at(starts + 1), longer.counts * binds)
    return (most > PIECE * own.counts) & (most > 4)


def _spellings(
    words: Words, phrases: Phrases, length: int, is_term: np.ndarray
) -> Iterator[Counter[str]]:
    """For each term, how often it is written in each way."""
    wanted = is_term[phrases.numbers]
    spelled = words.spelled[phrases.starts[wanted][:, None] + np.arange(length)]
    counts = pd.DataFrame(spelled).assign(term=phrases.numbers[wanted]).value_counts(sort=False)
    found: dict[int, Counter[str]] = defaultdict(Counter)
    for (*numbers, term), count in counts.items():
        found[term][joined([words.spellings[number] for number in numbers])[0]] += count
    yield from found.values()


def _named(spellings: Counter[str]) -> tuple[str, list[str]]:
    """The name and the aliases. A capital that only begins a sentence is no part of either."""
    distinct: dict[str, str] = {}
    for spelling, _ in spellings.most_common():
        lowered = spelling[0].lower() + spelling[1:]
        distinct.setdefault(folded(spelling), lowered if lowered in spellings else spelling)
    name, *aliases = sorted(distinct.values(), key=len)
    return name, aliases


def _add_abbreviations(terms: dict[str, list[str]], texts: Sequence[str]) -> None:
    """Make each short form an alias of its long form, and no longer a term of its own."""
    names = {folded(form): name for name, aliases in terms.items() for form in [name, *aliases]}
    defined = abbreviations.long_forms(texts)
    # A Chinese long form shares no letter with its short form, so the longest term serves.
    for text in filter(CHINESE.search, texts):
        for short, before in abbreviations.definitions(text):
            ends = (folded(before[at:]) for at in range(len(before) - 2))
            if CHINESE.search(before[-1:]) and (end := next(filter(names.get, ends), None)):
                defined.setdefault(names[end], []).append(short)
    for long, shorts in defined.items():
        name = names.setdefault(folded(long), long)
        aliases = terms.setdefault(name, [])
        for short in shorts:
            own = names.get(folded(short))
            if own in terms and own != name and not own.islower() and own not in defined:
                aliases += [own, *terms.pop(own)]
            elif own is None and (short.isupper() or not short.istitle()):
                aliases.append(short)
                names[folded(short)] = name
