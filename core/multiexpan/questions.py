"""The questions under which judgements of entities, and edits to classes, are logged."""

import json
from typing import Any

from pydantic import TypeAdapter
from typing_extensions import TypedDict

from core.questions import QuestionKind

MEMBER, NOT_MEMBER, HARD_NEGATIVE = JUDGEMENTS = ("member", "not_member", "hard_negative")

CLASS = QuestionKind[str]("class")
"""Asked of an entity, about a class's key. The answer is one of `JUDGEMENTS`."""

# The other kinds are facts about the whole data set. These four are about a class's key.
NAME = QuestionKind[str]("class-name")
PARENT = QuestionKind[str]("class-parent")
ARCHIVED = QuestionKind[str]("class-archived")
RIVALS = QuestionKind[str]("class-rivals")
SAME_AS = QuestionKind[tuple[str, str]](
    "entity-same-as",
    lambda pair: json.dumps(pair, ensure_ascii=False),
    TypeAdapter(tuple[str, str]).validate_json,
)
"""About two entities: whether the first is another name for the second."""
SENSE = QuestionKind[str]("entity-sense")
"""About the id of a new entity. The answer is a `Sense`."""


class Sense(TypedDict):
    """An entity that was split off another, and the keys of the sentences that went with it."""

    of: str
    name: str
    sentences: list[str]


FACT_TYPES: dict[QuestionKind[Any], TypeAdapter[Any]] = {
    NAME: TypeAdapter(str | None),
    PARENT: TypeAdapter(str | None),
    ARCHIVED: TypeAdapter(bool | None),
    RIVALS: TypeAdapter(list[str] | None),
    SAME_AS: TypeAdapter(bool | None),
    SENSE: TypeAdapter(Sense | None),
}


def is_well_formed(question: str, value: Any) -> bool:
    """Whether this is a valid fact about a data set. Never log one that is not: readers fail on it."""
    for kind, answer_type in FACT_TYPES.items():
        if kind.find(question) is not None:
            try:
                answer_type.validate_python(value, strict=True)
            except ValueError:
                return False
            return True
    return False
