"""What a layout's tables say, before any image has been opened."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from core.common.language import tr
from core.formats.reading import Reading
from core.formats.tables import cells
from core.formats.tables.reader import Column, tables_in
from core.formats.xray.views import view_in
from core.medst import questions
from core.medst.lexicon import finding_name
from core.medst.questions import ABSENT, FINDING, PRESENT

IMAGE = Column(
    "image",
    (
        *("image path", "path", "file path", "filename", "image file", "file", "图像", "文件"),
        *("image name", "image id", "img", "img path", "图片", "文件名"),
    ),
    required=True,
)
PRESENCE_WORDS = {
    PRESENT: ["1", "yes", "y", "true", "positive", "是", "有", "阳性", "accept"],
    ABSENT: ["0", "no", "n", "false", "negative", "否", "无", "阴性", "reject"],
    questions.UNCERTAIN: ["-1", "不确定", "可疑"],
}
CHANGE_WORDS = {
    questions.IMPROVING: ["improved", "better", "好转"],
    questions.STABLE: ["unchanged", "same", "no change", "稳定"],
    questions.WORSENING: ["worsened", "worse", "加重"],
}
NO_FINDING = {
    *("no finding", "no findings", "normal", "none", "nil", "negative", "clear", "healthy"),
    *("unremarkable", "no abnormality", "no abnormalities", "nad", "wnl", "normal chest"),
    *("normal study", "no acute findings", "nofinding", "正常", "无", "阴性", "无异常", "未见异常"),
    *("未见明显异常", "无明显异常", "心肺未见异常", "心肺未见明显异常", "心肺膈未见明显异常"),
    *(
        "胸部未见异常",
        "胸部未见明显异常",
        "胸片未见异常",
        "两肺未见异常",
        "双肺未见异常",
        "正常胸片",
    ),
}
NAMES_SHOWN = 20


class ListedBox(NamedTuple):
    """With a `frame`, the box is in the pixels of a copy of that width and height."""

    item: str
    phrase: str
    box: list[float]
    frame: tuple[float, float] | None = None
    annotator: str = ""


@dataclass
class Listing:
    """`rows` is indexed by line of `path`, and has `id`, `patient` and `image` (where it lies).

    It may have `file` (the name to show), `visit`, `view`, `projection`, `date`, `day`, `order`,
    `report`, `split` and further text. `order_from` ends the sentence "Ordered by …".

    answers: labels, each with its annotator or "".
    lines: each item's lines, where the index does not give them.
    has_own_ids: the patients' ids are a user's, and may be missing, shared or damaged.
    is_unplaced: the layout has no patients, so that nobody is asked for them.
    """

    path: Path
    rows: pd.DataFrame
    order_from: str = ""
    labels: list[tuple[str, str, Any]] = field(default_factory=list)
    boxes: list[ListedBox] = field(default_factory=list)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    answers: list[tuple[str, str, Any, str]] = field(default_factory=list)
    assumed: list[str] = field(default_factory=list)
    lines: dict[str, list[int]] | None = None
    root: Path | None = None
    has_own_ids: bool = False
    is_unplaced: bool = False

    @property
    def folder(self) -> Path:
        """The folder from which the images' paths start."""
        return self.root or (self.path if self.path.is_dir() else self.path.parent)

    def label_all(self, named: Iterable[Iterable[str] | None], known: Iterable[str] = ()) -> None:
        """From each row's complete list of findings: what it does not name is absent."""
        lists = [None if n is None else {*map(finding_name, n)} - NO_FINDING for n in named]
        names = sorted({*map(finding_name, known)}.union(*filter(None, lists)))
        names = list(filter(questions.is_name, names))
        self.assumed.append(unnamed_are_absent(names))
        self.labels += [
            (item, FINDING.of(name), PRESENT if name in own else ABSENT)
            for item, own in zip(self.rows["id"].tolist(), lists, strict=True)
            if own is not None
            for name in names
        ]

    def label_each(self, question: str, values: pd.Series) -> None:
        """`values` is indexed like the rows."""
        given = values.reindex(self.rows.index).dropna()
        items = self.rows["id"][given.index].tolist()
        self.labels += [(i, question, v) for i, v in zip(items, given.tolist(), strict=True)]


def views(projections: pd.Series) -> pd.Series:
    """For published sets, in which an oblique or an unrecorded projection is no mistake."""
    sides = projections.map(lambda typed: view_in(typed).side).astype(object)
    return sides.where(sides.isin(questions.VIEWS), None)


def unnamed_are_absent(names: list[str]) -> str:
    """The sentence that states what a list of findings is taken to mean."""
    return tr(
        "A finding that an image's list does not name is taken as absent. The findings: {names}.",
        names=", ".join(names[:NAMES_SHOWN]) + "…" * (len(names) > NAMES_SHOWN),
    )


def numbered(ids: pd.Series) -> pd.Series:
    """A published set's numeric ids, which still join if a program has written 7 as 7.0."""
    numbers = cells.numbers(ids)
    respelt = (numbers % 1 == 0) & (numbers.abs() < 2**53) & ~ids.str.fullmatch("[0-9]+")
    return ids.mask(respelt, numbers.where(respelt, 0).astype(int).astype("str"))


def beside(folder: Path, *parts: str) -> Path | None:
    """The folder's table whose name holds one of `parts`."""
    found = tables_in(folder) if folder.is_dir() else {}
    return next((path for part in parts for stem, path in found.items() if part in stem), None)


def report_of(impression: pd.Series, findings: pd.Series) -> pd.Series:
    """The impression comes first, as in the paper, so that a length limit spares it."""
    return (impression.fillna("") + "\n" + findings.fillna("")).str.strip()


def stems(names: pd.Series) -> pd.Series:
    """File names without folder and extension, since copies of a set differ in both."""
    return names.str.replace(r"(?i)^.*[/\\]|\.(png|jpe?g|tiff?|bmp|dcm|dicom)$", "", regex=True)


def note_unmatched(reading: Reading, path: Path, studies: pd.Series, listed: pd.Series) -> None:
    """Tell the user how many of the studies have no row in that file."""
    if count := studies[~studies.isin(listed)].nunique():
        reading.notes.append(
            tr("Studies that have no row in {file}: {count:,}.", file=path.name, count=count)
        )


def note_count(reading: Reading, sentence: str, count: int) -> None:
    """Tell the user `sentence`, with its `{count}` filled in, unless the count is 0."""
    if count:
        reading.notes.append(tr(sentence, count=count))
