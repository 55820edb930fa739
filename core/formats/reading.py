"""One reading of a user's files: the choices that steer it, and what it found."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from core.common.errors import FileError, UserError
from core.common.files import FileStore
from core.common.language import tr, tr_noop
from core.common.progress import Progress, silent
from core.formats.account import Account
from core.formats.imported import Imported
from core.formats.ledger import Ledger

DATE_ORDERS = {
    "dmy": tr_noop("day, month, year"),
    "mdy": tr_noop("month, day, year"),
    "ymd": tr_noop("year, month, day"),
}
PROBLEMS_IN_MESSAGE = 5


class Problem(NamedTuple):
    """A row or file that cannot be read, and why."""

    path: Path
    line: int | None
    cause: str

    def __str__(self) -> str:
        return str(FileError(*self))


class BadRows(UserError):
    """Rows that cannot be imported. The rest can, if the user chooses to skip these."""

    def __init__(self, problems: list[Problem]) -> None:
        self.problems = problems
        lines = [str(problem) for problem in problems[:PROBLEMS_IN_MESSAGE]]
        if more := len(problems) - len(lines):
            lines.append(tr("And {more:,} more; --problems FILE lists them all.", more=more))
        advice = tr(
            "Nothing was imported. Mend these rows, or leave them out with --skip-bad-rows."
        )
        super().__init__("\n".join([*lines, advice]))


class NeedsChoice(FileError):
    """Something that only the user can settle. `finding` is the message without the `advice`."""

    def __init__(self, path: Path, line: int | None, cause: str, advice: str) -> None:
        super().__init__(path, line, f"{cause} {advice}")
        self.finding, self.advice = str(FileError(path, line, cause)), advice


class NothingLeft(Exception):
    """Ends a reader whose every row was bad or left out. `Reading.attempt` then says why."""


class AmbiguousDates(NeedsChoice):
    """Dates that only a `date_order` can settle."""


@dataclass(frozen=True)
class Doubt:
    """A question about the files, which `--assume KEY=ANSWER` settles.

    `answers` says what each answer means. Without any, the answer is a name that the user types.
    Mark the texts with `tr_noop`.
    """

    key: str
    question: str
    answers: dict[str, str] = field(default_factory=dict)

    def options(self, besides: str | None = None) -> str:
        """The options that answer it, as they are typed."""
        offered = [
            f"--assume {self.key}={answer} ({tr(meaning)})"
            for answer, meaning in self.answers.items()
            if answer != besides
        ]
        return "; ".join(offered) or f"--assume {self.key}=NAME"


@dataclass(frozen=True)
class Settled:
    """A doubt that these files raised, and the answer that was used, if there is one."""

    doubt: Doubt
    answer: str | None


class Correction(NamedTuple):
    """A user's `columns` for one table. It holds for any later table that has these `headers`."""

    headers: list[str]
    columns: dict[str, str]


@dataclass(frozen=True)
class Mapping:
    """Which of a table's headers each column was read from, by the keys of `Reading.columns`.

    `corrected` has those that a user chose, now or in an earlier import.
    """

    file: str
    headers: list[str]
    chosen: dict[str, str | None]
    required: list[str]
    first_rows: list[list[str]]
    corrected: dict[str, str]


@dataclass
class Reading:
    """Every reader takes one as `reading`, and is called through `run`.

    columns: corrections to the mapping, from a column's key to the file's header, or to "" for
        none. The key is the column's name, or `role.name` in a side table such as a graph.
    remembered: the corrections of earlier imports, the latest first. `columns` outranks them.
    assumptions: the user's answers to doubts, by their keys.
    stored: the images that the workspace holds already, which an exported table refers to.
    """

    columns: dict[str, str] = field(default_factory=dict)
    remembered: list[Correction] = field(default_factory=list)
    assumptions: dict[str, str] = field(default_factory=dict)
    date_order: str | None = None
    skip_bad_rows: bool = False
    progress: Progress = silent
    stored: FileStore | None = None

    layout: str = ""
    mappings: list[Mapping] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    assumed: dict[str, str] = field(default_factory=dict)
    doubts: dict[str, Settled] = field(default_factory=dict)
    ledger: Ledger = field(default_factory=Ledger)
    account: Account = field(default_factory=Account)

    def __post_init__(self) -> None:
        if self.date_order not in (None, *DATE_ORDERS):
            raise UserError(
                tr(
                    "The date order must be one of: {date_orders}.",
                    date_orders=", ".join(DATE_ORDERS),
                )
            )

    def reject(self, path: Path, line: int | None, cause: str) -> None:
        """List a row, or a whole file such as an image, that the reader leaves out."""
        self.problems.append(Problem(path, line, cause))

    def used(self, path: Path, as_what: str) -> None:
        """Record that a file was read. The account lists any that no reader claims."""
        self.ledger.record(path, "read", as_what)

    def leave_out(self, path: Path, why: str) -> None:
        """Record why a file is not read, although nothing is wrong with it."""
        self.ledger.record(path, "left out", why)

    def assume(self, sentence: str, doubt: Doubt | None = None) -> None:
        """State what the files do not say. With a `doubt`, also say how to choose otherwise."""
        self.assumed[sentence] = ""
        if doubt and doubt.key not in self.assumptions:
            self.assumed[sentence] = doubt.options(besides=self.doubts[doubt.key].answer)

    def answer(self, doubt: Doubt, default: str | None = None) -> str | None:
        """The user's answer, or else the default, which the caller then states with `assume`."""
        given = self.assumptions.get(doubt.key) or None
        if given and doubt.answers and given not in doubt.answers:
            raise UserError(
                tr(
                    "“{given}” does not settle “{key}”. Choose: {options}.",
                    given=given,
                    key=doubt.key,
                    options=doubt.options(),
                )
            )
        self.doubts[doubt.key] = Settled(doubt, given or default)
        return given or default

    def ask(self, doubt: Doubt, path: Path, cause: str, line: int | None = None) -> str:
        """The user's answer. Without one the import stops, and gives `cause` as its doubt."""
        if given := self.answer(doubt):
            return given
        raise NeedsChoice(path, line, cause, tr("Choose: {options}.", options=doubt.options()))

    @contextmanager
    def row(self) -> Iterator[None]:
        """A `FileError` in this block is listed as one bad row, and reading goes on."""
        try:
            yield
        except FileError as error:
            self.reject(error.path, error.line, error.cause)

    def run(self, reader: Callable[..., Imported], path: Path, **options: Any) -> Imported:
        """Read, and refuse the result if it has bad rows that the user did not choose to skip."""
        return self.accept(self.attempt(reader, path, **options))

    def accept(self, imported: Imported) -> Imported:
        """Return what was read, with a note of what was skipped. Raises `BadRows` if `is_blocked`."""
        if self.is_blocked:
            raise BadRows(self.problems)
        if not self.problems:
            return imported
        skipped = tr("Bad rows and files that were skipped: {count:,}.", count=len(self.problems))
        return replace(imported, notes=[*imported.notes, skipped])

    def attempt(self, reader: Callable[..., Imported], path: Path, **options: Any) -> Imported:
        """What there is to import without the bad rows, for a preview."""
        try:
            imported = reader(path, reading=self, **options)
        except NothingLeft:
            imported = Imported(pd.DataFrame())
        known = [key for mapping in self.mappings for key in mapping.chosen]
        if unknown := self.columns.keys() - known:
            absent = tr("This layout has no column “{unknown}” to map.", unknown=min(unknown))
            choices = (
                tr("Choose from: {known}.", known=", ".join(dict.fromkeys(known))) if known else ""
            )
            raise UserError(f"{absent} {choices}".rstrip())
        listed = dict.fromkeys(self.problems)
        self.problems = sorted(listed, key=lambda problem: (problem.path.name, problem.line or 0))
        given = [path, *(each for each in options.values() if isinstance(each, Path))]
        entries = self.ledger.entries(given, self.problems, imported.items.columns)
        self.account = Account(self.layout, entries, list(self.assumed), self.assumed)
        omissions = self.account.omissions()
        if imported.items.empty:
            empty = tr("{name} holds nothing to import.", name=path.name)
            causes = [*map(str, self.problems[:1])] or omissions[:PROBLEMS_IN_MESSAGE]
            raise UserError(
                " ".join([empty, *causes, *self.account.assumptions()[:1] * (not self.problems)])
            )
        needless = [
            tr("These files leave no doubt called “{key}”, so its answer was not used.", key=key)
            for key in sorted(self.assumptions.keys() - self.doubts.keys())
        ]
        notes = [*self.notes, *imported.notes, *needless, *self.account.assumptions(), *omissions]
        return replace(imported, notes=list(dict.fromkeys(notes)))

    @property
    def corrections(self) -> list[Correction]:
        """What a later import of such files should remember of this one."""
        return [
            Correction(list(filter(None, mapping.chosen.values())), mapping.corrected)
            for mapping in self.mappings
            if mapping.corrected
        ]

    @property
    def is_blocked(self) -> bool:
        """Whether there are bad rows that the user has not agreed to skip."""
        return bool(self.problems) and not self.skip_bad_rows

    def problem_table(self) -> pd.DataFrame:
        """The problems as a table of `file`, `line` and `problem`."""
        rows = [(path.name, line, cause) for path, line, cause in self.problems]
        return pd.DataFrame(rows, columns=["file", "line", "problem"]).astype({"line": "Int64"})
