"""How a task's model is applied to new input. `predict`, the HTTP interface and exports use it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic

import numpy as np
import pandas as pd
from typing_extensions import TypeVar

from core.common.files import FileStore
from core.common.language import tr_noop
from core.common.progress import Progress, silent
from core.formats.reading import Reading
from core.formats.tables.cells import tidy
from core.formats.tables.reader import ID, Column, TableFile
from core.formats.tables.streaming import in_pieces
from medrounds.contents import Contents
from medrounds.contract.questions import MultipleChoice

D = TypeVar("D", bound=Contents, default=Any)


@dataclass(frozen=True)
class Call:
    """What one call of `predict` gives each batch.

    `model` is the live one. Bad rows are listed in `reading`. If maps were asked for, they go into
    the folder `maps`.
    """

    model: Any
    reading: Reading
    maps: Path | None = None
    held: dict[str, Any] = field(default_factory=dict)
    """Where `answers` may keep what it needs for every batch of an export."""


class Inference(ABC, Generic[D]):
    """A task's `inference` returns a subclass. For a table of texts, write `probabilities` alone."""

    needs_model = True
    has_maps = False
    takes_rows = True
    """Whether input can be given as rows of `fields`, and not only as files."""
    batch_rows = 2_000
    """How many rows `predict` is given at once, at most."""
    most_per_request = 1_000
    """The most rows that one HTTP request may bring."""
    most_compared = 3_000
    """On how many held-out items a model is compared with imported predictions, at most."""
    help = tr_noop("A table with the same columns as an import. Each row gets the model's answer.")

    def __init__(self, fields: Sequence[str], questions: Sequence[MultipleChoice] = ()) -> None:
        """`fields` are the columns of text that the model reads."""
        self.fields, self.questions = list(fields), questions

    @abstractmethod
    def probabilities(
        self, model: Any, items: pd.DataFrame, files: FileStore, progress: Progress
    ) -> pd.DataFrame:
        """For each row, a model's probability of “yes”, with a column for each question.

        It also runs in the trainer's process, which has no database.
        """

    def threshold(self, model: Any) -> float:
        """The probability from which this model says “yes”."""
        return 0.5

    def tidied(self, text: str) -> str:
        """A text that was given in memory, as the readers would give it from a file."""
        return tidy(text)

    def read(self, path: Path, reading: Reading) -> Iterator[pd.DataFrame]:
        """Yield a user's file as batches of rows, each with an `id`. Never hold them all."""

        def rows(file: TableFile) -> pd.DataFrame:
            return file.read([ID, *(Column(name, required=True) for name in self.fields)]).rows

        return map(with_ids, in_pieces(path, reading, rows))

    def predict(self, dataset: D, rows: pd.DataFrame, call: Call) -> pd.DataFrame:
        """The output for a batch of input, without the column `version`."""
        return beside(rows, self.answers(dataset, rows, call))

    def answers(self, dataset: D, rows: pd.DataFrame, call: Call) -> pd.DataFrame:
        """The live model's columns, with a row for each of `rows`. An export adds them to items."""
        found = self.probabilities(call.model, rows, dataset.workspace.files, silent)
        columns = {}
        for asked in self.questions:
            end = f"_{asked.question}" if len(self.questions) > 1 else ""
            columns[f"probability{end}"] = chances = found[asked.question].to_numpy()
            says_yes = chances >= self.threshold(call.model)
            columns[f"answer{end}"] = np.where(says_yes, asked.first("yes"), asked.first("no"))
        return pd.DataFrame(columns)


def with_ids(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows with `id` as their first column. A row that has none gets its line number."""
    given = rows.get("id", pd.Series("", rows.index)).astype("str")
    ids = given.where(given.notna() & (given != ""), rows.index.astype("str").to_numpy())
    return pd.concat([ids.rename("id"), rows.drop(columns="id", errors="ignore")], axis=1)


def beside(rows: pd.DataFrame, answers: pd.DataFrame) -> pd.DataFrame:
    """The input's columns and then the model's. An input column of the same name is renamed."""
    clashing = rows.columns.intersection([*answers.columns, "version"])
    kept = rows.rename(columns={name: f"{name}_in_file" for name in clashing})
    return pd.concat([kept, answers.set_axis(rows.index)], axis=1)
