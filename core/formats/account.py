"""What an import made of every file, column and row, and what it assumed."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Literal

import pandas as pd

from core.common.language import tr, tr_noop

Kind = Literal["files", "worksheets", "columns", "rows"]
Outcome = Literal["read", "kept", "left out"]
NAMES_IN_WORDS = 5
LONGEST_LIST = 150
MOST_SENTENCES = 30
_SENTENCES: dict[tuple[Kind, Outcome], str] = {
    ("files", "read"): tr_noop("{names}: read as {detail}."),
    ("files", "left out"): tr_noop("Not read: {names} ({detail})."),
    ("worksheets", "left out"): tr_noop("{file}: worksheets not read: {names} ({detail})."),
    ("columns", "kept"): tr_noop("{file}: columns kept as text: {names}."),
    ("columns", "left out"): tr_noop("{file}: columns not read: {names} ({detail})."),
    ("rows", "read"): tr_noop("{file}: rows read: {count:,}."),
    ("rows", "left out"): tr_noop("{file}: rows not read: {count:,}, at line {names} ({detail})."),
}


@dataclass(frozen=True)
class Entry:
    """Files, or parts of one `file`, that fared alike.

    names: the paths, headers or line numbers. Rows that were read are only counted.
    detail: what they were read as, or why they were left out.
    """

    kind: Kind
    outcome: Outcome
    file: str
    names: list[str]
    count: int
    detail: str = ""

    def some_names(self) -> str:
        """All the names of columns, and the first few of anything else."""
        shown = self.names if self.kind == "columns" else self.names[:NAMES_IN_WORDS]
        if self.kind == "files" and len("".join(shown)) > LONGEST_LIST:
            shown = shown[:1]
        if shown and self.count > len(shown):
            more = self.count - len(shown)
            return tr("{names} and {more:,} more", names=", ".join(shown), more=more)
        return ", ".join(shown)


@dataclass(frozen=True)
class Account:
    """Each file, column and row is in one of the `entries`. Print it, or look at its `table`.

    assumed: what the files do not say, and the reader took for granted.
    alternatives: for some of those sentences, the options that would choose otherwise.
    examples: the first items, as they will look.
    """

    layout: str = ""
    entries: list[Entry] = field(default_factory=list)
    assumed: list[str] = field(default_factory=list)
    alternatives: dict[str, str] = field(default_factory=dict)
    examples: list[dict[str, str]] = field(default_factory=list)

    def table(self) -> pd.DataFrame:
        """A row for each file, column and line that was left out, and each file and column read."""
        rows = [
            (each.kind, each.file, name, 1 if name else each.count, each.outcome, each.detail)
            for each in self.entries
            for name in each.names or [""]
        ]
        return pd.DataFrame(rows, columns=["kind", "file", "name", "count", "outcome", "detail"])

    def shortened(self, names: int) -> "Account":
        """With at most so many names in each entry. The counts stay."""
        entries = [replace(each, names=each.names[:names]) for each in self.entries]
        return replace(self, entries=entries)

    def omissions(self) -> list[str]:
        """What was not read and why, in sentences."""
        return _first(_in_words(each for each in self.entries if each.outcome == "left out"))

    def assumptions(self) -> list[str]:
        """What was assumed, each with the options that would choose otherwise."""
        return [
            f"{said} {tr('Otherwise: {options}.', options=options)}" if options else said
            for said, options in ((each, self.alternatives.get(each)) for each in self.assumed)
        ]

    def other_notes(self, notes: Iterable[str]) -> list[str]:
        """Those of an import's notes that this account does not hold already."""
        said = {*self.assumptions(), *self.omissions()}
        return [note for note in notes if note not in said]

    def __str__(self) -> str:
        examples = [
            ", ".join(f"{name}={value[:60]}" for name, value in row.items() if value)
            for row in self.examples[:3]
        ]
        parts = {
            tr("Read"): _first(_in_words(e for e in self.entries if e.outcome != "left out")),
            tr("Not read"): self.omissions(),
            tr("Assumed"): self.assumptions(),
            tr("The first items"): [" ".join(each.split()) for each in examples],
        }
        lines = [f"{tr('Layout')}: {tr(self.layout)}"]
        for title, said in parts.items():
            lines += [f"{title}:", *(f"  {each}" for each in said)] if said else []
        return "\n".join(lines)


def _first(sentences: Iterable[str]) -> list[str]:
    said = list(sentences)
    if more := len(said[MOST_SENTENCES:]):
        return [*said[:MOST_SENTENCES], tr("And {more:,} more; --json lists them all.", more=more)]
    return said


def _in_words(entries: Iterable[Entry]) -> Iterator[str]:
    for (kind, outcome, file), alike in groupby(entries, lambda e: (e.kind, e.outcome, e.file)):
        if (kind, outcome) == ("columns", "read"):
            pairs = ", ".join(f"{each.some_names()} → {each.detail}" for each in alike)
            yield tr("{file}: columns read: {names}.", file=file, names=pairs)
            continue
        for each in alike:
            words = _SENTENCES[kind, outcome]
            yield tr(
                words, file=file, names=each.some_names(), count=each.count, detail=each.detail
            )
