"""cMedQA's layout: pairs of ids, whose texts are in two tables beside them."""

from pathlib import Path

import pandas as pd

from core.common.errors import FileError
from core.common.language import tr
from core.formats.reading import Reading
from core.formats.tables.reader import SPLIT, Column, Table, TableFile, read_table, tables_in

QUESTION_ID = Column("question_id", ("qid", "que_id", "q_id", "问题编号"), required=True)
ANSWER_ID = Column("ans_id", ("answer_id", "aid", "a_id", "答案编号"), required=True)
RIGHT_ID = Column("pos_ans_id", ("pos_id", "positive_id", "pos_answer_id"), required=True)
WRONG_ID = Column("neg_ans_id", ("neg_id", "negative_id", "neg_answer_id"), required=True)
COUNTER = Column("cnt")
CONTENT = Column("content", ("内容", "text"), required=True, may_be_empty=True)
TEXT_TABLES = {"question": QUESTION_ID, "answer": ANSWER_ID}


def holds_ids(file: TableFile) -> bool:
    """Whether the file has either of the two forms of cMedQA's candidates."""
    return file.has([QUESTION_ID, RIGHT_ID, WRONG_ID]) or file.has([QUESTION_ID, ANSWER_ID])


class Texts:
    """The tables of questions and of answers that lie beside a file of ids."""

    def __init__(self, pairs: Path, reading: Reading) -> None:
        beside, self._texts = tables_in(pairs.parent), dict[str, pd.Series]()
        for side, key in TEXT_TABLES.items():
            if not (path := beside.get(side) or beside.get(f"{side}s")):
                cause = tr(
                    "holds ids, and there is no {side}.csv beside it with their texts.", side=side
                )
                raise FileError(pairs, None, cause)
            columns = [
                Column(key.name, (*key.headers, "id", "编号"), required=True),
                Column(CONTENT.name, (*CONTENT.headers, side), required=True, may_be_empty=True),
            ]
            table = read_table(path, columns, reading, role=side)
            table.unique(key.name)
            self._texts[side] = table.rows.set_index(key.name)[CONTENT.name]

    def pairs(self, file: TableFile, label: Column) -> Table:
        """The file's pairs, with their texts."""
        if file.has([QUESTION_ID, RIGHT_ID, WRONG_ID]):
            table = file.read([QUESTION_ID, RIGHT_ID, WRONG_ID])
            self._check(table, QUESTION_ID, "question")
            for column in (RIGHT_ID, WRONG_ID):
                self._check(table, column, "answer")
            both = [
                table.rows[["question_id"]].assign(ans_id=table.rows[column.name], label=value)
                for column, value in [(RIGHT_ID, "1"), (WRONG_ID, "0")]
            ]
            rows = pd.concat(both).sort_index(kind="stable").drop_duplicates()
            table.rows, table.extras = rows.reset_index(drop=True), []
            table.lines = rows.index.to_series(table.rows.index)
        else:
            table = file.read([QUESTION_ID, ANSWER_ID, label, COUNTER, SPLIT])
            # With texts and no labels, this is answer.csv itself.
            if CONTENT.name in table:
                table.read_as(CONTENT.name, "answer")
                table.rows = table.rows.assign(label=table.rows.get("label", "1"))
                del table.rows[CONTENT.name]
            table.drop([COUNTER.name], tr("it gives the label away"))
            for side, column in TEXT_TABLES.items():
                self._check(table, column, side)
        rows = table.rows
        table.rows = rows.assign(
            id=rows["question_id"] + "-" + rows["ans_id"],
            **{side: rows[key.name].map(self._texts[side]) for side, key in TEXT_TABLES.items()},
        )
        return table

    def _check(self, table: Table, column: Column, side: str) -> None:
        texts = self._texts[side]
        unknown = ~table.rows[column.name].isin(texts.index[texts != ""])
        causes = {
            "question": tr("there is no question with the id “{}”, or it is empty."),
            "answer": tr("there is no answer with the id “{}”, or it is empty."),
        }
        table.reject(unknown, causes[side], column.name)
