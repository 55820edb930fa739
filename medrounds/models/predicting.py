"""Applies a data set's live model to new files or rows, a batch at a time."""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from core.common.errors import FileError, UserError
from core.common.language import tr, tr_noop
from core.common.progress import Progress, in_steps, silent
from core.formats import limits
from core.formats.archives import unpacked
from core.formats.reading import Problem, Reading
from core.formats.tables.cells import tidy
from core.formats.tables.reader import TABLE_SUFFIXES
from medrounds.contract.inference import Call, Inference, with_ids
from medrounds.data.exporting.places import new_folder, refuse_existing
from medrounds.data.exporting.tables import write_batches, write_table, writer_for
from medrounds.models.live import live_model, no_live_model
from medrounds.roles import Role
from medrounds.task_scope import TaskDataset
from medrounds.terminal import progress_bar

NO_MODEL = 0
"""The `version` of a row that was made while no model was live."""
ROWS = Path("rows")
"""Stands for a file's name in the problems of rows that were given in memory."""

Rows: TypeAlias = pd.DataFrame | Sequence[Mapping[str, Any]]
Source: TypeAlias = str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | Rows
"""A file, a folder or a zip file; a list of those; or rows."""


@dataclass(frozen=True)
class Predicted:
    """What `predict` did. `problems` lists the rows and files that it had to leave out."""

    path: Path
    rows: int
    versions: list[int]
    problems: list[Problem]
    notes: list[str]


def inference_of(dataset: TaskDataset) -> Inference:
    """How the data set's task predicts. Raises a `UserError` if it does not."""
    dataset.require(Role.VIEWER)
    if (found := dataset.task.inference()) is None:
        raise UserError(tr("Models of this kind cannot be applied to new input."))
    return found


def predict_to_file(
    dataset: TaskDataset,
    source: Source,
    out: Path,
    *,
    maps: Path | None = None,
    columns: Mapping[str, str] | None = None,
    problems: Path | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Predicted:
    """Write the predictions as a table, whole or not at all. See `Dataset.predict`."""
    inference_of(dataset)
    for path in filter(None, [out, problems]):
        writer_for(path)
        refuse_existing(path, overwrite)
    reading, versions, count = Reading(dict(columns or {})), set[int](), 0

    def counted(batches: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        nonlocal count
        for batch in batches:
            count += len(batch)
            versions.update(batch["version"].unique().tolist())
            yield batch

    write_batches(
        counted(_batches(dataset, source, reading, maps, progress, out.parent)), out, overwrite
    )
    if problems:
        write_table(reading.problem_table(), problems, overwrite)
    notes = list(dict.fromkeys(reading.notes))
    return Predicted(out, count, sorted(versions), reading.problems, notes)


def predict_to_table(
    dataset: TaskDataset,
    source: Source,
    *,
    maps: Path | None = None,
    columns: Mapping[str, str] | None = None,
    progress: Progress | None = None,
) -> pd.DataFrame:
    """The predictions as one table. Bad rows give a warning, and are in its `attrs["problems"]`."""
    reading = Reading(dict(columns or {}))
    table = pd.concat(_batches(dataset, source, reading, maps, progress), ignore_index=True)
    table.attrs["problems"] = list(map(str, reading.problems))
    if reading.problems:
        message = f"Rows left out: {len(reading.problems):,}. The first: {reading.problems[0]}"
        warnings.warn(message, stacklevel=3)
    return table


def _batches(
    dataset: TaskDataset,
    source: Source,
    reading: Reading,
    maps: Path | None,
    progress: Progress | None,
    start: Path = Path(),
) -> Iterator[pd.DataFrame]:
    """The paths of maps lead from the folder `start`."""
    inference, done, made = inference_of(dataset), 0, 0
    with ExitStack() as stack:
        report = stack.enter_context(progress_bar(progress))
        scratch = stack.enter_context(new_folder(maps)) if maps else None
        report(tr_noop("Predicting"), 0, 0)
        for rows in read(inference, source, reading):
            batch = predict_rows(dataset, inference, rows, reading, scratch)
            if maps:  # Their folder gets its name at the end.
                folder = Path(os.path.relpath(maps, start))
                paths = [
                    {k: str(folder / name) for k, name in own.items()} for own in batch["maps"]
                ]
                batch = batch.assign(maps=pd.Series(paths, batch.index, object))
            done, made = done + len(rows), made + len(batch)
            report(tr_noop("Predicting"), done, 0)
            yield batch
        if not done or (not made and len(reading.problems) >= done):
            nothing = tr("The input holds nothing to predict for.")
            raise UserError(" ".join([nothing, *map(str, reading.problems[:1])]))
    reading.problems.sort(key=lambda problem: (problem.path.name, problem.line or 0))


def read(inference: Inference, source: Source, reading: Reading) -> Iterator[pd.DataFrame]:
    """Yield the input in batches of at most `batch_rows`, none of them empty."""
    given: Any = [source] if isinstance(source, str | os.PathLike) else source
    if not isinstance(given, pd.DataFrame):
        given = list(given)
    if isinstance(given, list) and all(isinstance(each, str | os.PathLike) for each in given):
        tables = (rows for path in given for rows in _read_path(inference, Path(path), reading))
    else:
        tables = (rows for rows in [_checked_rows(inference, given, reading)])
    for rows in tables:
        yield from in_steps(rows, inference.batch_rows, "", silent)
    known = [key for mapping in reading.mappings for key in mapping.chosen]
    if unknown := reading.columns.keys() - known:
        raise UserError(tr("This layout has no column “{unknown}” to map.", unknown=min(unknown)))


def _read_path(inference: Inference, path: Path, reading: Reading) -> Iterator[pd.DataFrame]:
    if not (path := path.expanduser()).exists():
        raise FileError(path, None, tr("does not exist."))
    with unpacked(path, keep=TABLE_SUFFIXES) as content:
        yield from inference.read(content, reading)


def _checked_rows(inference: Inference, given: Rows, reading: Reading) -> pd.DataFrame:
    """Rows from memory as a reader would give them: numbered from 1, with trimmed text."""
    if not inference.takes_rows:
        raise UserError(tr("This model reads files, and not rows of text."))
    records = given.to_dict("records") if isinstance(given, pd.DataFrame) else given
    kept = {}
    for line, record in enumerate(records, 1):
        if not isinstance(record, Mapping):
            fields = ", ".join(inference.fields)
            raise UserError(tr("Give each row as a dictionary with: {fields}.", fields=fields))
        texts = {name: record.get(name) for name in inference.fields}
        if cause := next(filter(None, map(_fault, texts, texts.values())), None):
            reading.reject(ROWS, line, cause)
        else:
            key = "" if pd.isna(record.get("id")) is True else str(record["id"])
            kept[line] = [key, *(inference.tidied(str(text)) for text in texts.values())]
    return with_ids(pd.DataFrame([*kept.values()], [*kept], ["id", *inference.fields], "str"))


def _fault(name: str, text: object) -> str | None:
    if not (isinstance(text, str) and tidy(text)):
        return tr("the {name} is empty, or is not text.", name=name)
    if len(text) > limits.CELL_CHARACTERS:
        return tr(
            "a cell is longer than the limit of {limit:,} characters.", limit=limits.CELL_CHARACTERS
        )
    if text.encode(errors="replace").decode() != text:
        return tr("the text holds half of a Unicode surrogate pair.")
    return None


def predict_rows(
    dataset: TaskDataset,
    inference: Inference,
    rows: pd.DataFrame,
    reading: Reading,
    maps: Path | None = None,
) -> pd.DataFrame:
    """The output for one batch of `read`. Its `version` is the one that made every row of it."""
    if maps and not inference.has_maps:
        raise UserError(tr("Only models of images draw maps."))
    listed = len(reading.problems)

    def attempt() -> pd.DataFrame:
        del reading.problems[listed:]
        return inference.predict(dataset, rows, Call(_model(dataset, inference), reading, maps))

    found, version = with_version(dataset, attempt)
    return found.assign(version=version)


def with_version(
    dataset: TaskDataset, answer: Callable[[], pd.DataFrame], *, imported: bool = False
) -> tuple[pd.DataFrame, int]:
    """An answer of whatever is live, and that version's number, or `NO_MODEL`.

    If another version goes live meanwhile, it is asked again. Pass `imported` for an answer that
    live imported predictions decide.
    """
    registry = dataset.models
    after = registry.live_numbers()
    while True:
        before, found, after = after, answer(), registry.live_numbers()
        if before == after:
            return found, (after.latest if imported else after.model) or NO_MODEL


def _model(dataset: TaskDataset, inference: Inference) -> Any:
    if not inference.needs_model:
        return None
    if (live := live_model(dataset)) is None:
        raise no_live_model(dataset)
    return live.model


def with_predictions(
    dataset: TaskDataset, table: pd.DataFrame, progress: Progress | None = None
) -> pd.DataFrame:
    """A table of items with the live model's answers, in columns that begin with `predicted_`."""
    inference, items = inference_of(dataset), dataset.items()
    if len(table) != len(items):
        items = items.iloc[dataset.rows_of(table["id"].tolist())]

    def answers() -> pd.DataFrame:
        call = Call(_model(dataset, inference), Reading())
        with progress_bar(progress) as report:
            steps = in_steps(items, inference.batch_rows, tr_noop("Predicting"), report)
            return pd.concat([inference.answers(dataset, rows, call) for rows in steps])

    found, version = with_version(dataset, answers, imported=not inference.needs_model)
    found = found.assign(by_version=version).add_prefix("predicted_").set_axis(table.index)
    return pd.concat([table.drop(columns=found.columns, errors="ignore"), found], axis=1)
