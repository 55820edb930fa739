"""Running text in English or Chinese: its sentences, its tokens, and the terms that it mentions."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ahocorasick_rs import AhoCorasick

from core.formats.entities.parsed import Span

HAN = "\u3400-\u9fff\U00020000-\U0003134f"
UNSPACED = re.compile(f"[{HAN}\u3001-\u303f\uff01-\uff5e]")
WORD_CHARACTER = re.compile(rf"[^\W_{HAN}]")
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
    r"[。！？]+[”’）」]*|\n|"
    + "".join(rf"(?<!\b{re.escape(word)})" for word in ABBREVIATIONS)
    + r"""[.!?]["')\]”’]*(?= +["'(\[“]?[^\Wa-z_])"""
)
# Each maps one character to one, so that offsets hold: full-width forms, dashes and apostrophes.
LOOK_ALIKES = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | str.maketrans(
    "‐‑–-’İ", "    'I"
)
LONGEST_ACRONYM = 5
SHORTEST_WITH_PLURAL = 4


def unwrapped(text: str) -> str:
    """Single spaces, and no line break where a sentence was merely wrapped."""
    text = re.sub(r"[^\S\n]+", " ", text)
    return re.sub(r"(?<=[^\s.!?:]) ?\n ?(?=[a-z(])", " ", text)


def sentences(text: str, spans: Sequence[Span]) -> Iterator[tuple[str, list[Span]]]:
    """The sentences that hold a mention, with offsets into each. None ends inside a mention."""
    waiting = sorted(spans, reverse=True)
    start, reach, held = 0, 0, []
    for end in [*(match.end() for match in SENTENCE_END.finditer(text)), len(text)]:
        while waiting and waiting[-1].start < end:
            held.append(span := waiting.pop())
            reach = max(reach, span.end)
        if reach > end:
            continue
        if held:
            piece = text[start:end]
            start = min(start + len(piece) - len(piece.lstrip()), held[0].start)
            sentence = text[start:reach] + text[reach:end].rstrip()
            yield sentence, [Span(a - start, b - start, entity) for a, b, entity in held]
        start, held = end, []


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
            names[_folded(name)][key] = name
            for alias in filter(
                None, (" ".join(each.split()) for each in entity.get("aliases", ()))
            ):
                aliases[_folded(alias)][key] = alias
        usable = {form: owners for form, owners in aliases.items() if len(owners) == 1} | names
        self.shared_aliases = len(aliases.keys() - usable.keys())
        self._owners = list(usable.values())
        self._automaton = AhoCorasick(list(usable), store_patterns=False)

    def find(self, text: str) -> list[Span]:
        """The terms in a text, from left to right. Of those that overlap, the first and longest
        wins.
        """
        folded = _folded(text)
        matches = self._automaton.find_matches_as_indexes(folded, overlapping=True)
        spans, reach = [], 0
        for pattern, start, end in sorted(matches, key=lambda match: (match[1], -match[2])):
            if start < reach or _is_within_word(folded, start):
                continue
            written = text[start:end].translate(LOOK_ALIKES)
            if end - start >= SHORTEST_WITH_PLURAL and folded[end : end + 1] == "s":
                end += _is_within_word(folded, end)
            if _is_within_word(folded, end):
                continue
            owners = self._owners[pattern]
            exact = [key for key, term in owners.items() if term.translate(LOOK_ALIKES) == written]
            if found := exact or [key for key, term in owners.items() if not _is_acronym(term)]:
                spans += [Span(start, end, key) for key in found]
                reach = end
        return spans


def _folded(text: str) -> str:
    return text.translate(LOOK_ALIKES).lower().replace("ς", "σ")


def _is_within_word(text: str, at: int) -> bool:
    return at > 0 and bool(WORD_CHARACTER.match(text, at - 1) and WORD_CHARACTER.match(text, at))


def _is_acronym(term: str) -> bool:
    return len(term) <= LONGEST_ACRONYM and term.isascii() and term.isupper()
