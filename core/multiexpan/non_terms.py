"""What phrases that are no terms say about others: “severe hepatitis” speaks against “severe rash”."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from core.discovery.words import CHINESE
from core.multiexpan.name_index import key_of

HANDICAP = 0.3
"""What a candidate's score loses if only non-terms, and many of them, share one of its edge words."""

Edge = tuple[int, str]
"""A phrase's first (0) or last (-1) word."""


def blamed_edges(names: Iterable[str], is_term: Callable[[str], bool]) -> Counter[Edge]:
    """How many of these non-terms each edge word spoils. An edge that belongs to a term is spared."""
    blamed: Counter[Edge] = Counter()
    for name in names:
        words, gap = _words(name), "" if CHINESE.search(name) else " "
        spoils = {0: is_term(gap.join(words[1:])), -1: is_term(gap.join(words[:-1]))}
        sides = [side for side in spoils if spoils[side]] or list(spoils)
        blamed.update((side, words[side]) for side in sides if words)
    return blamed


def handicaps(names: Sequence[str], blamed: Counter[Edge], members: Iterable[str]) -> np.ndarray:
    """What each of these candidates' scores loses. A member with the same edge speaks for it."""
    accepted = Counter(edge for name in members for edge in _edges(name))
    shares = [
        max((blamed[e] / (blamed[e] + 2 * accepted[e] + 1) for e in _edges(name)), default=0)
        for name in names
    ]
    return HANDICAP * np.array(shares, np.float32)


def _edges(name: str) -> list[Edge]:
    return [(0, words[0]), (-1, words[-1])] if len(words := _words(name)) > 1 else []


def _words(name: str) -> list[str]:
    if not CHINESE.search(name):
        return key_of(name).split()
    import rjieba

    return rjieba.cut(key_of(name))
