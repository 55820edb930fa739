"""Reads a table of sentences."""

from core.formats.imported import Imported
from core.formats.tables.reader import SPLIT, Column, read_table

from .questions import ASSERTION

COLUMNS = [
    *(Column(name, required=True) for name in ("id", "patient", "text")),
    Column("assertion", required=True, may_be_empty=True),
    SPLIT,
]


def read_sentences(path, reading):
    """A row a sentence. A patient's sentences share a split."""
    table = read_table(path, COLUMNS, reading)
    table.unique("id")
    table.choice("assertion", {answer: [answer] for answer in ASSERTION.answers})
    if SPLIT.name in table:
        table.splits()
    rows = table.rows
    labels = rows[["id", "assertion"]].dropna().set_axis(["item", "value"], axis=1)
    labels.insert(1, "question", ASSERTION.question)
    items = rows.drop(columns="assertion").assign(group=rows["patient"]).fillna("")
    return Imported(items, labels)
