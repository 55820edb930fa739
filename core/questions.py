"""What a label answers. This is the only module that builds or parses a question's stored text.

The label log stores a question as `kind` or as `kind:subject`, such as `view` or `finding:edema`.
Each model declares its own in `core/<model>/questions.py`.
"""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Generic, TypeVar, cast

if TYPE_CHECKING:
    import pandas as pd

Subject = TypeVar("Subject")
SEPARATOR = ":"
OPEN_END = "@"
"""A work queue's question that ends in this asks, of each item, one that goes on from there."""


class Question(str):
    """A question's kind and subject. `Question(text)` reads one that was stored.

    Like a member of a `StrEnum`, it equals its stored text. So it can be a key among answers that
    were read from the log, and can go into a table, a query or JSON as it is.
    """

    __slots__ = ()

    @classmethod
    def of(cls, kind: str, subject: str | None = None) -> "Question":
        """The question of this kind about a subject that is already encoded as text."""
        return cls(kind if subject is None else f"{kind}{SEPARATOR}{subject}")

    @property
    def kind(self) -> str:
        return self.partition(SEPARATOR)[0]

    @property
    def subject(self) -> str:
        """The subject as it is stored, or "" if there is none. `QuestionKind` can decode it."""
        return self.partition(SEPARATOR)[2]

    @property
    def family(self) -> str:
        """The open-ended question that stands for this one and its like, or else itself."""
        return self[: self.rfind(OPEN_END) + 1] or self


class QuestionSet:
    """Questions and whole kinds of them. `question in questions` tests a stored text too."""

    def __init__(self, *members: "Question | QuestionSet") -> None:
        self._single: frozenset[str] = frozenset().union(
            *(each._single if isinstance(each, QuestionSet) else [each] for each in members)
        )
        self._prefixes: tuple[str, ...] = tuple(
            prefix for each in members if isinstance(each, QuestionSet) for prefix in each._prefixes
        )

    def __contains__(self, question: str) -> bool:
        return question.startswith(self._prefixes) or question in self._single

    def mask(self, questions: "pd.Series") -> "pd.Series":
        """For a table's column of questions, which rows are in this set."""
        texts = questions.astype("str")
        found = texts.isin(self._single)
        return found | texts.str.startswith(self._prefixes) if self._prefixes else found


class QuestionKind(QuestionSet, Generic[Subject]):
    """All the questions that differ only in their subject, such as one for each finding.

    A subject is text, unless `encode` and `decode` say how another type is stored. `decode` must
    raise `ValueError` for text that is no subject. `prefix` is for range queries in SQL.
    """

    def __init__(
        self,
        name: str,
        encode: Callable[[Subject], str] = str,
        decode: Callable[[str], Subject] | None = None,
    ) -> None:
        self.name, self.prefix = name, name + SEPARATOR
        self._encode, self._decode = encode, decode or cast("Callable[[str], Subject]", str)
        self._single, self._prefixes = frozenset(), (self.prefix,)

    def of(self, subject: Subject) -> Question:
        """The question about this subject."""
        return Question(self.prefix + self._encode(subject))

    def subject(self, question: str) -> Subject:
        """What the question is about. Raises `ValueError` if it is not of this kind."""
        if not question.startswith(self.prefix):
            raise ValueError(f"{question!r} is not a question of the kind {self.name!r}")
        return self._decode(question[len(self.prefix) :])

    def find(self, question: str) -> Subject | None:
        """What the question is about, or None if it is of another kind or is malformed."""
        try:
            return self.subject(question) if question in self else None
        except ValueError:
            return None

    def select(self, answers: Mapping[str, Any]) -> dict[Subject, Any]:
        """From answers by question, those of this kind, by subject."""
        prefix, start, decode = self.prefix, len(self.prefix), self._decode
        return {decode(q[start:]): value for q, value in answers.items() if q.startswith(prefix)}
