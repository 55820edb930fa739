"""The questions under which QA labels and corrections are logged, and what they add up to."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from core.kkbert.graph import Triple
from core.kkbert.injection import SIDES, Place
from core.kkbert.preprocessing import Pair
from core.kkbert.text import fold, occurrences, readable
from core.questions import Question, QuestionKind, QuestionSet
from core.vocabulary import is_vocabulary, vocabularies

MAX_TERM_LENGTH = 1000


def _place(text: str) -> Place:
    if not (found := re.fullmatch("(question|answer):([0-9]{1,7}):([0-9]{1,7})", text)):
        raise ValueError(f"{text!r} is not a side and a span")
    return Place(SIDES.index(found[1]), int(found[2]), int(found[3]))


def _triple(text: str) -> Triple:
    try:
        parts = json.loads(text)
    except RecursionError:
        parts = None
    if not (isinstance(parts, list) and len(parts) == 3 and all(map(is_term, parts))):
        raise ValueError(f"{text!r} is not a triple")
    return Triple(*parts)


LABEL = Question("match")
MATCH, NO_MATCH, HARD_NEGATIVE = JUDGEMENTS = ("match", "no_match", "hard_negative")
"""The answers to `LABEL`. A hard negative is no match, although it looks like one."""
KEYWORD = QuestionKind[Place]("keyword", lambda at: f"{SIDES[at[0]]}:{at[1]}:{at[2]}", _place)
"""About a span of a pair's original text: true adds the keyword, and false drops it."""
TRIPLE = QuestionKind[Triple]("triple", lambda t: json.dumps(t, ensure_ascii=False), _triple)
"""False on a pair is wrong there. On the data set, true adds it and false is wrong everywhere."""
SYNONYM = QuestionKind[str]("synonym")
"""About an alias, on the data set: its standard name, or false for none."""
TERM = QuestionKind[str]("term")
"""About a word, on the data set: true makes it a keyword everywhere, and false nowhere."""
CONFUSION = "confusion"
"""The column of the items that is "yes" where the model itself proposed the pair."""
CORRECTIONS = QuestionSet(KEYWORD, TRIPLE)
"""What people can correct in the model's reading of one pair."""


def keyword_questions(
    texts: Sequence[str], answers: Mapping[str, Any], keyword: str
) -> list[Question]:
    """The questions already answered about this keyword or else, if it occurs, its first place's."""
    folded, keyword = list(map(fold, texts)), fold(keyword)
    places = [
        p for p in map(KEYWORD.find, answers) if p and folded[p.side][p.start : p.end] == keyword
    ]
    seen = [
        Place(side, *span)
        for side, text in enumerate(folded)
        for span in occurrences(text, keyword)
    ]
    return list(map(KEYWORD.of, places or seen[:1]))


def is_term(value: Any) -> bool:
    return (
        isinstance(value, str)
        and 0 < len(value) <= MAX_TERM_LENGTH
        and value == readable(value).strip()
    )


def fits_pair(question: str, value: Any, texts: Sequence[str]) -> bool:
    """Whether a pair with these texts can be given this answer. None withdraws one."""
    if question == LABEL:
        return value in (*JUDGEMENTS, None)
    if not (value is None or isinstance(value, bool)):
        return False
    if place := KEYWORD.find(question):
        is_inside = place.start < place.end <= len(texts[place.side])
        return value is None or (
            is_inside and bool(texts[place.side][place.start : place.end].strip())
        )
    return TRIPLE.find(question) is not None and not value


def fits_dataset(question: str, value: Any) -> bool:
    if is_vocabulary(question, value):
        return True
    if question in SYNONYM:
        is_name = value is None or value is False or is_term(value)
        return is_name and is_term(SYNONYM.subject(question))
    is_asked = is_term(TERM.subject(question)) if question in TERM else TRIPLE.find(question)
    return bool(is_asked) and (value is None or isinstance(value, bool))


def corrected_pair(question: str, answer: str, answers: Mapping[str, Any]) -> Pair:
    """The pair with its keyword and triple corrections. Of two about a keyword, the later holds."""
    keywords, wrong = {}, set()
    for asked, value in answers.items():
        if place := KEYWORD.find(asked):
            keywords[(question, answer)[place.side][place.start : place.end]] = value
        elif triple := TRIPLE.find(asked):
            wrong.add(triple)
    return Pair(
        question,
        answer,
        added=tuple(keyword for keyword, holds in keywords.items() if holds),
        dropped=frozenset(keyword for keyword, holds in keywords.items() if not holds),
        wrong_triples=frozenset(wrong),
    )


def graph_edits(
    facts: Mapping[str, Any],
) -> tuple[dict[Triple, bool], dict[str, str | None], dict[str, bool]]:
    """The arguments of `KnowledgeGraph.edited`. People's own edits outrank an entity class's."""
    classes = vocabularies(facts)
    triples = {Triple(*triple): True for each in classes for triple in each.triples}
    triples |= {t: value for asked, value in facts.items() if (t := TRIPLE.find(asked))}
    synonyms: dict[str, str | None] = {
        a: name for each in classes for a, name in each.synonyms.items()
    }
    synonyms |= {alias: name or None for alias, name in SYNONYM.select(facts).items()}
    keywords = {keyword: True for each in classes for keyword in each.keywords}
    return triples, synonyms, keywords | TERM.select(facts)
