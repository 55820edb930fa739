"""The words of reports, the names of findings, and sentences made from labels."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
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
CHINESE_NAMES = {
    "atelectasis": ["肺不张", "不张", "膨胀不全", "肺萎陷"],
    "cardiomegaly": ["心影增大", "心脏增大", "心脏扩大", "心影扩大", "心脏肥大"],
    "consolidation": ["实变", "肺实变", "实变影"],
    "edema": ["肺水肿"],
    "effusion": ["胸腔积液", "胸水", "胸膜腔积液"],
    "emphysema": ["肺气肿"],
    "fibrosis": ["肺纤维化", "纤维化", "纤维灶", "纤维条索影"],
    "fracture": ["骨折"],
    "ground glass": ["磨玻璃影", "磨玻璃", "毛玻璃", "磨玻璃密度影"],
    "hernia": ["疝", "膈疝", "食管裂孔疝"],
    "infiltration": ["浸润影", "浸润", "渗出", "渗出影"],
    "mass": ["肿块", "肿物", "团块", "肿块影", "团块影", "占位"],
    "nodule": ["结节", "肺结节", "结节影"],
    "opacity": ["阴影", "斑片影", "片状影", "高密度影", "致密影", "密度增高影"],
    "pleural thickening": ["胸膜增厚", "胸膜肥厚"],
    "pneumonia": ["肺炎", "肺部感染", "肺部炎症", "肺感染"],
    "pneumothorax": ["气胸", "胸腔积气"],
}
_NAMES = {term: name for name, terms in SYNONYMS.items() for term in (name, *terms)}
_STANDARD = {term: name for name, terms in CHINESE_NAMES.items() for term in terms}
CHINESE = re.compile(r"[\u3400-\u9fff]")
# A Chinese character, a decimal, a run of letters and digits, or the end of a clause.
_UNIT = re.compile(r"[\u3400-\u9fff]|\d+\.\d+|[^\W_\u3400-\u9fff]+|[.;。]")
_SPACE_IN_CHINESE = re.compile(r"(?<=[\u3400-\u9fff]) (?=[\u3400-\u9fff])")
_STOPS = {".", ";", "。"}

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


def spaced(text: str) -> str:
    """The text's `words` between single spaces, which is how listed phrases are stored."""
    return " ".join(words(text))


@lru_cache(maxsize=4096)
def finding_name(phrase: str) -> str:
    """One name for a finding's English spellings: Pleural_Effusion and effusions are `effusion`.

    A Chinese name stays as it is written.
    """
    plain = _SPACE_IN_CHINESE.sub("", spaced(phrase))
    return _NAMES.get(plain, plain)


def standard_name(phrase: str) -> str:
    """`finding_name`, but a common finding's Chinese name gives its English one too."""
    return _STANDARD.get(name := finding_name(phrase), name)


def name_among(phrase: str, names: Iterable[str], phrases: Mapping[str, str] | None = None) -> str:
    """What a data set or a model with these findings calls the phrase, in whichever language.

    `phrases` are its listed terms, each with its finding.
    """
    name, standard = finding_name(phrase), standard_name(phrase)
    if listed := (phrases or {}).get(spaced(name)):
        return listed
    same = [each for each in names if standard_name(each) == standard]
    return name if name in same else next(iter(same), standard)


def sentences_from_labels(present: Sequence[str], absent: Sequence[str], seed: int) -> str:
    """Make up a training text for a visit that has labels and no report. Never show it to users."""
    random = np.random.default_rng(seed)

    def one(options: Sequence[str]) -> str:
        return options[int(random.integers(len(options)))]

    if present:
        return " ".join(map(one(AFFIRMING).format, present))
    return f"{one(_NORMAL)} {one(DENYING).format(one(absent))}" if absent else ""
