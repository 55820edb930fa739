"""Reads a radiology report by rule, in English or Chinese: which findings it names, and how."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from core.medst import lexicon
from core.medst.assertion import Assertion, Cues
from core.medst.lexicon import CHINESE, CHINESE_NAMES, SYNONYMS
from core.medst.questions import ABSENT, PRESENT, UNCERTAIN

PRESENCE = {
    Assertion.ASKED: UNCERTAIN,
    Assertion.DENIED: ABSENT,
    Assertion.DOUBTED: UNCERTAIN,
    Assertion.AFFIRMED: PRESENT,
}
_TERMS = {
    lexicon.spaced(term): name
    for name in SYNONYMS
    for term in (name, *SYNONYMS[name], *CHINESE_NAMES[name])
}
_LOOKALIKES = [
    *("pericardial effusion", "joint effusion", "subcutaneous emphysema", "soft tissue edema"),
    *("mass effect", "cystic fibrosis", "vertebral collapse", "vertebral body collapse"),
    *("body mass", "主动脉结节", "结节病", "占位效应"),
]
"""They hold a finding's name, and mean something else."""
_TERMS |= dict.fromkeys(map(lexicon.spaced, _LOOKALIKES), "")
_LONGEST_TERM = max(term.count(" ") + 1 for term in _TERMS)
_HEART = r"(?:heart|cardiac (?:silhouette|size|shadow|contours?)|cardiomediastinal silhouette)"
_DEGREE = r"(?:size|is|are|appears?|remains?|again|now|still|not|to|borderline|mild|\w+ly)"
_GAP = r"[^，。；,.;]"
_SPREAD_OUT = [
    (name, re.compile(pattern.replace(" ", r"\s+"), re.IGNORECASE))
    for name, pattern in [
        ("cardiomegaly", rf"\b{_HEART}(?: {_DEGREE})* (?:enlarged|large|enlargement)\b"),
        ("cardiomegaly", rf"\b(?:enlarged|enlargement of(?: the)?) {_HEART}"),
        ("cardiomegaly", r"(?<=\bborderline\s)heart size"),
        ("nodule", r"\bnodular (?:opacit|densit)(?:y|ies)\b"),
        ("cardiomegaly", rf"心(?:影|脏){_GAP}{{0,6}}?[增扩]大"),
        ("effusion", rf"\bhydropneumothorax|液气胸|胸膜?腔{_GAP}{{0,8}}?(?<!心包)积液"),
        ("pneumothorax", r"\bhydropneumothorax"),
        ("pleural thickening", rf"胸膜{_GAP}{{0,6}}?[增肥]厚"),
        ("pneumonia", rf"[肺叶]{_GAP}{{0,4}}?(?:炎症|感染|炎性)"),
    ]
]
"""Findings whose words may have others between them."""
_PLAIN_ENGLISH = {
    *("the", "is", "are", "of", "and", "with", "without", "there", "left", "right", "heart"),
    *("lung", "lungs", "chest", "clear", "acute", "unchanged", "stable", "negative", "findings"),
}
_FOREIGN = {
    *("kein", "keine", "ohne", "und", "sin", "con"),
    *("sans", "pas", "avec", "sem", "senza", "geen"),
}


class Mention(NamedTuple):
    """A finding that a text names from `start` to `end`, and what the text says of it there."""

    finding: str
    start: int
    end: int
    assertion: Assertion

    @property
    def presence(self) -> str:
        """Present, absent or uncertain."""
        return PRESENCE[self.assertion]

    @property
    def denied(self) -> bool:
        """True in “no effusion”."""
        return self.assertion == Assertion.DENIED


def mentions(
    text: str, findings: Collection[str] = (), phrases: Mapping[str, str] | None = None
) -> list[Mention]:
    """Where the text names a common finding or one of `findings`, in the order of the text.

    `phrases` gives further terms, each with its finding.
    """
    own = {lexicon.spaced(name): name for name in findings} | dict(phrases or {})
    named = list(_terms_in(text, own))
    spread = [(name, *m.span()) for name, pattern in _SPREAD_OUT for m in pattern.finditer(text)]
    named += [
        (name, start, end)
        for name, start, end in spread
        if not any(name == other and start < to and since < end for other, since, to in named)
    ]
    if not named:
        return []
    cues = Cues(text)
    found = (Mention(name, start, end, cues.assertion(start, end)) for name, start, end in named)
    return sorted(found, key=lambda mention: mention.start)


def _terms_in(text: str, own: Mapping[str, str]) -> Iterator[tuple[str, int, int]]:
    """The longest term at each place."""
    longest = max([_LONGEST_TERM, *(term.count(" ") + 1 for term in own)])
    units, at = lexicon.units(text), 0
    texts = [unit.text for unit in units]
    while at < len(units):
        for end in range(min(at + longest, len(units)), at, -1):
            term = " ".join(texts[at:end])
            if (name := own.get(term, _TERMS.get(term))) is not None:
                if name:
                    yield name, units[at].start, units[end - 1].end
                at = end - 1
                break
        at += 1


def findings_in(report: str, phrases: Mapping[str, str] | None = None) -> dict[str, str]:
    """Present, absent or uncertain, for each finding that has a spelling in the report's language.

    One that the report does not name is absent. A report in another language gives nothing.
    """
    phrases = phrases or {}
    chinese = is_chinese(report)
    if not (chinese or _is_english(report)):
        return {}
    said: dict[str, Assertion] = {}
    for mention in mentions(report, phrases=phrases):
        names = [mention.finding]
        if (spoken := lexicon.spaced(report[mention.start : mention.end])) in phrases:
            # A “calcified granuloma” is a “granuloma” too.
            terms = [*_TERMS.items(), *phrases.items()]
            names += [name for term, name in terms if name and f" {term} " in f" {spoken} "]
        for name in names:
            said[name] = max(mention.assertion, said.get(name, mention.assertion))
    spelt = (name for phrase, name in phrases.items() if bool(CHINESE.search(phrase)) == chinese)
    unnamed = dict.fromkeys([*SYNONYMS, *spelt], Assertion.DENIED)
    return {name: PRESENCE[each] for name, each in sorted((unnamed | said).items())}


def is_chinese(text: str) -> bool:
    """Whether over a quarter of its characters are Chinese."""
    return 4 * len(CHINESE.findall(text)) > len(text)


def _is_english(report: str) -> bool:
    own = lexicon.words(report)
    if own == ["normal"] or not _PLAIN_ENGLISH.isdisjoint(own):
        return True
    # Some findings, such as pneumothorax, are spelt alike in several languages.
    return _FOREIGN.isdisjoint(own) and bool(mentions(report))
