"""One file of question-answer pairs, in any of the layouts in which they are published."""

import json
import shlex
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import pandas as pd

from core.common.errors import UserError
from core.common.files import text_digest
from core.common.language import tr, tr_noop
from core.formats.annotators import ANNOTATOR
from core.formats.qa import dialogues
from core.formats.qa.by_ids import QUESTION_ID, Texts, holds_ids
from core.formats.reading import Doubt, Reading
from core.formats.tables import cells, lists
from core.formats.tables.reader import ID, SPLIT, Column, Table, TableFile
from core.formats.tables.tool_exports import PRODIGY, VERDICT, VERDICTS
from core.kkbert import questions

QUESTION = Column(
    "question",
    (
        *("问题", "提问", "问句", "问", "患者提问", "questions", "query", "q", "ask"),
        *("question text", "prompt"),
    ),
    required=True,
)
ANSWER = Column(
    "answer",
    (
        "答案",
        "回答",
        "答句",
        "答",
        "医生回答",
        "回复",
        "answers",
        "response",
        "reply",
        "a",
        "answer text",
        "completion",
    ),
    required=True,
)
LABEL = Column("label", ("标签", "是否匹配", "匹配", "标注", "match", "is match", "labels"))
DEPARTMENT = Column("department", ("科室", "dept"))
# What an export adds, so that it can be imported again.
GROUP, HARD_NEGATIVE, CORRECTIONS = map(Column, ("group", "hard_negative", "corrections"))
OPTIONAL = [ID, LABEL, DEPARTMENT, SPLIT, GROUP, HARD_NEGATIVE, CORRECTIONS, ANNOTATOR]
ANSWERS = "annotators' answers"
"""A column of lists of (annotator, label), which the reader takes out again."""

TITLE = Column("title", required=True)
ASK = Column("ask", required=True, may_be_empty=True)
NO_ASK = "无"

MATCH_WORDS = {
    True: (
        *cells.YES,
        questions.MATCH,
        "匹配",
        "relevant",
        "correct",
        "positive",
        "accept",
        "相关",
    ),
    False: (
        *(*cells.NO, questions.NO_MATCH, "no match", "no-match", "mismatch", "不匹配"),
        *("irrelevant", "not relevant", "incorrect", "negative", "reject", "不相关"),
    ),
}
PAIRS = Doubt(
    "pairs",
    tr_noop("Pairs without a label are"),
    {"match": tr_noop("all matches"), "unlabelled": tr_noop("left to be labelled")},
)


def content_ids(rows: pd.DataFrame) -> list[str]:
    """An id for each pair from a hash of its texts, for files that have no ids."""
    pairs = zip(rows["question"].tolist(), rows["answer"].tolist(), strict=True)
    return [text_digest(*pair)[:16] for pair in pairs]


def holds_pairs(path: Path) -> bool:
    """Whether a file has any of the layouts of pairs."""
    try:
        file = TableFile(path, Reading())
    except UserError:
        return False
    is_known = file.has([QUESTION, ANSWER]) or holds_ids(file) or file.tool
    return bool(is_known or dialogues.unfolding_of(file) or _positional_layout(file))


class PairReader:
    """Gives `id`, `question`, `answer`, `label` (True, False or None) and the further columns.

    Where a file names its annotators, `label` is empty, and `ANSWERS` has what each of them said.
    """

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._texts: dict[Path, Texts] = {}

    def read(self, path: Path, annotator: str = "") -> pd.DataFrame:
        """One file's pairs, a row each, whatever its layout. It may all be one `annotator`'s."""
        file = TableFile(path, self._reading)
        table = self.table(file)
        is_export = HARD_NEGATIVE.name in table
        if not is_export:
            _check_texts(table)
        self._convert_labels(table, file.tool)
        if SPLIT.name in table:
            table.splits()
        if is_export:
            table.yes_no(HARD_NEGATIVE.name)
        if CORRECTIONS.name in table:
            _parse_corrections(table)
        has_own_ids = "id" in table.headers
        if "id" not in table:
            table.rows = table.rows.assign(id=content_ids(table.rows))
        elif (unnamed := table.rows["id"] == "").any():
            table.rows.loc[unnamed, "id"] = content_ids(table.rows[unnamed])
        if annotator:
            table.rows[ANNOTATOR.name] = annotator
        if ANNOTATOR.name in table and not is_export:
            return _with_answers(table)
        if has_own_ids:
            table.unique("id")
        return self._distinct(table)

    def table(self, file: TableFile) -> Table:
        """The file's rows as text, with `question` and `answer`. Repeated rows stay."""
        reading = self._reading
        is_chosen = {QUESTION.name, ANSWER.name} & file.corrected.keys()
        if not (is_chosen or file.tool) and (unfolding := dialogues.unfolding_of(file)):
            reading.layout = unfolding.name
            file.unfold(unfolding)
            return _unlabelled(file.read([QUESTION, ANSWER, *OPTIONAL]), "match")
        if file.has([TITLE, ASK, ANSWER]) and QUESTION.name not in file.corrected:
            reading.layout = "Toyhom"
            table = file.read([TITLE, ASK, ANSWER, *OPTIONAL])
            title, ask = table.rows.pop("title"), table.rows.pop("ask")
            table.rows.insert(0, "question", title + ask.where(ask != NO_ASK, ""))
            return _unlabelled(table, "match")
        if not file.has([QUESTION, ANSWER]):
            if holds_ids(file):
                reading.layout = "cMedQA"
                if file.path.parent not in self._texts:
                    self._texts[file.path.parent] = Texts(file.path, reading)
                return self._texts[file.path.parent].pairs(file, LABEL)
            if layout := _positional_layout(file):
                reading.layout, columns = layout
                return file.read(columns, positional=True, is_data=lambda _: True)
        reading.layout = file.tool or tr_noop("Question-answer table")
        if file.tool == PRODIGY:
            reading.assume(tr("Prodigy's “answer” is the verdict, and not the answer's text."))
        # Labelling tools call an item's main text `text`, whichever side it is.
        question, answer = (
            replace(side, headers=(*side.headers, "text")) if file.has([other]) else side
            for side, other in [(QUESTION, ANSWER), (ANSWER, QUESTION)]
        )
        verdict = [Column(VERDICT)] * (file.tool == PRODIGY)
        return _unlabelled(file.read([question, answer, *OPTIONAL, *verdict]), "unlabelled")

    def _convert_labels(self, table: Table, tool: str) -> None:
        if "label" not in table and tool:
            # A tool's column has whatever name its user gave the question.
            found = [name for name in table.extras if _are_labels(table.rows[name], digits=False)]
            if len(found) == 1:
                table.take(found[0], "label")
        typed = _single_choices(table.rows["label"]) if "label" in table else ""
        table.rows = table.rows.assign(label=typed)
        if VERDICT in table:
            # The label is then what was put to the annotator, such as MATCH.
            is_denial = cells.words(table.rows["label"], MATCH_WORDS).eq(False)
            is_match = (table.rows.pop(VERDICT) == VERDICTS[0]) != is_denial
            table.rows["label"] = is_match.map({True: "1", False: "0"}).astype("str")
        is_filled = table.rows["label"] != ""
        if is_filled.any() and cells.words(table.rows["label"], MATCH_WORDS).isna().all():
            header = table.headers["label"]
            cause = tr("the label “{}” is not 1 or 0, yes or no, and nor is any other.")
            advice = tr(
                "If the column names departments, give --column {department}. To keep it as "
                "text, give --column label=.",
                department=shlex.quote(f"department={header}"),
            )
            table.misfit("label", is_filled, cause, advice)
        table.yes_no("label", *MATCH_WORDS.values())

    def _distinct(self, table: Table) -> pd.DataFrame:
        """A pair that is listed twice is read once, and without a label if the two disagree."""
        rows = table.rows
        repeated = rows["id"].duplicated(keep=False)
        if not repeated.any():
            return rows
        labels = rows[repeated].groupby("id")["label"]
        agreed, disputed = labels.first(), labels.nunique() > 1
        distinct = rows.drop_duplicates("id")
        again = distinct["id"].isin(agreed.index)
        distinct.loc[again, "label"] = distinct.loc[again, "id"].map(agreed.mask(disputed, None))
        note = tr(
            "{file}: repeated pairs read once: {count:,}.",
            file=table.path.name,
            count=len(rows) - len(distinct),
        )
        if disputed.any():
            note += " " + tr(
                "Left without a label, as their rows disagree: {count:,}.", count=disputed.sum()
            )
        self._reading.notes.append(note)
        return distinct


def _with_answers(table: Table) -> pd.DataFrame:
    given = table.gather("id", ["label", ANNOTATOR.name])
    answers: dict[str, list[tuple[str, bool]]] = defaultdict(list)
    for key, label, person in given.dropna(subset="label").itertuples(index=False):
        answers[key].append((person, label))
    keys = table.rows["id"]
    rows = table.rows.assign(label=None, **{ANSWERS: [answers[key] for key in keys]})
    if len(given) == len(rows):
        rows[ANNOTATOR.name] = given[ANNOTATOR.name]
    return rows


def _unlabelled(table: Table, default: str) -> Table:
    """Say what becomes of the pairs of a table that has no column of labels."""
    if "label" in table or VERDICT in table or ANNOTATOR.name in table:
        return table
    if table.reading.answer(PAIRS, default) == "match":
        table.rows = table.rows.assign(label="1")
        said = tr("Each answer is taken to match the question that it comes with.")
    else:
        said = tr("{file} has no column of labels, so its pairs have none.", file=table.path.name)
        if likely := [name for name in table.extras if _are_labels(table.rows[name])]:
            option = shlex.quote(f"label={table.headers[likely[0]]}")
            said += " " + tr(
                "If one of its columns is the label: --column {option}.", option=option
            )
    table.reading.assume(said, PAIRS)
    return table


def _single_choices(typed: pd.Series) -> pd.Series:
    """Tools write one choice as a list of one."""
    choices = {cell: lists.written_list(cell) for cell in typed.unique()}
    single = {cell: "|".join(own) for cell, own in choices.items() if own is not None}
    return typed.replace(single) if single else typed


def _are_labels(typed: pd.Series, digits: bool = True) -> bool:
    first = _single_choices(typed.head(1000))
    first = first[first != ""]
    is_label = cells.words(first, MATCH_WORDS).notna() & (digits | ~first.str.isdigit())
    return bool(len(first) and is_label.all())


def _check_texts(table: Table) -> None:
    """A list is no text, but a list of one text is that text."""
    for side in ("question", "answer"):
        typed = table.rows[side]
        opening = typed[typed.str.startswith(("[", "{"))]
        nested = [c for c in opening[opening.str.match(lists.NESTED)] if lists.decoded(c)]
        single = {c: own[0] for c in nested if len(own := lists.written_list(c) or []) == 1}
        cause = tr("the {side} “{{}}” is a list or an object, and no text.", side=side)
        table.reject(typed.isin({*nested} - single.keys()), cause, side)
        if single:
            table.rows[side] = table.rows[side].map(lambda cell, own=single: own.get(cell, cell))


def _positional_layout(file: TableFile) -> tuple[str, list[Column]] | None:
    if _is_headless(file, width=5, label_at=1):
        return "webMedQA", [DEPARTMENT, LABEL, QUESTION_ID, QUESTION, ANSWER]
    if _is_headless(file, width=3, label_at=0):
        return "ChineseBLUE", [LABEL, QUESTION, ANSWER]
    return None


def _is_headless(file: TableFile, width: int, label_at: int) -> bool:
    rows = file.first_rows
    full = [row for row in rows if len(row) >= width and not any(row[width:])]
    labels = cells.words(
        pd.Series([row[label_at] for row in full], dtype="str"), {1: cells.YES, 0: cells.NO}
    )
    # A first row without a label is a header, whatever its names.
    return 2 * labels.notna().sum() > len(rows) and pd.notna(labels.iloc[0])


def _parse_corrections(table: Table) -> None:
    def parse(cell: str, *texts: str) -> dict | None:
        try:
            answers = json.loads(cell)
            fits = all(questions.fits_pair(asked, value, texts) for asked, value in answers.items())
        except (ValueError, AttributeError, RecursionError):
            return None
        return answers if fits else None

    filled = table.rows.loc[table.rows["corrections"] != "", ["corrections", "question", "answer"]]
    parsed = pd.Series([parse(*row) for row in filled.to_numpy()], filled.index, object)
    table.reject(parsed.isna(), tr("the corrections “{}” do not fit this pair."), "corrections")
    table.rows = table.rows.assign(corrections=parsed.dropna())
