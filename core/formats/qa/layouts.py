"""One file of question-answer pairs, in any of the layouts in which they are published."""

import json
from functools import cached_property
from pathlib import Path

import pandas as pd

from core.common.errors import FileError
from core.common.files import text_digest
from core.common.language import tr, tr_noop
from core.formats.reading import Reading
from core.formats.tables import cells
from core.formats.tables.reader import ID, SPLIT, Column, Table, TableFile, read_table, tables_in
from core.kkbert import questions

QUESTION = Column(
    "question",
    ("问题", "提问", "问句", "问", "患者提问", "questions", "query", "q", "ask", "question text"),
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
    ),
    required=True,
)
LABEL = Column("label", ("标签", "是否匹配", "匹配", "标注", "match", "is match", "labels"))
DEPARTMENT = Column("department", ("科室", "dept"))
# What an export adds, so that it can be imported again.
GROUP, HARD_NEGATIVE, CORRECTIONS = map(Column, ("group", "hard_negative", "corrections"))
OPTIONAL = [ID, LABEL, DEPARTMENT, SPLIT, GROUP, HARD_NEGATIVE, CORRECTIONS]

TITLE = Column("title", required=True)
ASK = Column("ask", required=True, may_be_empty=True)
NO_ASK = "无"

QUESTION_ID = Column("question_id", ("qid", "que_id", "q_id", "问题编号"), required=True)
ANSWER_ID = Column("ans_id", ("answer_id", "aid", "a_id", "答案编号"), required=True)
RIGHT_ID = Column("pos_ans_id", ("pos_id", "positive_id", "pos_answer_id"), required=True)
WRONG_ID = Column("neg_ans_id", ("neg_id", "negative_id", "neg_answer_id"), required=True)
COUNTER = Column("cnt")
CONTENT = Column("content", ("内容", "text"), required=True, may_be_empty=True)
TEXT_TABLES = {"question": QUESTION_ID, "answer": ANSWER_ID}


def content_ids(rows: pd.DataFrame) -> list[str]:
    """An id for each pair from a hash of its texts, for files that have no ids."""
    pairs = zip(rows["question"].tolist(), rows["answer"].tolist(), strict=True)
    return [text_digest(*pair)[:16] for pair in pairs]


class PairReader:
    """Gives `id`, `question`, `answer`, `label` (True, False or None) and the further columns."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._texts: dict[Path, _Texts] = {}

    def read(self, path: Path) -> pd.DataFrame:
        """One file's pairs, a row each, whatever its layout."""
        file = TableFile(path, self._reading)
        table = self._layout(file)
        if "label" not in table:
            table.rows = table.rows.assign(label="")
        table.yes_no("label", [questions.MATCH, "匹配"], [questions.NO_MATCH, "no match", "不匹配"])
        if SPLIT.name in table:
            table.splits()
        if HARD_NEGATIVE.name in table:
            table.yes_no(HARD_NEGATIVE.name)
        if CORRECTIONS.name in table:
            _parse_corrections(table)
        if "id" not in table:
            return self._distinct(path, table.rows.assign(id=content_ids(table.rows)))
        if (unnamed := table.rows["id"] == "").any():
            table.rows.loc[unnamed, "id"] = content_ids(table.rows[unnamed])
        if file.has([QUESTION, ANSWER]):
            table.unique("id")
        return self._distinct(path, table.rows)

    def _layout(self, file: TableFile) -> Table:
        reading = self._reading
        if file.has([TITLE, ASK, ANSWER]) and QUESTION.name not in file.corrected:
            reading.layout = "Toyhom"
            table = file.read([TITLE, ASK, ANSWER, *OPTIONAL])
            title, ask = table.rows.pop("title"), table.rows.pop("ask")
            table.rows.insert(0, "question", title + ask.where(ask != NO_ASK, ""))
            return _all_match(table)
        if not file.has([QUESTION, ANSWER]):
            if file.has([QUESTION_ID, RIGHT_ID, WRONG_ID]) or file.has([QUESTION_ID, ANSWER_ID]):
                reading.layout = "cMedQA"
                return self._by_ids(file)
            if _is_headless(file, width=5, label_at=1):
                reading.layout = "webMedQA"
                return file.read(
                    [DEPARTMENT, LABEL, QUESTION_ID, QUESTION, ANSWER], positional=True
                )
            if _is_headless(file, width=3, label_at=0):
                reading.layout = "ChineseBLUE"
                return file.read([LABEL, QUESTION, ANSWER], positional=True)
        reading.layout = tr_noop("Question-answer table")
        return file.read([QUESTION, ANSWER, *OPTIONAL])

    def _by_ids(self, file: TableFile) -> Table:
        texts = self._texts.setdefault(file.path.parent, _Texts(file.path, self._reading))
        if file.has([QUESTION_ID, RIGHT_ID, WRONG_ID]):
            table = file.read([QUESTION_ID, RIGHT_ID, WRONG_ID])
            for column, side in [
                (QUESTION_ID, "question"),
                (RIGHT_ID, "answer"),
                (WRONG_ID, "answer"),
            ]:
                texts.check(table, column, side)
            both = [
                table.rows[["question_id"]].assign(ans_id=table.rows[column.name], label=label)
                for column, label in [(RIGHT_ID, "1"), (WRONG_ID, "0")]
            ]
            rows = pd.concat(both).sort_index(kind="stable").drop_duplicates()
            table.rows = rows.reset_index(drop=True)
        else:
            table = file.read([QUESTION_ID, ANSWER_ID, LABEL, COUNTER, SPLIT])
            # The counter gives the label away. With texts and no labels, this is answer.csv itself.
            if CONTENT.name in table:
                table = _all_match(table)
            table.rows = table.rows.drop(columns=[COUNTER.name, CONTENT.name], errors="ignore")
            for side, column in TEXT_TABLES.items():
                texts.check(table, column, side)
        rows = table.rows
        table.rows = rows.assign(
            id=rows["question_id"] + "-" + rows["ans_id"],
            **{side: rows[key.name].map(texts.tables[side]) for side, key in TEXT_TABLES.items()},
        )
        return table

    def _distinct(self, path: Path, rows: pd.DataFrame) -> pd.DataFrame:
        """A pair that is listed twice is read once, and without a label if the two disagree."""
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
            file=path.name,
            count=len(rows) - len(distinct),
        )
        if disputed.any():
            note += " " + tr(
                "Left without a label, as their rows disagree: {count:,}.", count=disputed.sum()
            )
        self._reading.notes.append(note)
        return distinct


class _Texts:
    """The tables of questions and of answers that lie beside a file of ids."""

    def __init__(self, pairs: Path, reading: Reading) -> None:
        self._pairs, self._reading = pairs, reading

    @cached_property
    def tables(self) -> dict[str, pd.Series]:
        beside, found = tables_in(self._pairs.parent), {}
        for side, key in TEXT_TABLES.items():
            if not (path := beside.get(side) or beside.get(f"{side}s")):
                cause = tr(
                    "holds ids, and there is no {side}.csv beside it with their texts.", side=side
                )
                raise FileError(self._pairs, None, cause)
            columns = [
                Column(key.name, (*key.headers, "id", "编号"), required=True),
                Column(CONTENT.name, (*CONTENT.headers, side), required=True, may_be_empty=True),
            ]
            table = read_table(path, columns, self._reading, role=side)
            table.unique(key.name)
            found[side] = table.rows.set_index(key.name)[CONTENT.name]
        return found

    def check(self, table: Table, column: Column, side: str) -> None:
        texts = self.tables[side]
        unknown = ~table.rows[column.name].isin(texts.index[texts != ""])
        causes = {
            "question": tr("there is no question with the id “{}”, or it is empty."),
            "answer": tr("there is no answer with the id “{}”, or it is empty."),
        }
        table.reject(unknown, causes[side], column.name)


def _all_match(table: Table) -> Table:
    if "label" not in table:
        table.rows = table.rows.assign(label="1")
    return table


def _is_headless(file: TableFile, width: int, label_at: int) -> bool:
    rows = file.first_rows
    full = [row for row in rows if len(row) >= width and not any(row[width:])]
    labels = cells.words(
        pd.Series([row[label_at] for row in full], dtype="str"), {1: cells.YES, 0: cells.NO}
    )
    return 2 * labels.notna().sum() > len(rows)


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
