"""The questions under which judgements of entities, and edits to classes, are logged."""

import json
from typing import Annotated, Any

from pydantic import Field, TypeAdapter
from typing_extensions import TypedDict

from core.questions import Question, QuestionKind
from core.vocabulary import Term

MEMBER, NOT_MEMBER, HARD_NEGATIVE = JUDGEMENTS = ("member", "not_member", "hard_negative")

CLASS = QuestionKind[str]("class")
"""Asked of an entity, about a class's key. The answer is one of `JUDGEMENTS`."""
IS_TERM = Question.of("entity-is-term")
"""Asked of an entity. False takes it out of every ranking, class and tagged text."""
CODE = QuestionKind[str]("entity-code")
"""Asked of an entity, about a code table's name. The answer is a code, or `NO_CODE`."""
NO_CODE = "-"

# The other kinds are facts about the whole data set. These four are about a class's key.
NAME = QuestionKind[str]("class-name")
PARENT = QuestionKind[str]("class-parent")
ARCHIVED = QuestionKind[str]("class-archived")
RIVALS = QuestionKind[str]("class-rivals")
ABOUT_A_CLASS = NAME, PARENT, ARCHIVED, RIVALS
SAME_AS = QuestionKind[tuple[str, str]](
    "entity-same-as",
    lambda pair: json.dumps(pair, ensure_ascii=False),
    TypeAdapter(tuple[str, str]).validate_json,
)
"""About two entities: whether the first is another name for the second."""
SENSE = QuestionKind[str]("entity-sense")
"""About the id of a new entity. The answer is a `Sense`."""
ADDED_TERM = QuestionKind[str]("entity-term")
"""About the id of a new entity. The answer is its name, by which its mentions are found."""
CODE_TABLE = QuestionKind[str]("code-table")
"""About a code table's name. The answer is the name of its file in the workspace's store."""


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
    ADDED_TERM: TypeAdapter(Term | None),
    CODE_TABLE: TypeAdapter(Annotated[str, Field(pattern=r"^[0-9a-f]{64}\.parquet$")] | None),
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
