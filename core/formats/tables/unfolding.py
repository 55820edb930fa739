"""Makes a plain table of a file whose records are nested."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from core.common.errors import FileError
from core.common.language import tr
from core.formats.ledger import Contents
from core.formats.reading import Problem, Reading
from core.formats.tables import headers
from core.formats.tables.grids import Grid, grid_of
from core.formats.tables.lists import decoded
from core.formats.tables.tool_exports import Record, Unfolding, Unusable


def unfolded(
    path: Path, grid: Grid, unfolding: Unfolding, contents: Contents, reading: Reading
) -> Grid:
    """The rows that `unfolding` makes of a grid's records. `contents` is told of the records."""
    first, header = grid.head[0]
    names, problems, lines = headers.names(header), list(grid.problems), list[int]()
    cells = grid.load().loc[first + 1 :].reindex(columns=range(len(names))).fillna("")
    cells = cells[(cells != "").any(axis=1)]
    contents.rows = contents.rows or len(cells) + len(problems)
    numbers = (cells.index if grid.lines is None else grid.lines[cells.index]).tolist()

    def rows() -> Iterator[tuple[int, Record]]:
        for line, *row in zip(numbers, *(cells[at].tolist() for at in cells), strict=True):
            record = {
                name: _value(cell) if name in unfolding.fields else cell
                for name, cell in zip(names, row, strict=True)
                if cell
            }
            try:
                made = list(unfolding.rows(record))
            except Unusable as why:
                contents.leave_out([line], str(why))
            except (KeyError, IndexError, TypeError, ValueError, AttributeError):
                cause = tr("the record is not in the form of {layout}.", layout=tr(unfolding.name))
                problems.append(Problem(path, line, cause))
            else:
                for each in made:
                    lines.append(line)
                    yield len(lines), each

    flat = grid_of(path, rows(), reading)
    if not flat.head:
        why = next(iter(contents.left_out.values()), "")
        cause = tr("has no record that can be used ({why}).", why=why)
        raise FileError(*problems[0]) if problems else FileError(path, None, cause)
    meaning = tr("a field of {layout}", layout=tr(unfolding.name))
    for name in names:
        contents.columns[name] = ("read", meaning) if name in unfolding.fields else None
    return replace(flat, problems=problems, lines=pd.Series(lines, range(1, len(lines) + 1)))


def _value(cell: str) -> Any:
    return cell if (value := decoded(cell)) is None else value
