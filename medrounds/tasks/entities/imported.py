"""Vectors of entities that were made outside MedRounds."""

import re
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from core.common.errors import FileError, UserError
from core.common.language import tr, tr_noop
from core.formats.reading import Reading
from core.formats.tables.reader import Column, Table, read_table
from core.multiexpan.questions import CLASS, HARD_NEGATIVE, MEMBER, NOT_MEMBER
from core.multiexpan.vectors import unit
from medrounds.contract.cases import Case, Offer
from medrounds.contract.predictions import ITEM, Evaluator, PredictionFormat, reject_unknown
from medrounds.tasks.entities.dataset import EntityDataset
from medrounds.tasks.entities.story import ExpansionCase
from medrounds.versions import Version
from training.entities.imported import vectors_of
from training.imported import ImportedPredictions

ENTITY = Column(ITEM.name, (*ITEM.headers, "entity", "name", "term"), required=True)
VECTOR = Column("vector", ("embedding", "vectors", "embeddings", "向量"), required=True)
FEWEST_MEMBERS, MOST_JUDGED = 3, 2_000
# What NumPy, torch, R and PostgreSQL print around the numbers: array([1, 2], dtype=float32).
_WRAPPING = re.compile(r"[a-z][\w.]*\(|\w+=\S+|[\[\](){}]")


class EntityVectors(PredictionFormat[EntityDataset]):
    """`PredictionFormat` explains each member."""

    help = tr_noop(
        "A table with each entity's `id` or name, and its `vector` as a list of numbers. Or a "
        "NumPy `.npz` file with the arrays `ids` and `vectors`."
    )

    def read(self, dataset: EntityDataset, path: Path, reading: Reading) -> pd.DataFrame:
        table, vectors = (_from_arrays if path.suffix.lower() == ".npz" else _from_table)(
            path, reading
        )
        ids, given = dataset.items("id")["id"], table.rows[ITEM.name]
        named = {name: _resolved(dataset, name) for name in given[~given.isin(ids)].unique()}
        table.rows[ITEM.name] = given.map(named).fillna(given) if named else given
        reject_unknown(table, ids)
        sizes = vectors.map(len)
        cause = tr(
            "the vector is not a whole list of numbers, such as [0.1, 0.2]. NumPy prints a long "
            "array with a gap, so write its `tolist()`."
        )
        table.reject(sizes == 0, cause)
        vectors = vectors[table.rows.index]
        width = sizes[table.rows.index].mode().max()
        is_sound = vectors.map(lambda v: 1 < len(v) == width and np.isfinite(v).all() and v.any())
        cause = tr(
            "a vector must be {width} numbers like the others, and not all zero.", width=width
        )
        table.reject(~is_sound.astype(bool), cause)
        table.reject(
            table.rows[ITEM.name].duplicated(), tr("“{}” has a vector already."), ITEM.name
        )
        return pd.DataFrame({"item": table.rows[ITEM.name], "vector": vectors[table.rows.index]})

    def meanings(self, question: str) -> dict[Any, bool]:
        return {MEMBER: True, NOT_MEMBER: False, HARD_NEGATIVE: False}

    def questions(self, dataset: EntityDataset, imported: ImportedPredictions) -> list[str]:
        return [CLASS.of(found.key) for found, _ in dataset.classes.walk()]

    def scores(
        self, dataset: EntityDataset, imported: ImportedPredictions, question: str
    ) -> np.ndarray:
        """A ridge fit to the class's judgements. 0 is the usual entity, and 1 the usual member.

        A judged entity's score is from the fit without it, so that it cannot vouch for itself.
        """
        judgements = dict(
            [*dataset.classes.judgements(CLASS.find(question) or "").items()][-MOST_JUDGED:]
        )
        vectors = vectors_of(imported)
        has_vector = np.asarray(vectors.any(1))
        rows = dataset.rows_of(judgements)
        is_member = np.array([value == MEMBER for value in judgements.values()], bool)
        rows, is_member = (each[(rows >= 0) & has_vector[rows]] for each in (rows, is_member))
        if is_member.sum() < FEWEST_MEMBERS:
            return np.full(imported.size, np.nan)
        examples = unit(vectors[rows])
        inverse = np.linalg.inv(examples @ examples.T + np.eye(len(rows), dtype=np.float32))
        weights = inverse @ is_member.astype(np.float32)
        scores = (vectors @ (weights @ examples)).astype(float)
        scores[rows] = is_member - weights / inverse.diagonal()
        usual, member = np.median(scores[has_vector]), np.median(scores[rows[is_member]])
        has_vector[dataset.rows_of(dataset.lookup().merged)] = False
        return np.where(has_vector, (scores - usual) / max(member - usual, 1e-6), np.nan)

    def priority(self, scores: np.ndarray, threshold: float) -> np.ndarray:
        return -scores

    def score_text(self, score: float) -> str:
        return tr("{score:.2f}, where the usual entity has 0 and the usual member 1", score=score)

    def evaluator(self) -> Evaluator:
        from training.entities.evaluation import evaluate_imported

        return evaluate_imported

    def offers(self, dataset: EntityDataset, imported: ImportedPredictions) -> list[Offer]:
        return ExpansionCase.candidates(dataset)  # The ranker uses the vectors that are live.

    def case(
        self,
        dataset: EntityDataset,
        imported: ImportedPredictions,
        version: Version,
        subject: str | Sequence[str],
        **options: Any,
    ) -> Case:
        return ExpansionCase.capture(dataset, subject, **options).replace(is_held_out=False)


def _resolved(dataset: EntityDataset, name: str) -> str | None:
    try:
        return dataset.lookup().resolve(name)
    except UserError:
        return None


def _numbers(cell: str) -> np.ndarray:
    """The vector in a cell, or an empty one if the cell holds anything else."""
    # The search is slow on thousands of digits, and a plain list does not need it.
    text = _WRAPPING.sub(" ", cell) if "(" in cell else cell.strip("[]{}")
    # Where spaces or semicolons part the numbers, a comma between digits is a decimal comma.
    if "." not in text and re.search(r"\d,?[\s;]+[-+\d]", text):
        text = re.sub(r"(?<=\d),(?=\d)", ".", text)
    try:
        return np.array(text.replace(",", " ").replace(";", " ").split(), np.float32)
    except ValueError:
        return np.zeros(0, np.float32)


def _from_table(path: Path, reading: Reading) -> tuple[Table, pd.Series]:
    table = read_table(path, [ENTITY, VECTOR], reading)
    return table, pd.Series(map(_numbers, table.rows[VECTOR.name]), table.rows.index, object)


def _from_arrays(path: Path, reading: Reading) -> tuple[Table, pd.Series]:
    try:
        with np.load(path) as arrays:
            ids, vectors = arrays["ids"].astype(str), arrays["vectors"].astype(np.float32)
        if vectors.ndim != 2 or ids.shape != vectors.shape[:1]:
            raise ValueError
    except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile):
        cause = tr("must hold `ids` as an array of text, and `vectors` with a row for each.")
        raise FileError(path, None, cause) from None
    lines = range(1, len(ids) + 1)
    rows = pd.DataFrame({ITEM.name: ids}, lines, dtype="str")
    return Table(path, rows, [], reading), pd.Series(list(vectors), lines, object)
