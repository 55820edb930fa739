"""An entity class as another data set uses it: one fact in that data set's log, with its origin."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BaseModel, StringConstraints, ValidationError

from core.questions import Question, QuestionKind

VOCABULARY = QuestionKind[str]("vocabulary")
LONGEST_TERM = 300

Term = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=LONGEST_TERM)
]


class Vocabulary(BaseModel, frozen=True, extra="forbid"):
    """A copy, so that a snapshot holds all that was learned from, whatever becomes of the class.

    `source` is the entity data set's id, and not its name, which only its members may see.
    `digest` is that of the class's terms, and tells when the copy has fallen behind.
    `synonyms` leads from an alias to a head of the graph, and `phrases` to a finding's name:
    always to `finding`, if the whole class stands for one.
    """

    source: int
    class_key: str
    class_name: str
    members: int
    digest: str = ""
    finding: str | None = None
    uses: list[str] = []
    keywords: list[Term] = []
    synonyms: dict[Term, Term] = {}
    triples: list[tuple[Term, Term, Term]] = []
    phrases: dict[Term, Term] = {}

    @property
    def question(self) -> Question:
        """The question under which this is logged."""
        return VOCABULARY.of(f"{self.source}:{self.class_key}")


def is_vocabulary(question: str, value: Any) -> bool:
    """Whether this is a well-formed fact of that kind, or the withdrawal of one."""
    if value is None:
        return question in VOCABULARY
    try:
        return Vocabulary.model_validate(value).question == question
    except ValidationError:
        return False


def vocabularies(facts: Mapping[str, Any]) -> list[Vocabulary]:
    """In an order that does not depend on the log's, so that a snapshot and a page agree."""
    asked = sorted(question for question in facts if question in VOCABULARY)
    return [Vocabulary.model_validate(facts[question]) for question in asked if facts[question]]


def finding_phrases(facts: Mapping[str, Any]) -> dict[str, str]:
    """Each phrase, as its words in lower case between single spaces, and the finding it names."""
    return {phrase: name for each in vocabularies(facts) for phrase, name in each.phrases.items()}
