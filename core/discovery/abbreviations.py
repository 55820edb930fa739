"""Abbreviations that the texts define, as in “atrial fibrillation (AF)”.

A long form is matched letter by letter from its end, after Schwartz and Hearst (2003).
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from core.discovery.words import CHINESE
from core.formats.entities.prose import folded

DEFINITION = re.compile(r"[(（]([A-Za-z0-9][-A-Za-z0-9]{1,9})[)）,;，；]")
CLAUSE = re.compile(r"[,;:.!?] |[()\[\]\n\"“”，。；：、（）]")
REACH = 120
AGREEMENT = 2 / 3


def long_forms(texts: Iterable[str]) -> dict[str, list[str]]:
    """Each English long form with its short forms, or none if they also stand for other things."""
    meanings: dict[str, Counter[str]] = defaultdict(Counter)
    spellings: dict[str, str] = {}
    for text in texts:
        for short, before in definitions(text):
            if long := long_form(short, before):
                key = folded(long).removesuffix("s")
                meanings[short][key] += 1
                spellings[key] = max(spellings.get(key, long), long, key=str.islower)
    found: dict[str, list[str]] = {spelling: [] for spelling in spellings.values()}
    for short, counts in meanings.items():
        [(key, count)] = counts.most_common(1)
        if count >= AGREEMENT * counts.total():
            found[spellings[key]].append(short)
    return found


def definitions(text: str) -> Iterator[tuple[str, str]]:
    """Each short form in brackets, with the clause that ends before it."""
    for found in DEFINITION.finditer(text):
        if sum(map(str.isupper, short := found[1])) >= 2 or (len(short) > 2 and short.istitle()):
            before = text[max(0, found.start() - REACH) : found.start()]
            yield short, CLAUSE.split(before)[-1].strip(" -/")


def long_form(short: str, before: str) -> str:
    """The shortest end of `before` that has the short form's letters in order, or ""."""
    letters, text = re.findall("[a-z0-9]", short.removesuffix("s").lower()), folded(before)
    at = len(text)
    for letter in reversed(letters[1:]):
        if (at := text.rfind(letter, 0, at)) < 0:
            return ""
    starts = [each.start() for each in re.finditer(rf"\b{letters[0]}", text[:at])]
    # A word is taken whole, with what a hyphen joins to it.
    long = before[before.rfind(" ", 0, starts[-1]) + 1 :] if starts else ""
    words = long.split()
    is_plausible = len(words) <= min(len(letters) + 2, 2 * len(letters)) and len(long) > len(short)
    return long if is_plausible and short not in words and not CHINESE.search(long) else ""
