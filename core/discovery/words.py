"""Texts as one stream of words, each with the part that it can play in a term."""

import re
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from itertools import count

import numpy as np

from core.formats.entities.prose import HAN, folded

CHINESE = re.compile(f"[{HAN}]")
# Hyphens, apostrophes and the commas of 1,2-dichloroethane stay inside a word.
WORD = re.compile(rf"[^\W_{HAN}]+(?:(?:[-‐‑'’]|(?<=\d)[,.](?=\d))[^\W_{HAN}]+)*|\S|\n")
MARK = re.compile(r"[A-Zb-z]|\d{1,2}|[IVX]{2,4}")
RAREST = 3e-7
"""The frequency that stands in for a word which the general list lacks."""
EVERYDAY = 1.5e-4
VERB_AS_NOUN, MODIFIER_AS_NOUN = 0.08, 0.2
"""The share of its occurrences in which such a word must close a noun phrase, to be a noun."""


class Part(IntEnum):
    """What a word can do. From `OF` on, it can stand inside a term."""

    BREAK = 0
    PREPOSITION = 1
    DETERMINER = 2
    OF = 3
    MARK = 4
    """A letter or number that tells kinds apart: vitamin D, type 2."""
    QUALIFIER = 5
    """A participle, a comparative or an everyday adjective: dilated, lower, small."""
    VERB = 6
    MODIFIER = 7
    NOUN = 8


# By the start of a Penn Treebank tag, and of one of jieba's.
ENGLISH_PARTS = {
    **dict.fromkeys(["NN", "FW"], Part.NOUN),
    **dict.fromkeys(["DT", "PRP$"], Part.DETERMINER),
    **dict.fromkeys(["JJS", "VBD", "VBZ"], Part.BREAK),
    **dict.fromkeys(["VBN", "JJR"], Part.QUALIFIER),
    "IN": Part.PREPOSITION,
    "JJ": Part.MODIFIER,
    "VB": Part.VERB,
}
CHINESE_PARTS = {
    **dict.fromkeys(["n", "vn", "an", "j", "l", "i", "s", "g", "t"], Part.NOUN),
    **dict.fromkeys(["a", "b", "z", "f", "k", "h"], Part.MODIFIER),
    "v": Part.VERB,
}


@dataclass(frozen=True)
class Words:
    """`spelled` and `stream` have a number for each running word: its spelling, and its word.

    A word is the same in any letter case, and in the plural. The other arrays are by word.
    `specificity` is how many times as often it occurs here as in the general language.
    """

    spellings: list[str]
    spelled: np.ndarray
    stream: np.ndarray
    parts: np.ndarray
    is_chinese: np.ndarray
    counts: np.ndarray
    specificity: np.ndarray


def read_words(texts: Iterable[str]) -> Words:
    """Cut and tag the texts. The stream begins and ends with a break, and has one between texts."""
    numbers: dict[str, int] = defaultdict(count().__next__)
    running, chinese_tags = array("i", [numbers["\n"]]), dict[str, str]()
    for text in texts:
        running.extend(map(numbers.__getitem__, _cut(text, chinese_tags)))
        running.append(0)
    spellings, spelled = list(numbers), np.asarray(running)
    keys = [each.upper() if MARK.fullmatch(each) else folded(each) for each in spellings]
    known = set(keys)
    words, of_spelling = np.unique(
        np.array([_singular(*pair, known) for pair in zip(spellings, keys, strict=True)], object),
        return_inverse=True,
    )
    stream = of_spelling[spelled]
    counts = np.bincount(stream, minlength=len(words))
    is_chinese = np.array([word in chinese_tags for word in words])
    parts = np.array([_part(word, chinese_tags) for word in words], np.int8)
    # A word is as common as all its forms together.
    general = np.zeros(len(words))
    for key, word in dict(zip(keys, of_spelling.tolist(), strict=True)).items():
        general[word] += _frequencies("zh" if is_chinese[word] else "en").get(key, 0)
    totals = np.where(is_chinese, counts[is_chinese].sum(), counts[~is_chinese].sum())
    specificity = counts / totals / np.maximum(general, RAREST)
    parts[(parts == Part.MODIFIER) & (general >= EVERYDAY) & ~is_chinese] = Part.QUALIFIER
    parts[_used_as_nouns(stream, parts, counts) & ~is_chinese] = Part.NOUN
    # Such a word has a capital only because it begins a sentence.
    is_plain = parts[of_spelling] == Part.QUALIFIER
    spellings = [
        each.lower() if plain and each.istitle() else each
        for each, plain in zip(spellings, is_plain, strict=True)
    ]
    return Words(spellings, spelled, stream, parts, is_chinese, counts, specificity)


def _cut(text: str, chinese_tags: dict[str, str]) -> Iterator[str]:
    if not CHINESE.search(text):
        yield from _english(text)
        return
    import rjieba

    other = ""
    for word, tag in rjieba.tag(text):
        if CHINESE.search(word):
            if other:
                yield from _english(other) if other.strip() else "\n"
            other, chinese_tags[word.lower()] = "", tag
            yield word
        else:
            other += word
    yield from _english(other)


def _english(text: str) -> Iterator[str]:
    for word in WORD.findall(text):
        if "-" in word and (stem := _stem_of_compound(word)):
            yield from (stem, "\n")
        else:
            yield word


def _stem_of_compound(word: str) -> str:
    """The noun that an adjective is made of: cocaine, in cocaine-induced."""
    stem, _, last = word.rpartition("-")
    is_adjective = last.islower() and _english_tag(last) in ("VBN", "VBD", "JJ", "IN")
    return stem if is_adjective and len(last) > 3 and len(stem) > 1 else ""


def _singular(spelling: str, key: str, known: set[str]) -> str:
    if not spelling.endswith("s") or len(key) < 4 or key.endswith(("ss", "us", "is")):
        return key
    guesses = re.sub("ies$", "y", key), key[:-1], re.sub(r"(?<=[sxh])es$", "", key)
    return next((guess for guess in guesses if guess != key and guess in known), key)


def _part(word: str, chinese_tags: dict[str, str]) -> Part:
    if word in chinese_tags:
        tag, parts = chinese_tags[word], CHINESE_PARTS
    elif word in ("of", "de"):
        return Part.OF
    elif MARK.fullmatch(word):
        return Part.MARK
    elif not re.search(r"[^\W\d]", word) or re.fullmatch(r"[\d., ]+[a-z]{0,3}", word):
        return Part.BREAK  # Punctuation, a number, or a number with its unit.
    else:
        tag, parts = _english_tag(word.rpartition(" ")[2]), ENGLISH_PARTS
        is_compound = " " in word and not tag.startswith("NN")
        if is_compound or word.endswith("'s"):
            return Part.MODIFIER
        if word.endswith("aly"):  # The tagger takes cardiomegaly for an adverb.
            return Part.NOUN
    return next((parts[tag[:n]] for n in (4, 3, 2, 1) if tag[:n] in parts), Part.BREAK)


def _english_tag(word: str) -> str:
    """The word's commonest tag in Brill's lexicon, or else a guess from its ending."""
    from textblob.en import parser

    return parser.find_tags([word])[0][1]


@cache
def _frequencies(language: str) -> dict[str, float]:
    import wordfreq

    return wordfreq.get_frequency_dict(language, "large")


def _used_as_nouns(stream: np.ndarray, parts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The verbs and adjectives that often close a noun phrase here: bleeding, methotrexate.

    The tagger learned from newspapers, so these texts know better.
    """
    running = parts[stream]
    after, before = np.roll(running, -1), np.roll(running, 1)
    closes = np.isin(before, [Part.PREPOSITION, Part.DETERMINER, Part.OF, Part.MODIFIER])
    closes &= np.isin(after, [Part.BREAK, Part.PREPOSITION, Part.OF])
    share = np.bincount(stream[closes], minlength=len(parts)) / np.maximum(counts, 1)
    return ((parts == Part.VERB) & (share >= VERB_AS_NOUN)) | (
        (parts == Part.MODIFIER) & (share >= MODIFIER_AS_NOUN)
    )
