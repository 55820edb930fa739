"""The record that readers keep as they go, from which the `Account` is drawn up.

It starts from what is on the disk and in each header, so whatever no reader claims is listed.
"""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from core.common.language import tr
from core.formats.account import Entry, Outcome
from core.formats.archives import is_hidden

Fate = tuple[Outcome, str]


@dataclass
class Contents:
    """What one file of rows holds, and what became of it.

    rows: how many are not blank, the header apart.
    columns: by header. None is a column that no reader has asked for.
    item_columns: for such a header, the name under which the items would keep it.
    """

    rows: int = 0
    columns: dict[str, Fate | None] = field(default_factory=dict)
    item_columns: dict[str, str] = field(default_factory=dict)
    other_sheets: list[str] = field(default_factory=list)
    left_out: dict[int, str] = field(default_factory=dict)

    def leave_out(self, lines: Iterable[int], why: str) -> None:
        """List rows that are sound, and of no use."""
        self.left_out |= dict.fromkeys(lines, why)


class Ledger:
    """Files are known by their real paths, so that two ways to name one count once."""

    def __init__(self) -> None:
        self._files: dict[str, Fate] = {}
        self._contents: dict[str, Contents] = {}
        self._passed_over: dict[str, str] = {}

    def record(self, path: Path, outcome: Outcome, detail: str) -> None:
        """Say what became of a file. Once it has been read for something, it stays read."""
        key = os.path.realpath(path)
        if self._files.get(key, ("",))[0] != "read":
            self._files[key] = outcome, detail

    def open(self, path: Path, detail: str, contents: Contents) -> Contents:
        """Record a file as read, together with its rows and columns."""
        self.record(path, "read", detail)
        self._contents[os.path.realpath(path)] = contents
        return contents

    def leave_out_lines(self, path: Path, lines: Iterable[int], why: str) -> None:
        """List rows of a file that was opened earlier."""
        if contents := self._contents.get(os.path.realpath(path)):
            contents.leave_out(lines, why)

    def explain_unused(self, suffixes: Iterable[str], why: str) -> None:
        """Give the reason that holds for any file of these kinds which no reader claims."""
        self._passed_over |= dict.fromkeys(suffixes, why)

    def entries(
        self,
        given: Sequence[Path],
        problems: Iterable[tuple[Path, int | None, str]],
        item_columns: Collection[str],
    ) -> list[Entry]:
        """Of all that is at the `given` paths, and of what readers found elsewhere."""
        bad_lines: dict[Path, set[int]] = defaultdict(set)
        for path, line, cause in problems:
            if line is not None:
                bad_lines[path].add(line)
            elif path.is_file():
                self.record(path, "left out", cause.rstrip(".。"))
        if not self._files:  # Such a reader makes its items from something other than files.
            return []
        names = {key: name for root in given for key, name in _files_at(root)}
        names |= {key: Path(key).name for key in self._files if key not in names}
        alike: dict[Fate, list[str]] = defaultdict(list)
        for key, name in names.items():
            alike[self._files.get(key) or ("left out", self._why_unused(name))].append(name)
        found = [
            Entry("files", outcome, "", own, len(own), detail)
            for (outcome, detail), own in alike.items()
        ]
        bad = {os.path.realpath(path): lines for path, lines in bad_lines.items()}
        for key, contents in self._contents.items():
            found += _parts(names[key], contents, bad.get(key, ()), item_columns)
        return found

    def _why_unused(self, name: str) -> str:
        base = name.rstrip("/").rpartition("/")[2]
        if is_hidden(base):
            return tr("hidden, or made by the operating system")
        suffix = "." + base.rpartition(".")[2].lower()
        return self._passed_over.get(suffix) or tr("no part of this layout")


def _files_at(root: Path) -> Iterator[tuple[str, str]]:
    """Each file's real path, and its name from the root. A hidden folder counts as one file."""
    real = os.path.realpath(root)
    if not root.is_dir():
        yield real, root.name
    for parent, folders, names in os.walk(real):
        # A link to a folder is not followed, so it must be named itself.
        closed = [n for n in folders if is_hidden(n) or Path(parent, n).is_symlink()]
        folders[:] = sorted({*folders} - {*closed})
        for name in sorted([*names, *(f"{each}/" for each in closed)]):
            path = f"{parent.rstrip(os.sep)}{os.sep}{name}"
            key = os.path.realpath(path) if os.path.islink(path) else path  # noqa: PTH114
            yield key, path[len(real) :].replace(os.sep, "/").lstrip("/")


def _parts(
    file: str, contents: Contents, bad: Collection[int], item_columns: Collection[str]
) -> Iterator[Entry]:
    if sheets := contents.other_sheets:
        why = tr("one worksheet is read, the one whose header fits best")
        yield Entry("worksheets", "left out", file, sheets, len(sheets), why)
    columns: dict[Fate, list[str]] = defaultdict(list)
    for header, fate in contents.columns.items():
        if fate is None and contents.item_columns.get(header) in item_columns:
            fate = "kept", ""
        columns[fate or ("left out", tr("no part of this layout"))].append(header)
    for (outcome, detail), own in sorted(columns.items(), key=lambda pair: pair[0][0] != "read"):
        yield Entry("columns", outcome, file, own, len(own), detail)
    unread = contents.left_out | dict.fromkeys(bad, tr("listed among the problems"))
    yield Entry("rows", "read", file, [], contents.rows - len(unread))
    lines: dict[str, list[str]] = defaultdict(list)
    for line in sorted(unread):
        lines[unread[line]].append(str(line))
    for why, own in lines.items():
        yield Entry("rows", "left out", file, own, len(own), why)
