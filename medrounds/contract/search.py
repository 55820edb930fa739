"""What a task offers to search and to the other tasks: running text, or named entities.

A task subclasses `Texts` or `Terms` in its `search.py`. Each instance wraps one data set.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Generic, NamedTuple

import numpy as np
import pandas as pd
from typing_extensions import TypeVar

from core.common.language import trn
from core.common.text_search import TextSearch, pattern
from core.formats.entities.parsed import Span
from core.vocabulary import Vocabulary
from medrounds.cache import ITEMS, cached_until
from medrounds.contents import Contents

D = TypeVar("D", bound=Contents, default=Any)
Aliases = dict[str, list[str]]
"""Names, each with its aliases."""


class Hit(NamedTuple):
    """`kind` is class, entity, label or a `Texts.kind`.

    `match` stands between `before` and `after`.
    `id` is a class's key or an item's id. `note` is an entity's name, or a report's patient.
    """

    kind: str
    id: str
    before: str
    match: str
    after: str
    note: str = ""
    denied: bool = False


class Member(NamedTuple):
    """`terms` begins with the name. `types` names the class and the subclasses that hold it."""

    terms: list[str]
    types: list[str]


@dataclass(frozen=True)
class Documents:
    """A data set's texts, such as one for each pair or for each visit.

    `rows` are their places in the data set's `items`, and `parts` the columns that make a text.
    """

    rows: np.ndarray
    items: pd.Series
    groups: pd.Series
    parts: list[pd.Series]

    @cached_property
    def search(self) -> TextSearch:
        """Finds the documents that hold some words."""
        return TextSearch(*self.parts)

    def read(self, places: np.ndarray) -> list[tuple[str, str, str]]:
        """The item, group and text of these documents."""
        items, groups, *parts = (
            column.take(places).tolist() for column in (self.items, self.groups, *self.parts)
        )
        return list(zip(items, groups, map("\n".join, zip(*parts, strict=True)), strict=True))


class Searchable(Generic[D]):
    """One data set as the search page shows it."""

    heading: ClassVar[str] = ""
    """The untranslated title of the task's results, if it is not the task's own title."""

    def __init__(self, dataset: D) -> None:
        self.dataset = dataset

    def count_text(self, total: int) -> str:
        """How many hits there are, in the reader's language."""
        return trn("{count:,} result", "{count:,} results", total)


class Texts(Searchable[D]):
    """A data set's running text. By default an item's text is its `Task.identity` columns."""

    kind: ClassVar[str] = "text"
    """The `kind` of its hits."""
    most_read: ClassVar[int] = 500
    """How many matching texts a search reads for a sentence to show. The rest are only counted."""
    shows_group: ClassVar[bool] = False
    """Whether a hit names its item's group, such as the patient."""
    is_patient_data: ClassVar[bool] = False
    corpus_texts: ClassVar[Mapping[str, str]] = {"texts": ""}
    """What a corpus can be made of, the default first. Each has a label if there are several."""
    class_uses: ClassVar[Mapping[str, str]] = {}
    """What an entity class can become here, labelled likewise. Empty if it takes no classes."""
    class_summary: ClassVar[str] = ""
    """An untranslated sentence on what a class gave, with `classes_in_use` columns as places."""
    has_findings: ClassVar[bool] = False
    """Whether a class can stand for one finding, such as one of `finding_names`."""

    def documents(self) -> Documents:
        """All of its texts. Every search asks, so an override must cache them."""
        return _identity_columns(self.dataset)

    def text_of(self, item: str) -> str:
        """The whole text of one item. Empty if there is no such item."""
        rows = self.dataset.rows_of([item])
        return "".join(text for *_, text in self.documents().read(rows[rows >= 0]))

    def is_preferred(self, documents: Documents) -> np.ndarray:
        """For each document, whether to list it before the others."""
        return np.ones(len(documents.rows), bool)

    def of_group(self, documents: Documents, query: str) -> np.ndarray:
        """For each document, whether the query is its group's id. Only if `shows_group`."""
        if not self.shows_group:
            return np.zeros(len(documents.rows), bool)
        return (documents.groups.str.lower() == query.lower()).to_numpy()

    def labelled_with(self, documents: Documents, query: str) -> tuple[str, np.ndarray]:
        """The label that the query names, and for each document whether its item has that label."""
        return "", np.zeros(len(documents.rows), bool)

    def is_denied(self, before: str, term: str, after: str) -> bool:
        """Whether the sentence with these three parts says that the term is absent."""
        return False

    def corpus_rows(self, which: str) -> pd.DataFrame:
        """`item`, `group` and `text` of each text that is not empty, for one of `corpus_texts`."""
        documents = self.documents()
        every = documents.read(np.arange(len(documents.rows)))
        rows = pd.DataFrame(every, columns=["item", "group", "text"], dtype="str")
        return rows[rows["text"].str.strip() != ""]

    def known_terms(self) -> Aliases:
        """Terms that the data set already knows, for a corpus that has no term list."""
        return {}

    def finding_names(self) -> list[str]:
        """The findings that it has so far, if `has_findings`."""
        return []

    def vocabulary(
        self, used: Vocabulary, members: list[Member], finding: str | None
    ) -> dict[str, object]:
        """The fields of `used` that a class with these members fills in, for `used.uses`."""
        return {}

    def _has_answer(self, documents: Documents, question: str, *values: str) -> np.ndarray:
        return self.dataset.answers(question)["value"].isin(values).to_numpy()[documents.rows]


class Terms(Searchable[D], ABC):
    """A data set's named entities and their classes. An entity is given by its id."""

    @abstractmethod
    def resolve(self, text: str) -> str:
        """The entity with this id, name or alias. Raises a `UserError` unless there is just one."""

    @abstractmethod
    def name(self, entity: str) -> str:
        """The entity's name."""

    @abstractmethod
    def names_of(self, entity: str) -> list[str]:
        """The entity's name, and then its aliases."""

    @abstractmethod
    def named(self, text: str) -> list[str]:
        """The entities that have exactly this name or alias, in any letter case."""

    @abstractmethod
    def mentioned_in(self, text: str) -> list[Span]:
        """Where the text mentions one of the entities."""

    @abstractmethod
    def search(
        self, text: str, words: list[str], exact: list[str], top: int | None
    ) -> tuple[list[Hit], int]:
        """The `top` hits for the query `text`, and how many there are in all.

        `words` are the query's words. `exact` is what `named` gave, and those entities come first.
        """

    @abstractmethod
    def find_class(self, name: str) -> tuple[str, str | None]:
        """The key and the name of the class with this key or name, or else a `UserError`."""

    @abstractmethod
    def members(self, key: str) -> list[Member] | None:
        """The class's members in a fixed order, or None if there is no such class."""


def locator(words: Sequence[str]) -> Callable[[str], list[tuple[int, int]]]:
    """A function that gives the spans where a text has the whole phrase, or else any word."""
    together, apart = (re.compile(pattern(each), re.I) for each in ([" ".join(words)], words))

    def spans(text: str) -> list[tuple[int, int]]:
        found = [*together.finditer(text)] or [*apart.finditer(text)]
        return [match.span() for match in found] or [(0, 0)]

    return spans


@cached_until(ITEMS, maxsize=16)
def _identity_columns(dataset: Any) -> Documents:
    items = dataset.items(*dict.fromkeys(["id", "group", *dataset.task.identity]))
    parts = [items[name].astype("str").fillna("") for name in dataset.task.identity]
    return Documents(np.arange(len(items)), items["id"], items["group"], parts)
