"""Marks the members of the data set's classes in new documents."""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from core.common.files import FileStore
from core.common.language import tr_noop
from core.common.progress import Progress
from core.formats.archives import files_in
from core.formats.entities import documents
from core.formats.reading import Reading
from core.formats.tables.reader import table_stem
from core.formats.tables.streaming import in_pieces
from core.formats.text import read_text
from medrounds.contract.inference import Call, Inference, with_ids
from medrounds.tasks.entities.dataset import EntityDataset

SPAN = {"id": "str", "start": int, "end": int, "text": "str", "class": "str", "classes": object}
SPAN |= {"entity": "str", "name": "str"}
FILES_AT_ONCE = 50
SUGGESTED = 100
"""An export names an entity's class if it is among that class's first suggestions."""


class DocumentInference(Inference[EntityDataset]):
    """The output has a row for each span. `Inference` explains each member."""

    needs_model = False
    help = tr_noop(
        "Documents as text, Word or PDF files, or a table with a `text` column. Each mention of a "
        "class's member becomes a row, with its place in the text."
    )

    def probabilities(
        self, model: Any, items: pd.DataFrame, files: FileStore, progress: Progress
    ) -> pd.DataFrame:
        return pd.DataFrame(index=items.index)  # It ranks entities, and gives no probabilities.

    def tidied(self, text: str) -> str:
        return text  # Offsets must count the caller's own characters.

    def read(self, path: Path, reading: Reading) -> Iterator[pd.DataFrame]:
        folder, files = (path, files_in(path)) if path.is_dir() else (path.parent, [path])
        is_table = {file: table_stem(file) and not documents.is_plain_text(file) for file in files}
        whole = _documents([file for file in files if not is_table[file]], folder, reading)
        while some := list(islice(whole, FILES_AT_ONCE)):
            yield pd.DataFrame(some, columns=["id", "text"])
        for table in filter(is_table.get, files):
            name = table.relative_to(folder).as_posix()
            for rows in in_pieces(table, reading, documents.table_rows, "documents"):
                places = rows.set_axis(rows.index.map(partial("{}:{}".format, name)))
                yield with_ids(places[["id", "text"]])

    def predict(self, dataset: EntityDataset, rows: pd.DataFrame, call: Call) -> pd.DataFrame:
        tag = dataset.tagger().tag
        spans = [
            (key, start, end, text[start:end], classes[0], [*classes], entity, name)
            for key, text in zip(rows["id"].tolist(), rows["text"].tolist(), strict=True)
            for start, end, entity, name, classes in tag(text)
        ]
        return pd.DataFrame(spans, columns=[*SPAN]).astype(SPAN)

    def answers(self, dataset: EntityDataset, rows: pd.DataFrame, call: Call) -> pd.DataFrame:
        if "suggested" not in call.held:
            tree = dataset.classes
            ranked = [
                dataset.expand_class(each.key, SUGGESTED).assign(title=tree.title(each))
                for each, _ in tree.walk()
                if each.name and each.members
            ]
            table = pd.concat(ranked or [pd.DataFrame(columns=["id", "title", "score"])])
            best = table.sort_values("score", ascending=False).drop_duplicates("id")
            call.held["suggested"] = best.set_index("id")[["title", "score"]]
        found = call.held["suggested"].reindex(rows["id"])
        return found.rename(columns={"title": "class"}).astype({"class": "str", "score": float})


def _documents(files: list[Path], folder: Path, reading: Reading) -> Iterator[tuple[str, str]]:
    for file in files:
        if documents.is_plain_text(file):
            with reading.row():  # As it is, so that offsets count the file's own characters.
                yield file.relative_to(folder).as_posix(), read_text(file)
        else:
            yield from (each[:2] for each in documents.read_documents([file], folder, reading))
