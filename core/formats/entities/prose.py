"""Running text in English or Chinese: its sentences, its tokens, and the terms that it mentions."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, pairwise
from typing import Any

from ahocorasick_rs import AhoCorasick

from core.formats.entities.parsed import Span

HAN = "\u3400-\u9fff\U00020000-\U0003134f"
UNSPACED = re.compile(f"[{HAN}\u3001-\u303f\uff01-\uff5e]")
WORD_CHARACTER = re.compile(rf"[^\W_{HAN}]")
TOKEN = re.compile(rf"[^\W{HAN}]+(?:[-'’][^\W{HAN}]+)*|\S")
ABBREVIATIONS = (
    "Dr",
    "Mr",
    "Mrs",
    "Ms",
    "Prof",
    "St",
    "vs",
    "Fig",
    "No",
    "al",
    "approx",
    "e.g",
    "i.e",
)
SENTENCE_END = re.compile(
    r"[。！？]+[”’）」]*|\n|(?=[.!?])"
    + "".join(rf"(?<!\b{re.escape(word)})" for word in ABBREVIATIONS)
    + r"""[.!?]["')\]”’]*(?= +["'(\[“]?[^\Wa-z_])"""
)
# Each maps one character to one, so that offsets hold: full-width forms, dashes, spaces and so on.
LOOK_ALIKES = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | str.maketrans(
    "‐‑–-’İ\n\t\xa0", "    'I   "
)
# Notes often put the dose straight after a drug's name: 维生素K10mg.
DOSE = re.compile(r"(?<=[^\W\d])\d+(?:\.\d+)? ?(?:(?:[mμµu]?g|mcg|ml|i?u)(?![a-z])|毫[克升]|单位)")
LONGEST_ACRONYM = 5
SHORTEST_WITH_PLURAL = 4


def unwrapped(text: str) -> str:
    """Single spaces, and no line break where a sentence was merely wrapped."""
    text = re.sub(r"[^\S\n]+", " ", text)
    return re.sub(r"(?<=[^\s.!?:]) ?\n ?(?=[a-z(])", " ", text)


def sentences(text: str, spans: Sequence[Span]) -> Iterator[tuple[str, list[Span]]]:
    """The sentences, each with its mentions and their offsets in it. None ends inside a mention."""
    waiting = sorted(spans, reverse=True)
    start, reach, held = 0, 0, []
    for end in [*(match.end() for match in SENTENCE_END.finditer(text)), len(text)]:
        while waiting and waiting[-1].start < end:
            held.append(span := waiting.pop())
            reach = max(reach, span.end)
        if reach > end:
            continue
        piece = text[start:end]
        if held or piece.strip():
            start = min([end - len(piece.lstrip()), *(span.start for span in held[:1])])
            reach = max(reach, start)
            sentence = text[start:reach] + text[reach:end].rstrip()
            yield sentence, [Span(a - start, b - start, entity) for a, b, entity in held]
        start, held = end, []


def tokenised(text: str, spans: Iterable[tuple[int, int]]) -> tuple[list[str], dict[int, int]]:
    """The tokens, and how many come before each edge of a span. No token crosses such an edge."""
    tokens: list[str] = []
    before = {0: 0}
    for start, end in pairwise(sorted({0, len(text), *chain.from_iterable(spans)})):
        tokens += TOKEN.findall(text[start:end])
        before[end] = len(tokens)
    return tokens, before


def joined(tokens: Sequence[str]) -> tuple[str, list[tuple[int, int]]]:
    """The text of a tokenised sentence, and each token's offsets. Chinese gets no spaces."""
    unspaced = [False] * len(tokens)
    if UNSPACED.search("".join(tokens)):
        by_character = all(len(token) == 1 for token in tokens)
        unspaced = [by_character or bool(UNSPACED.search(token)) for token in tokens]
    pieces, offsets, length = [], [], 0
    for at, token in enumerate(tokens):
        gap = "" if at == 0 or unspaced[at] or unspaced[at - 1] else " "
        pieces.append(gap + token)
        length += len(gap) + len(token)
        offsets.append((length - len(token), length))
    return "".join(pieces), offsets


class TermFinder:
    """Finds whole words in any letter case, the longest first. Chinese needs no word boundary.

    A short term in capitals, such as ALL, must be in capitals. A name outranks another entity's
    alias, and an alias that several entities share is not looked for.
    """

    def __init__(self, entities: Mapping[str, Mapping[str, Any]]) -> None:
        names: dict[str, dict[str, str]] = defaultdict(dict)
        aliases: dict[str, dict[str, str]] = defaultdict(dict)
        for key, entity in entities.items():
            name = " ".join(entity["name"].split())
            names[folded(name)][key] = name
            for alias in filter(
                None, (" ".join(each.split()) for each in entity.get("aliases", ()))
            ):
                aliases[folded(alias)][key] = alias
        usable = {form: owners for form, owners in aliases.items() if len(owners) == 1} | names
        self.shared_aliases = len(aliases.keys() - usable.keys())
        # For each pattern: its owners by their own spelling, and those that any spelling finds.
        self._exactly: list[dict[str, list[str]]] = []
        self._loosely: list[list[str]] = []
        for owners in usable.values():
            self._exactly.append(spellings := dict[str, list[str]]())
            for key, term in owners.items():
                spellings.setdefault(_alike(term), []).append(key)
            self._loosely.append([key for key, term in owners.items() if not _is_acronym(term)])
        self._automaton = AhoCorasick(list(map(_with_initials, usable)), store_patterns=False)

    def find(self, text: str, *, nested: bool = False) -> list[Span]:
        """The terms in a text, from left to right. Of those that overlap, the first and longest
        wins, unless all are wanted as `nested`.
        """
        alike = _alike(text)
        lower = _lower(alike)
        matches = self._automaton.find_matches_as_indexes(_with_initials(lower), overlapping=True)
        spans, reach = [], 0
        for pattern, start, stop in sorted(matches, key=lambda match: (match[1], -match[2])):
            if start < reach or _WITHIN_WORD.match(lower, start):
                continue
            end = stop
            if _WITHIN_WORD.match(lower, end):
                end += lower[end] == "s" and end - start >= SHORTEST_WITH_PLURAL
                if _WITHIN_WORD.match(lower, end) and not DOSE.match(lower, end):
                    continue
            for key in self._exactly[pattern].get(alike[start:stop]) or self._loosely[pattern]:
                spans.append(Span(start, end, key))
                reach = 0 if nested else end
        return list(dict.fromkeys(spans)) if nested else spans


_WITHIN_WORD = re.compile(f"(?<={WORD_CHARACTER.pattern}){WORD_CHARACTER.pattern}")
_LOOK_ALIKE = re.compile(f"[{re.escape(''.join(map(chr, LOOK_ALIKES)))}]")


def _alike(text: str) -> str:
    # Beyond ASCII, `translate` looks every character up, which takes several times as long.
    if text.isascii():
        return text.translate(LOOK_ALIKES)
    return _LOOK_ALIKE.sub(lambda found: chr(LOOK_ALIKES[ord(found[0])]), text)


def _with_initials(text: str) -> str:
    """With a capital at the start of each word, so that a short term is not met inside others."""
    return text.encode(errors="replace").title().decode()


def _lower(text: str) -> str:
    return text.lower().replace("ς", "σ")


def folded(text: str) -> str:
    """The form in which terms are compared. It is as long as the text."""
    return _lower(_alike(text))


def _is_acronym(term: str) -> bool:
    return len(term) <= LONGEST_ACRONYM and term.isascii() and term.isupper()
