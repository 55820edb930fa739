"""The words of reports, the findings that they name, and sentences made from labels."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

SYNONYMS = {
    "atelectasis": ["atelectatic", "collapse"],
    "cardiomegaly": ["enlarged heart", "heart is enlarged", "cardiac enlargement"],
    "consolidation": ["consolidations", "consolidative"],
    "edema": ["oedema", "pulmonary edema", "pulmonary oedema"],
    "effusion": ["effusions", "pleural effusion", "pleural effusions", "pleural fluid"],
    "emphysema": ["emphysematous"],
    "fibrosis": ["fibrotic"],
    "fracture": ["fractures"],
    "ground glass": ["ground glass opacity", "ground glass opacities", "ggo"],
    "hernia": [],
    "infiltration": ["infiltrate", "infiltrates", "infiltrations"],
    "mass": ["masses"],
    "nodule": ["nodules"],
    "opacity": ["opacities", "opacification", "lung opacity"],
    "pleural thickening": [],
    "pneumonia": [],
    "pneumothorax": ["pneumothoraces"],
}
_NAMES = {term: name for name, terms in SYNONYMS.items() for term in (name, *terms)}
_LONGEST_TERM = 4
# A Chinese character, a decimal, a run of letters and digits, or the end of a clause.
_UNIT = re.compile(r"[\u3400-\u9fff]|\d+\.\d+|[^\W_\u3400-\u9fff]+|[.;。]")
_STOPS = {".", ";", "。"}
_DENIALS = {"no", "not", "without", "negative", "free", "absent", "nor", "neither"}
_LATE_DENIALS = re.compile(r"\b(resolved|cleared|absent|not (seen|identified|present)|excluded)\b")
_CHINESE = re.compile(r"[\u3400-\u9fff]")
_CHINESE_DENIAL = re.compile(r"(无|未见|未发现|未显示|没有|否认)[^，。；,.;但]*$")
_PLAIN_ENGLISH = {
    *("the", "is", "are", "of", "and", "with", "without", "there", "left", "right", "heart"),
    *("lung", "lungs", "chest", "clear", "acute", "unchanged", "stable", "negative", "findings"),
}
_FOREIGN = {
    "kein",
    "keine",
    "ohne",
    "und",
    "sin",
    "con",
    "sans",
    "pas",
    "avec",
    "sem",
    "senza",
    "geen",
}
_TURNS = {"but", "however", "although"}
_NO_CHANGE = {"change", "changed", "increase", "decrease", "improvement"}

AFFIRMING = ["{}.", "there is {}.", "{} is seen.", "findings suggest {}."]
DENYING = ["no {}.", "there is no {}.", "no {} is seen.", "no evidence of {}."]
_NORMAL = ["the lungs are clear.", "no finding.", "normal chest."]


class Unit(NamedTuple):
    """A word in lower case, or a full stop. The offsets count code points of the text."""

    text: str
    start: int
    end: int

    @property
    def is_word(self) -> bool:
        """False for a full stop or a semicolon."""
        return self.text not in _STOPS


@lru_cache(maxsize=4096)
def units(text: str) -> tuple[Unit, ...]:
    """What the text encoder reads. Marks for removed text (XXXX, ___) are left out."""
    found = (Unit(match[0].lower(), *match.span()) for match in _UNIT.finditer(text))
    return tuple(unit for unit in found if unit.text != "xxxx")


def words(text: str) -> list[str]:
    """The text's words in lower case. Each Chinese character counts as a word."""
    return [unit.text for unit in units(text) if unit.is_word]


@lru_cache(maxsize=4096)
def finding_name(phrase: str) -> str:
    """One name for all of a finding's spellings: Pleural_Effusion and effusions are `effusion`."""
    plain = " ".join(words(phrase))
    return _NAMES.get(plain, plain)


class Mention(NamedTuple):
    """A finding that a text names from `start` to `end`. `denied` is true in “no effusion”."""

    finding: str
    start: int
    end: int
    denied: bool


def mentions(
    text: str, findings: Collection[str] = (), phrases: Mapping[str, str] | None = None
) -> Iterator[Mention]:
    """Where the text names a common finding or one of `findings`. Denial is read by rule.

    `phrases` gives further terms, each with its finding.
    """
    names = _NAMES | dict(phrases) if phrases else _NAMES
    longest = max([_LONGEST_TERM, *(phrase.count(" ") + 1 for phrase in phrases or ())])
    found, at = units(text), 0
    while at < len(found):
        for end in range(min(at + longest, len(found)), at, -1):
            term = " ".join(unit.text for unit in found[at:end])
            if term in names or term in findings:
                denied = _is_denied(found, at, end) or _is_denied_in_chinese(text, found[at].start)
                yield Mention(names.get(term, term), found[at].start, found[end - 1].end, denied)
                at = end - 1
                break
        at += 1


def affirmed(text: str, phrases: Mapping[str, str]) -> set[str]:
    """The findings that a report affirms. A “calcified granuloma” is a “granuloma” too."""
    found = [each for each in mentions(text, phrases=phrases) if not each.denied]
    spoken = {" ".join(words(text[each.start : each.end])) for each in found} & phrases.keys()
    terms = (_NAMES | dict(phrases)).items()
    inner = (name for phrase in spoken for term, name in terms if f" {term} " in f" {phrase} ")
    return {*(each.finding for each in found), *inner}


def findings_in(report: str, phrases: Mapping[str, str]) -> dict[str, bool]:
    """Whether the report affirms each finding that has a spelling in the report's language.

    The others are left out, since the rule could not have seen them there.
    """
    present = affirmed(report, phrases)
    if 4 * len(_CHINESE.findall(report)) > len(report):
        names = present | {name for phrase, name in phrases.items() if _CHINESE.search(phrase)}
    elif _is_english(report):
        names = {
            *SYNONYMS,
            *(name for phrase, name in phrases.items() if not _CHINESE.search(phrase)),
        }
    else:
        names = set()
    return {name: name in present for name in sorted(names)}


def _is_english(report: str) -> bool:
    own = words(report)
    if own == ["normal"] or not _PLAIN_ENGLISH.isdisjoint(own):
        return True
    # Some findings, such as pneumothorax, are spelt alike in several languages.
    return _FOREIGN.isdisjoint(own) and any(mentions(report))


def _is_denied_in_chinese(text: str, start: int) -> bool:
    return not text.isascii() and bool(_CHINESE_DENIAL.search(text, 0, start))


def _is_denied(found: Sequence[Unit], start: int, end: int) -> bool:
    def clause(side: Sequence[Unit]) -> list[str]:
        texts = [unit.text for unit in side]
        return texts[: next((at for at, t in enumerate(texts) if t in _STOPS | _TURNS), None)]

    earlier, after = clause(found[:start][::-1]), " ".join(clause(found[end : end + 4]))
    denies = bool(_DENIALS.intersection(earlier)) and _NO_CHANGE.isdisjoint(earlier)
    # `earlier` runs backwards, and "clear" denies only in "clear of".
    return denies or ("of", "clear") in pairwise(earlier) or bool(_LATE_DENIALS.search(after))


def sentences_from_labels(present: Sequence[str], absent: Sequence[str], seed: int) -> str:
    """Make up a training text for a visit that has labels and no report. Never show it to users."""
    random = np.random.default_rng(seed)

    def one(options: Sequence[str]) -> str:
        return options[int(random.integers(len(options)))]

    if present:
        return " ".join(map(one(AFFIRMING).format, present))
    return f"{one(_NORMAL)} {one(DENYING).format(one(absent))}" if absent else ""
