"""Whether a sentence affirms, denies or doubts a finding, by cue words in English and Chinese.

It follows ConText (Harkema et al., 2009): a cue reaches forwards or backwards until a word or mark
ends its scope.
"""

import re
from bisect import bisect_left, bisect_right
from enum import IntEnum
from typing import NamedTuple


class Assertion(IntEnum):
    """Where a report names a finding several times, the highest of these holds."""

    ASKED = 0
    """Only the reason for the study, or the patient's history."""
    DENIED = 1
    DOUBTED = 2
    AFFIRMED = 3


_ADVERB = r"(?:\w+ly )?"
_EXCLUDED = r"(?:excluded|ruled out)"
_CHANGE = r"(?:changed?|changes|increased?|decreased?|improve(?:d|ment)|worsening|progression)"
_SEEN = r"(?:seen|identified|present|visuali[sz]ed|visible|evident|demonstrated|appreciated|noted)"
_CLAUSE_END = r"(?=\s*(?:[，。；,.;]|$))"
# Where two cues start at one place, the earlier kind here wins.
_CUES = {
    # Words that look like a denial, and affirm.
    "unchanged": (
        rf"(?:no|not|without) (?:\w+ ){{0,2}}?{_CHANGE}(?! (?:\w+ )?(?:opacit|densit))"
        r"|(?:not|partial(?:ly)?|incomplete(?:ly)?|near(?:ly)?|almost|largely|mostly)"
        r"(?: |-)(?:yet |complete(?:ly)? |fully |interval )*(?:resol(?:ved|ution)|clear(?:ed|ing))"
        r"|not (?:as )?well|not only|gram(?: |-)negative|free (?:air|fluid)",
        r"(?:未见|无|没有)(?:明显|显著)?(?:变化|好转|吸收|增多|减少|进展)|未(?:完全)?(?:吸收|消失)",
    ),
    "doubt_back": (
        rf"(?:cannot|can not|can['’]t|(?:is|are|could|was|were) not|not)"
        rf" {_ADVERB}(?:be )?{_ADVERB}{_EXCLUDED}"
        rf"|(?:is|are|remains?|seems?) (?:also )?{_ADVERB}(?:less |most |more )?"
        r"(?:possible|suspected|questioned|(?:un)?likely(?! \w)|favou?red|a (?:possibility|consideration))"
        rf"|(?:may|might|could|should) (?:also )?be (?:{_SEEN}|considered|{_EXCLUDED})"
        rf"|(?:may|might) not be \w+|in the differential"
        rf"|(?:difficult to exclude|suspected|questioned){_CLAUSE_END}",
        rf"(?:不能|无法|难以|不|尚不能)(?:完全)?(?:排除|除外){_CLAUSE_END}|待排除?|待除外|待查"
        rf"|可能性?[较极]?大?{_CLAUSE_END}|可疑{_CLAUSE_END}|[?？]",
    ),
    "ask": (
        r"(?:eval(?:uation)?|assessment|check|look(?:ing)?|screen(?:ing)?|monitor) for"
        r"|evaluate|assess|rule(?: |-)out|r/o|to exclude|(?:history|hx) of|h/o|risk (?:of|for)|if|whether"
        r"|(?:in)?sensitiv(?:e|ity) (?:for|in|to)|correlate (?:\w+ )?for",
        r"有无|是否|请?(?:排除|除外)(?=[^，。；,.;\s])|既往|复查|评估",
    ),
    "doubt": (
        rf"(?:cannot|can not|can['’]t|(?:do|does|could) not|difficult to|unable to)"
        rf" {_ADVERB}(?:exclude|rule out)"
        r"|(?:may|might|could|likely|possibly|probably)(?: be)? (?:due|secondary) to"
        r"|possibl[ey]|possibility|probabl[ey]|(?:un)?likely|may|might|could|question(?:able|ed)?"
        r"|suspect(?:ed)?|suspicio(?:n|us)|concern(?:ing)?|worrisome|suggest(?:s|ing|ive|ion)?"
        r"|differential|equivocal|borderline|presum(?:ed|ably)|favou?r(?:s|ed|ing)?|consider",
        r"(?:不能|无法|难以|不|尚不能)(?:完全)?(?:排除|除外)|可能|考虑|疑似|可疑|怀疑|疑为|疑有|倾向",
    ),
    "either": (r"versus|vs\.?", ""),
    "deny_back": (
        rf"(?:has|have|had|is|are) (?:since |now )?{_ADVERB}(?:resolved|cleared|absent|{_EXCLUDED})"
        rf"|(?:not|no longer) {_ADVERB}{_SEEN}|ruled out"
        rf"|(?:resolved|cleared|absent|negative|none|no){_CLAUSE_END}",
        r"(?:已经?|完全|全部)(?:完全)?(?:吸收|消散|排除)|消失"
        rf"|(?:未见|未显示|阴性|无){_CLAUSE_END}|[(（][-－][)）]",
    ),
    "deny": (
        r"no|not|without|nor|neither|negative|(?:free|clear|absence|resolution|clearing) of"
        r"|absent|resolved",
        r"未见|未发现|未显示|未提示|未示|未及|没有|否认|不伴|已排除|无(?!法|力)",
    ),
    "neutral": (r"(?:consistent|compatible|associated|keeping) with", ""),
    "stop": (
        r"but|however|(?:al)?though|except|(?:aside|apart) from|other than|whereas|while|which"
        r"|with|there (?:is|are|has|have)|and (?:the|a|an)|otherwise|(?:due|secondary) to",
        # Some reports end their statements with a new line or a space, and no mark.
        r"\n(?=\s*(?:[-*•]|(?-i:[A-Z][a-z])))|(?<=[\u3400-\u9fff])(?:\s*\n|\s(?=[左右双两心]))"
        r"|(?<!\d)．|[，；。！;!]|(?<!\d)\.|\.(?!\d)|\n\s*\n|(?<=[\u3400-\u9fff]),|但|另见|可见|伴有?",
    ),
    "comma": ("", ","),
}
"""Each kind's English pattern, which matches whole words, and its pattern for Chinese and marks."""
_CUE = re.compile(
    "|".join(
        f"(?P<{kind}>"
        + "|".join(filter(None, [words and rf"(?<![a-z])(?:{words})(?![a-z])", marks]))
        + ")"
        for kind, (words, marks) in _CUES.items()
    ).replace(" ", r"\s+"),  # Reports are often wrapped.
    re.IGNORECASE,
)
# "No effusion, mild edema" starts a new statement, and "no effusion, large mass, or edema" does not.
_NEW_STATEMENT = re.compile(
    r",\s*(?:and\s+)?(?:an?|the|small|mild|moderate|large|severe|minimal|trace|stable|unchanged|new"
    r"|persistent|left|right|bilateral|bibasilar|patchy|possibl[ey]|probabl[ey]|likely|question\w*)"
    r"\b(?![^.;]*\bn?or\b)",
    re.IGNORECASE,
)
_LIST_END = re.compile(r"\b(?:n?or|and)\b", re.IGNORECASE)
_HEADING = re.compile(
    r"(?P<asks>(?:indications?|history|reason for \w+|clinical \w+|临床诊断|检查目的|病史|主诉))\s*[:：]"
    r"|(?:findings?|impressions?|conclusions?|comparisons?|所见|表现|印象|意见|结论|影像学?诊断)\s*[:：]",
    re.IGNORECASE,
)
_ENDS_SCOPE = {"stop", "unchanged", "deny_back", "doubt_back"}


class _Cue(NamedTuple):
    start: int
    end: int
    kind: str


class Cues:
    """The cue words of one text."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._cues = [_Cue(*found.span(), str(found.lastgroup)) for found in _CUE.finditer(text)]
        self._headings = list(_HEADING.finditer(text))

    def assertion(self, start: int, end: int) -> Assertion:
        """What the text says of the finding that it names from `start` to `end`."""
        # A cue may stand inside the name, as in "the heart is not enlarged".
        split = bisect_left(self._cues, end, key=lambda cue: cue.start)
        before, after = self._reaching_forwards(split), self._reaching_backwards(split)
        if "ask" in before or self._is_in_request(start):
            return Assertion.ASKED
        if after == "doubt_back":
            return Assertion.DOUBTED
        if "deny" in before or after == "deny_back":
            return Assertion.DENIED
        if before & {"doubt", "either"} or after == "either":
            return Assertion.DOUBTED
        return Assertion.AFFIRMED

    def _reaching_forwards(self, split: int) -> set[str]:
        kinds: set[str] = set()
        for at in range(split - 1, -1, -1):
            start, end, kind = self._cues[at]
            if self._text[start:end] == "?" and self._text[end : end + 1].isalpha():
                return {*kinds, "doubt"}  # "?pneumonia"
            if kind in _ENDS_SCOPE or (kind == "comma" and _NEW_STATEMENT.match(self._text, start)):
                break
            kinds.add(kind)
        return kinds

    def _reaching_backwards(self, split: int) -> str | None:
        comma = None
        for at in range(split, len(self._cues)):
            start, _, kind = self._cues[at]
            if kind == "comma":
                comma = start
            elif kind in ("deny_back", "doubt_back", "either"):
                # Across a comma it reaches only the members of a list.
                in_list = comma is None or _LIST_END.search(self._text, comma, start)
                return kind if in_list else None
            else:
                break
        return None

    def _is_in_request(self, place: int) -> bool:
        """Whether this is under a heading such as "Indication:".

        With no heading after it, only its first sentence is.
        """
        at = bisect_right(self._headings, place, key=lambda heading: heading.end())
        if not at or not (heading := self._headings[at - 1])["asks"]:
            return False
        return at < len(self._headings) or not re.search(
            r"[.。]", self._text[heading.end() : place]
        )
