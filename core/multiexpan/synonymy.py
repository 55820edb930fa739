"""Tells, of two names that lie close together, whether their wording makes them one thing."""

import re
from collections.abc import Sequence
from enum import IntEnum
from os.path import commonprefix

from core.formats.entities.prose import HAN
from core.multiexpan.name_index import key_of

SHORTEST_ROOT, LONGEST_ENDING = 6, 3
_WORD = re.compile(rf"[{HAN}]|\d+|[^\W\d_{HAN}]+")
_NUMERALS = dict(zip("i ii iii iv v vi vii viii ix".split(), "123456789", strict=True))  # noqa: SIM905
_TELLS_APART = re.compile(r"\d+|[a-z]|[xvi]+|alpha|beta|gamma|delta|[α-ω一二三四五甲乙丙丁戊]")
_OPPOSITE = re.compile(r"^(?:non|anti|hyper|hypo|pre|post|in|un|de|dys|brady|tachy|[非无高低])")
# Words that a name may have or lack, and stay the same thing.
_IDLE = frozenset("of the and s disease disorder syndrome 病 症 征 性 的".split())  # noqa: SIM905
_ENDING = re.compile(r"(?<=\w{4})(?:ical|ies|ias?|ic|al|es|is|[aesy])$")


class Kinship(IntEnum):
    """How two names are related, from the likeliest to be synonyms to the least."""

    SAME_WORDS = 0
    ABBREVIATION = 1
    OTHER_ENDING = 2
    OTHER_WORDS = 3
    TOLD_APART = 4


def likeliest_first(pairs: Sequence[tuple[str, str]]) -> list[int]:
    """For pairs of names, the nearest first: their positions by `Kinship`, less those told apart."""
    kinds = [kinship(*pair) for pair in pairs]
    order = sorted(range(len(pairs)), key=kinds.__getitem__)
    return [at for at in order if kinds[at] != Kinship.TOLD_APART]


def kinship(one: str, other: str) -> Kinship:
    """“Diabetes, type II” has the same words as “type 2 diabetes”, and is told apart from type 1."""
    first, second = _stems(one), _stems(other)
    if first == second or _letters(one) == _letters(other):
        return Kinship.SAME_WORDS
    if _abbreviates(one, other) or _abbreviates(other, one):
        return Kinship.ABBREVIATION
    differing = first ^ second
    roots = {_OPPOSITE.sub("", stem) for stem in differing}
    if any(map(_TELLS_APART.fullmatch, differing)) or len(roots - {""}) < len(differing):
        return Kinship.TOLD_APART
    is_one_word = len(first - second) == len(second - first) == 1
    shared = len(commonprefix(list(differing))) if is_one_word else 0  # noqa: RUF071
    is_inflected = shared >= max(SHORTEST_ROOT, *(len(stem) - LONGEST_ENDING for stem in differing))
    return Kinship.OTHER_ENDING if is_inflected else Kinship.OTHER_WORDS


def _stems(name: str) -> set[str]:
    name = key_of(name).replace("sulph", "sulf").replace("iz", "is")
    words = (_NUMERALS.get(word, word) for word in _WORD.findall(name))
    spelled = (re.sub(r"[ao](?=e)|(?<=o)u(?=r)", "", word) for word in words)
    idle = {_ENDING.sub("", word) for word in _IDLE}
    return {_ENDING.sub("", word) for word in spelled} - idle


def _letters(name: str) -> str:
    return "".join(_WORD.findall(key_of(name)))


def _abbreviates(short: str, long: str) -> bool:
    initials = [word[0] for word in _WORD.findall(key_of(long)) if word not in ("of", "the", "s")]
    return len(initials) > 1 and _letters(short.removesuffix("s")) == "".join(initials)
