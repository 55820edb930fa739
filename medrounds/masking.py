"""Hides identifiers, dates and header fields. Rules cannot find every name, so people preview too."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

HIDDEN = "█"

_IDENTIFYING_COLUMN = re.compile(
    r"name$|(?<![a-z])(name|mrn|accession|birth|dob|phone|e?mail|address|doctor|physician"
    r"|hospital|institution|patient|subject|study)|姓名|[院诊查历案证]号|电话|手机|地址|医院|医生",
    re.IGNORECASE,
)
_PATIENT_NUMBER_COLUMN = re.compile(r"^group$|mrn|(patient|subject).?(id|no|number)$|号$", re.I)
_NARROW = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)}
"""Full-width letters, digits and signs, as Chinese keyboards type them, to their ASCII forms."""
_START, _END = r"(?<![A-Za-z0-9])", r"(?![A-Za-z0-9])"
_MONTH = (
    r"(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?"
    r"|Sep(?:t|tember)?|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)"
)
_DAY, _YEAR = r"[0-3]?\d(?:st|nd|rd|th)?", r"(?:19|20)\d\d"
_DAY_NUMBER, _MONTH_NUMBER = r"(?:0?[1-9]|[12]\d|3[01])", r"(?:0?[1-9]|1[0-2])"
_UNIT = (
    r"[ -]?(?:(?i:mm|cm|mg|mcg|kg|ml|cc|mmhg|bpm|percent|degrees?|times|(?:year|month|week|day|hour"
    rf"|minute)s?|x ?\d+){_END}|[%°℃×岁次片粒克天周]|个月|毫[米升克]|厘米|小时|分钟)"
)
_NO_MEASURE = rf"(?![.]\d|{_UNIT})"
_PATIENT_WORD = (
    r"(?:(?<![A-Za-z])(?i:patients?|pts?|subjects?|cases?|ids?|mrn)|患者|病人|病例|编号|#)"
    r"[\s.:#_-]*(?:(?i:no|nr|number|id)s?[\s.:#]*)?"
)
_AND = r"\s*(?:[,、/&和与及]|(?:, )?(?:and|or|vs\.?))\s*#?"
_NUMERAL = r"[\d〇零一二三四五六七八九十]"
_NAME = r"[A-Z](?:[^\W\d]|['’-])+"
_FIELDS = (
    r"name|patient(?: name| id)?|mrn|accession(?: no\.?| number)?|dob|date of birth|address|phone"
    r"|tel|id|age|sex|gender|hospital|physician|radiologist|signed by|dictated by"
)
_CHINESE_FIELDS = (
    r"姓名|出生日期|[住地]址|电话|手机号?|微信号?|医院"
    r"|(?:住院|门诊|病[历案]|检查|影像|身份证|床)号"
)
# Where a rule has a named group, that alone is hidden.
_RULES = [
    re.compile(rule)
    for rule in (
        r"(?<!\d)(?:\d{4}([-/.])\d\d?\1\d\d?|\d\d?([-/.])\d\d?\2(?:\d{4}|\d\d))(?!\d)"
        r"(?:[ T]\d\d?:\d\d(?::\d\d)?)?",
        rf"(?<![\d/.-])(?:\d\d?/{_YEAR}|{_YEAR}[-/][01]?\d)(?!\d)",
        # A day and a month, unless it reads as a fraction: "1/3 of the lung", "the lower 1/3".
        rf"(?<![A-Za-z0-9/])(?<!\d\.)(?!(?<=upper |lower |iddle |istal |ximal |.....[上中下])[123]/[234]\b)"
        rf"(?:{_MONTH_NUMBER}/{_DAY_NUMBER}|{_DAY_NUMBER}/{_MONTH_NUMBER})"
        rf"{_END}{_NO_MEASURE}(?!(?<=\D[123]/[234]) of )",
        rf"(?i:\b(?:on|since|dated) )(?P<hide>{_DAY_NUMBER}[-.]{_DAY_NUMBER}){_END}{_NO_MEASURE}",
        rf"(?<![A-Za-z0-9.-])(?:0[1-9]-[0-3]\d|[1-3]\d-0[1-9]){_END}{_NO_MEASURE}",
        rf"{_START}(?i:{_DAY}\.?[ /-]?(?:of )?(?!may (?:be|have|not|also|re[a-z]+|indicate)\b){_MONTH}"
        rf"(?:\.?,?[ /-]?{_YEAR}|(?:[/-]| ?['’])?\d\d)?){_END}",
        rf"{_START}(?i:{_MONTH}\.?,?[ /-]?(?:(?:{_DAY},?[ /-])?{_YEAR}|['’]\d\d|(?:the )?{_DAY}))"
        rf"{_END}{_NO_MEASURE}",
        rf"{_NUMERAL}{{2,4}}\s?年\s?{_NUMERAL}{{1,2}}\s?月(?:\s?{_NUMERAL}{{1,3}}\s?[日号])?",
        rf"{_NUMERAL}{{1,2}}\s?月\s?{_NUMERAL}{{1,3}}\s?[日号]|{_YEAR}\s?年",
        rf"{_MONTH_NUMBER}月{_DAY_NUMBER}(?!\d){_NO_MEASURE}",
        # Patients who are not in the story.
        rf"{_PATIENT_WORD}(?P<hide>\d+(?:{_AND}\d+(?!\d){_NO_MEASURE})*){_END}{_NO_MEASURE}",
        r"(?P<hide>\d+)\s?[号床](?:患者|病人|病例)",
        r"(?<![A-Za-z0-9_.+-])[A-Za-z0-9_.+-]+@[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)+|https?://[!-~]+",
        r"(?<!\d)(?:\(\d{3}\) ?|\d{3}[-. ])\d{2,4}[-. ]\d{4}(?!\d)",
        rf"{_START}(?:[A-Za-z]{{1,4}}-?\d{{5,}}|(?!\d+000\b)\d{{6,}})[Xx]?",
        rf"\b(?:Dr|Mr|Mrs|Ms|Miss|Prof)\.? (?P<hide>(?:[A-Z]\. ?)*{_NAME}(?: {_NAME})?)",
        rf"(?i:\b(?:{_FIELDS}))[ \t]*[:：#][ \t]*(?P<hide>[^\n;]{{1,60}}?)"
        rf"(?=[\n;]|$|\.\s|\s\s|,? (?i:{_FIELDS})[:：#]|,? [A-Z][A-Za-z]+:)",
        rf"(?:{_CHINESE_FIELDS})\s*[:：]\s*(?P<hide>[^\s，。；,;]{{1,30}})",
        # These also open whole sentences of a history, which must stay.
        r"(?:患者|病人|医[生师])\s*[:：]\s*(?P<hide>[\u4e00-\u9fff]{2,4})(?![\u4e00-\u9fff])",
        r"(?:年龄|性别)\s*[:：]\s*(?P<hide>[男女]|\d+)",
        r"(?:我叫|名叫)(?P<hide>[\u4e00-\u9fff]{2,3})",
    )
]


def identifiers_in(records: Iterable[Mapping[str, Any]], *columns: str) -> list[str]:
    """The values to mask: those of `columns`, and of any column whose name suggests a person.

    Each part of a name counts too. A short value counts only if it is the patient's number, since
    the others are ages, initials and the like.
    """
    found = set()
    for record in records:
        for column, value in record.items():
            if isinstance(value, str) and (column in columns or _IDENTIFYING_COLUMN.search(column)):
                is_name = column.lower().endswith("name") and "file" not in column.lower()
                parts = {value.strip(), *(re.split(r"[\s,^]+", value) if is_name else [])}
                is_number = _PATIENT_NUMBER_COLUMN.search(column)
                found |= {part for part in parts if is_number or not is_short(part)}
    return sorted(filter(None, found))


def is_short(identifier: str) -> bool:
    """Whether it is one character or a small number, which texts also use for other things."""
    return len(identifier) == 1 or (identifier.isdecimal() and len(identifier) < 4)


class Masker:
    """Replaces character for character, so that marks in a text keep their places.

    `identifiers` and `words` are always hidden; dates, headers and the like only `by_rule`.
    """

    def __init__(self, identifiers: Iterable[str], words: Sequence[str], by_rule: bool) -> None:
        known = [_as_identifier(each.translate(_NARROW)) for each in set(identifiers)]
        known += [_as_word(word.translate(_NARROW)) for word in words]
        self._known = [re.compile(each, re.IGNORECASE) for each in known]
        self.by_rule = by_rule

    def text(self, text: str, *, known_only: bool = False) -> str:
        """The text with its identifiers hidden. With `known_only`, dates and the like stay."""
        characters, narrow = list(text), text.translate(_NARROW)
        for rule in self._known + (_RULES if self.by_rule and not known_only else []):
            for match in rule.finditer(narrow):
                start, end = match.span(match.lastgroup or 0)
                characters[start:end] = HIDDEN * (end - start)
        return "".join(characters)


def _as_identifier(value: str) -> str:
    """A pattern for the ways in which people write this id."""
    if value.isdecimal():
        # A number is hidden wherever it stands alone, except as a measure: "5 mm", "2.5", "L4/5".
        number = f"0*{value.lstrip('0') or 0}"
        alone = rf"{_START}(?<!\d\.)(?<!\b[CTL]\d[/-]){number}{_END}{_NO_MEASURE}"
        named = rf"(?:{_PATIENT_WORD}|{_START}(?:p|no))(?P<hide>{number})(?!\d|\.\d)"
        return f"{named}|{alone}" + ("" if is_short(value) else f"|{_as_word(value)}")
    if is_short(value):
        return rf"{_PATIENT_WORD}(?:\w{_AND})*?(?P<hide>{_as_word(value)})"
    # "ZK-4471" is also written "ZK 4471" and "zk4471".
    spaced = re.sub(r"(?<=[A-Za-z])[\s_-]*(?=\d)", "\0", value)
    return _as_word(spaced).replace("\0", r"[\s_-]*")


def _as_word(word: str) -> str:
    """Latin words match whole. Chinese has no spaces, so it matches anywhere."""
    before, after = (each.isascii() and each.isalnum() for each in (word[0], word[-1]))
    return _START * before + r"\s+".join(map(re.escape, word.split())) + _END * after
