"""Scores files and rows of new pairs."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from core.common.files import FileStore
from core.common.language import tr, tr_noop
from core.common.progress import Progress, silent
from core.formats.qa.layouts import PairReader, content_ids, holds_pairs
from core.formats.reading import Reading
from core.formats.tables.reader import TableFile, tables_in
from core.formats.tables.streaming import in_pieces
from core.kkbert.questions import LABEL
from medrounds.contract.inference import Call, Inference, beside
from medrounds.tasks.qa.dataset import MAX_TYPED_LENGTH, QADataset

if TYPE_CHECKING:
    from core.kkbert.predictor import Matcher


class PairInference(Inference[QADataset]):
    """`Inference` explains each member."""

    help = tr_noop(
        "A table with a question and an answer in each row. Each row gets the probability that "
        "they match."
    )

    def probabilities(
        self, model: "Matcher", items: pd.DataFrame, files: FileStore, progress: Progress
    ) -> pd.DataFrame:
        return pd.DataFrame({LABEL: model.score(_pairs(items), progress)})

    def threshold(self, model: "Matcher") -> float:
        return model.calibration.threshold

    def read(self, path: Path, reading: Reading) -> Iterator[pd.DataFrame]:
        tables = list(filter(holds_pairs, tables_in(path).values())) if path.is_dir() else [path]
        reader = PairReader(reading)

        def pairs(file: TableFile) -> pd.DataFrame:
            rows = (table := reader.table(file)).rows
            if "label" not in table.headers:  # An import takes such pairs for matches.
                rows = rows.drop(columns="label", errors="ignore")
            # The same ids as an import gives, so that these scores fit an import of the same file.
            given = rows.get("id", pd.Series("", rows.index))
            rows = rows.assign(
                id=given.where(given != "", pd.Series(content_ids(rows), rows.index))
            )
            first = ["id", *self.fields]
            return rows[[*first, *rows.columns.drop(first)]].set_axis(table.lines_of(rows.index))

        for table in tables:
            for rows in in_pieces(table, reading, pairs):
                yield _short_enough(rows, table, reading)

    def predict(self, dataset: QADataset, rows: pd.DataFrame, call: Call) -> pd.DataFrame:
        rows = _short_enough(rows, Path("rows"), call.reading)
        return beside(rows, dataset.score(_pairs(rows), progress=silent))

    def answers(self, dataset: QADataset, rows: pd.DataFrame, call: Call) -> pd.DataFrame:
        cut = [(q[:MAX_TYPED_LENGTH], a[:MAX_TYPED_LENGTH]) for q, a in _pairs(rows)]
        # Beside the labels, a score that followed people's judgements would only repeat them.
        return dataset.score(cut, judged=False, progress=silent)


def _pairs(rows: pd.DataFrame) -> list[tuple[str, str]]:
    return list(zip(rows["question"].tolist(), rows["answer"].tolist(), strict=True))


def _short_enough(rows: pd.DataFrame, path: Path, reading: Reading) -> pd.DataFrame:
    is_long = [max(map(len, pair)) > MAX_TYPED_LENGTH for pair in _pairs(rows)]
    if not any(is_long):
        return rows
    cause = tr("a text is longer than the limit of {limit:,} characters.", limit=MAX_TYPED_LENGTH)
    for line in rows.index[is_long].tolist():
        reading.reject(path, line, cause)
    return rows[[not each for each in is_long]]
